//! What each thread was doing at each moment: running, runnable or blocked.
//!
//! A state begins at a change that was seen, and lasts until the next. Where two changes contradict
//! each other, one between them was lost, and the time has no state.

use std::ops::Range;
use std::sync::OnceLock;

use frameperf_frames::{Tid, Time};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::code::Stack;
use crate::schedule::{Change, Schedule, Step, Waker};
use crate::table::Id;
use crate::thread::Thread;

/// A sample of a thread's work, at the weight that it had before any thinning.
#[derive(Debug, Clone, Copy)]
pub struct WorkSample {
    pub time: Time,
    pub weight: u64,
    pub stack: Id<Stack>,
    pub thread: Id<Thread>,
    /// Among the profile's samples.
    pub index: u32,
    pub cpu: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Runnable,
    Blocked,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Runnable => "runnable",
            Self::Blocked => "blocked",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: Time,
    pub end: Time,
    pub tid: Tid,
    pub state: State,
    /// Where it ran, was preempted, or ran after it was woken.
    pub cpu: u16,
    pub stack: Option<Id<Stack>>,
    /// Of a blocked span. Without one, the span may include a wait for a CPU.
    pub waker: Option<Waker>,
}

impl Span {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }
}

#[derive(Default)]
struct Track {
    spans: Vec<Span>,
    open: Option<Span>,
    leaving: Option<Id<Stack>>,
    is_after_wake: bool,
    has_exited: bool,
}

impl Track {
    fn close(&mut self, end: Time) {
        let closed = self.open.take().filter(|it| it.start < end);
        self.spans.extend(closed.map(|it| Span { end, ..it }));
    }

    fn follow(&mut self, change: Change) {
        let now = self.open.map(|it| it.state);
        let mut stack = None;
        let state = match change.step {
            Step::Leaving(stack) => return self.leaving = Some(stack),
            Step::In => {
                self.open.take_if(|it| it.state == State::Running);
                if let Some(open) = self.open.as_mut().filter(|_| self.is_after_wake) {
                    open.cpu = change.cpu;
                }
                self.leaving = None;
                State::Running
            }
            Step::Out { .. } if self.has_exited => return self.close(change.time),
            Step::Out { is_preempted } => {
                self.open.take_if(|it| it.state != State::Running);
                stack = self.leaving.take();
                if is_preempted {
                    State::Runnable
                } else {
                    State::Blocked
                }
            }
            Step::Woken(_) if now.is_some_and(|it| it != State::Blocked) => return,
            Step::Woken(waker) => {
                self.open.iter_mut().for_each(|it| it.waker = Some(waker));
                State::Runnable
            }
            Step::Born if now.is_some() => return,
            Step::Born => {
                self.has_exited = false;
                State::Runnable
            }
            Step::Exited => {
                self.has_exited = true;
                return self.close(change.time);
            }
            Step::Lost => return self.open = None,
        };
        self.close(change.time);
        self.is_after_wake = matches!(change.step, Step::Woken(_) | Step::Born);
        self.open = Some(Span {
            start: change.time,
            end: change.time,
            tid: change.tid,
            state,
            cpu: change.cpu,
            stack,
            waker: None,
        });
    }
}

/// What the sweep over a recording meets. At one instant, they come in this order.
enum Moment {
    Change(Change),
    /// A sample shows that its thread runs, though its arrival was not seen.
    Sampled(Change),
    End,
}

#[derive(Debug)]
pub struct States {
    by_thread: FxHashMap<Tid, Vec<Span>>,
    /// Running spans only. Few questions need them.
    by_cpu: OnceLock<FxHashMap<u16, Vec<Span>>>,
    work: FxHashMap<Tid, Vec<WorkSample>>,
    pub has_wakers: bool,
    pub has_stacks: bool,
}

