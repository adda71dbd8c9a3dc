//! The part of the screen that is still free, filled from the top and from the bottom.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use crate::tui::text::fit;

/// Hands out the screen's lines from the top and the bottom. One past the last is not drawn.
pub(super) struct Canvas<'b> {
    pub buffer: &'b mut Buffer,
    pub free: Rect,
    pub has_colour: bool,
}

impl Canvas<'_> {
    pub fn width(&self) -> usize {
        self.free.width.into()
    }

    pub fn height(&self) -> usize {
        self.free.height.into()
    }

    pub fn coloured(&self, colour: Color) -> Style {
        match self.has_colour {
            true => Style::new().fg(colour),
            false => Style::new(),
        }
    }

    /// The pieces must have been fitted.
    pub fn top_pieces(&mut self, pieces: &[(String, Style)]) {
        if self.free.height > 0 {
            let (mut x, y) = (self.free.x, self.free.y);
            for (text, style) in pieces {
                (x, _) = self.buffer.set_stringn(x, y, text, usize::MAX, *style);
            }
            (self.free.y, self.free.height) = (y + 1, self.free.height - 1);
        }
    }

    pub fn top(&mut self, text: &str, style: Style) {
        self.top_pieces(&[(fit(text, 0, self.width()), style)]);
    }

    pub fn bottom(&mut self, text: &str, style: Style) {
        if self.free.height > 0 {
            self.free.height -= 1;
            let text = fit(text, 0, self.width());
            (self.buffer).set_string(self.free.x, self.free.bottom(), text, style);
        }
    }
}
