//! A profile's samples and states, ready to be asked about any thread.

use std::ops::Range;

use frameperf_frames::BinderCall;
use frameperf_profile::{Id, Pid, Profile, Span, Stack, StackForm, States, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Code;
use super::nesting::Nesting;
use super::threads::Threads;
use crate::attribution::nanoseconds;
use crate::named_waits::NamedWaits;

/// At a longer period, most frames have no sample or one.
const LONGEST_PERIOD: f64 = 8e6;

/// A sample, with the running time that it stands for.
#[derive(Debug, Clone, Copy)]
pub struct Ran {
    pub time: Time,
    pub stack: Id<Stack>,
    pub nanoseconds: f64,
}

pub struct Activities<'a> {
    pub profile: &'a Profile,
    pub states: Option<&'a States>,
    pub code: Code<'a>,
    pub threads: Threads<'a>,
    pub named_waits: NamedWaits,
    pub nesting: Nesting<'a>,
    /// The running time between two samples. Without any samples it is infinite.
    pub period: f64,
    pub(super) sees_kernel: bool,
    sampled_processes: FxHashSet<Pid>,
    /// Each thread's synchronous calls, in order.
    binder_calls: FxHashMap<Tid, Vec<&'a BinderCall>>,
    /// By sample.
    nanoseconds: Vec<f32>,
}

impl<'a> Activities<'a> {
    pub fn new(profile: &'a Profile, frame_threads: &[Vec<Tid>]) -> Self {
        let samples = profile.work_by_thread();
        let nanoseconds = nanoseconds(profile, &profile.events, &profile.samples);
        let busiest = samples.iter().max_by_key(|it| (it.1.len(), it.0));
        let period = busiest.map(|it| f64::from(nanoseconds[it.1[it.1.len() / 2] as usize]));
        let mut events = profile.events.iter().map(|it| it.1);
        let mut binder_calls: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for call in profile
            .capture
            .binder_calls
            .iter()
            .filter(|it| !it.is_one_way)
        {
            binder_calls.entry(Tid(call.tid)).or_default().push(call);
        }
        let threads = profile.threads.iter().map(|it| it.1);
        let sampled = threads.filter(|it| samples.contains_key(&it.tid));
        Self {
            sampled_processes: sampled.map(|it| it.pid).collect(),
            binder_calls,
            nesting: Nesting::new(&profile.timeline.sections),
            profile,
            states: profile.states(),
            code: Code::new(profile),
            threads: Threads::new(profile, frame_threads),
            named_waits: NamedWaits::new(&profile.timeline.sections),
            period: period.unwrap_or(f64::INFINITY),
            sees_kernel: events.any(|it| it.is_work && !it.excludes_kernel),
            nanoseconds,
        }
    }

    /// The thread that served the Binder call in which a wait lies, if its states were seen.
    pub fn server_of(&self, wait: &Span) -> Option<Tid> {
        let (calls, time) = (
            self.binder_calls.get(&wait.tid)?,
            wait.start.midpoint(wait.end).0,
        );
        let call = calls[..calls.partition_point(|it| it.start <= time)].last()?;
        let server = Tid(call.server_tid).known().filter(|_| time < call.end)?;
        let mut spans = self.states?.of_thread(server, wait.start..wait.end);
        spans.next().map(|_| server)
    }

    /// Whether samples cannot tell what a thread does: its process has none, or they are too sparse.
    pub fn lacks_samples(&self, tid: Tid) -> bool {
        let pid = self.threads.row(tid).map(|it| self.profile.threads[it].pid);
        self.period > LONGEST_PERIOD || pid.is_none_or(|it| !self.sampled_processes.contains(&it))
    }

    /// A thread's samples, each at its own weight.
    pub fn samples(
        &self,
        tid: Tid,
        time: Range<Time>,
    ) -> impl DoubleEndedIterator<Item = Ran> + '_ {
        self.profile.work_of(tid, time).iter().map(|&index| {
            let sample = self.profile.samples.get(index as usize);
            Ran {
                time: sample.time,
                stack: self.profile.stack_in(StackForm::default(), sample.stack),
                nanoseconds: self.nanoseconds[index as usize].into(),
            }
        })
    }
}
