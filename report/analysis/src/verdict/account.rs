//! Adds up what threads did in some pieces of time.

use std::cell::RefCell;
use std::hash::Hash;
use std::ops::Range;

use frameperf_profile::{
    Function, Id, Origin, Profile, Span, Stack, StackForm, State, States, Tid, Time, Waker,
};
use rustc_hash::FxHashMap;

use crate::activity::{Code, Role, Threads, WaitKind};
use crate::answer::{Kind, Times};
use crate::named_waits::NamedWaits;
use crate::path::{Hold, Leg, Piece};

/// The innermost function outside the kernel, and the app's own function that led to it. Stripped
/// code has the caller that a finding would give it.
pub type Place = (Id<Function>, Option<Id<Function>>);

/// What is known of a wait. Waits that are alike in this are added up.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WaitKey {
    pub place: Option<Place>,
    pub name: Option<String>,
    pub is_for_display: bool,
    pub is_spin: bool,
}

/// Nanoseconds by key.
#[derive(Debug, Clone)]
pub struct Sums<K>(pub FxHashMap<K, f64>);

impl<K> Default for Sums<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Ord + Clone> Sums<K> {
    pub fn add(&mut self, key: K, time: f64) {
        *self.0.entry(key).or_default() += time;
    }

    fn add_all(&mut self, other: &Self, scale: f64) {
        other
            .0
            .iter()
            .for_each(|(key, time)| self.add(key.clone(), time * scale));
    }

    /// What exceeds `usual`, the most first.
    pub fn ranked(&self, usual: Option<&Self>) -> Vec<(K, u64)> {
        let usual = |key| usual.and_then(|it| it.0.get(key)).unwrap_or(&0.0);
        let excesses = self
            .0
            .iter()
            .map(|(key, time)| (key.clone(), (time - usual(key)) as u64));
        let mut ranked: Vec<_> = excesses.filter(|it| it.1 > 0).collect();
        ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        ranked
    }
}

/// A speed, weighed by the running time at it.
#[derive(Debug, Default, Clone, Copy)]
pub struct Mean {
    sum: f64,
    time: f64,
}

impl Mean {
    fn add(&mut self, value: Option<u32>, time: u64) {
        if let Some(value) = value {
            self.sum += f64::from(value) * time as f64;
            self.time += time as f64;
        }
    }

    pub fn value(self) -> Option<f64> {
        (self.time > 0.0).then(|| self.sum / self.time)
    }
}

#[derive(Debug, Default)]
pub struct Account {
    pub times: Times,
    pub kernel: f64,
    pub by_thread: Sums<(Kind, Tid)>,
    pub functions: Sums<Place>,
    pub waits: Sums<WaitKey>,
    pub capacity: Mean,
    pub frequency: Mean,
    /// The time off the CPU, with the keys of waits. A usual frame has none.
    pub away: Vec<(Span, Option<WaitKey>)>,
    /// The parts of the frames' paths that lie on other threads. `None` where there is no path.
    pub awaited: Option<Vec<Leg>>,
}

impl Account {
    pub fn add(&mut self, other: &Self) {
        self.times += other.times;
        self.away.extend(other.away.iter().cloned());
        if let Some(legs) = &other.awaited {
            self.awaited.get_or_insert_default().extend_from_slice(legs);
        }
        self.add_sums(other, 1.0);
    }

    fn add_sums(&mut self, other: &Self, scale: f64) {
        self.kernel += other.kernel * scale;
        self.by_thread.add_all(&other.by_thread, scale);
        self.functions.add_all(&other.functions, scale);
        self.waits.add_all(&other.waits, scale);
        for (ours, theirs) in [
            (&mut self.capacity, other.capacity),
            (&mut self.frequency, other.frequency),
        ] {
            ours.sum += theirs.sum * scale;
            ours.time += theirs.time * scale;
        }
    }

    /// The median of each state, and the mean of the rest, which is sampled.
    pub fn usual(frames: Vec<Self>) -> Option<Self> {
        frames.first()?;
        let median = |part: usize| {
            let mut times: Vec<u64> = frames.iter().map(|it| it.times.parts()[part].1).collect();
            *times.select_nth_unstable(frames.len() / 2).1
        };
        let mut usual = Self {
            times: Times::from_fn(median),
            ..Self::default()
        };
        frames
            .iter()
            .for_each(|it| usual.add_sums(it, 1.0 / frames.len() as f64));
        Some(usual)
    }
}

