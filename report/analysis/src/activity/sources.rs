//! A profile's samples and states, ready to be asked about any thread.

use std::ops::Range;

use frameperf_profile::{Id, Profile, Stack, StackForm, States, Tid, Time};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::threads::Threads;
use crate::attribution::nanoseconds;
use crate::named_waits::NamedWaits;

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
    /// The running time between two samples. Without any samples it is infinite.
    pub period: f64,
    pub(super) sees_kernel: bool,
    /// The indices of each thread's samples, in time order.
    samples: FxHashMap<Tid, Vec<u32>>,
    /// By sample.
    nanoseconds: Vec<f32>,
}

impl<'a> Activities<'a> {
    pub fn new(profile: &'a Profile, frame_threads: &[Vec<Tid>]) -> Self {
        let mut samples: FxHashMap<Tid, Vec<u32>> = FxHashMap::default();
        for (index, sample) in profile.work() {
            let tid = profile.threads[sample.thread].tid;
            samples.entry(tid).or_default().push(index as u32);
        }
        let nanoseconds = nanoseconds(profile, &profile.events, &profile.samples);
        let busiest = samples.iter().max_by_key(|it| (it.1.len(), it.0));
        let period = busiest.map(|it| f64::from(nanoseconds[it.1[it.1.len() / 2] as usize]));
        let mut events = profile.events.iter().map(|it| it.1);
        Self {
            profile,
            states: profile.states(),
            code: Code::new(profile),
            threads: Threads::new(profile, frame_threads),
            named_waits: NamedWaits::new(&profile.timeline.sections),
            period: period.unwrap_or(f64::INFINITY),
            sees_kernel: events.any(|it| it.is_work && !it.excludes_kernel),
            samples,
            nanoseconds,
        }
    }

    /// A thread's samples, each at its own weight.
    pub fn samples(
        &self,
        tid: Tid,
        time: Range<Time>,
    ) -> impl DoubleEndedIterator<Item = Ran> + '_ {
        let all = self.samples.get(&tid).map_or(&[][..], Vec::as_slice);
        let sample = |index: u32| self.profile.samples.get(index as usize);
        let [first, last] =
            [time.start, time.end].map(|edge| all.partition_point(|&it| sample(it).time < edge));
        all[first..last.max(first)].iter().map(move |&index| Ran {
            time: sample(index).time,
            stack: self
                .profile
                .stack_in(StackForm::default(), sample(index).stack),
            nanoseconds: self.nanoseconds[index as usize].into(),
        })
    }
}
