//! Tells which stacks a copy of a Windows stack completes.
//!
//! A copy counts only if the records show its thread inside that very call: off its CPU ever since
//! a sample in the call, or between two such samples. It then serves the samples around it, as long
//! as all of them are in a call with the same registers and the thread has not woken in between.

use frameperf_perfdata::Record;
use frameperf_unwind::WindowsCall;
use rustc_hash::FxHashMap;

use crate::capture::{WindowsStack, WineThreads};

/// How far from a sample a copy may have been taken: a call's first copy comes two rounds late.
const REACH_NS: u64 = 8_000_000;
/// Between samples that lie further apart, the thread may have done anything.
const LONGEST_GAP_NS: u64 = 2_000_000;

/// A stack that ends at a call: when it was seen, and the time of the record that holds it.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub pid: u32,
    pub time: u64,
    pub record_time: u64,
}

/// Consecutive sightings of one call.
struct Run {
    pid: u32,
    call: WindowsCall,
    latest: u64,
    incomplete: Vec<Sighting>,
    /// With the time of the copy that they came from.
    callers: Option<(Vec<u64>, u64)>,
}

#[derive(Default)]
struct Thread {
    run: Option<Run>,
    /// Since when it is off its CPU, and whether it blocked.
    off_cpu: Option<(u64, bool)>,
    /// The latest, while it waits for a sighting to confirm it.
    copy: Option<WindowsStack>,
}

/// The callers for the records of these times.
pub type Completion<'a> = (Vec<u64>, &'a [u64]);

#[derive(Default)]
pub struct WineCalls {
    pub watched: WineThreads,
    threads: FxHashMap<u32, Thread>,
}

impl WineCalls {
    pub fn is_idle(&self) -> bool {
        self.threads.is_empty()
    }

    pub fn follow(&mut self, record: &Record) {
        match record {
            Record::Switch(switch) => {
                let Some(thread) = self.threads.get_mut(&switch.stamp.tid) else {
                    return;
                };
                let time = switch.stamp.time;
                if switch.is_out {
                    thread.off_cpu.get_or_insert((time, !switch.preempted));
                } else if thread
                    .off_cpu
                    .take()
                    .is_some_and(|(_, has_blocked)| has_blocked)
                {
                    *thread = Thread::default();
                } else if let Some(run) = &mut thread.run {
                    run.latest = time;
                }
            }
            Record::Exit(task) if self.threads.remove(&task.tid).is_some() => {
                self.watched.forget(task.tid);
            }
            _ => {}
        }
    }

    /// Takes each stack of the thread, with the call at which it ends, if it does.
    pub fn see(&mut self, tid: u32, call: Option<WindowsCall>, sighting: Sighting) {
        let Some(call) = call else {
            if let Some(thread) = self.threads.get_mut(&tid) {
                (thread.run, thread.copy) = (None, None);
            }
            return;
        };
        let thread = self.threads.entry(tid).or_default();
        let is_waiting = thread.off_cpu.is_some();
        let goes_on = |run: &Run| {
            run.call == call
                && (is_waiting || sighting.time.saturating_sub(run.latest) <= LONGEST_GAP_NS)
        };
        if !thread.run.as_ref().is_some_and(goes_on) {
            self.watched.add(tid, &call);
            thread.run = None;
            thread
                .copy
                .take_if(|copy| !was_taken_off_cpu(copy, thread.off_cpu));
        }
        let run = thread.run.get_or_insert(Run {
            pid: sighting.pid,
            call,
            latest: 0,
            incomplete: Vec::new(),
            callers: None,
        });
        run.latest = sighting.time;
        run.incomplete
            .retain(|it| it.time + REACH_NS >= sighting.time);
        run.incomplete.push(sighting);
    }

    /// All records up to the copy's end must have been taken.
    pub fn add_copy(&mut self, copy: WindowsStack) {
        if let Some(thread) = self.threads.get_mut(&copy.tid) {
            thread.copy = Some(copy);
        }
    }

