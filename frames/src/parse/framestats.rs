//! The rows between `---PROFILEDATA---` lines. Releases insert columns, so they are read by name.

use super::cells::{BadNumber, is_number, whole_number};
use super::completion::settle_end;
use crate::capture::{FrameStats, LeftOut, Reason};
use crate::units::MS;

/// Android 6's columns, and those that 7.1 and 11 appended: the only forms read without a header.
const CLASSIC: [&str; 17] = [
    "Flags",
    "IntendedVsync",
    "Vsync",
    "OldestInputEvent",
    "NewestInputEvent",
    "HandleInputStart",
    "AnimationStart",
    "PerformTraversalsStart",
    "DrawStart",
    "SyncQueued",
    "SyncStart",
    "IssueDrawCommandsStart",
    "SwapBuffers",
    "FrameCompleted",
    "DequeueBufferDuration",
    "QueueBufferDuration",
    "GpuCompleted",
];
/// Those that Android 12 and later added.
const LATER: [&str; 10] = [
    "FrameTimelineVsyncId",
    "InputEventId",
    "FrameDeadline",
    "FrameStartTime",
    "FrameInterval",
    "WorkloadTarget",
    "AnimationTime",
    "SwapBuffersCompleted",
    "DisplayPresentTime",
    "CommandSubmissionCompleted",
];
/// What the verdicts and the causes rest on in every release.
const JUDGED: [&str; 6] = [
    "Flags",
    "Vsync",
    "SyncQueued",
    "SyncStart",
    "IssueDrawCommandsStart",
    "FrameCompleted",
];
/// And from Android 12.
const JUDGED_LATER: [&str; 4] = [
    "FrameDeadline",
    "FrameStartTime",
    "FrameInterval",
    "GpuCompleted",
];

const SKIPPED_FRAME: u64 = 8;
const LONGEST_INTERVAL: u64 = 1000 * MS;

