//! A place in a list, and the window that follows it.

use std::ops::Range;

use ratatui::crossterm::event::KeyCode;

#[derive(Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    /// Of the window that was drawn last.
    height: usize,
}

impl Cursor {
    pub fn at(index: usize) -> Self {
        Self {
            index,
            ..Self::default()
        }
    }

    /// Other keys than those that move are ignored.
    pub fn press(&mut self, key: KeyCode, length: usize) {
        let page = self.height.max(1);
        let index = match key {
            KeyCode::Up | KeyCode::Char('k') => self.index.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.index + 1,
            KeyCode::PageUp => self.index.saturating_sub(page),
            KeyCode::PageDown => self.index + page,
            KeyCode::Home => 0,
            KeyCode::End => length,
            _ => self.index,
        };
        self.index = index.min(length.saturating_sub(1));
    }

    /// The part of the list to draw, moved no more than it takes to hold the cursor.
    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        self.height = height;
        self.index = self.index.min(length.saturating_sub(1));
        let top = self.top.max((self.index + 1).saturating_sub(height));
        self.top = top.min(self.index).min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }

    /// For text, which has no cursor: the index is that of the first line shown.
    pub fn scrolled_window(&mut self, length: usize, height: usize) -> Range<usize> {
        self.height = height;
        self.index = self.index.min(length.saturating_sub(height));
        self.index..length.min(self.index + height)
    }
}
