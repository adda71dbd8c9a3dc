//! Which frames count under `--time`, `--section` and `--exclude-section`.

use std::ops::Range;

use frameperf_frames::Statistics;
use frameperf_profile::{Frame, Time};

use super::selected::Selected;

impl Selected<'_> {
    /// Whether a frame lies in the selected time, overlaps a chosen section of any thread, and
    /// overlaps no excluded one.
    pub fn counts(&self, frame: &Frame) -> bool {
        self.bounds().hold_frame(frame.start..frame.end)
    }

    /// Whether any of a frame lies in the selected time.
    pub fn overlaps(&self, frame: &Frame) -> bool {
        let time = self.time_span();
        frame.start < time.end && time.start < frame.end
    }

    /// Whether findings and verdicts are about this frame.
    pub(crate) fn asks_about(&self, frame: &Frame) -> bool {
        let limits = self.time_limits();
        // A range inside one long frame asks about that frame.
        let holds_range = frame.start <= limits.start && limits.end <= frame.end;
        self.overlaps(frame)
            && (self.counts(frame) || holds_range)
            && self.chosen_frames().is_none_or(|it| it.keeps(frame))
    }

    /// Of the frames that count.
    pub fn statistics(&self) -> Statistics {
        self.profile.timeline.statistics_of(|it| self.counts(it))
    }

    /// What `--time` and `--exclude-section` leave, in order and apart.
    pub fn kept_times(&self) -> &[Range<Time>] {
        self.bounds().kept_times()
    }
}

#[cfg(test)]
mod tests {
    use frameperf_fixture::Fixture;
    use frameperf_frames::Section;
    use frameperf_profile::{Pid, Tid};

    use super::*;
    use crate::select::Selection;

    #[test]
    fn an_excluded_section_takes_its_time_from_all_threads() {
        let mut profile = Fixture::game(9, "slow").profile;
        let frames = &profile.timeline.frames;
        // From the middle of the second frame to the end of the fourth.
        let (start, end) = (frames[1].start.midpoint(frames[1].end), frames[3].end);
        profile.timeline.sections.push(Section {
            name: "load #7".into(),
            pid: Pid(10),
            tid: Tid(11),
            start,
            end,
            is_unfinished: false,
        });
        for name in ["load", "load #7"] {
            let selection = Selection {
                excluded_sections: vec![name.to_owned()],
                ..Selection::default()
            };
            let selected = Selected::new(&profile, &selection).unwrap();
            let counted = (profile.timeline.frames.iter()).filter(|it| selected.counts(it));
            assert!(counted.map(|it| it.number).eq([1, 5, 6, 7, 8, 9]));
            assert_eq!(selected.len(), 9 * 16 - 40);
            assert_eq!(selected.kept_times(), [Time::ZERO..start, end..Time::MAX]);
        }
    }
}
