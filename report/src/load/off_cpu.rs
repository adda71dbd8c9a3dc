//! Weighs the samples of a recording that also sampled each thread as it left its CPU.
//!
//! Such a recording has two events: a clock, and `sched:sched_switch` at period 1. How long a
//! thread stayed away is not stored; it follows from the thread's next record.

use frameperf_perfdata::Record;
use rustc_hash::FxHashMap;

use crate::profile::{Id, Profile, Sample, Samples, Table};

const ON_CPU: usize = 0;
const OFF_CPU: usize = 1;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum OffCpuMode {
    OnCpu,
    OffCpu,
    /// Both, as two events.
    Separate,
    /// Both, as one event.
    #[default]
    Mixed,
    /// One event, in which every sample lasts until its thread's next: `simpleperf report`'s way.
    UntilNextSample,
}

/// A thread's return to a CPU.
struct SwitchIn {
    samples_before: usize,
    tid: u32,
    time: u64,
}

pub struct OffCpu {
    mode: OffCpuMode,
    switches: Vec<SwitchIn>,
}

impl OffCpu {
    pub fn new(mode: OffCpuMode) -> Self {
        let switches = Vec::new();
        Self { mode, switches }
    }

    pub fn follow(&mut self, record: &Record, samples_before: usize) {
        if let Record::Switch(switch) = record
            && !switch.is_out
        {
            self.switches.push(SwitchIn {
                samples_before,
                tid: switch.stamp.tid,
                time: switch.stamp.time,
            });
        }
    }

    pub fn weigh(mut self, profile: &mut Profile) {
        if profile.events.len() != 2 {
            return;
        }
        // Old recordings count cycles, which cannot be added to nanoseconds.
        if self.mode == OffCpuMode::Mixed && !profile.events[Id::new(ON_CPU)].counts_time {
            self.mode = OffCpuMode::UntilNextSample;
        }
        let shown: &[usize] = match self.mode {
            OffCpuMode::OffCpu => &[OFF_CPU],
            OffCpuMode::Separate => &[ON_CPU, OFF_CPU],
            _ => &[ON_CPU],
        };
        let is_one_event = matches!(self.mode, OffCpuMode::Mixed | OffCpuMode::UntilNextSample);
        let mut events = Table::default();
        for &index in shown {
            let mut event = profile.events[Id::new(index)].clone();
            event.includes_off_cpu = is_one_event || index == OFF_CPU;
            event.counts_time |= event.includes_off_cpu;
            events.push(event);
        }

        let mut samples = Samples::default();
        for (sample, duration) in profile.samples.iter().zip(self.durations(profile)) {
            let index = sample.event.index();
            let row = shown.iter().position(|&it| it == index || is_one_event);
            let is_timed = index == OFF_CPU || self.mode == OffCpuMode::UntilNextSample;
            let weight = if is_timed {
                // The thread's next sample may have been dropped; the end of a wait never is.
                let longest = match self.mode {
                    OffCpuMode::UntilNextSample => profile.thinning.kept_after(sample.time),
                    _ => u64::MAX,
                };
                let factor = profile.thinning.weight_at(sample.time);
                duration.map(|it| it.min(longest).saturating_mul(factor))
            } else {
                Some(sample.weight)
            };
            if let (Some(row), Some(weight)) = (row, weight) {
                let event = Id::new(row);
                samples.push(Sample {
                    event,
                    weight,
                    ..sample
                });
            }
        }
        (profile.events, profile.samples) = (events, samples);
    }

    /// For each sample, the time until its thread is next seen, if it ever is.
    fn durations(&self, profile: &Profile) -> Vec<Option<u64>> {
        let heeds_switches = self.mode != OffCpuMode::UntilNextSample;
        let switches = self.switches.iter().filter(|_| heeds_switches);
        let mut switches = switches.rev().peekable();
        let mut next_seen = FxHashMap::default();
        let mut durations = vec![None; profile.samples.len()];
        for (index, duration) in durations.iter_mut().enumerate().rev() {
            while let Some(switch) = switches.next_if(|it| it.samples_before > index) {
                next_seen.insert(switch.tid, switch.time);
            }
            let sample = profile.samples.get(index);
            let next = next_seen.insert(profile.threads[sample.thread].tid, sample.time);
            *duration = next.map(|time| time.saturating_sub(sample.time).max(1));
        }
        durations
    }
}

/// Leaves out all later events, with their samples.
pub fn keep_first_events(profile: &mut Profile, count: usize) {
    let (mut events, mut samples) = (Table::default(), Samples::default());
    for (_, event) in profile.events.iter().take(count) {
        events.push(event.clone());
    }
    (profile.samples.iter().filter(|it| it.event.index() < count)).for_each(|it| samples.push(it));
    (profile.events, profile.samples) = (events, samples);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Completeness, Event, Thread};

    /// Each kept sample's time, event and weight.
    fn weighed(mode: OffCpuMode) -> Vec<(u64, usize, u64)> {
        let mut profile = Profile::default();
        for counts_time in [true, false] {
            profile.events.push(Event {
                name: String::new(),
                kind: 0,
                config: 0,
                counts_time,
                includes_off_cpu: false,
            });
        }
        let [first, second] = [1, 2].map(|tid| {
            profile.threads.push(Thread {
                pid: 1,
                tid,
                name: String::new(),
                process_name: String::new(),
            })
        });
        for (time, thread, event) in [
            (100, first, ON_CPU),
            (110, first, OFF_CPU),
            (120, second, OFF_CPU),
            (200, first, ON_CPU),
            (300, second, OFF_CPU),
        ] {
            profile.samples.push(Sample {
                time,
                weight: 7,
                stack: Id::new(0),
                thread,
                event: Id::new(event),
                cpu: 0,
                completeness: Completeness::Whole,
            });
        }
        let switches = vec![SwitchIn {
            samples_before: 3,
            tid: 1,
            time: 150,
        }];
        OffCpu { mode, switches }.weigh(&mut profile);
        let samples = profile.samples.iter();
        samples
            .map(|it| (it.time, it.event.index(), it.weight))
            .collect()
    }

    #[test]
    fn a_wait_lasts_until_its_thread_is_seen_again() {
        use OffCpuMode::*;
        assert_eq!(weighed(OnCpu), [(100, 0, 7), (200, 0, 7)]);
        assert_eq!(weighed(OffCpu), [(110, 0, 40), (120, 0, 180)]);
        let both = |off| [(100, 0, 7), (110, off, 40), (120, off, 180), (200, 0, 7)];
        assert_eq!(weighed(Separate), both(1));
        assert_eq!(weighed(Mixed), both(0));
        let until_next = [(100, 0, 10), (110, 0, 90), (120, 0, 180)];
        assert_eq!(weighed(UntilNextSample), until_next);
    }
}
