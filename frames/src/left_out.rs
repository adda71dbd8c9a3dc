//! Rows of a dump that give no frame. They are kept so that each is counted once, however many
//! dumps repeat it, and not at all if a later dump shows how its frame ended.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::capture::{Capture, FrameStats, LeftOut, Reason};
use crate::merge::row_key;
use crate::timeline::{Source, Timeline};

impl LeftOut {
    pub(crate) fn without_end(row: &FrameStats) -> LeftOut {
        LeftOut {
            start: row.intended_vsync,
            identity: row.sync_queued,
            ..LeftOut::default()
        }
    }

    pub(crate) fn unread(cells: &[&str], reason: Reason) -> LeftOut {
        let mut hasher = DefaultHasher::new();
        cells.hash(&mut hasher);
        LeftOut {
            reason: reason.into(),
            identity: hasher.finish(),
            ..LeftOut::default()
        }
    }

    /// The key that its row has once it is whole.
    pub(crate) fn key(&self) -> (u64, u64, u32, u32) {
        (self.start, self.identity, self.pid, self.window)
    }
}

impl Timeline {
    /// Counts and explains the rows that are missing from the frames, or are timed only in part.
    pub(crate) fn note_left_out(&mut self, capture: &Capture) {
        self.warnings.extend(capture.failures.iter().cloned());
        let uses_rows = matches!(self.source, Source::Framestats | Source::None);
        let is_missing = |row: &&LeftOut| {
            let whole = capture.rows.binary_search_by_key(&row.key(), row_key);
            row.reason() != Reason::NoEnd || uses_rows && whole.is_err()
        };
        for (reason, why) in [
            (
                Reason::NoEnd,
                "they have no usable completion time, as when a frame is still being drawn",
            ),
            (
                Reason::Unreadable,
                "they do not fit their header or hold something other than numbers; give the dump \
                 as the device printed it",
            ),
            (
                Reason::Rounded,
                "a spreadsheet has rounded their times, as in 5.00002E+12; give the original \
                 dump, or format its cells as whole numbers before saving",
            ),
        ] {
            let rows = capture.left_out.iter().filter(|row| row.reason() == reason);
            let count = rows.filter(is_missing).count() as u64;
            if count > 0 {
                self.left_out += count;
                (self.warnings).push(format!("{count} rows are left out: {why}"));
            }
        }
        let partly_timed = capture.rows.iter().filter(|row| row.lacks_gpu_time).count();
        if uses_rows && partly_timed > 0 {
            self.warnings.push(format!(
                "{partly_timed} frames have no usable completion time, and are timed to the end \
                 of their buffer swap"
            ));
        }
    }
}
