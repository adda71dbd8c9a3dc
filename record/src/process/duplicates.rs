//! A thread born during the attach may both inherit an event and be given one. Either reports
//! everything, so the first one heard from is followed and the other ignored.

use frameperf_perfdata::Record;
use rustc_hash::FxHashMap;

use crate::kernel::sources::{Source, Sources};

pub struct Duplicates {
    sources: Sources,
    /// For each thread, the id that is followed for each CPU and source.
    followed: FxHashMap<u32, FxHashMap<(u32, Source), u64>>,
}

impl Duplicates {
    pub fn new(sources: Sources) -> Self {
        Duplicates {
            sources,
            followed: FxHashMap::default(),
        }
    }

    pub fn is_duplicate(&mut self, record: &Record) -> bool {
        if let Record::Exit(task) = record {
            self.followed.remove(&task.tid);
            return false;
        }
        let Some((stamp, mut source)) = record
            .stamp()
            .and_then(|it| Some((it, self.sources.get(it.id)?)))
        else {
            return false;
        };
        // A thread's switches can come from its side event and from one that was added later.
        if matches!(record, Record::Switch(switch) if switch.other.is_none()) {
            source = Source::Switches;
        }
        let followed = self.followed.entry(stamp.tid).or_default();
        *followed.entry((stamp.cpu, source)).or_insert(stamp.id) != stamp.id
    }
}

#[cfg(test)]
mod tests {
    use frameperf_perfdata::{Sample, Stamp};

    use super::*;

    #[test]
    fn only_a_second_copy_of_the_same_event_is_dropped() {
        let sources = Sources::default();
        for (id, event) in [(1, 0), (2, 0), (3, 1)] {
            sources.insert(id, Source::Event(event));
        }
        let mut duplicates = Duplicates::new(sources);
        let dropped = [(7, 2), (7, 1), (7, 3), (8, 1), (7, 2)].map(|(tid, id)| {
            let stamp = Stamp {
                tid,
                id,
                ..Stamp::default()
            };
            duplicates.is_duplicate(&Record::Sample(Sample {
                stamp,
                ..Sample::default()
            }))
        });
        assert_eq!(dropped, [false, true, false, false, false]);
    }
}