    /// What can be completed by now. `unwind` gives a copy's callers, if they reach the entry point.
    pub fn complete(
        &mut self,
        tid: u32,
        unwind: impl FnOnce(u32, &WindowsStack) -> Option<Vec<u64>>,
    ) -> Option<Completion<'_>> {
        let thread = self.threads.get_mut(&tid)?;
        let run = thread.run.as_mut()?;
        let is_confirmed = |copy: &mut WindowsStack| {
            copy.call == run.call
                && (was_taken_off_cpu(copy, thread.off_cpu) || run.latest > copy.time.end)
        };
        if let Some(copy) = thread.copy.take_if(is_confirmed) {
            // Nothing changes while the thread is off its CPU, however long that is.
            let time = match was_taken_off_cpu(&copy, thread.off_cpu) {
                true => run.latest,
                false => copy.time.end,
            };
            run.callers = unwind(run.pid, &copy).map(|callers| (callers, time));
        }
        let (callers, time) = run.callers.as_ref()?;
        let near = run
            .incomplete
            .extract_if(.., |it| it.time.abs_diff(*time) <= REACH_NS);
        Some((near.map(|it| it.record_time).collect(), callers))
    }
}

fn was_taken_off_cpu(copy: &WindowsStack, off_cpu: Option<(u64, bool)>) -> bool {
    off_cpu.is_some_and(|(since, _)| since <= copy.time.start)
}

#[cfg(test)]
mod tests {
    use frameperf_perfdata::{Stamp, Switch};

    use super::*;

    /// Plays one event each millisecond, and returns the times of the stacks that got callers.
    /// `a` and `b` are samples in two calls, `.` is one outside, and `A` is a copy of call `a`.
    /// The thread blocks at `<`, is preempted at `(`, and runs again at `>`.
    fn completed(events: &str) -> Vec<u64> {
        let call = |letter: u8| WindowsCall::read(64, &[letter; WindowsCall::SIZE]);
        let (mut calls, mut completed) = (WineCalls::default(), Vec::new());
        for (ms, event) in (0..).zip(events.bytes()) {
            let time = ms * 1_000_000;
            let sighting = Sighting {
                pid: 7,
                time,
                record_time: ms,
            };
            match event {
                b'a' | b'b' => calls.see(7, call(event), sighting),
                b'.' => calls.see(7, None, sighting),
                b'A' => calls.add_copy(WindowsStack {
                    tid: 7,
                    time: time..time + 1,
                    call: call(b'a').unwrap(),
                    bytes: Vec::new(),
                }),
                b' ' => {}
                _ => calls.follow(&Record::Switch(Switch {
                    stamp: Stamp {
                        tid: 7,
                        time,
                        ..Stamp::default()
                    },
                    is_out: event != b'>',
                    preempted: event == b'(',
                    other: None,
                })),
            }
            let times = calls.complete(7, |_, _| Some(vec![1])).map(|it| it.0);
            completed.extend(times.unwrap_or_default());
        }
        completed
    }

    #[test]
    fn a_copy_serves_the_samples_around_it_in_the_same_call() {
        assert_eq!(completed(".aaAaa.a"), [1, 2, 4, 5]);
        assert_eq!(completed("baAab"), [1, 3]);
        assert_eq!(completed("aAaaaaaaaaaaaa"), [0, 2, 3, 4, 5, 6, 7, 8, 9]);
        assert_eq!(completed("a(A>a"), [0, 4]);
    }

    #[test]
    fn a_copy_serves_only_the_wait_in_which_it_was_taken() {
        assert_eq!(completed("a<>a<              A>a<>"), [3]);
        // An ordinary user's recorder sees the stack of a wait some time into it.
        assert_eq!(completed("b.<A  a>"), [6]);
    }

    #[test]
    fn a_copy_of_a_call_that_may_have_returned_serves_nothing() {
        for events in ["aaA.a", "a.Aa", "aaA", "aA   a", "bAb", "b<A>", "a<>Aa"] {
            assert_eq!(completed(events), [], "{events}");
        }
    }
}
