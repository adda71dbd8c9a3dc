//! When a framestats row ended.
//!
//! `FrameCompleted` cannot be taken on trust. Until the GPU's fence has signalled it is zero, or
//! what an earlier frame left in the ring's slot, and some drivers put nonsense there.

use crate::capture::FrameStats;
use crate::units::MS;

const DAY: u64 = 24 * 3600 * 1000 * MS;
/// A GPU that hangs is reset long before this.
const LONGEST_SWAP: u64 = 60_000 * MS;

/// Makes `row.completed` the best end that the row has, and clears the times that cannot be right.
/// Returns whether the row has an end at all.
pub fn settle_end(row: &mut FrameStats, dumped_by: Option<u64>) -> bool {
    let start = row.intended_vsync;
    let stages = [start + 1, row.sync_start, row.issue_start, row.swap_start];
    let earliest = stages.into_iter().max().unwrap_or(start);
    let mut latest = start + DAY;
    if row.swap_start > start {
        latest = latest.min(row.swap_start + LONGEST_SWAP);
    }
    // A frame that began soon after the dump is of a later one, whose heading was not kept.
    if let Some(dumped_by) = dumped_by.filter(|&it| start <= it || start - it > DAY) {
        latest = latest.min(dumped_by);
    }
    for end in [
        &mut row.completed,
        &mut row.gpu_completed,
        &mut row.swap_completed,
    ] {
        if *end <= start || *end > latest {
            *end = 0;
        }
    }
    if row.completed < earliest {
        // Android's own value is the later of these two.
        row.completed = row.gpu_completed.max(row.swap_completed);
        row.lacks_gpu_time = row.gpu_completed == 0;
    }
    row.completed >= earliest
}
