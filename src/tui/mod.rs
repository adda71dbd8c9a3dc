//! `report --tui`: the report's table and trees in a terminal.
//!
//! A [`View`](view::View) holds the numbers of one selection, and an [`Outline`](outline::Outline)
//! the lines of it that are unfolded. The [`Browser`] turns keys into changes of both, `draw`
//! paints it, and only `terminal` touches the real terminal.

mod browser;
mod cursor;
mod draw;
mod options;
mod outline;
mod pages;
mod terminal;
mod text;
mod view;

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use frameperf_analysis::{Quality, Selected};

use self::browser::{Browser, Outcome};
use self::terminal::Screen;
use crate::progress;

pub use self::options::Options;
pub use self::outline::Order;
pub use self::terminal::check_terminal;

/// Returns when the user quits.
pub fn run(selected: &Selected, options: Options) -> Result<()> {
    ensure!(!selected.is_empty(), Quality::of(selected).summary());
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut browser = progress::during(progress::ANALYSING, || Browser::new(selected, options));
    let mut screen = Screen::open().context("cannot take over the terminal; leave --tui out")?;
    loop {
        screen.draw(|frame| draw::browser(frame, &mut browser, has_colour))?;
        for key in screen.keys()? {
            match browser.press(key)? {
                Outcome::Continue => {}
                Outcome::Repaint => screen.repaint(),
                Outcome::Suspend => screen.suspend()?,
                Outcome::Quit => return Ok(()),
            }
        }
    }
}
