//! The times in which a late frame depended on a thread, or waited in it for another.

use std::ops::Range;

use frameperf_profile::{Profile, Tid, Time};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::answer::FrameThread;
use crate::explanation::Explanation;
use crate::path::Paths;

/// By thread, in order and apart.
pub(super) struct LatePaths(FxHashMap<Tid, Vec<Range<Time>>>);

impl LatePaths {
    pub fn of(profile: &Profile, explanation: &Explanation, frame_threads: &[FrameThread]) -> Self {
        let paths = Paths::new(profile, frame_threads);
        let mut threads: FxHashMap<Tid, Vec<Range<Time>>> = FxHashMap::default();
        for &index in explanation.frames.keys() {
            for leg in explanation.path(&paths, &profile.timeline.frames, index) {
                for tid in leg.link.map(|it| it.waiter).into_iter().chain([leg.tid]) {
                    threads.entry(tid).or_default().push(leg.time.clone());
                }
            }
        }
        for times in threads.values_mut() {
            times.sort_by_key(|it| it.start);
            let joined = times.drain(..).coalesce(|a, b| match b.start <= a.end {
                true => Ok(a.start..a.end.max(b.end)),
                false => Err((a, b)),
            });
            *times = joined.collect();
        }
        Self(threads)
    }

    /// The parts of a thread's time that lie on such a path.
    pub fn parts(&self, tid: Tid, time: Range<Time>) -> impl Iterator<Item = Range<Time>> + '_ {
        let all = self.0.get(&tid).map_or(&[][..], Vec::as_slice);
        let rest = all[all.partition_point(|it| it.end <= time.start)..].iter();
        rest.take_while(move |it| it.start < time.end)
            .map(move |it| it.start.max(time.start)..it.end.min(time.end))
    }
}
