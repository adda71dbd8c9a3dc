//! Colours plain text on its way to a terminal, so that no view needs to know of colour.
//!
//! Only codes are added: without them the text is what a pipe would get.

use std::io::{self, Write};
use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};
use regex_lite::{Captures, Regex};

const HEADING: Style = Style::new().bold();
const HOT: Style = AnsiColor::Red.on_default();
const WARM: Style = AnsiColor::Yellow.on_default();
const HOT_SHARE: f64 = 20.0;
const WARM_SHARE: f64 = 5.0;

/// An interval is matched only so that its upper end is not taken for a share.
static FIGURES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"\d+\.\d+-\d+\.\d+%|(?<share>\d+\.\d+)%|(?<excess>\+\d+\.\d+(?: ± \d+\.\d+)? ms)";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Highlighter<W> {
    sink: W,
    /// The start of a line whose end has not come yet.
    rest: Vec<u8>,
    starts_block: bool,
}

impl<W: Write> Highlighter<W> {
    pub fn new(sink: W) -> Self {
        Highlighter {
            sink,
            rest: Vec::new(),
            starts_block: true,
        }
    }

    fn paint(&mut self, line: &str) -> String {
        let is_title = self.starts_block && line.ends_with(':');
        let is_heading = is_title || (self.starts_block && names_columns(line));
        self.starts_block = is_title || line.is_empty();
        if is_heading {
            return format!("{HEADING}{line}{HEADING:#}");
        }
        if !line.contains(['%', '+']) {
            return line.to_owned();
        }
        let painted = FIGURES.replace_all(line, |figure: &Captures| {
            let style = style_of(figure);
            format!("{style}{}{style:#}", &figure[0])
        });
        painted.into_owned()
    }
}

impl<W: Write> Write for Highlighter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut painted = Vec::with_capacity(bytes.len());
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.rest.extend_from_slice(piece);
            if self.rest.pop_if(|byte| *byte == b'\n').is_some() {
                let line = std::mem::take(&mut self.rest);
                match std::str::from_utf8(&line) {
                    Ok(text) => painted.extend(self.paint(text).into_bytes()),
                    Err(_) => painted.extend(line),
                }
                painted.push(b'\n');
            }
        }
        self.sink.write_all(&painted)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.write_all(&std::mem::take(&mut self.rest))?;
        self.sink.flush()
    }
}

fn names_columns(line: &str) -> bool {
    let cells = || line.split("  ").map(str::trim).filter(|it| !it.is_empty());
    let is_name = |cell: &str| cell.starts_with(char::is_uppercase) || cell == "95% interval";
    cells().count() > 1 && cells().all(is_name)
}

fn style_of(figure: &Captures) -> Style {
    let share = figure.name("share").and_then(|it| it.as_str().parse().ok());
    match share {
        Some(HOT_SHARE..) => HOT,
        Some(WARM_SHARE..) => WARM,
        None if figure.name("excess").is_some() => HOT,
        _ => Style::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn highlight(text: &[u8], piece_size: usize) -> Vec<u8> {
        let mut out = Highlighter::new(Vec::new());
        for piece in text.chunks(piece_size) {
            out.write_all(piece).unwrap();
        }
        out.flush().unwrap();
        out.sink
    }

    #[test]
    fn headings_large_shares_and_jank_stand_out() {
        let text = "Samples: 9\n\nOverhead  Jank  Symbol\n61.00%  +3.5 ms  a\n\
                    7.00%  6.10-25.00%  b:\n0.10%  -  lib.so[+10]\n";
        let expected = "Samples: 9\n\n<1>Overhead  Jank  Symbol<0>\n<31>61.00%<0>  <31>+3.5 ms<0>  a\n\
                        <33>7.00%<0>  6.10-25.00%  b:\n0.10%  -  lib.so[+10]\n";
        let expected = expected.replace('<', "\x1b[").replace('>', "m");
        for piece_size in [1, 7, 1000] {
            let painted = highlight(text.as_bytes(), piece_size);
            assert_eq!(String::from_utf8(painted).unwrap(), expected);
        }
    }

    #[test]
    fn other_bytes_and_an_unended_line_pass_unchanged() {
        let text = b"\xff 50.00%\nlast";
        assert_eq!(highlight(text, 3), text);
    }
}
