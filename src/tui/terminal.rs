//! The real terminal, which is given back as it was: on return, on a panic and on a signal.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result, bail, ensure};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyEvent, KeyEventKind};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal};

/// A terminal can vanish without a signal, and crossterm then reads it for ever.
const HANGUP_CHECK: Duration = Duration::from_millis(500);

/// Refuses before a recording is loaded in vain. Keys come from the controlling terminal, so
/// standard input may be the recording.
pub fn check_terminal() -> Result<()> {
    let remedy = "`frameperf report -g` prints the same trees as text";
    ensure!(
        io::stdout().is_terminal(),
        "--tui needs a terminal, and standard output is not one; {remedy}"
    );
    ensure!(
        std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
        "--tui needs a terminal that can move its cursor, and TERM is dumb; {remedy}"
    );
    Ok(())
}

enum Input {
    Event(io::Result<Event>),
    #[cfg(unix)]
    Signal(i32),
}

pub struct Screen {
    // Not dropped: it would show the cursor again, and panic if the terminal is gone.
    terminal: std::mem::ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    inputs: Receiver<Input>,
    is_stale: bool,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let (sender, inputs) = channel();
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?;
        #[cfg(unix)]
        forward_signals(sender.clone())?;
        let report_panic = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            leave();
            report_panic(info);
        }));
        let screen = Self {
            terminal: std::mem::ManuallyDrop::new(terminal),
            inputs,
            is_stale: true,
        };
        enter()?;
        forward_events(sender);
        Ok(screen)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> Result<()> {
        if std::mem::take(&mut self.is_stale) {
            // `clear` would ask the terminal for its cursor, and wait for the reader's lock.
            let size = self.terminal.size()?;
            (self.terminal).resize(Rect::new(0, 0, size.width, size.height))?;
        }
        let drawn = self.terminal.draw(paint);
        drawn.map(drop).context("cannot draw on the terminal")
    }

    /// Waits for a reason to draw again, and returns the keys that were pressed meanwhile.
    pub fn keys(&mut self) -> Result<Vec<KeyEvent>> {
        let first = loop {
            match self.inputs.recv_timeout(HANGUP_CHECK) {
                Ok(input) => break input,
                Err(RecvTimeoutError::Timeout) if io::stdout().is_terminal() => {}
                Err(_) => bail!("the terminal was closed"),
            }
        };
        let waiting: Vec<_> = self.inputs.try_iter().collect();
        let mut keys = Vec::new();
        for input in std::iter::once(first).chain(waiting) {
            match input {
                Input::Event(event) => {
                    let key = event.context("cannot read the keyboard")?.as_key_event();
                    // Windows also reports releases.
                    keys.extend(key.filter(|key| key.kind != KeyEventKind::Release));
                }
                #[cfg(unix)]
                Input::Signal(signal) => self.obey(signal)?,
            }
        }
        Ok(keys)
    }

    pub fn repaint(&mut self) {
        self.is_stale = true;
    }

    /// Ctrl-Z, which raw mode keeps from the shell.
    pub fn suspend(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        self.obey(signal_hook::consts::SIGTSTP)?;
        Ok(())
    }

    /// Ends or stops as the signal would have made us, but with the terminal restored.
    #[cfg(unix)]
    fn obey(&mut self, signal: i32) -> io::Result<()> {
        leave();
        signal_hook::low_level::emulate_default_handler(signal)?;
        self.repaint();
        enter()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // The panic hook has left already, and leaving again would move the cursor over its text.
        if !thread::panicking() {
            leave();
        }
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen)
}

/// A failure means that there is no terminal left to restore.
fn leave() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
    }
}

fn forward_events(sender: Sender<Input>) {
    thread::spawn(move || {
        loop {
            let event = event::read();
            let is_last = event.is_err();
            if sender.send(Input::Event(event)).is_err() || is_last {
                return;
            }
        }
    });
}

#[cfg(unix)]
fn forward_signals(sender: Sender<Input>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

    let mut signals =
        signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    thread::spawn(move || {
        for signal in &mut signals {
            if sender.send(Input::Signal(signal)).is_err() {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
    Ok(())
}
