//! What the user is looking at, and how each key changes it.

use anyhow::Result;
use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Direction, Label};
use frameperf_profile::Id;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::cursor::Cursor;
use super::options::Options;
use super::outline::{Line, Order, Outline};
use super::pages::{self, Page, Picker};
use super::view::{Choice, View};

/// How many characters `<` and `>` scroll names by.
const SCROLL_STEP: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Continue,
    Repaint,
    Suspend,
    Quit,
}

pub enum Mode {
    Table,
    Search,
    Page(Page, Cursor),
    Picker(Picker, Cursor),
}

pub struct Browser<'a> {
    /// The command line's selection.
    base: Selected<'a>,
    pub options: Options,
    pub view: View<'a>,
    pub outline: Outline,
    pub cursor: Cursor,
    pub mode: Mode,
    pub search: String,
    /// How many characters of each name are scrolled out of sight.
    pub skipped: usize,
    /// Why the last key did nothing.
    pub notice: Option<&'static str>,
}

impl<'a> Browser<'a> {
    pub fn new(base: &Selected<'a>, options: Options) -> Self {
        let choice = Choice::first(base);
        let view = View::new(choice, base.of_event(choice.event), options.jank);
        let mut outline = Outline::new(&view, options.direction, options.order);
        outline.filter(&view, "");
        Self {
            base: base.clone(),
            options,
            view,
            outline,
            cursor: Cursor::default(),
            mode: Mode::Table,
            search: String::new(),
            skipped: 0,
            notice: None,
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Result<Outcome> {
        self.notice = None;
        // AltGr, which many keyboards need for `*` or `<`, comes as Ctrl and Alt on Windows.
        let held = key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
        let code = match key.code {
            KeyCode::Char(letter) if held == KeyModifiers::CONTROL => match letter {
                'c' => return Ok(Outcome::Quit),
                'l' => return Ok(Outcome::Repaint),
                'z' => return Ok(Outcome::Suspend),
                'h' => KeyCode::Backspace,
                'j' => KeyCode::Enter,
                _ => KeyCode::Null,
            },
            code => code,
        };
        match (&mut self.mode, code) {
            (Mode::Search, _) => self.press_in_search(code),
            (Mode::Table, KeyCode::Char('q')) => return Ok(Outcome::Quit),
            (Mode::Table, _) => self.press_in_table(code)?,
            (_, KeyCode::Esc | KeyCode::Char('q'))
            | (Mode::Page(..), KeyCode::Enter | KeyCode::Char('?' | 'i')) => {
                self.mode = Mode::Table;
            }
            (Mode::Page(_, cursor), _) => cursor.press(code, u32::MAX as usize / 2),
            (Mode::Picker(picker, cursor), KeyCode::Enter | KeyCode::Char(' ')) => {
                let choice = picker.items[cursor.index].1;
                self.mode = Mode::Table;
                self.view = View::new(choice, choice.select(&self.base)?, self.options.jank);
                self.rebuild(None);
            }
            (Mode::Picker(picker, cursor), _) => cursor.press(code, picker.items.len()),
        }
        Ok(Outcome::Continue)
    }

    /// The order in force: there is no jank to sort by within one kind of frame.
    pub fn order(&self) -> Order {
        match self.options.order {
            Order::Jank if !self.view.has_jank() => Order::Total,
            order => order,
        }
    }

    fn line(&self) -> Option<&Line> {
        self.outline.lines.get(self.cursor.index)
    }

    fn press_in_search(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char(character) => self.search.push(character),
            KeyCode::Backspace => drop(self.search.pop()),
            KeyCode::Enter => return self.mode = Mode::Table,
            KeyCode::Esc => {
                self.mode = Mode::Table;
                return self.clear_search();
            }
            _ => return self.cursor.press(key, self.outline.lines.len()),
        }
        self.refilter(None);
        // `main` should not stop at `__libc_start_main`.
        let is_exact = |line: &Line| self.view.function(line.label).name() == self.search;
        self.cursor.index = self.outline.lines.iter().position(is_exact).unwrap_or(0);
    }

    fn press_in_table(&mut self, key: KeyCode) -> Result<()> {
        let index = self.cursor.index;
        let (label, choice) = (self.line().map(|line| line.label), self.view.choice);
        let is_unfolded = self.outline.is_unfolded(index);
        match key {
            KeyCode::Right | KeyCode::Char('l' | '+') if is_unfolded => self.cursor.index += 1,
            KeyCode::Left | KeyCode::Enter | KeyCode::Char('h' | '-' | ' ') if is_unfolded => {
                self.outline.fold(index);
            }
            KeyCode::Right | KeyCode::Enter | KeyCode::Char('l' | '+' | ' ') => {
                self.outline.unfold(&self.view, index, false);
            }
            KeyCode::Left | KeyCode::Char('h' | '-') => {
                self.cursor.index = self.outline.parent(index).unwrap_or(index);
            }
            KeyCode::Char('*') => self.outline.unfold(&self.view, index, true),
            KeyCode::Char('z') => {
                let mut above = self.outline.lines.iter().take(index + 1);
                let row = above.rfind(|line| line.depth == 0).map(|line| line.label);
                self.refilter(row);
            }
            KeyCode::Char('g') => self.go_to(label),
            KeyCode::Char('c') => self.turn(label),
            KeyCode::Char('s') => {
                self.options.order = match self.order() {
                    Order::Total => Order::Own,
                    Order::Own if self.view.has_jank() => Order::Jank,
                    Order::Own | Order::Jank => Order::Total,
                };
                self.rebuild(None);
            }
            KeyCode::Char('<') => self.skipped = self.skipped.saturating_sub(SCROLL_STEP),
            KeyCode::Char('>') => {
                let name = label.map_or("", |label| self.view.function(label).name());
                if self.skipped + SCROLL_STEP < name.chars().count() {
                    self.skipped += SCROLL_STEP;
                }
            }
            KeyCode::Char('/') => {
                self.clear_search();
                self.mode = Mode::Search;
            }
            KeyCode::Esc => self.clear_search(),
            KeyCode::Char('t') => self.offer(pages::threads(&self.base, choice)?),
            KeyCode::Char('e') => self.offer(pages::events(&self.base, choice)),
            KeyCode::Char('f') => match pages::frames(&self.base, choice) {
                Some(picker) => self.offer(picker),
                None => {
                    self.notice = Some("The recording has no frames; --frame-data joins a dump")
                }
            },
            KeyCode::Char('i') => self.show(pages::details(&self.view, self.line())),
            KeyCode::Char('?') | KeyCode::F(1) => self.show(pages::help()),
            _ => self.cursor.press(key, self.outline.lines.len()),
        }
        Ok(())
    }

    fn show(&mut self, page: Page) {
        self.mode = Mode::Page(page, Cursor::default());
    }

    fn offer(&mut self, picker: Picker) {
        let current = (picker.items.iter()).position(|(_, it)| *it == self.view.choice);
        self.mode = Mode::Picker(picker, Cursor::at(current.unwrap_or(0)));
    }

    /// Switches between callers and callees, and shows those of the function at hand.
    fn turn(&mut self, label: Option<Id<Label>>) {
        self.options.direction = match self.options.direction {
            Direction::Callees => Direction::Callers,
            Direction::Callers => Direction::Callees,
        };
        self.rebuild(label);
        self.go_to(label);
    }

    fn go_to(&mut self, label: Option<Id<Label>>) {
        let Some(label) = label else { return };
        if self.outline.row_of(label).is_none() {
            self.clear_search();
        }
        self.cursor.index = self.outline.row_of(label).unwrap_or(0);
        if !self.outline.is_unfolded(self.cursor.index) {
            self.outline.unfold(&self.view, self.cursor.index, false);
        }
    }

    fn clear_search(&mut self) {
        if !self.search.is_empty() {
            self.search.clear();
            self.refilter(self.line().map(|line| line.label));
        }
    }

    fn rebuild(&mut self, cursor_on: Option<Id<Label>>) {
        self.outline = Outline::new(&self.view, self.options.direction, self.order());
        self.refilter(cursor_on);
    }

    fn refilter(&mut self, cursor_on: Option<Id<Label>>) {
        self.outline.filter(&self.view, &self.search);
        let row = cursor_on.and_then(|label| self.outline.row_of(label));
        self.cursor.index = row.unwrap_or(0);
    }
}
