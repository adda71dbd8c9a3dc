//! Which frames were late, by how much, and against which others. Only their times play a part.

mod episodes;
mod game_loop;
mod pace;
mod references;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_profile::{Profile, Time};

pub use self::episodes::{Episode, Lateness, Standing};
use self::game_loop::GameLoop;
pub use self::game_loop::SIXTY_HZ;
pub use self::references::{keep_baseline, was_sampled};

impl Lateness {
    pub fn of(profile: &Profile) -> Self {
        let frames = &profile.timeline.frames;
        let mut lateness = Self {
            standings: vec![Standing::Neither; frames.len()],
            next_starts: frames.iter().map(|it| it.end).collect(),
            ..Self::default()
        };
        let sampled = profile.sampled_span();
        for indices in &loops(profile) {
            for pair in indices.windows(2).filter(|it| it[0] < it[1]) {
                lateness.next_starts[pair[0]] = frames[pair[1]].start.max(frames[pair[0]].end);
            }
            GameLoop::new(profile, indices, &sampled).judge(&mut lateness);
        }
        lateness.sampled = sampled;
        lateness.episodes.sort_by_key(|it| it.frames[0].0);
        lateness
    }

    pub fn gap_after(&self, profile: &Profile, frame: usize) -> Range<Time> {
        profile.timeline.frames[frame].end..self.next_starts[frame]
    }
}

/// The indices of each loop's frames, without the exempt ones.
pub fn loops(profile: &Profile) -> Vec<Vec<usize>> {
    let frames = &profile.timeline.frames;
    let mut processes: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, frame) in frames.iter().enumerate().filter(|it| !it.1.is_exempt) {
        // Merged recordings follow each other, and each has its own pace.
        let run = profile.pauses.partition_point(|it| it.end < frame.end);
        processes.entry((run, frame.pid)).or_default().push(index);
    }
    let thread = |index: usize| match frames[index].work[..] {
        [only] => profile.owners.tid(&frames[index], only.thread),
        _ => None,
    };
    let split = |mut indices: Vec<usize>| {
        // One loop may move from thread to thread. Only those that run side by side are several.
        let overlaps = indices
            .windows(2)
            .filter(|it| frames[it[1]].start < frames[it[0]].end);
        if overlaps.count() <= indices.len() / 20 {
            return vec![indices];
        }
        indices.sort_by_key(|&it| thread(it));
        indices
            .chunk_by(|&a, &b| thread(a) == thread(b))
            .map(Vec::from)
            .collect()
    };
    processes.into_values().flat_map(split).collect()
}
