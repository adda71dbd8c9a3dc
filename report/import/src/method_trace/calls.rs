//! Follows one thread's entries and exits: which stack it had in between, and how long calls took.

use frameperf_profile::{Id, Location, Stack};
use rustc_hash::FxHashMap;

use crate::stacks::StackTree;

/// A time in which a thread's stack stayed the same. Times are microseconds.
pub struct Interval {
    pub start: u64,
    /// On each of the trace's clocks.
    pub lengths: [u64; 2],
    pub stack: Id<Stack>,
}

/// A call whose entry and exit were both seen, on the last of the trace's clocks.
pub struct Call {
    pub method: Id<Location>,
    pub start: u64,
    pub length: u64,
    /// Without what recursive calls inside it have brought already.
    pub new_time: u64,
}

struct Open {
    method: Id<Location>,
    stack: Id<Stack>,
    start: u64,
}

#[derive(Default)]
pub struct Calls {
    pub intervals: Vec<Interval>,
    /// So many of them lie inside a call that began before the trace, and so lack callers.
    pub cut_intervals: usize,
    /// Records that do not fit those before them.
    pub misfits: u64,
    open: Vec<Open>,
    /// For each open call of a method, the time of the recursive calls that have ended in it.
    recursion: FxHashMap<Id<Location>, Vec<u64>>,
    last_times: Option<[u32; 2]>,
    now: u64,
}

impl Calls {
    /// Ends the interval since the last record. If no call is open, `unseen` gives its stack.
    pub fn advance(&mut self, times: [u32; 2], unseen: impl FnOnce() -> Id<Stack>) {
        let Some(last) = self.last_times.replace(times) else {
            return self.now = times[1].into();
        };
        // The clocks wrap. A step of over half their range is one backwards, as when a new thread
        // has taken over the id.
        let steps = [0, 1].map(|clock| times[clock].wrapping_sub(last[clock]) as i32);
        self.misfits += u64::from(steps.iter().any(|&step| step < 0));
        let lengths = steps.map(|step| step.max(0) as u64);
        if lengths != [0, 0] {
            self.intervals.push(Interval {
                start: self.now,
                lengths,
                stack: self.open.last().map_or_else(unseen, |it| it.stack),
            });
        }
        self.now += lengths[1];
    }

    pub fn enter(&mut self, method: Id<Location>, tree: &mut StackTree) {
        let stack = tree.child(self.open.last().map(|it| it.stack), method);
        self.open.push(Open {
            method,
            stack,
            start: self.now,
        });
        self.recursion.entry(method).or_default().push(0);
    }

    pub fn exit(&mut self, method: Id<Location>) -> Option<Call> {
        if self.recursion.get(&method).is_none_or(Vec::is_empty) {
            match self.open.is_empty() {
                true => self.cut_intervals = self.intervals.len(),
                false => self.misfits += 1,
            }
            return None;
        }
        loop {
            let open = self.open.pop()?;
            let (length, has_returned) = (self.now - open.start, open.method == method);
            let calls = self.recursion.get_mut(&open.method)?;
            let counted = calls.pop()?;
            if let Some(outer) = calls.last_mut() {
                *outer += if has_returned { length } else { counted };
            }
            if has_returned {
                return Some(Call {
                    method,
                    start: open.start,
                    length,
                    new_time: length - counted,
                });
            }
            self.misfits += 1;
        }
    }
}
