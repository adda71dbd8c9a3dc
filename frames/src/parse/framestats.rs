//! The rows between `---PROFILEDATA---` lines. Releases insert columns, so they are read by name.

use crate::FrameStats;

/// Android 6's columns, and those that 7.1 and 11 appended: the only forms read without a header.
const CLASSIC: &str = "Flags,IntendedVsync,Vsync,OldestInputEvent,NewestInputEvent,\
    HandleInputStart,AnimationStart,PerformTraversalsStart,DrawStart,SyncQueued,SyncStart,\
    IssueDrawCommandsStart,SwapBuffers,FrameCompleted,DequeueBufferDuration,QueueBufferDuration,\
    GpuCompleted";

const SKIPPED_FRAME: u64 = 8;

#[derive(Default)]
pub struct Columns(Vec<String>);

pub enum Row {
    Drawn(FrameStats),
    /// Skipped by the renderer, or still in flight.
    NotDrawn,
    Unreadable,
}

impl Columns {
    pub fn named(header: &str) -> Columns {
        Columns(fields(header).map(str::to_owned).collect())
    }

    pub fn fit(&self, line: &str) -> bool {
        fields(line).count() == self.0.len()
    }

    /// `None` for a line that is no row at all.
    pub fn read(&mut self, line: &str) -> Option<Row> {
        let values: Vec<i64> = fields(line).map_while(|it| it.parse().ok()).collect();
        if values.len() < 3 {
            // A row whose start is damaged still has its numbers, and must not vanish unsaid.
            let numbers = fields(line).filter(|it| it.parse::<i64>().is_ok());
            return (numbers.count() >= 8).then_some(Row::Unreadable);
        }
        if self.0.is_empty() && matches!(values.len(), 14 | 16 | 17) {
            *self = Self::named(CLASSIC);
            self.0.truncate(values.len());
        }
        if values.len() != self.0.len() {
            return Some(Row::Unreadable);
        }
        let get = |name: &str| match self.0.iter().position(|it| it == name) {
            Some(column) if values[column] != i64::MAX => values[column].max(0) as u64,
            _ => 0,
        };
        let mut row = FrameStats {
            flags: get("Flags"),
            vsync_id: get("FrameTimelineVsyncId"),
            intended_vsync: get("IntendedVsync"),
            vsync: get("Vsync"),
            oldest_input: get("OldestInputEvent"),
            input_start: get("HandleInputStart"),
            animation_start: get("AnimationStart"),
            traversals_start: get("PerformTraversalsStart"),
            draw_start: get("DrawStart"),
            sync_queued: get("SyncQueued"),
            sync_start: get("SyncStart"),
            issue_start: get("IssueDrawCommandsStart"),
            swap_start: get("SwapBuffers"),
            swap_completed: get("SwapBuffersCompleted"),
            gpu_completed: get("GpuCompleted"),
            completed: get("FrameCompleted"),
            deadline: get("FrameDeadline"),
            // Android 12 to 15 print these two names the wrong way round.
            interval: match (get("FrameInterval"), get("FrameStartTime")) {
                (one, 0) | (0, one) => one,
                (one, other) => one.min(other),
            },
            release: match values.len() {
                ..16 => 6,
                16 => 7,
                _ => 9,
            },
            ..FrameStats::default()
        };
        if row.deadline != 0 {
            row.release = 12;
        }
        if row.interval > 1_000_000_000 {
            row.interval = 0;
        }
        // A slot of the ring keeps its old values until the frame gets that far.
        let is_done = row.completed > row.intended_vsync && row.completed >= row.sync_start;
        Some(if row.flags & SKIPPED_FRAME != 0 || !is_done {
            Row::NotDrawn
        } else if row.intended_vsync == 0 || row.vsync < row.intended_vsync / 2 {
            Row::Unreadable
        } else {
            Row::Drawn(row)
        })
    }
}

fn fields(line: &str) -> impl Iterator<Item = &str> {
    line.split_terminator(',').map(str::trim)
}
