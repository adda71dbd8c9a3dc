//! What the page of a long run keeps in full: its worst frames.
//!
//! A browser takes seconds for every few million rows. Elsewhere, alike samples are bundled, and
//! thread states and sections are not drawn. Totals stay exact.

use std::ops::Range;

use frameperf_analysis::Selected;
use frameperf_profile::Time;

use super::stories::worst_first;
use crate::ranges::merged;

/// Of samples, and again of states and of sections.
pub const MOST_ROWS: usize = 1_200_000;
/// The part of those that goes to the worst frames.
const DETAILED_SHARE: f64 = 0.4;

pub struct Detail {
    pub most_rows: usize,
    /// In order, and apart.
    times: Vec<Range<Time>>,
    pub frames: usize,
    /// Whether there are too many of each.
    pub bundles_samples: bool,
    pub omits_states: bool,
    pub omits_sections: bool,
}

impl Detail {
    pub fn of(selected: &Selected, span: &Range<Time>, most_rows: usize) -> Self {
        let profile = selected.profile;
        let states = profile.states().map_or(0, |it| it.count_in(span));
        let sections = profile.timeline.sections.iter();
        let sections = sections.filter(|it| it.start < span.end && span.start < it.end);
        let counts = [selected.len(), states, sections.count()];
        let [bundles_samples, omits_states, omits_sections] = counts.map(|it| it > most_rows);
        let densest = counts.into_iter().fold(most_rows, usize::max);
        let share = DETAILED_SHARE * most_rows as f64 / densest as f64;
        let mut left = (share * (span.end - span.start) as f64) as u64;
        let mut times = Vec::new();
        for index in worst_first(selected) {
            let frame = &profile.timeline.frames[index];
            let length = frame.end - frame.start;
            // Each finding's worst frame comes first, and one long freeze must not end the list.
            if length <= left {
                left -= length;
                times.push(frame.start..frame.end);
            }
        }
        let frames = times.len();
        times.sort_by_key(|it| it.start);
        Self {
            most_rows,
            times: merged(times.into_iter()),
            frames,
            bundles_samples,
            omits_states,
            omits_sections,
        }
    }

    pub fn touches(&self, time: Range<Time>) -> bool {
        let next = self.times.partition_point(|it| it.end <= time.start);
        self.times.get(next).is_some_and(|it| it.start < time.end)
    }

    /// The times in which states are drawn.
    pub fn state_times(&self, span: &Range<Time>) -> Vec<Range<Time>> {
        match self.omits_states {
            true => self.times.clone(),
            false => vec![span.clone()],
        }
    }

    pub fn warning(&self) -> Option<String> {
        let losses = [
            (
                self.bundles_samples,
                "a range of time or a single frame is estimated from bundles of samples",
            ),
            (self.omits_states, "thread states are not drawn"),
            (self.omits_sections, "sections are not drawn"),
        ];
        let losses = Vec::from_iter(losses.iter().filter(|it| it.0).map(|it| it.1));
        (!losses.is_empty()).then(|| {
            format!(
                "this run is long, so only its {} worst frames are here in full; elsewhere {}. \
                 `frameperf html --time START..END` gives all of a shorter stretch",
                self.frames,
                losses.join(", and ")
            )
        })
    }
}
