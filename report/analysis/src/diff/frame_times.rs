//! The frames that a limit or a comparison judges, and what they leave unseen.

use frameperf_frames::{Frame, Source};

use super::frame_figures::FrameTime;
use super::missing::MissingFrames;
use super::reading::RUN_TO_RUN;
use super::sum::MS;
use crate::select::Selected;

/// Times are milliseconds.
pub(super) struct FrameTimes {
    pub frames: Vec<FrameTime>,
    /// The longest selected part of a frame that crosses the edge of `--time`.
    pub longest_left_out: f64,
    /// The selected pauses between presents, but for those in which the app was seen to be idle.
    pauses: Vec<f64>,
    /// How many frames the device counted, if its dumps hold fewer.
    overrun: Option<u64>,
    pub missing: MissingFrames,
}

/// Whether a frame is selected, but for `--time`.
pub(super) fn is_chosen(selected: &Selected, frame: &Frame) -> bool {
    (selected.chosen_frames()).is_none_or(|choice| choice.keeps(frame))
        && selected.bounds().sections_hold(frame.start..frame.end)
}

impl FrameTimes {
    pub fn of(selected: &Selected) -> Self {
        let (timeline, time) = (&selected.profile.timeline, selected.time_limits());
        let mut times = Self {
            frames: Vec::new(),
            longest_left_out: 0.0,
            pauses: Vec::new(),
            overrun: overrun(selected),
            missing: MissingFrames::within(selected.profile, &time),
        };
        // Android's statistics time the frames that they exempt, and others' are no frames at all.
        let is_timed = |it: &Frame| {
            !it.is_exempt
                || timeline.source == Source::Framestats && !it.is_unfinished && !it.is_polled
        };
        let frames = timeline.frames.iter();
        for frame in frames.filter(|it| is_timed(it) && is_chosen(selected, it)) {
            let in_time = frame.end.min(time.end) - frame.start.max(time.start);
            if frame.is_pause && in_time >= Frame::PAUSE {
                times.pauses.push(in_time as f64 / MS);
            }
            if selected.counts(frame) {
                times.frames.push(FrameTime {
                    ms: frame.duration() as f64 / MS,
                    budget_ms: frame.budget as f64 / MS,
                    is_janky: frame.is_janky,
                    is_unfinished: frame.is_unfinished,
                });
            } else {
                times.longest_left_out = times.longest_left_out.max(in_time as f64 / MS);
            }
        }
        times
    }

    /// The longest time that is not among `frames` and may have been one.
    pub fn longest_unseen(&self) -> f64 {
        self.longest_left_out.max(self.missing.spare_time / MS)
    }

    /// The percentage of frames that are smooth only because their budget was far above `budget`.
    pub fn excused_from(&self, budget: f64) -> f64 {
        let is_excused =
            |it: &&FrameTime| !it.is_janky && it.budget_ms > budget * RUN_TO_RUN && it.ms > budget;
        100.0 * self.frames.iter().filter(is_excused).count() as f64 / self.frames.len() as f64
    }

    /// Why no limit on this run can simply pass.
    pub fn doubt(&self) -> Option<String> {
        let overrun = self.overrun.map(|counted| {
            format!(
                "the device counted {counted} frames, and a dump holds only the last 120; run \
                 `dumpsys gfxinfo PACKAGE reset` first and dump more often, or record with \
                 `frameperf app`"
            )
        });
        self.possible_freeze().or(overrun)
    }

    fn possible_freeze(&self) -> Option<String> {
        let longest = self.pauses.iter().copied().reduce(f64::max)?;
        let pauses = match self.pauses.len() {
            1 => format!("a pause of {longest:.0} ms may be a freeze"),
            count => format!("{count} pauses of up to {longest:.0} ms may be freezes"),
        };
        Some(format!(
            "{pauses}, which present times cannot tell from an idle screen; leave idle time out \
             with --time or --exclude-section"
        ))
    }
}

fn overrun(selected: &Selected) -> Option<u64> {
    let (timeline, capture) = (&selected.profile.timeline, &selected.profile.capture);
    // A recording asks about its own time, and dumps alone about all that the device counted.
    let is_about_all = selected.profile.events.is_empty() && selected.selection().time.is_none();
    if !is_about_all || timeline.source != Source::Framestats {
        return None;
    }
    let apps = capture.apps();
    let own = capture.histories().into_iter();
    let own = own.filter(|it| apps.get(&*it.package).is_some_and(|rows| !rows.is_empty()));
    let counted = own.map(|it| it.statistics.total).max()?;
    (counted > timeline.frames.len() as u64 + timeline.left_out).then_some(counted)
}

pub(super) fn why_no_frames(selected: &Selected) -> String {
    let profile = selected.profile;
    let reason = if profile.timeline.frames.iter().any(|it| !it.is_exempt) {
        "no whole frame is selected; widen the selection"
    } else if profile.timeline.frames.is_empty() && !profile.capture.summaries.is_empty() {
        "a summary has no frame times; add `framestats` to `dumpsys gfxinfo PACKAGE`"
    } else {
        "there are no frames to judge; record or dump while the program draws"
    };
    reason.to_owned()
}
