//! Frames that the measuring itself may have delayed.
//!
//! An app answers `dumpsys gfxinfo` on its main thread and its RenderThread, which cannot draw
//! meanwhile.

use crate::capture::Gap;
use crate::timeline::{Causes, Frame, Timeline};

impl Timeline {
    /// `polls` are in order, and do not overlap each other.
    pub(super) fn exempt_polled_frames(&mut self, polls: &[Gap]) {
        let overlaps_a_poll = |frame: &Frame| {
            let next = polls.partition_point(|poll| poll.end <= frame.start.0);
            polls.get(next).is_some_and(|poll| poll.start < frame.end.0)
        };
        // Nearly every freeze has a poll in it, which then waits for the app and is not the cause.
        let is_excused =
            |frame: &&mut Frame| frame.duration() < Frame::PAUSE && overlaps_a_poll(frame);
        let (mut count, mut late) = (0, 0);
        for frame in self.frames.iter_mut().filter(is_excused) {
            count += 1;
            late += usize::from(frame.is_janky);
            (frame.is_polled, frame.is_exempt, frame.is_janky) = (true, true, false);
            (frame.is_janky_legacy, frame.causes) = (None, Causes::default());
        }
        if count > 0 {
            self.warnings.push(format!(
                "{count} frames, {late} of them late, are exempt: the app was answering \
                 frameperf's `dumpsys gfxinfo` meanwhile"
            ));
        }
    }
}