/// All that verdicts are drawn from.
pub struct Evidence<'a> {
    pub profile: &'a Profile,
    pub states: &'a States,
    code: Code<'a>,
    /// By [`Code::path_number`].
    places: RefCell<FxHashMap<usize, Option<Place>>>,
    pub named_waits: NamedWaits,
    pub threads: Threads<'a>,
    /// Whether the kernel's time is what the samples leave unexplained.
    pub infers_kernel: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(profile: &'a Profile, states: &'a States) -> Self {
        let mut work = profile.events.iter().filter(|(_, it)| it.is_work);
        let infers_kernel =
            !profile.samples.is_empty() && work.all(|(_, it)| it.counts_time && it.excludes_kernel);
        Self {
            profile,
            states,
            code: Code::new(profile),
            places: RefCell::default(),
            named_waits: NamedWaits::new(&profile.timeline.sections),
            threads: Threads::new(profile, &[]),
            infers_kernel,
        }
    }

    pub fn times(&self, pieces: &[Piece]) -> Times {
        self.visit(pieces, |_, _| {})
    }

    fn visit(&self, pieces: &[Piece], mut visit: impl FnMut(Kind, Span)) -> Times {
        let mut times = Times::default();
        for piece in pieces {
            let mut rest = piece.end - piece.start;
            let Some(tid) = piece.tid else {
                times.display += rest;
                continue;
            };
            for span in self.states.of_thread(tid, piece.start..piece.end) {
                let (kind, total) = match span.state {
                    State::Running => (Kind::Busy, &mut times.running),
                    State::Runnable => (Kind::Starved, &mut times.runnable),
                    State::Blocked if self.is_for_display(&span) => {
                        (Kind::NotCpu, &mut times.display)
                    }
                    State::Blocked => (Kind::Blocked, &mut times.blocked),
                };
                *total += span.length();
                rest -= span.length();
                visit(kind, span);
            }
            times.unknown += rest;
        }
        times
    }

    /// `path` is the frame's, if the pieces are of one that was explained.
    pub fn account(&self, pieces: &[Piece], path: Option<&[Leg]>) -> Account {
        let is_inside = |leg: &&Leg| {
            let mut pieces = pieces.iter();
            leg.link.is_some()
                && pieces.any(|it| it.start < leg.time.end && leg.time.start < it.end)
        };
        let awaited = path.map(|it| Vec::from_iter(it.iter().filter(is_inside).cloned()));
        let spins = self.spins(awaited.as_deref().unwrap_or_default());
        let mut account = Account::default();
        let mut running: FxHashMap<Tid, Vec<Range<Time>>> = FxHashMap::default();
        let schedule = &self.profile.schedule;
        let is_in_spin =
            |span: &Span| (spins.iter()).any(|it| (it.0.start..it.0.end).contains(&middle(span)));
        let times = self.visit(pieces, |kind, span| {
            account
                .by_thread
                .add((kind, span.tid), span.length() as f64);
            match span.state {
                State::Running => {
                    running
                        .entry(span.tid)
                        .or_default()
                        .push(span.start..span.end);
                    let frequency = schedule
                        .frequencies
                        .get(&span.cpu)
                        .and_then(|it| it[..it.partition_point(|it| it.0 <= middle(&span))].last());
                    account
                        .frequency
                        .add(frequency.map(|it| it.1), span.length());
                    account
                        .capacity
                        .add(schedule.capacities.get(&span.cpu).copied(), span.length());
                }
                _ if is_in_spin(&span) => {}
                State::Runnable => account.away.push((span, None)),
                State::Blocked => {
                    let key = WaitKey {
                        place: span.stack.and_then(|it| self.place(it)),
                        name: self
                            .named_waits
                            .at(span.tid, middle(&span))
                            .map(|it| it.text.clone()),
                        is_for_display: kind == Kind::NotCpu,
                        is_spin: false,
                    };
                    account.waits.add(key.clone(), span.length() as f64);
                    account.away.push((span, Some(key)));
                }
            }
        });
        for (tid, spans) in running {
            account.kernel += self.share_out(tid, &spans, &mut account.functions);
        }
        for (span, key) in spins {
            account.waits.add(key.clone(), span.length() as f64);
            account.away.push((span, Some(key)));
        }
        Account {
            times,
            awaited,
            ..account
        }
    }

    /// The times in which the frame's own thread spun, yielded or polled, each as one wait.
    fn spins(&self, awaited: &[Leg]) -> Vec<(Span, WaitKey)> {
        let spin = |leg: &Leg| {
            let link = leg.link.as_ref()?;
            let Hold::Spin(function) = link.hold else {
                return None;
            };
            let span = Span {
                start: leg.time.start,
                end: leg.time.end,
                tid: link.waiter,
                state: State::Running,
                cpu: 0,
                stack: None,
                waker: None,
            };
            let key = WaitKey {
                place: function.map(|it| (it, None)),
                name: None,
                is_for_display: false,
                is_spin: true,
            };
            Some((span, key))
        };
        awaited.iter().filter_map(spin).collect()
    }

    /// Shares a thread's running time out among its samples' places. Returns the kernel's part.
    pub fn share_out(&self, tid: Tid, running: &[Range<Time>], places: &mut Sums<Place>) -> f64 {
        let time: f64 = running.iter().map(|it| (it.end - it.start) as f64).sum();
        let indices = running
            .iter()
            .flat_map(|it| self.profile.work_of(tid, it.clone()));
        let samples = Vec::from_iter(indices.map(|&index| {
            let sample = self.profile.samples.get(index as usize);
            // At the weight that it had before any thinning.
            let weight = sample.weight / self.profile.thinning.weight_at(sample.time);
            (
                self.profile.stack_in(StackForm::default(), sample.stack),
                weight as f64,
            )
        }));
        let weight: f64 = samples.iter().map(|it| it.1).sum();
        let explained = if self.infers_kernel {
            time.min(weight)
        } else {
            time
        };
        let mut kernel = time - explained;
        for (stack, own_weight) in samples {
            let share = explained * own_weight / weight.max(1.0);
            if self.origin(self.code.function(stack)) == Origin::Kernel {
                kernel += share;
            }
            if let Some(place) = self.place(stack) {
                places.add(place, share);
            }
        }
        kernel
    }

    /// The thread that holds the lock, or else the one that ended the wait.
    pub fn awaited(&self, span: &Span) -> Option<(Tid, bool)> {
        let owner = self
            .named_waits
            .at(span.tid, middle(span))
            .and_then(|it| it.owner);
        match (owner, span.waker) {
            (Some(owner), _) => Some((owner, true)),
            (None, Some(Waker::Thread(tid))) => Some((tid, false)),
            _ => None,
        }
    }

    pub fn may_await(&self, span: &Span) -> bool {
        !self.named_waits.is_for_display(span)
            && (span.stack).is_none_or(|it| self.code.wait_kind(it).may_await(span))
    }

    fn is_for_display(&self, span: &Span) -> bool {
        self.named_waits.is_for_display(span)
            || span.stack.is_some_and(|it| {
                matches!(self.code.wait_kind(it), WaitKind::Display | WaitKind::Gpu)
            })
    }

    fn place(&self, stack: Id<Stack>) -> Option<Place> {
        let mut known = self.places.borrow_mut();
        *(known.entry(self.code.path_number(stack))).or_insert_with(|| self.find_place(stack))
    }

    fn find_place(&self, stack: Id<Stack>) -> Option<Place> {
        let code = &self.code;
        let mut calls =
            (code.outwards(stack)).filter(|&it| self.origin(code.function(it)) != Origin::Kernel);
        let innermost = calls.next()?;
        let leaf = code.function(innermost);
        let is_own = |&call: &Id<Stack>| {
            let caller = code.function(call);
            caller != leaf && matches!(self.origin(caller), Origin::App | Origin::Jit)
        };
        let is_stripped =
            !self.profile.functions[leaf].is_resolved && code.role(leaf) != Role::Tool;
        let caller = match is_stripped {
            true => code.named_caller(innermost),
            false => calls.find(is_own),
        };
        Some((leaf, caller.map(|it| code.function(it))))
    }

    pub fn origin(&self, function: Id<Function>) -> Origin {
        self.profile.origin_of(&self.profile.functions[function])
    }
}

fn middle(span: &Span) -> Time {
    span.start.midpoint(span.end)
}
