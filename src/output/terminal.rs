//! A result on a terminal: in colour if that is wanted, and through the pager if it is long.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice, StripStream};
use frameperf_views::styled::Palette;
use terminal_size::{Height, Width, terminal_size_of};

use super::pager::Choice;

/// Lines left for the closing messages and the prompt.
const ROWS_SPARED: usize = 3;

/// Holds text back until it is known whether it fits on the screen.
pub struct Terminal {
    pub palette: Palette,
    held: Vec<u8>,
    /// Both are there while text is held back.
    undecided: Option<(Choice, Room)>,
    sink: Box<dyn Write>,
}

impl Terminal {
    pub fn new(may_page: bool) -> Terminal {
        let choice = Choice::from_env().filter(|_| may_page);
        let room = terminal_size_of(io::stdout()).map(|(Width(columns), Height(rows))| Room {
            columns: columns.into(),
            rows: usize::from(rows).saturating_sub(ROWS_SPARED),
            column: 0,
            is_in_style: false,
        });
        Terminal {
            // By the same rules as `--help`: `NO_COLOR`, `CLICOLOR` and `TERM`.
            palette: match AutoStream::choice(&io::stdout()) {
                ColorChoice::Never => Palette::Plain,
                _ => Palette::Coloured,
            },
            held: Vec::new(),
            undecided: choice.zip(room),
            sink: Box::new(AutoStream::auto(io::stdout())),
        }
    }

    /// Prints what is held back, and waits for the pager.
    pub fn finish(mut self) -> io::Result<()> {
        self.sink.write_all(&self.held)?;
        self.sink.flush()
    }
}

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some((choice, room)) = &mut self.undecided else {
            return self.sink.write(bytes);
        };
        self.held.extend_from_slice(bytes);
        if !room.take(bytes) {
            if let Some(pager) = choice.start() {
                let pager: Box<dyn Write> = Box::new(pager);
                self.sink = match self.palette == Palette::Coloured && !choice.shows_colour() {
                    true => Box::new(StripStream::new(pager)),
                    false => pager,
                };
            }
            self.undecided = None;
            self.sink.write_all(&std::mem::take(&mut self.held))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// What is left of the screen.
struct Room {
    columns: usize,
    rows: usize,
    column: usize,
    /// Within an escape code, which takes no room.
    is_in_style: bool,
}

impl Room {
    /// Whether `text` still fits. Every character is taken to be one column wide.
    fn take(&mut self, text: &[u8]) -> bool {
        let starts_character = |byte: &&u8| **byte & 0xc0 != 0x80;
        for &byte in text.iter().filter(starts_character) {
            if self.is_in_style || byte == 0x1b {
                self.is_in_style = byte != b'm';
                continue;
            }
            if byte == b'\n' || self.column == self.columns {
                let Some(rows) = self.rows.checked_sub(1) else {
                    return false;
                };
                (self.rows, self.column) = (rows, 0);
            }
            self.column += usize::from(byte != b'\n');
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_lines_use_up_the_screen() {
        let fits = |text: &str| {
            let (columns, rows, column) = (4, 2, 0);
            let mut room = Room {
                columns,
                rows,
                column,
                is_in_style: false,
            };
            text.as_bytes().chunks(3).all(|piece| room.take(piece))
        };
        assert!(fits("abcd\néééé\n") && fits("abcdefgh\n"));
        assert!(fits("\x1b[31mabcd\x1b[0m\nefgh\n"));
        assert!(!fits("a\nb\nc\n") && !fits("abcde\nf\n"));
    }
}
