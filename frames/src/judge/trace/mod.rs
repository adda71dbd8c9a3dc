//! What a trace tells of frames: which processes draw, their frames, and the app among them.

mod app;
mod by_thread;
mod choice;
mod fences;
mod frame_timeline;
mod game;
mod process;
mod startups;
mod views;

use std::collections::BTreeMap;

pub use self::app::{ASSUMED_RATE, App, WORTH_TELLING};
pub use self::frame_timeline::WHOLE_FRAME;
use self::process::Process;
use crate::capture::Capture;
use crate::role::Role;
use crate::statistics::median;
use crate::time::Time;
use crate::timeline::{Frame, Rules, Startup};
use crate::units::MS;

/// All times are on the clock of the other sources.
pub struct Trace<'a> {
    processes: BTreeMap<u32, Process<'a>>,
    pub clock_error: i64,
    /// Those that draw.
    pub apps: Vec<App<'a>>,
    pub startups: Vec<Startup>,
    chosen: Option<usize>,
}

impl<'a> Trace<'a> {
    pub fn new(capture: &'a Capture, rules: &Rules) -> Self {
        let processes = process::processes(capture);
        let clock_error = clock_error(capture);
        let judge = |process| App::judge(process, capture, rules.budget());
        let mut apps = Vec::from_iter(processes.values().map(judge));
        apps.retain(|app| !app.frames.is_empty());
        for app in &mut apps {
            shift(&mut app.frames, clock_error);
        }
        let mut startups = startups::startups(capture);
        for time in (startups.iter_mut()).flat_map(|it| [&mut it.start, &mut it.end]) {
            time.0 = time.0.saturating_add_signed(clock_error);
        }
        Self {
            chosen: choice::choose(&apps, &startups, capture, rules),
            processes,
            clock_error,
            apps,
            startups,
        }
    }

    pub fn chosen(&self) -> Option<&App<'a>> {
        self.apps.get(self.chosen?)
    }

    /// The frames that a process's slices show from `doFrame` to the end of `DrawFrame`.
    pub fn drawn_by(&self, pid: u32, budget: u64) -> Vec<Frame> {
        let Some(process) = self.processes.get(&pid) else {
            return Vec::new();
        };
        let mut frames = views::judge(process, &views::drawings(process), budget);
        frames.retain(|it| it.work.len() > 1 && !it.is_unfinished);
        shift(&mut frames, self.clock_error);
        frames
    }

    /// How often `doFrame` ran, in all processes.
    pub fn callbacks(&self) -> usize {
        let processes = self.processes.values();
        processes.map(|it| it.callbacks.all().len()).sum()
    }
}

fn shift(frames: &mut [Frame], by: i64) {
    for frame in frames {
        let phases = frame.work.iter_mut().map(|it| [&mut it.start, &mut it.end]);
        let gpu = frame.gpu.iter_mut().map(|it| [&mut it.start, &mut it.end]);
        let spans = phases
            .chain(gpu)
            .chain([[&mut frame.start, &mut frame.end]]);
        for Time(time) in spans.flatten() {
            *time = time.saturating_add_signed(by);
        }
    }
}

/// What to add to a trace's times, where framestats rows of the same vsync ids show that it is off.
pub fn clock_error(capture: &Capture) -> i64 {
    if capture.rows.is_empty() || !capture.marked_frames.is_empty() {
        return 0;
    }
    let rows = BTreeMap::from_iter(capture.rows.iter().map(|it| (it.vsync_id, it)));
    // Offset by half the range, so that the differences can be ordered as unsigned numbers.
    const ZERO: u64 = 1 << 63;
    let errors = capture.slices.iter().filter_map(|slice| {
        let Role::DoFrame(Some(id @ 1..)) = Role::of(&slice.name)? else {
            return None;
        };
        // Other processes have callbacks for the same vsync, at other times.
        let row = (rows.get(&id)).filter(|it| it.pid == 0 || it.pid == slice.pid)?;
        Some(row.input_start.wrapping_sub(slice.start) ^ ZERO)
    });
    let error = median(errors).map_or(0, |it| (it ^ ZERO) as i64);
    if error.unsigned_abs() > MS { error } else { 0 }
}
