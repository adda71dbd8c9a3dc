//! Reads the mapping files of ProGuard and R8.
//!
//! A sample has a method's name but no line, so the question is which source method the whole
//! obfuscated method stands for. Retracing libraries answer by line, and without one take the
//! methods inlined into it for rival names.

use std::path::PathBuf;

use frameperf_symbols::{decode_text, read_file};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::error::Error;

/// With more candidates than this, a method keeps its obfuscated name.
const MOST_ALTERNATIVES: usize = 4;
const SHARED_CODE: &str = "[DEDUPED] ";

#[derive(Default)]
pub struct Mapping {
    /// By obfuscated name.
    classes: FxHashMap<String, Class>,
}

struct Class {
    name: String,
    /// Its lines, parsed on demand: a recording meets few of an app's classes.
    members: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Original {
    pub name: String,
    /// R8 made the method out of code that several others had in common.
    pub is_outline: bool,
}

/// `[RANGE:]TYPE [CLASS.]NAME(PARAMETERS)[:LINES] -> OBFUSCATED`, with the comments under it.
struct Line<'a> {
    range: &'a str,
    name: &'a str,
    parameters: &'a str,
    has_source_lines: bool,
    obfuscated: &'a str,
    is_synthesized: bool,
    is_outline: bool,
}

impl<'a> Line<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (original, obfuscated) = text.split_once("->")?;
        let (head, tail) = original.split_once('(')?;
        let (parameters, source_lines) = tail.split_once(')')?;
        let (range_and_type, name) = head.rsplit_once([' ', '\t'])?;
        Some(Self {
            range: range_and_type.rsplit_once(':').map_or("", |it| it.0),
            name,
            parameters,
            has_source_lines: source_lines.starts_with(':'),
            obfuscated: obfuscated.trim(),
            is_synthesized: false,
            is_outline: false,
        })
    }

    fn is_inlined_into(&self, next: &Self) -> bool {
        !self.range.is_empty()
            && (self.range, self.obfuscated) == (next.range, next.obfuscated)
            && (self.has_source_lines || next.has_source_lines)
    }

    fn method(&self) -> (&str, &str) {
        (self.name, self.parameters)
    }
}

impl Mapping {
    /// `None` if there are no files.
    pub fn read(paths: &[PathBuf]) -> Result<Option<Self>, Error> {
        let mut mapping = Self::default();
        for path in paths {
            let bytes = read_file(path).map_err(|cause| Error::UnreadableMapping {
                path: path.clone(),
                cause,
            })?;
            if !mapping.add(&decode_text(&bytes)) {
                return Err(Error::NotAMapping(path.clone()));
            }
        }
        Ok((!paths.is_empty()).then_some(mapping))
    }

    /// Whether the text had any class.
    fn add(&mut self, text: &str) -> bool {
        let mut current = None;
        for line in text.lines().map(str::trim) {
            let heading = line.strip_suffix(':').filter(|_| !line.starts_with('#'));
            if let Some((name, obfuscated)) = heading.and_then(|it| it.split_once("->")) {
                let class = Class {
                    name: name.trim().to_owned(),
                    members: String::new(),
                };
                let entry = self.classes.entry(obfuscated.trim().to_owned());
                current = Some(entry.insert_entry(class).into_mut());
            } else if let Some(class) = &mut current {
                class.members.extend([line, "\n"]);
            }
        }
        current.is_some()
    }

    /// What `pkg.Class.method` was called in the source. `None` if its class is not listed.
    pub fn original(&self, obfuscated: &str) -> Option<Original> {
        // ART marks code that several methods share, and writes `?` where their names differ.
        if let Some(shared) = obfuscated.strip_prefix(SHARED_CODE) {
            let name = SHARED_CODE.to_owned() + &self.original_method(shared)?.name;
            let is_outline = false;
            return Some(Original { name, is_outline });
        }
        self.original_method(obfuscated)
    }

