//! Samples as columns of integers, in time order.

use frameperf_frames::Time;

use crate::code::Stack;
use crate::event::Event;
use crate::table::Id;
use crate::thread::Thread;

/// How far a sample's stack can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completeness {
    /// The recording does not say, as with frame-pointer chains.
    Unknown,
    Whole,
    Joined,
    Cut,
    /// Cut at an address that lay in no mapping.
    Broken,
}

/// One row of [`Samples`].
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub time: Time,
    /// How many of its event the sample stands for.
    pub weight: u64,
    pub stack: Id<Stack>,
    pub thread: Id<Thread>,
    pub event: Id<Event>,
    pub cpu: u16,
    pub completeness: Completeness,
}

#[derive(Debug, Default, Clone)]
pub struct Samples {
    times: Vec<Time>,
    weights: Vec<u64>,
    stacks: Vec<Id<Stack>>,
    threads: Vec<Id<Thread>>,
    events: Vec<u16>,
    cpus: Vec<u16>,
    completeness: Vec<Completeness>,
}

impl Samples {
    pub fn push(&mut self, sample: Sample) {
        self.times.push(sample.time);
        self.weights.push(sample.weight);
        self.stacks.push(sample.stack);
        self.threads.push(sample.thread);
        self.events.push(sample.event.index() as u16);
        self.cpus.push(sample.cpu);
        self.completeness.push(sample.completeness);
    }

    /// In place, since a copy would double the memory.
    pub fn retain(&mut self, mut is_kept: impl FnMut(Sample) -> bool) {
        fn keep<T>(column: &mut Vec<T>, kept: &[bool]) {
            let mut kept = kept.iter();
            column.retain(|_| kept.next() == Some(&true));
            column.shrink_to_fit();
        }
        let kept = Vec::from_iter(self.iter().map(&mut is_kept));
        keep(&mut self.times, &kept);
        keep(&mut self.weights, &kept);
        keep(&mut self.stacks, &kept);
        keep(&mut self.threads, &kept);
        keep(&mut self.events, &kept);
        keep(&mut self.cpus, &kept);
        keep(&mut self.completeness, &kept);
    }

    pub fn set_completeness(&mut self, index: usize, completeness: Completeness) {
        self.completeness[index] = completeness;
    }

    pub fn set_time_and_weight(&mut self, index: usize, time: Time, weight: u64) {
        (self.times[index], self.weights[index]) = (time, weight);
    }

    pub fn set_stacks(&mut self, stacks: Vec<Id<Stack>>) {
        assert_eq!(stacks.len(), self.len());
        self.stacks = stacks;
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    // Inlined, it reads only the columns that the caller uses.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Sample {
        Sample {
            time: self.times[index],
            weight: self.weights[index],
            stack: self.stacks[index],
            thread: self.threads[index],
            event: Id::new(self.events[index].into()),
            cpu: self.cpus[index],
            completeness: self.completeness[index],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Sample> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }
}
