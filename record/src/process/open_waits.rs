//! Tells by the ordered switch records which wait a snapshot of a stack belongs to, if any.

use std::ops::Range;

use frameperf_perfdata::Record;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct OpenWaits {
    /// By tid, when each blocked thread left its CPU.
    since: FxHashMap<u32, u64>,
    /// A thread that left earlier may have run again unseen.
    whole_from: u64,
}

impl OpenWaits {
    pub fn follow(&mut self, record: &Record) {
        match record {
            Record::Switch(switch) if switch.other.is_some() => {}
            Record::Switch(switch) if switch.is_out && !switch.preempted => {
                self.since.insert(switch.stamp.tid, switch.stamp.time);
            }
            Record::Switch(switch) => drop(self.since.remove(&switch.stamp.tid)),
            Record::Exit(task) => drop(self.since.remove(&task.tid)),
            _ => {}
        }
    }

    /// Switch records were lost up to this time.
    pub fn lose_until(&mut self, time: u64) {
        self.whole_from = self.whole_from.max(time);
    }

    /// The start of the wait that lasted through `time`. All records up to its end must have been
    /// followed. Gives each wait once.
    pub fn claim(&mut self, tid: u32, time: &Range<u64>) -> Option<u64> {
        let since = *self.since.get(&tid)?;
        (self.whole_from..=time.start)
            .contains(&since)
            .then_some(())?;
        self.since.remove(&tid)
    }
}

#[cfg(test)]
mod tests {
    use frameperf_perfdata::{Stamp, Switch};

    use super::*;

    /// Thread 7 switches out, in, out and so on at these times.
    fn after(times: &[u64], preempted: bool) -> OpenWaits {
        let mut waits = OpenWaits::default();
        for (index, &time) in times.iter().enumerate() {
            waits.follow(&Record::Switch(Switch {
                stamp: Stamp {
                    tid: 7,
                    time,
                    ..Stamp::default()
                },
                is_out: index % 2 == 0,
                preempted,
                other: None,
            }));
        }
        waits
    }

    #[test]
    fn a_snapshot_counts_only_if_it_lies_within_one_wait() {
        let claim = |times, preempted| after(times, preempted).claim(7, &(20..30));
        assert_eq!(claim(&[10], false), Some(10));
        assert_eq!(claim(&[5, 8, 15], false), Some(15));
        assert_eq!(claim(&[10], true), None);
        assert_eq!(claim(&[25], false), None);
        assert_eq!(claim(&[10, 25], false), None);
        assert_eq!(claim(&[10, 22, 28], false), None);
    }

    #[test]
    fn a_wait_is_given_once_and_not_across_lost_switches() {
        let mut waits = after(&[10], false);
        assert_eq!(
            [20, 40].map(|it| waits.claim(7, &(it..it))),
            [Some(10), None]
        );
        let mut waits = after(&[10], false);
        waits.lose_until(15);
        assert_eq!(waits.claim(7, &(20..30)), None);
    }
}