    fn original_method(&self, obfuscated: &str) -> Option<Original> {
        let (class, method) = obfuscated.rsplit_once('.')?;
        let class = self.classes.get(class)?;
        let lines = class.lines();
        // Each is a chain of inlined calls, innermost first, that ends in the method itself.
        let chains: Vec<_> = (lines.chunk_by(Line::is_inlined_into))
            .filter(|chain| chain[0].obfuscated == method)
            .filter_map(<[Line]>::split_last)
            .collect();

        let methods = chains.iter().map(|(outer, _)| outer);
        let mut is_outline = !chains.is_empty();
        let mut names = Vec::new();
        for method in methods.unique_by(|it| it.method()) {
            let own = || chains.iter().filter(|it| it.0.method() == method.method());
            is_outline &= own().any(|it| it.0.is_outline);
            // A wrapper that the compiler made around one method stands for that method.
            let mut wrapped = own().filter_map(|it| it.1.last());
            let only = wrapped.next();
            let only = only.filter(|first| wrapped.all(|it| it.method() == first.method()));
            let only = only.filter(|_| own().any(|it| it.0.is_synthesized));
            names.push(class.qualify(only.unwrap_or(method).name));
        }
        names.sort();
        names.dedup();
        let name = match names.len() {
            1..=MOST_ALTERNATIVES => names.join(" or "),
            _ => class.qualify(method),
        };
        Some(Original { name, is_outline })
    }
}

impl Class {
    fn lines(&self) -> Vec<Line<'_>> {
        let mut lines: Vec<Line> = Vec::new();
        let mut follows_method = false;
        for text in self.members.lines().filter(|text| !text.is_empty()) {
            if !text.starts_with('#') {
                let line = Line::parse(text);
                follows_method = line.is_some();
                lines.extend(line);
            } else if let Some(line) = lines.last_mut().filter(|_| follows_method) {
                let has_id = |id| text.split(['"', '\'']).any(|word| word == id);
                line.is_synthesized |= has_id("com.android.tools.r8.synthesized");
                line.is_outline |= has_id("com.android.tools.r8.outline");
            }
        }
        lines
    }

    /// A method that R8 moved here from another class comes with that class's name.
    fn qualify(&self, method: &str) -> String {
        if method.contains('.') {
            method.to_owned()
        } else {
            format!("{}.{method}", self.name)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAPPING: &str = r#"# compiler: R8
game.Board -> a.a:
# {"id":"sourceFile","fileName":"Board.kt"}
    int size -> a
    1:3:int game.Cell.area():20:22 -> a
    1:3:void draw(int):10 -> a
    4:4:void draw(int):11:11 -> a
    5:5:int game.Cell.edge():30:30 -> a
    5:5:void draw(int):12 -> a
    7:7:void load() -> b
    7:7:void save(int) -> b
    void fill(int) -> c
    void fill(long) -> c
    1:1:void game.Util.clamp():5:5 -> d
    1:1:void step():40:40 -> e
      # {"id":"com.android.tools.r8.outlineCallsite","positions":{"1":4}}
game.Board$$Lambda0 -> a.b:
# {"id":"com.android.tools.r8.synthesized"}
    1:1:void run():0:0 -> run
      # {"id":"com.android.tools.r8.synthesized"}
    2:4:void game.Board.lambda$start$0():50:52 -> run
    2:4:void run():0 -> run
game.Board$$Outline0 -> a.c:
    1:2:int m():0:1 -> a
      # {"id":"com.android.tools.r8.outline"}
"#;

    #[test]
    fn names_the_method_that_a_whole_obfuscated_one_stands_for() {
        let mut mapping = Mapping::default();
        assert!(mapping.add(MAPPING));
        for (obfuscated, name, is_outline) in [
            ("a.a.a", "game.Board.draw", false),
            ("a.a.b", "game.Board.load or game.Board.save", false),
            ("a.a.c", "game.Board.fill", false),
            ("a.a.d", "game.Util.clamp", false),
            ("a.a.e", "game.Board.step", false),
            ("a.a.toString", "game.Board.toString", false),
            ("a.b.run", "game.Board.lambda$start$0", false),
            ("[DEDUPED] a.a.a", "[DEDUPED] game.Board.draw", false),
            ("[DEDUPED] a.a.?", "[DEDUPED] game.Board.?", false),
            ("a.c.a", "game.Board$$Outline0.m", true),
        ] {
            let name = name.to_owned();
            let expected = Some(Original { name, is_outline });
            assert_eq!(mapping.original(obfuscated), expected);
        }
        assert_eq!(mapping.original("a.z.a"), None);
        assert!(!Mapping::default().add("-keep class game.Board\n"));
    }
}
