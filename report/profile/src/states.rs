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
use crate::schedule::{Change, Step, Waker};
use crate::table::Id;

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

    #[inline]
    fn cut_to(self, time: &Range<Time>) -> Option<Span> {
        let (start, end) = (self.start.max(time.start), self.end.min(time.end));
        (start < end).then_some(Span { start, end, ..self })
    }
}

/// A span as it is stored, since an hour has tens of millions. It lasts until the next one's start.
#[derive(Debug, Clone, Copy)]
struct Stored {
    start: Time,
    /// `None` for a time without a state, such as that after the last span.
    state: Option<State>,
    cpu: u16,
    stack: Option<Id<Stack>>,
    is_woken: bool,
    /// That of no thread stands for an interrupt.
    waker: Tid,
}

impl Stored {
    fn span(self, tid: Tid, end: Time) -> Option<Span> {
        let waker = self.waker.known().map_or(Waker::Interrupt, Waker::Thread);
        Some(Span {
            start: self.start,
            end,
            tid,
            state: self.state?,
            cpu: self.cpu,
            stack: self.stack,
            waker: self.is_woken.then_some(waker),
        })
    }
}

#[derive(Default)]
struct Track {
    spans: Vec<Stored>,
    open: Option<Span>,
    leaving: Option<Id<Stack>>,
    is_after_wake: bool,
    has_exited: bool,
}

impl Track {
    fn close(&mut self, end: Time) {
        let Some(span) = self.open.take().filter(|it| it.start < end) else {
            return;
        };
        let stored = Stored {
            start: span.start,
            state: Some(span.state),
            cpu: span.cpu,
            stack: span.stack,
            is_woken: span.waker.is_some(),
            waker: match span.waker {
                Some(Waker::Thread(tid)) => tid,
                _ => Tid::NONE,
            },
        };
        self.spans.pop_if(|gap| gap.start >= span.start);
        let gap = Stored {
            start: end,
            state: None,
            ..stored
        };
        self.spans.extend([stored, gap]);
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
    by_thread: FxHashMap<Tid, Vec<Stored>>,
    /// Each running span's thread and place among that thread's. Few questions need them.
    by_cpu: OnceLock<FxHashMap<u16, Vec<(Tid, u32)>>>,
    pub has_wakers: bool,
    pub has_stacks: bool,
}

impl States {
    /// Both `changes` and `sampled`, the times at which threads were seen to run, are in order.
    /// `tidied` gives the form in which stacks are kept.
    pub(crate) fn new(
        changes: Vec<Change>,
        sampled: impl Iterator<Item = Change>,
        ends: &[Time],
        tidied: impl Fn(Id<Stack>) -> Id<Stack>,
    ) -> Self {
        let has = |test: fn(Step) -> bool| changes.iter().any(|it| test(it.step));
        let has_wakers = has(|it| matches!(it, Step::Woken(_)));
        let has_stacks = has(|it| matches!(it, Step::Leaving(_)));
        let mut sweep = Sweep::new(&changes);
        let sampled = sampled.map(|it| (it.time, Moment::Sampled(it)));
        let ends = ends.iter().map(|&end| (end, Moment::End));
        let mut others = sampled.merge_by(ends, |a, b| a.0 <= b.0).peekable();
        for mut change in freeing(changes) {
            while let Some((time, moment)) = others.next_if(|it| it.0 < change.time) {
                sweep.meet(time, moment);
            }
            if let Step::Leaving(stack) = &mut change.step {
                *stack = tidied(*stack);
            }
            sweep.meet(change.time, Moment::Change(change));
        }
        others.for_each(|(time, moment)| sweep.meet(time, moment));
        Self {
            by_thread: sweep
                .0
                .into_iter()
                .map(|(tid, it)| (tid, it.spans))
                .collect(),
            by_cpu: OnceLock::new(),
            has_wakers,
            has_stacks,
        }
    }

    fn by_cpu(&self) -> &FxHashMap<u16, Vec<(Tid, u32)>> {
        self.by_cpu.get_or_init(|| {
            let running = self.by_thread.iter().map(|(&tid, all)| {
                let runs = |it: &(u32, &[Stored])| it.1[0].state == Some(State::Running);
                let places = (0..).zip(all.windows(2)).filter(runs);
                places.map(move |(place, it)| (it[0].start, it[0].cpu, tid, place))
            });
            let mut by_cpu: FxHashMap<u16, Vec<_>> = FxHashMap::default();
            for (_, cpu, tid, place) in running.kmerge() {
                by_cpu.entry(cpu).or_default().push((tid, place));
            }
            by_cpu
        })
    }

    /// A thread's spans, cut to `time`. What they leave out is unknown.
    pub fn of_thread(&self, tid: Tid, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        let all = self.by_thread.get(&tid).map_or(&[][..], Vec::as_slice);
        let first = all
            .partition_point(|it| it.start <= time.start)
            .saturating_sub(1);
        let inside = all[first..]
            .windows(2)
            .take_while(move |it| it[0].start < time.end);
        let spans = inside.filter_map(move |it| it[0].span(tid, it[1].start));
        spans.filter_map(move |it| it.cut_to(&time))
    }

    /// About how many spans of any thread begin in `time`.
    pub fn count_in(&self, time: &Range<Time>) -> usize {
        let count = |all: &Vec<Stored>| {
            let before = |edge| all.partition_point(|it| it.start < edge);
            before(time.end).saturating_sub(before(time.start))
        };
        self.by_thread.values().map(count).sum()
    }

    /// Who was seen to run on a CPU.
    pub fn on_cpu(&self, cpu: u16, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        let places = self.by_cpu().get(&cpu).map_or(&[][..], Vec::as_slice);
        let span = |&(tid, place): &(Tid, u32)| {
            let rest = &self.by_thread[&tid][place as usize..];
            rest[0].span(tid, rest[1].start)
        };
        let first = places.partition_point(|it| span(it).is_some_and(|it| it.end <= time.start));
        let spans = places[first..].iter().filter_map(span);
        let inside = spans.take_while(move |it| it.start < time.end);
        inside.filter_map(move |it| it.cut_to(&time))
    }

    /// When a thread was seen to run.
    pub fn running(&self, tid: Tid, time: Range<Time>) -> impl Iterator<Item = Span> + '_ {
        (self.of_thread(tid, time)).filter(|it| it.state == State::Running)
    }
}

/// Gives back the list's memory as it goes, so that the spans can take its place.
fn freeing(mut changes: Vec<Change>) -> impl Iterator<Item = Change> {
    const AT_A_TIME: usize = 1 << 19;
    changes.reverse();
    std::iter::from_fn(move || {
        if changes.len().is_multiple_of(AT_A_TIME) {
            changes.shrink_to_fit();
        }
        changes.pop()
    })
}

struct Sweep(FxHashMap<Tid, Track>);

impl Sweep {
    /// Lists that grew as needed would leave as much memory again behind them.
    fn new(changes: &[Change]) -> Sweep {
        let mut counts: FxHashMap<Tid, usize> = FxHashMap::default();
        (changes.iter()).for_each(|it| *counts.entry(it.tid).or_default() += 1);
        counts.remove(&Tid::NONE);
        let track = |count| Track {
            spans: Vec::with_capacity(count + 2),
            ..Track::default()
        };
        Sweep(
            counts
                .into_iter()
                .map(|(tid, count)| (tid, track(count)))
                .collect(),
        )
    }

    #[inline]
    fn meet(&mut self, time: Time, moment: Moment) {
        let tracks = &mut self.0;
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
}
