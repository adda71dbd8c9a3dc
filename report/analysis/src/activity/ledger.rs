//! Where a thread's time went, with every nanosecond in one entry.

use std::ops::Range;

use frameperf_profile::{Collector, Id, Span, Stack, State, Tid, Time};

use super::code::WaitKind;
use super::nesting::NestTimes;
use super::sources::{Activities, Ran};
use crate::named_waits::{is_display_wait, is_gpu_wait};

/// Running time that goes for more sampling periods than this without a sample is not the next
/// sample's: the thread was in the kernel, samples were lost, or the machine stood still.
pub const LONGEST_SILENCE: f64 = 8.0;
const FEWEST_SILENCES: usize = 3;

/// Waits that are alike in this are added up.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// The stack as far as it is the app's, or else all of it.
    pub stack: Option<Id<Stack>>,
    /// `None` if neither a stack nor a trace shows it.
    pub kind: Option<WaitKind>,
    /// From a trace or a stack, such as `a Binder call`.
    pub name: Option<String>,
    /// The innermost section, where neither a stack nor a name places the wait.
    pub section: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Waited {
    pub span: Span,
    pub place: Place,
    /// With the kernel's work since the wait before, in a burst of I/O.
    pub nanoseconds: f64,
}

#[derive(Debug, Default)]
pub struct Ledger {
    pub samples: Vec<Ran>,
    /// That of the samples, and of turns too brief to have one.
    pub running: f64,
    /// Long stretches on a CPU without a sample.
    pub unsampled: f64,
    pub runnable: Vec<Span>,
    pub waits: Vec<Waited>,
    /// Time with neither a state nor a sample.
    pub unseen: f64,
    pub length: f64,
}

impl Ledger {
    /// Each place at which it waited, with its time there.
    pub fn wait_times(&self) -> Vec<(&Place, f64)> {
        let mut places: Vec<(&Place, f64)> = Vec::new();
        for wait in &self.waits {
            match places.iter_mut().find(|it| *it.0 == wait.place) {
                Some(place) => place.1 += wait.nanoseconds,
                None => places.push((&wait.place, wait.nanoseconds)),
            }
        }
        places
    }

    pub fn runnable_time(&self) -> f64 {
        self.runnable.iter().map(|it| it.length() as f64).sum()
    }
}