impl States {
    /// `samples` come with their tids. `tidied` gives the form in which stacks are kept.
    pub(crate) fn new(
        schedule: &Schedule,
        samples: impl Iterator<Item = (Tid, WorkSample)>,
        tidied: impl Fn(Id<Stack>) -> Id<Stack>,
    ) -> Option<Self> {
        if !schedule.has_switches() {
            return None;
        }
        let (changes, ends) = (&schedule.changes, &schedule.ends);
        let mut work: FxHashMap<Tid, Vec<WorkSample>> = FxHashMap::default();
        samples.for_each(|(tid, sample)| work.entry(tid).or_default().push(sample));
        let has = |test: fn(Step) -> bool| changes.iter().any(|it| test(it.step));
        let has_wakers = has(|it| matches!(it, Step::Woken(_)));
        let has_stacks = has(|it| matches!(it, Step::Leaving(_)));

        let tracks = tracks_with_room(changes);
        let changes = changes
            .iter()
            .map(|&it| match it.step {
                Step::Leaving(stack) => Change {
                    step: Step::Leaving(tidied(stack)),
                    ..it
                },
                _ => it,
            })
            .map(|it| (it.time, Moment::Change(it)));
        let mut moments = Vec::new();
        for (&tid, samples) in work.iter().filter(|_| !schedule.is_traced) {
            moments.extend(samples.iter().map(|&WorkSample { time, cpu, .. }| {
                (
                    time,
                    Moment::Sampled(Change {
                        time,
                        tid,
                        cpu,
                        step: Step::In,
                    }),
                )
            }));
        }
        moments.extend(ends.iter().map(|&end| (end, Moment::End)));
        moments.sort_by_key(|it| it.0);
        Some(Self {
            by_thread: sweep(tracks, changes.merge_by(moments, |a, b| a.0 <= b.0)),
            by_cpu: OnceLock::new(),
            work,
            has_wakers,
            has_stacks,
        })
    }

    fn by_cpu(&self) -> &FxHashMap<u16, Vec<Span>> {
        self.by_cpu.get_or_init(|| {
            let mut by_cpu: FxHashMap<u16, Vec<Span>> = FxHashMap::default();
            let spans = self.by_thread.values().flatten();
            for span in spans.filter(|it| it.state == State::Running) {
                by_cpu.entry(span.cpu).or_default().push(*span);
            }
            (by_cpu.values_mut()).for_each(|spans| spans.sort_by_key(|it| it.start));
            by_cpu
        })
    }

    /// A thread's spans, cut to `time`. What they leave out is unknown.
    pub fn of_thread(&self, tid: Tid, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        clip(self.by_thread.get(&tid), time)
    }

    /// Who was seen to run on a CPU.
    pub fn on_cpu(&self, cpu: u16, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        clip(self.by_cpu().get(&cpu), time)
    }

    /// Who was seen to run on any CPU.
    pub fn on_any_cpu(&self, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        self.by_cpu()
            .values()
            .flat_map(move |it| clip(Some(it), time.clone()))
    }

    /// A thread's on-CPU samples.
    pub fn samples(&self, tid: Tid, time: Range<Time>) -> &[WorkSample] {
        let all = self.work.get(&tid).map_or(&[][..], Vec::as_slice);
        let rest = &all[all.partition_point(|it| it.time < time.start)..];
        &rest[..rest.partition_point(|it| it.time < time.end)]
    }
}

/// Lists that grew as needed would leave as much memory again behind them.
fn tracks_with_room(changes: &[Change]) -> FxHashMap<Tid, Track> {
    let mut counts: FxHashMap<Tid, usize> = FxHashMap::default();
    (changes.iter()).for_each(|it| *counts.entry(it.tid).or_default() += 1);
    counts.remove(&Tid::NONE);
    let track = |count| Track {
        spans: Vec::with_capacity(count),
        ..Track::default()
    };
    counts
        .into_iter()
        .map(|(tid, count)| (tid, track(count)))
        .collect()
}

fn sweep(
    mut tracks: FxHashMap<Tid, Track>,
    moments: impl Iterator<Item = (Time, Moment)>,
) -> FxHashMap<Tid, Vec<Span>> {
    for (time, moment) in moments {
        match moment {
            Moment::End => tracks.values_mut().for_each(|it| it.close(time)),
            Moment::Change(change) if change.step == Step::Lost => {
                tracks.values_mut().for_each(|it| it.follow(change));
            }
            // Every CPU's idle task has this tid.
            Moment::Change(Change { tid: Tid::NONE, .. })
            | Moment::Sampled(Change { tid: Tid::NONE, .. }) => {}
            Moment::Change(change) => tracks.entry(change.tid).or_default().follow(change),
            Moment::Sampled(change) => {
                let track = tracks.entry(change.tid).or_default();
                if track.open.is_none() && !track.has_exited {
                    track.follow(change);
                }
            }
        }
    }
    tracks
        .into_iter()
        .map(|(tid, it)| (tid, it.spans))
        .collect()
}

fn clip(spans: Option<&Vec<Span>>, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
    let spans = spans.map_or(&[][..], Vec::as_slice);
    let rest = &spans[spans.partition_point(|it| it.end <= time.start)..];
    let inside = rest.iter().take_while(move |it| it.start < time.end);
    let cut = inside.map(move |&it| Span {
        start: it.start.max(time.start),
        end: it.end.min(time.end),
        ..it
    });
    cut.filter(|it| it.start < it.end)
}
