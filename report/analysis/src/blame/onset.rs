//! Finds the late frames that a thread's lag does not fit.
//!
//! One lag serves a whole run, but a pipeline's queue changes depth. When another thread holds a
//! frame up, this one is already at the next frame's work, which then falls into the wrong frame.
//! Work that does delay a frame begins at about the same distance from the present before it, while
//! a neighbour's work begins a whole frame earlier or later.

use std::ops::Range;

use frameperf_frames::Frame;
use frameperf_profile::Time;

use crate::statistics::least_blamable;

/// How far from its usual point a frame's own work may begin, in budgets.
const LEEWAY: f64 = 2.0 / 3.0;
/// Work that lasts so many budgets, and spans its frame, is that frame's whatever the lag.
const LONG_WORK: u64 = 4;

/// A sample of the thread.
pub struct Step {
    pub frame: usize,
    pub time: Time,
    pub nanoseconds: f64,
    pub is_in_function: bool,
    /// In this culprit, or in another that the same frame may run before it.
    pub is_unusual: bool,
}

/// The function's part in one janky frame.
struct Visit {
    frame: usize,
    nanoseconds: f64,
    /// When the unusual work began, which may be before the frame.
    since: Time,
    /// From its first sample in the frame to its last.
    span: Range<Time>,
}

/// The frames in which the function's time may be a neighbour's. `steps` are in time order.
pub fn frames_in_doubt(frames: &[Frame], steps: impl Iterator<Item = Step>) -> Vec<usize> {
    let visits = visits(frames, steps);
    let onset = |it: &Visit| it.since.relative_to(frames[it.frame].start);
    // A late frame drains the queue, so that the next one's work begins later than usual.
    let follows_another = |at: usize| at > 0 && visits[at - 1].frame + 1 == visits[at].frame;
    let firsts = (0..visits.len()).filter(|&at| !follows_another(at));
    let mut onsets: Vec<f64> = firsts.map(|at| onset(&visits[at])).collect();
    let Some(middle) = onsets.len().checked_sub(1).map(|last| last / 2) else {
        return Vec::new();
    };
    let usual = *onsets.select_nth_unstable_by(middle, f64::total_cmp).1;
    let in_doubt = visits.iter().enumerate().filter(|&(at, visit)| {
        let frame = &frames[visit.frame];
        let span = visit.span.end - visit.span.start;
        let fills = |share: f64| span as f64 >= share * frame.duration() as f64;
        let is_its_own = (onset(visit) - usual).abs() <= LEEWAY * frame.budget as f64
            || follows_another(at) && fills(0.5)
            || span / LONG_WORK >= frame.budget && fills(0.75);
        let mut around = visits[at.saturating_sub(1)..].iter().take(3);
        let is_a_stub =
            around.any(|it| it.since == visit.since && it.nanoseconds > 2.0 * visit.nanoseconds);
        !is_its_own || is_a_stub
    });
    in_doubt.map(|(_, visit)| visit.frame).collect()
}

fn visits(frames: &[Frame], steps: impl Iterator<Item = Step>) -> Vec<Visit> {
    let mut visits: Vec<Visit> = Vec::new();
    let mut unusual_since = None;
    for step in steps {
        unusual_since = step.is_unusual.then(|| unusual_since.unwrap_or(step.time));
        let frame = &frames[step.frame];
        let Some(since) = unusual_since.filter(|_| step.is_in_function && frame.is_janky) else {
            continue;
        };
        match visits.last_mut().filter(|it| it.frame == step.frame) {
            Some(visit) => {
                visit.nanoseconds += step.nanoseconds;
                visit.span.end = step.time;
            }
            None => visits.push(Visit {
                frame: step.frame,
                nanoseconds: step.nanoseconds,
                since,
                span: step.time..step.time,
            }),
        }
    }
    visits.retain(|it| it.nanoseconds >= least_blamable(&frames[it.frame]));
    visits
}