/// Android's name for each column, or `None` for one that somebody added.
#[derive(Default)]
pub struct Columns(Vec<Option<&'static str>>);

pub enum Row {
    Drawn(FrameStats),
    /// The renderer had nothing to draw.
    Skipped,
    LeftOut(LeftOut),
}

impl Columns {
    /// `None` for a line that is no header. Case and spaces in a name do not matter.
    pub fn from_header(cells: &[&str]) -> Option<Columns> {
        let name = |cell: &&str| {
            let letters = cell.replace(|it: char| !it.is_alphanumeric(), "");
            let mut names = CLASSIC.into_iter().chain(LATER);
            names.find(|name| name.eq_ignore_ascii_case(&letters))
        };
        if cells.len() < 2 || cells.iter().any(|cell| is_number(cell)) {
            return None;
        }
        let columns = Columns(cells.iter().map(name).collect());
        columns.has("IntendedVsync").then_some(columns)
    }

    /// The columns that the rules need and that somebody removed.
    pub fn missing(&self) -> Vec<&'static str> {
        let is_later = LATER.iter().any(|name| self.has(name));
        let later = JUDGED_LATER.into_iter().filter(|_| is_later);
        let needed = JUDGED.into_iter().chain(later);
        needed.filter(|name| !self.has(name)).collect()
    }

    /// Whether the cells have all of Android's columns, and none that the header lacks.
    pub fn fit(&self, cells: &[&str]) -> bool {
        let last = self.0.iter().rposition(Option::is_some);
        last.is_some_and(|last| (last + 1..=self.0.len()).contains(&cells.len()))
    }

    /// Whether a row's last cell cannot have lost digits that matter. A time that did would lie
    /// before the frame's start.
    pub fn ends_whole(&self, cells: &[&str]) -> bool {
        match self.0.get(cells.len().wrapping_sub(1)) {
            Some(Some(name @ ("FrameCompleted" | "GpuCompleted"))) => {
                let [end, start] = [name, "IntendedVsync"].map(|it| self.get(cells, it));
                end.is_ok_and(|end| start.is_ok_and(|start| end > start))
            }
            Some(Some(
                "QueueBufferDuration" | "DisplayPresentTime" | "CommandSubmissionCompleted",
            ))
            | Some(None) => true,
            _ => false,
        }
    }

    /// `None` for a line that is no row at all. No frame can end after `dumped_by`.
    pub fn read(&mut self, cells: &[&str], dumped_by: Option<u64>) -> Option<Row> {
        let numbers = cells.iter().filter(|cell| is_number(cell)).count();
        let starts_as_row = cells.len() >= 3 && cells[..3].iter().all(|cell| is_number(cell));
        // A row whose start is damaged still has its numbers, and must not vanish unsaid.
        if !starts_as_row && numbers < 8 {
            return None;
        }
        if self.0.is_empty() && numbers == cells.len() && matches!(numbers, 14 | 16 | 17) {
            self.0 = CLASSIC[..numbers].iter().copied().map(Some).collect();
        }
        let left_out = |reason| Row::LeftOut(LeftOut::unread(cells, reason));
        if !self.fit(cells) {
            return Some(left_out(Reason::Unreadable));
        }
        Some(match self.values(cells) {
            Err(BadNumber::Rounded) => left_out(Reason::Rounded),
            Err(BadNumber::NotANumber) => left_out(Reason::Unreadable),
            Ok(row) if row.flags & SKIPPED_FRAME != 0 => Row::Skipped,
            Ok(row) if row.intended_vsync == 0 || row.vsync < row.intended_vsync / 2 => {
                left_out(Reason::Unreadable)
            }
            Ok(mut row) => match settle_end(&mut row, dumped_by) {
                true => Row::Drawn(row),
                false => Row::LeftOut(LeftOut::without_end(&row)),
            },
        })
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains(&Some(name))
    }

    /// 0 for a value that the row lacks.
    fn get(&self, cells: &[&str], name: &str) -> Result<u64, BadNumber> {
        let column = self.0.iter().position(|&it| it == Some(name));
        let cell = column.and_then(|column| cells.get(column));
        Ok(match cell.map_or(Ok(0), |cell| whole_number(cell))? {
            ..0 | i64::MAX => 0,
            value => value as u64,
        })
    }

    fn values(&self, cells: &[&str]) -> Result<FrameStats, BadNumber> {
        let get = |name| self.get(cells, name);
        let intended_vsync = get("IntendedVsync")?;
        let deadline = get("FrameDeadline")?;
        let has_deadline =
            (1..=10 * LONGEST_INTERVAL).contains(&deadline.wrapping_sub(intended_vsync));
        // Android 12 to 15 print these two names the wrong way round.
        let interval = match (get("FrameInterval")?, get("FrameStartTime")?) {
            (one, 0) | (0, one) => one,
            (one, other) => one.min(other),
        };
        Ok(FrameStats {
            flags: get("Flags")?,
            vsync_id: get("FrameTimelineVsyncId")?,
            intended_vsync,
            vsync: get("Vsync")?,
            oldest_input: get("OldestInputEvent")?,
            input_start: get("HandleInputStart")?,
            animation_start: get("AnimationStart")?,
            traversals_start: get("PerformTraversalsStart")?,
            draw_start: get("DrawStart")?,
            sync_queued: get("SyncQueued")?,
            sync_start: get("SyncStart")?,
            issue_start: get("IssueDrawCommandsStart")?,
            swap_start: get("SwapBuffers")?,
            swap_completed: get("SwapBuffersCompleted")?,
            gpu_completed: get("GpuCompleted")?,
            completed: get("FrameCompleted")?,
            deadline: if has_deadline { deadline } else { 0 },
            interval: if interval > LONGEST_INTERVAL {
                0
            } else {
                interval
            },
            release: if has_deadline {
                12
            } else if self.has("GpuCompleted") {
                9
            } else if self.has("DequeueBufferDuration") {
                7
            } else {
                6
            },
            ..FrameStats::default()
        })
    }
}
