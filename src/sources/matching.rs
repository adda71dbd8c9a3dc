//! Decides whether a file holds the text that was compiled.
//!
//! A checksum settles it, but GCC records none. Then the functions must stand on the lines that
//! the DWARF gives. An edit inside a line passes that test, so the text must also be older than
//! the binary: by the file's time, or for a fresh checkout by the history in git.

use std::collections::HashSet;
use std::path::Path;

use frameperf_profile::CompiledSource;
use frameperf_symbols::{Declaration, decode_text};

use super::git;

const LINES_OF_A_NAME: usize = 4;

/// Why a file is not shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    Checksum,
    Lines,
    Age,
}

impl Mismatch {
    /// What follows the file's name in a warning.
    pub fn explain(self) -> &'static str {
        match self {
            Self::Checksum => {
                "is not shown, since its MD5 differs from that of the compiled text; pass the \
                 tree that was built to --source-dir"
            }
            Self::Lines => {
                "is not shown, since its lines are not where they were compiled; pass the tree \
                 that was built to --source-dir"
            }
            Self::Age => {
                "is not shown, since it is newer than the binary; build and record again, or \
                 pass --ignore-source-age if it is an unchanged copy"
            }
        }
    }
}

pub struct Candidate<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

impl Candidate<'_> {
    /// `last_line` is the highest that has code.
    pub fn check(
        &self,
        compiled: &CompiledSource,
        last_line: u32,
        ignores_age: bool,
    ) -> Result<(), Mismatch> {
        if let Some(checksum) = compiled.evidence.checksum {
            return has_checksum(self.bytes, checksum)
                .then_some(())
                .ok_or(Mismatch::Checksum);
        }
        let text = decode_text(self.bytes);
        let has_moved = have_moved(&compiled.evidence.declarations, &text);
        if has_moved || text.lines().count() < last_line as usize {
            return Err(Mismatch::Lines);
        }
        (ignores_age || self.is_older_than(compiled))
            .then_some(())
            .ok_or(Mismatch::Age)
    }

    /// Whether more than its name ties the file to the compiled one.
    pub fn is_recognised(&self, compiled: &CompiledSource) -> bool {
        let text = decode_text(self.bytes);
        let lines = Vec::from_iter(text.lines());
        let stands = |it: &Declaration| is_in_place(it, &lines);
        compiled.evidence.checksum.is_some() || compiled.evidence.declarations.iter().any(stands)
    }

    fn is_older_than(&self, compiled: &CompiledSource) -> bool {
        let Some(built_by) = compiled.built_by else {
            return false;
        };
        let modified = self.path.metadata().and_then(|it| it.modified());
        let is_same = |committed: Vec<u8>| lines(&committed) == lines(self.bytes);
        modified.is_ok_and(|it| it <= built_by)
            || git::text_at(self.path, built_by).is_some_and(is_same)
    }
}

/// A checkout on another operating system may differ in its line ends alone.
fn has_checksum(bytes: &[u8], checksum: [u8; 16]) -> bool {
    let lines = lines(bytes);
    let fits = |bytes: &[u8]| md5::compute(bytes).0 == checksum;
    fits(bytes) || fits(&lines.join(&b'\n')) || fits(&lines.join(&b"\r\n"[..]))
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let lines = bytes.split(|&byte| byte == b'\n');
    (lines.map(|it| it.strip_suffix(b"\r").unwrap_or(it))).collect()
}

/// Whether the functions have left their lines. A macro can declare a function without naming it.
fn have_moved(declarations: &[Declaration], text: &str) -> bool {
    let lines = Vec::from_iter(text.lines());
    let all_words: HashSet<&str> = words(text).collect();
    let (mut in_place, mut elsewhere) = (0, 0);
    for declaration in declarations {
        match line_of(declaration, &lines) {
            _ if is_in_place(declaration, &lines) => in_place += 1,
            Some(line) if looks_like_macro(line) => {}
            // This may still be a macro in lower case.
            Some(line) if line.contains(['(', ')']) => {
                elsewhere += usize::from(all_words.contains(&*declaration.name));
            }
            _ => return true,
        }
    }
    elsewhere > in_place
}

fn line_of<'a>(declaration: &Declaration, lines: &[&'a str]) -> Option<&'a str> {
    lines
        .get(declaration.line.checked_sub(1)? as usize)
        .copied()
}

/// GCC gives the line on which a qualified name starts, and the name may go on below.
fn is_in_place(declaration: &Declaration, lines: &[&str]) -> bool {
    let rest = lines
        .iter()
        .skip(declaration.line.saturating_sub(1) as usize);
    for line in rest.take(LINES_OF_A_NAME) {
        // Fortran and Pascal ignore case.
        if words(line).any(|word| word.eq_ignore_ascii_case(&declaration.name)) {
            return true;
        }
        let is_conditional = line.starts_with("#if");
        if !is_conditional && !line.trim_end().ends_with([':', ',', '<', '>']) {
            break;
        }
    }
    false
}

fn looks_like_macro(line: &str) -> bool {
    let is_in_capitals = |word: &str| {
        word.len() > 2 && word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
    };
    line.contains(['#', '$', '!']) || words(line).any(is_in_capitals)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_must_stand_on_their_lines_unless_a_macro_made_them() {
        let declared = [(1, "draw"), (3, "get_size")].map(|(line, name)| Declaration {
            line,
            name: name.to_owned(),
        });
        for (text, expected) in [
            ("void draw() {\n}\nint get_size();", false),
            ("void draw() {\nget_size(); }\nGETTER(size)", false),
            ("void draw() {\nget_size(); }\ngetter(size)", false),
            ("void draw() {\n\n}\nint get_size();", true),
            ("void f();\nvoid draw() {\nf(); }\nint get_size();", true),
            ("void draw() {\n}\nint Mesh<T>::\nget_size() {}", false),
            ("void draw() {}", true),
        ] {
            assert_eq!(have_moved(&declared, text), expected, "{text}");
        }
    }
}
