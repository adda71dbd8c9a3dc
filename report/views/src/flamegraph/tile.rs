//! One rectangle of a flame graph, and its text.

use frameperf_analysis::short_name;

use super::colour::Colour;

/// In pixels, in inferno's font.
const CHARACTER_WIDTH: f64 = 7.2;

/// Its text is plain, and is escaped on the way out.
#[derive(Debug, Clone)]
pub struct Tile<'a> {
    pub depth: usize,
    pub width: u64,
    pub name: &'a str,
    /// Searches find nothing else.
    pub is_function: bool,
    /// What the tooltip says after the name.
    pub details: String,
    pub colour: Colour,
}

impl Tile<'_> {
    /// About how many bytes a tile of that name takes in the file, and rather more than fewer.
    pub fn size(name: &str) -> usize {
        300 + name.len() + 4 * name.matches(['<', '>', '&']).count()
    }

    pub fn tooltip(&self) -> String {
        // The script takes all before the last `(` for the name.
        let details = self.details.replace('(', "[").replace(')', "]");
        format!("{} ({details})", self.name)
    }

    /// For viewers that run no script. `width` is in pixels.
    pub fn label(&self, width: f64) -> String {
        let room = ((width - 5.0) / CHARACTER_WIDTH) as usize;
        let fits = |name: &str| name.chars().count() <= room;
        match room {
            0..3 => String::new(),
            _ if fits(self.name) => self.name.to_owned(),
            _ => match short_name(self.name) {
                short if fits(&short) => short,
                short => short.chars().take(room - 1).chain(['…']).collect(),
            },
        }
    }
}
