//! The rules of Android's JankTracker: classic up to Android 11, by deadline from 12.

use std::collections::BTreeMap;

use crate::capture::FrameStats;
use crate::ids::Pid;
use crate::time::Time;
use crate::timeline::{Cause, Causes, Frame, Target, Who, Work};
use crate::units::MS;

const WINDOW_LAYOUT_CHANGED: u64 = 1;
const RENDER_THREAD_ANIMATION: u64 = 2;
const SURFACE_CANVAS: u64 = 4;

/// A longer span is a hang, and counts towards no cause.
const LONGEST_CAUSE: u64 = 10_000 * MS;

/// `period` serves the rows that state none; `forced` replaces both it and the rows' deadlines.
pub fn judge(rows: &[FrameStats], period: u64, forced: Option<u64>) -> Vec<Frame> {
    let mut windows: BTreeMap<_, Tracker> = BTreeMap::new();
    let judge = |row: &FrameStats| {
        let interval = forced.unwrap_or(if row.interval == 0 {
            period
        } else {
            row.interval
        });
        let tracker = windows.entry((row.pid, row.window)).or_default();
        let mut frame = tracker.judge(row, interval, forced.is_some());
        frame.target = Some(Target::Stated(frame.budget));
        frame
    };
    rows.iter().map(judge).collect()
}

/// One window's state.
#[derive(Default)]
struct Tracker {
    /// When the next frame would start if no buffer were queued ahead of it.
    unstuffed: u64,
}

impl Tracker {
    fn judge(&mut self, row: &FrameStats, interval: u64, is_forced: bool) -> Frame {
        // A wait that began before its frame did would forgive the whole frame.
        let waited = match row.sync_queued >= row.intended_vsync {
            true => row.sync_start.saturating_sub(row.sync_queued),
            false => 0,
        };
        let mut frame = Frame {
            pid: Pid(row.pid).known(),
            start: Time(row.intended_vsync),
            end: Time(row.completed),
            budget: interval,
            forgiven: if row.release > 6 { waited } else { 0 },
            is_exempt: row.flags & SURFACE_CANVAS != 0,
            work: work(row),
            ..Frame::default()
        };
        let time = frame.duration();
        frame.is_exempt |=
            row.release <= 6 && row.flags & WINDOW_LAYOUT_CHANGED != 0 && time >= interval;
        if frame.is_exempt {
            return frame;
        }
        let is_stuffed = self.unstuffed.saturating_sub(row.intended_vsync) > interval / 10;
        let mut done = row.completed;
        let is_late = match row.release {
            ..9 => {
                frame.is_janky = time >= interval;
                let input = row.vsync.saturating_sub(row.oldest_input);
                if frame.is_janky
                    && row.oldest_input != 0
                    && counts(input, interval.saturating_mul(3) / 2)
                {
                    frame.causes.insert(Cause::HighInputLatency);
                }
                frame.is_janky
            }
            9..12 => {
                frame.is_janky = time > interval;
                self.unstuffed = self
                    .unstuffed
                    .max(row.intended_vsync)
                    .saturating_add(interval);
                done >= self.unstuffed && time >= interval
            }
            _ => {
                if row.gpu_completed > row.intended_vsync {
                    done = row.gpu_completed;
                }
                // The row's deadline already holds the extra interval of a stuffed queue.
                if !is_forced {
                    frame.budget = row.deadline.saturating_sub(row.intended_vsync);
                }
                frame.is_janky = done.saturating_sub(row.intended_vsync) >= frame.budget;
                let swap = swap_end(row).saturating_sub(row.intended_vsync);
                frame.is_janky_legacy = Some(swap.saturating_sub(waited) > interval);
                if is_stuffed {
                    self.unstuffed = self.unstuffed.saturating_add(interval);
                }
                frame.is_janky
            }
        };
        if is_late {
            if counts(row.vsync.saturating_sub(row.intended_vsync), 1) {
                frame.causes.insert(Cause::MissedVsync);
            }
            let spans = [
                row.sync_start
                    .saturating_sub(row.vsync)
                    .saturating_sub(waited),
                row.issue_start.saturating_sub(row.sync_start),
                row.completed.saturating_sub(row.issue_start),
            ];
            add_slow_phases(&mut frame.causes, spans, interval);
            if row.release >= 9 {
                frame.causes.insert(Cause::DeadlineMissed);
                let past_vsync = done.saturating_sub(row.vsync) % interval;
                self.unstuffed = (done - past_vsync).saturating_add(interval);
            }
        } else if is_stuffed && row.release >= 9 {
            frame.causes.insert(Cause::HighInputLatency);
        }
        frame
    }
}

/// Tests the times of a late frame's UI thread, sync and drawing.
pub fn add_slow_phases(causes: &mut Causes, [ui, sync, draw]: [u64; 3], interval: u64) {
    let tests = [
        (Cause::SlowUiThread, ui, interval / 2),
        (Cause::SlowBitmapUploads, sync, interval / 5),
        (Cause::SlowDraw, draw, interval.saturating_mul(3) / 4),
    ];
    for (cause, span, threshold) in tests {
        if counts(span, threshold) {
            causes.insert(cause);
        }
    }
}

fn counts(span: u64, threshold: u64) -> bool {
    (threshold..LONGEST_CAUSE).contains(&span)
}

fn swap_end(row: &FrameStats) -> u64 {
    if row.swap_completed >= row.swap_start.max(1) {
        row.swap_completed
    } else {
        row.completed
    }
}

pub fn work(row: &FrameStats) -> Vec<Work> {
    let phases = [
        (Who::Main, "late start", row.intended_vsync, row.input_start),
        (Who::Main, "input", row.input_start, row.animation_start),
        (
            Who::Main,
            "animation",
            row.animation_start,
            row.traversals_start,
        ),
        (Who::Main, "layout", row.traversals_start, row.draw_start),
        (Who::Main, "record", row.draw_start, row.sync_queued),
        (Who::RenderThread, "sync", row.sync_start, row.issue_start),
        (Who::RenderThread, "draw", row.issue_start, row.swap_start),
        (Who::RenderThread, "swap", row.swap_start, swap_end(row)),
    ];
    let has_main = row.flags & RENDER_THREAD_ANIMATION == 0;
    let phases = phases.map(|(thread, phase, start, end)| Work {
        thread,
        phase,
        start: Time(start),
        end: Time(end),
    });
    let is_real = |it: &Work| {
        Time(row.intended_vsync) <= it.start && it.start < it.end && it.end <= Time(row.completed)
    };
    phases
        .into_iter()
        .filter(is_real)
        .filter(|it| has_main || it.thread != Who::Main)
        .collect()
}
