//! What threads do in an ordinary frame.

use frameperf_profile::{Function, Id, Stack};
use rustc_hash::FxHashMap;

use super::code::{Code, Role, WaitKind};
use super::ledger::{Ledger, Place};
use crate::statistics::Tally;

/// A function that so many frames run says nothing about one of them by being there.
const ROUTINE: f64 = 0.25;

/// Times are nanoseconds a frame.
#[derive(Debug, Default)]
pub struct Usual {
    pub frames: f64,
    /// Of the time that was looked at.
    pub length: f64,
    pub running: f64,
    /// The part of that in the garbage collector.
    pub collecting: f64,
    pub unsampled: f64,
    pub runnable: f64,
    pub unseen: f64,
    /// The share of the frames in which the threads ran at all.
    pub attendance: f64,
    /// With their callees.
    functions: FxHashMap<Id<Function>, Tally>,
    /// With the number of waits.
    waits: FxHashMap<Place, (Tally, f64)>,
    /// The function in which most frames end. A limiter that spins is there.
    pub last_function: Option<Id<Function>>,
}

impl Usual {
    /// From each frame's length and ledger.
    pub fn of(code: &Code, frames: impl Iterator<Item = (f64, Ledger)>) -> Self {
        let mut usual = Self::default();
        let mut last_functions: FxHashMap<_, f64> = FxHashMap::default();
        for (frame, (length, ledger)) in frames.enumerate() {
            usual.frames += 1.0;
            usual.length += length;
            usual.running += ledger.running;
            usual.unsampled += ledger.unsampled;
            usual.runnable += ledger.runnable_time();
            usual.unseen += ledger.unseen;
            usual.attendance += f64::from(ledger.running > 0.0);
            let samples = ledger.samples.iter().map(|it| (it.stack, it.nanoseconds));
            for (calls, time) in code.by_calls(samples) {
                if calls.collects_garbage() {
                    usual.collecting += time;
                }
                for &function in &calls.functions {
                    usual
                        .functions
                        .entry(function)
                        .or_default()
                        .add(frame, time);
                }
            }
            if let Some(last) = ledger.samples.last() {
                *last_functions
                    .entry(code.calls(last.stack).place)
                    .or_default() += 1.0;
            }
            for wait in ledger.waits {
                let (tally, count) = usual.waits.entry(wait.place).or_default();
                tally.add(frame, wait.nanoseconds);
                *count += 1.0;
            }
        }
        let frames = usual.frames.max(1.0);
        usual.last_function = last_functions
            .into_iter()
            .find(|it| it.1 > frames / 2.0)
            .map(|it| it.0);
        for sum in [
            &mut usual.length,
            &mut usual.running,
            &mut usual.collecting,
            &mut usual.unsampled,
            &mut usual.runnable,
            &mut usual.unseen,
            &mut usual.attendance,
        ] {
            *sum /= frames;
        }
        usual
    }

    pub fn time_in(&self, function: Id<Function>) -> f64 {
        self.functions
            .get(&function)
            .map_or(0.0, |it| it.sum / self.frames)
    }

    /// The app's function in a stack that ordinary frames have least of. A helper that all work
    /// goes through would make any work look usual.
    pub fn rarest(&self, code: &Code, stack: Id<Stack>) -> Id<Function> {
        let calls = code.calls(stack);
        let own = calls
            .functions
            .iter()
            .rev()
            .filter(|it| code.role(**it) == Role::Own);
        *own.min_by(|a, b| self.time_in(**a).total_cmp(&self.time_in(**b)))
            .unwrap_or(&calls.place)
    }

    pub fn variance_of(&self, function: Id<Function>) -> f64 {
        self.functions
            .get(&function)
            .map_or(0.0, |it| it.variance(self.frames))
    }

    pub fn runs(&self, function: Id<Function>) -> bool {
        (self.functions.get(&function)).is_some_and(|it| it.frames as f64 >= ROUTINE * self.frames)
    }

    pub fn wait_at(&self, place: &Place) -> f64 {
        self.waits
            .get(place)
            .map_or(0.0, |it| it.0.sum / self.frames)
    }

    /// The length of one wait, at a place where many frames wait.
    pub fn regular_wait(&self, place: &Place) -> Option<f64> {
        let (tally, count) = self.waits.get(place)?;
        (tally.frames as f64 >= ROUTINE * self.frames).then_some(tally.sum / count)
    }

    /// The stacks of the briefest waits are never seen, and any lock or condition may be among them.
    pub fn may_wait_at(&self, place: &Place) -> bool {
        let is_brief = matches!(place.kind, Some(WaitKind::Sync)) && place.name.is_none();
        self.waits_at(place) || is_brief && self.regular_wait(&Place::default()).is_some()
    }

    /// The stacks of short waits are seen only now and then, so twice is enough.
    pub fn waits_at(&self, place: &Place) -> bool {
        self.waits.get(place).is_some_and(|it| it.0.frames >= 2)
    }
}
