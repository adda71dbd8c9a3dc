//! Puts recordings one after another, by the same rule for `merge` and for several `-i`.

use std::ops::Range;
use std::path::Path;

use frameperf_frames::Capture;
use frameperf_perfdata::Recording;
use frameperf_profile::Time;
use itertools::{Itertools, chain};

use crate::lines::numbers;

/// A merged file's lines `START MOVED STATES_SINCE`, one for each [`Run`].
pub const RUNS: &str = "runs";
/// Before a recording that was moved. It is longer than any analysis looks back from a frame.
const PAUSE_NS: u64 = 1_000_000_000;

/// One use of a recorder. It lasts until the next run starts.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub start: u64,
    /// How much later than on its own clock it lies.
    pub moved: u64,
    /// Thread states were not watched before this time.
    pub states_since: u64,
}

/// In order, and never none.
pub fn of(recording: &Recording) -> Vec<Run> {
    let stored = numbers(recording, RUNS).into_iter();
    let mut runs = Vec::from_iter(stored.map(|[start, moved, states_since]| Run {
        start,
        moved,
        states_since,
    }));
    if runs.is_empty() {
        let since = recording.meta().get("thread_states_since");
        let states_since = since.and_then(|it| it.parse().ok()).unwrap_or(0);
        runs.push(Run {
            states_since,
            ..Run::default()
        });
    }
    runs
}

/// Divides all time among the runs.
pub fn times(runs: &[Run]) -> Vec<Range<Time>> {
    let starts = runs.iter().skip(1).map(|it| it.start);
    let edges = chain!([0], starts, [u64::MAX]).map(Time);
    edges.tuple_windows().map(|(a, b)| a..b).collect()
}

pub struct Input<'a> {
    pub path: &'a Path,
    /// Empty if its records have no times.
    pub records: Range<u64>,
    pub capture: &'a Capture,
    pub runs: &'a [Run],
}

#[derive(Default)]
pub struct Layout {
    /// How much later each input goes.
    pub shifts: Vec<u64>,
    pub runs: Vec<Run>,
    pub warnings: Vec<String>,
}

/// Times that overlap may be those of two boots, so the later input goes behind the other.
pub fn lay_out(inputs: &[Input]) -> Layout {
    let mut layout = Layout {
        shifts: vec![0; inputs.len()],
        ..Layout::default()
    };
    let timed = (inputs.iter().enumerate()).filter(|(_, it)| !it.records.is_empty());
    let (mut reached, mut previous) = (0_u64, None::<(&Input, u64)>);
    for (index, input) in timed.sorted_by_key(|(_, it)| it.records.start) {
        let records = &input.records;
        let frames = input.capture.span().unwrap_or(records.clone());
        let first = records.start.min(frames.start);
        // A ring of frames may still hold the last run's, which must not count twice.
        let continued = previous.filter(|(last, _)| {
            last.records.end <= records.start && last.capture.shares_frames_with(input.capture)
        });
        let (start, shift) = match continued {
            Some((_, shift)) => (records.start, shift),
            None if first < reached => (first, reached.saturating_add(PAUSE_NS) - first),
            None => (first, 0),
        };
        if shift > 0 {
            let path = input.path;
            layout.warnings.push(format!(
                "{path:?} overlaps another input in time, and was moved {shift} ns later"
            ));
        }
        layout.runs.extend(input.runs.iter().map(|run| Run {
            start: run.start.max(start).saturating_add(shift),
            moved: run.moved.saturating_add(shift),
            states_since: later(run.states_since, shift),
        }));
        layout.shifts[index] = shift;
        reached = reached.max(records.end.max(frames.end).saturating_add(shift));
        previous = Some((input, shift));
    }
    layout.runs.sort_by_key(|it| it.start);
    layout
}

/// A time of 0 stands for none, and stays.
pub fn later(time: u64, shift: u64) -> u64 {
    if time == 0 {
        0
    } else {
        time.saturating_add(shift)
    }
}
