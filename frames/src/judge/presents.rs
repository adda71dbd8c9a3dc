//! Frames of which only the present times are known.

use crate::cadence::{UNNOTICED, budgets};
use crate::capture::{Gap, Layer};
use crate::ids::Pid;
use crate::time::Time;
use crate::timeline::{Frame, Target};

pub fn judge(layer: &Layer, forced: Option<u64>) -> Vec<Frame> {
    let is_seen = |&(start, end): &(u64, u64)| {
        start < end && layer.gaps.binary_search(&Gap { start, end }).is_err()
    };
    let pairs = layer.presents.windows(2).map(|it| (it[0], it[1]));
    let spans: Vec<(u64, u64)> = pairs.filter(is_seen).collect();
    let intervals: Vec<u64> = spans.iter().map(|(start, end)| end - start).collect();
    let period = layer.refresh_period.clamp(1, Frame::PAUSE);
    let display = (layer.refresh_period != 0).then_some(Target::Display(period));
    let judge = |(&(start, end), cadence): (&(u64, u64), u64)| {
        let cadence = cadence.min(Frame::PAUSE);
        // The period is that at the time of the dump: a panel may have run at another rate before.
        let whole = (cadence + period / 2) / period * period;
        let kept = if whole.abs_diff(cadence) <= period / 8 {
            whole
        } else {
            cadence
        };
        let budget = forced.unwrap_or(kept);
        let limit = budget + period.min(budget) / 2;
        let limit = forced.map_or(limit.clamp(UNNOTICED, Frame::PAUSE - 1), |_| limit);
        Frame {
            pid: Pid(layer.pid).known(),
            start: Time(start),
            end: Time(end),
            budget,
            target: forced.map(Target::Stated).or(display),
            is_pause: end - start > limit && end - start >= Frame::PAUSE,
            is_janky: end - start > limit,
            ..Frame::default()
        }
    };
    spans.iter().zip(budgets(&intervals)).map(judge).collect()
}
