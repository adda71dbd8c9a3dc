//! Styles for text views. A view says what a piece of text is, and its output says whether styles show.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};

const HOT: Style = AnsiColor::Red.on_default();
const WARM: Style = AnsiColor::Yellow.on_default();
const HOT_SHARE: f64 = 20.0;
const WARM_SHARE: f64 = 5.0;

/// Where a text view goes. Views for programs take a bare [`Write`], so they cannot be styled.
pub trait TextOut: Write {
    fn palette(&self) -> Palette {
        Palette::Plain
    }

    /// A line that is a title, or that names a table's columns.
    fn heading(&mut self, line: &str) -> io::Result<()> {
        writeln!(self, "{}", self.palette().heading(line))
    }
}

impl TextOut for Vec<u8> {}

impl TextOut for io::Sink {}

impl<W: TextOut> TextOut for BufWriter<W> {
    fn palette(&self) -> Palette {
        self.get_ref().palette()
    }
}

/// Pad a text before it is styled, since escape codes take no room on the screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Palette {
    Plain,
    Coloured,
}

impl Palette {
    pub fn heading(self, text: impl Display) -> String {
        self.paint(Style::new().bold(), text.to_string())
    }

    /// Text that stands for `percent` of a whole.
    pub fn share(self, percent: f64, text: String) -> String {
        match percent {
            HOT_SHARE.. => self.paint(HOT, text),
            WARM_SHARE.. => self.paint(WARM, text),
            _ => text,
        }
    }

    pub fn percent(self, percent: f64) -> String {
        self.share(percent, format!("{percent:.2}%"))
    }

    /// Time that was added to janky frames.
    pub fn jank(self, text: String) -> String {
        self.paint(HOT, text)
    }

    fn paint(self, style: Style, text: String) -> String {
        match self {
            Self::Plain => text,
            Self::Coloured => format!("{style}{text}{style:#}"),
        }
    }
}
