//! Rows of a dump that give no frame. They are kept so that each is counted once, however many
//! dumps repeat it, and not at all if a later dump shows how its frame ended.

use std::hash::{DefaultHasher, Hash, Hasher};

use prost::Message;

use crate::merge::row_key;
use crate::{Capture, FrameStats, Source, Timeline};

/// The tags are a stored format: never reuse one.
#[derive(Clone, PartialEq, Message)]
pub struct LeftOut {
    #[prost(enumeration = "Reason", tag = "1")]
    pub reason: i32,
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    #[prost(uint32, tag = "3")]
    pub window: u32,
    #[prost(string, tag = "4")]
    pub package: String,
    /// The intended vsync, or 0 if the row could not be read.
    #[prost(uint64, tag = "5")]
    pub start: u64,
    /// Tells rows with one start apart: `SyncQueued`, or a hash of a row that could not be read.
    #[prost(uint64, tag = "6")]
    pub identity: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Reason {
    NoEnd = 0,
    Unreadable = 1,
    Rounded = 2,
}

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