impl Activities<'_> {
    pub fn ledger(&self, tid: Tid, time: Range<Time>) -> Ledger {
        let mut ledger = Ledger::default();
        self.enter(&mut ledger, tid, time);
        ledger
    }

    /// Adds what a thread did in some time.
    pub fn enter(&self, ledger: &mut Ledger, tid: Tid, time: Range<Time>) {
        ledger.length += (time.end - time.start) as f64;
        let spans = Vec::from_iter(
            self.states
                .iter()
                .flat_map(|it| it.of_thread(tid, time.clone())),
        );
        let (mut reached, mut silences) = (time.start, Vec::new());
        let first = ledger.samples.len();
        // Running time that has no entry yet, and who last waited for I/O.
        let (mut pending, mut last_caller) = (0.0, None);
        let (lacks_samples, mut samples) = (
            self.lacks_samples(tid),
            self.samples(tid, time.clone()).peekable(),
        );
        for (&span, stack) in spans.iter().zip(self.wait_stacks(&spans)) {
            self.enter_without_states(ledger, tid, reached..span.start);
            while samples.next_if(|it| it.time < span.start).is_some() {}
            let in_span = std::iter::from_fn(|| samples.next_if(|it| it.time < span.end));
            reached = span.end;
            match span.state {
                State::Runnable => ledger.runnable.push(span),
                State::Running if lacks_samples => {
                    ledger.samples.extend(in_span);
                    ledger.running += span.length() as f64;
                }
                State::Running => {
                    let mut reached = span.start;
                    for sample in in_span {
                        pending += (sample.time - reached) as f64;
                        let silence =
                            self.settle(ledger, first, std::mem::take(&mut pending), Some(sample));
                        if silence > 0.0 && ledger.samples.len() > first + 1 {
                            silences.push((ledger.samples.len() - 1, silence));
                        }
                        reached = sample.time;
                    }
                    pending += (span.end - reached) as f64;
                }
                State::Blocked => {
                    let place = self.place(&span, stack);
                    let caller = place
                        .stack
                        .filter(|_| place.kind == Some(WaitKind::Transfer));
                    let caller = caller.map(|it| self.code.function(it));
                    let is_burst =
                        caller.is_some() && std::mem::replace(&mut last_caller, caller) == caller;
                    let kernel = if is_burst {
                        std::mem::take(&mut pending)
                    } else {
                        0.0
                    };

                    ledger.waits.push(Waited {
                        span,
                        place,
                        nanoseconds: span.length() as f64 + kernel,
                    });
                }
            }
        }
        self.settle(ledger, first, pending, None);
        self.charge_silences(ledger, &silences);
        self.enter_without_states(ledger, tid, reached..time.end);
    }

    /// Adds the sections of a thread's running time, or else of its time without a state.
    pub fn enter_sections(
        &self,
        times: &mut NestTimes,
        tid: Tid,
        time: Range<Time>,
        is_running: bool,
    ) {
        let mut reached = time.start;
        for span in self
            .states
            .iter()
            .flat_map(|it| it.of_thread(tid, time.clone()))
        {
            match span.state {
                _ if !is_running => self.nesting.add(times, tid, reached..span.start),
                State::Running => self.nesting.add(times, tid, span.start..span.end),
                _ => {}
            }
            reached = span.end;
        }
        if !is_running {
            self.nesting.add(times, tid, reached..time.end);
        }
    }

    fn enter_without_states(&self, ledger: &mut Ledger, tid: Tid, time: Range<Time>) {
        if time.is_empty() {
            return;
        }
        let (first, length) = (ledger.samples.len(), (time.end - time.start) as f64);
        ledger.samples.extend(self.samples(tid, time));
        let running: f64 = ledger.samples[first..]
            .iter()
            .map(|it| it.nanoseconds)
            .sum();
        ledger.running += running;
        ledger.unseen += (length - running).max(0.0);
    }

    /// Enters the running time before a sample, or after the last. The thread's samples in this
    /// stretch begin at `first`. Returns the part that no sample stands for.
    fn settle(&self, ledger: &mut Ledger, first: usize, time: f64, sample: Option<Ran>) -> f64 {
        let period = sample.map_or(self.period, |it| it.nanoseconds);
        let is_brief = time <= LONGEST_SILENCE * period;
        let in_kernel = |it: &Ran| !self.sees_kernel && self.code.is_at_system_call(it.stack);
        let before = ledger.samples[first..].last_mut();
        let (own, known) = match (sample, before) {
            (Some(sample), _) if is_brief || in_kernel(&sample) => (time, time),
            (_, Some(before)) if is_brief || in_kernel(before) => {
                let own = sample.map_or(0.0, |_| period);
                before.nanoseconds += time - own;
                (own, time)
            }
            (Some(_), _) => (period, period),
            (None, _) => (0.0, if is_brief { time } else { 0.0 }),
        };
        ledger.samples.extend(sample.map(|it| Ran {
            nanoseconds: own,
            ..it
        }));
        ledger.running += known;
        ledger.unsampled += time - known;
        time - known
    }

    /// A machine stands still once. Silence after silence in one function is the kernel's work for
    /// it, as in page faults. Each comes with the place of the sample that ends it.
    fn charge_silences(&self, ledger: &mut Ledger, silences: &[(usize, f64)]) {
        let place = |at: usize| self.code.calls(ledger.samples[at].stack).place;
        let inside = Vec::from_iter(
            silences
                .iter()
                .filter(|it| !self.sees_kernel && place(it.0) == place(it.0 - 1)),
        );
        let rows = inside
            .chunk_by(|a, b| place(a.0) == place(b.0))
            .filter(|it| it.len() >= FEWEST_SILENCES);
        for &&(at, time) in Vec::from_iter(rows.flatten()) {
            ledger.samples[at].nanoseconds += time;
            (ledger.running, ledger.unsampled) = (ledger.running + time, ledger.unsampled - time);
        }
    }

    fn place(&self, span: &Span, stack: Option<Id<Stack>>) -> Place {
        let named = self.named_waits.at(span.tid, span.start.midpoint(span.end));
        let by_name = named.map(|it| match () {
            () if is_gpu_wait(&it.text) => WaitKind::Gpu,
            () if is_display_wait(&it.text) => WaitKind::Display,
            () => WaitKind::Sync,
        });
        let is_placed = stack.is_some() || named.is_some() || !self.lacks_samples(span.tid);
        let nest = (!is_placed).then(|| self.nesting.at(span.tid, span.start.midpoint(span.end)));
        Place {
            section: nest.flatten().map(|it| self.nesting.name(it)),
            stack: stack.map(|it| self.code.own_part(it).unwrap_or(it)),
            kind: by_name.or(stack.map(|it| self.code.wait_kind(it))),
            name: named.map(|it| it.text.clone()).or_else(|| {
                let awaits = self.code.calls(stack?).collector == Some(Collector::Awaiting);
                awaits.then(|| "garbage collection".to_owned())
            }),
        }
    }
}
