//! A progress bar on standard error, once a command has kept a terminal waiting for a second.
//!
//! The work only updates a counter. A thread beside it draws, so that the bar stays alive even
//! while the work has nothing to count.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use frameperf_perfdata::Progress;
use frameperf_symbols::printable;
use indicatif::{ProgressBar, ProgressStyle};

/// The label of the work between reading and writing.
pub const ANALYSING: &str = "analysing";

/// Counted from the first stage, since several short ones also make a wait.
const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
const BAR_STEPS: u64 = 1000;

static FIRST_STAGE: LazyLock<Instant> = LazyLock::new(Instant::now);
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// What tells how far a stage has come.
pub enum Gauge {
    Nothing,
    Passes(Progress, Range<f64>),
    Bytes(Arc<AtomicU64>),
}

/// A part of a command's work. Its bar is erased when it is dropped. Stages do not nest.
pub struct Stage(Option<(Sender<()>, JoinHandle<()>)>);

/// Runs `work` as a stage that cannot tell how far it has come.
pub fn during<T>(label: impl Display, work: impl FnOnce() -> T) -> T {
    let _stage = Stage::begin(label, Gauge::Nothing);
    work()
}

/// Runs `print` with the bar out of its way.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match &*shown() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

impl Stage {
    pub fn begin(label: impl Display, gauge: Gauge) -> Stage {
        if !io::stderr().is_terminal() {
            return Stage(None);
        }
        let label = printable(label.to_string().as_bytes()).into_owned();
        let delay = PATIENCE.saturating_sub(FIRST_STAGE.elapsed()).max(REDRAW);
        let (alive, ended) = mpsc::channel();
        let drawer = std::thread::Builder::new().spawn(move || draw(label, &gauge, delay, &ended));
        Stage(drawer.ok().map(|drawer| (alive, drawer)))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some((alive, drawer)) = self.0.take() {
            drop(alive);
            let _ = drawer.join();
        }
    }
}

fn draw(label: String, gauge: &Gauge, delay: Duration, ended: &Receiver<()>) {
    let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    let bar = ProgressBar::new(BAR_STEPS)
        .with_style(gauge.style())
        .with_message(label);
    let mut wait = delay;
    while outlasts(wait) {
        let mut shown = shown();
        shown.get_or_insert_with(|| bar.clone());
        bar.update(|state| state.set_pos(gauge.position()));
        wait = REDRAW;
    }
    if let Some(bar) = shown().take() {
        bar.finish_and_clear();
    }
}

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gauge {
    /// For a stage that makes the next `count` passes of `progress`.
    pub fn passes(progress: &Progress, count: usize) -> Gauge {
        let start = progress.passes();
        Gauge::Passes(progress.clone(), start..start + count as f64)
    }

    fn position(&self) -> u64 {
        match self {
            Gauge::Nothing => 0,
            Gauge::Passes(progress, Range { start, end }) => {
                ((progress.passes() - start) / (end - start) * BAR_STEPS as f64) as u64
            }
            Gauge::Bytes(count) => count.load(Ordering::Relaxed),
        }
    }

    fn style(&self) -> ProgressStyle {
        let template = match self {
            Gauge::Nothing => "{spinner} {msg} ({elapsed})",
            Gauge::Passes(..) => "{spinner} {msg} [{bar:24}] {percent}% ({elapsed})",
            Gauge::Bytes(_) => "{spinner} {msg}: {decimal_bytes} ({elapsed})",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        style.progress_chars("=> ").tick_chars("-\\|/ ")
    }
}
