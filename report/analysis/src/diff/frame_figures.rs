//! A run's frame statistics, from exact frame times and not from Android's buckets.

use super::reading::{RUN_TO_RUN, Reading};
use super::sum::Sum;

pub(super) const LONGEST_BURST: usize = 5;
/// As [`RUN_TO_RUN`], for the single worst frame, which varies more than a sum.
const LONGEST_RUN_TO_RUN: f64 = 1.5;

#[derive(Debug, Clone, Copy)]
pub struct FrameTime {
    pub ms: f64,
    pub budget_ms: f64,
    pub is_janky: bool,
    pub is_unfinished: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameFigure {
    /// A percentage. The others are milliseconds.
    Janky,
    Mean,
    Percentile(u32),
    Longest,
}

impl FrameFigure {
    pub const ALL: [Self; 7] = [
        Self::Janky,
        Self::Mean,
        Self::Percentile(50),
        Self::Percentile(90),
        Self::Percentile(95),
        Self::Percentile(99),
        Self::Longest,
    ];

    pub fn name(self) -> String {
        match self {
            Self::Janky => "janky".to_owned(),
            Self::Mean => "mean".to_owned(),
            Self::Percentile(percent) => format!("p{percent}"),
            Self::Longest => "longest".to_owned(),
        }
    }

    /// `frames` must not be empty.
    pub(super) fn read(self, frames: &[FrameTime]) -> Reading {
        let each = 1.0 / frames.len() as f64;
        match self {
            Self::Janky => {
                // A few janky frames in a row have one cause, and so are one piece of evidence.
                let rows = frames.chunk_by(|a, b| a.is_janky == b.is_janky);
                let bursts = rows.filter(|it| it[0].is_janky);
                let pieces = bursts.flat_map(|it| it.chunks(LONGEST_BURST));
                let sum: Sum = pieces.map(|it| Sum::of(it.len() as f64)).sum();
                let point = 100.0 * each;
                Reading {
                    value: sum.amount * point,
                    variance: point * point,
                    lone_variance: sum.squares * point * point,
                    // Four standard deviations, and four frames for a run that had none.
                    ceiling: (sum.amount + 4.0 * sum.squares.sqrt() + 4.0) * point,
                    ..Reading::default()
                }
            }
            Self::Mean => Reading::of_time(frames.iter().map(|it| Sum::of(it.ms * each)).sum()),
            Self::Percentile(percent) => percentile(frames, percent as usize),
            Self::Longest => {
                let longest = frames.iter().max_by(|a, b| a.ms.total_cmp(&b.ms));
                let reading = percentile(frames, 100);
                Reading {
                    ceiling: reading.value * LONGEST_RUN_TO_RUN,
                    open_end: (longest.is_some_and(|frame| frame.is_unfinished)).then_some(
                        "the longest frame was unfinished when a run ended; record for longer",
                    ),
                    ..reading
                }
            }
        }
    }
}

fn percentile(frames: &[FrameTime], percent: usize) -> Reading {
    let mut times: Vec<f64> = frames.iter().map(|it| it.ms).collect();
    times.sort_by(f64::total_cmp);
    let last = times.len() - 1;
    let rank = (times.len() * percent / 100).min(last);
    let beyond = (times.len() - rank) as f64;
    // In another run, a frame up to three standard deviations of rank away could be the percentile.
    let reach = (3.0 * (beyond * rank as f64 / times.len() as f64).sqrt()).ceil() as usize;
    let spread = (times[(rank + reach).min(last)] - times[rank.saturating_sub(reach)]) / 6.0;
    let amount = times[rank];
    let squares = amount * amount / beyond;
    let mut reading = Reading::of_time(Sum { amount, squares });
    reading.rank_variance = spread * spread;
    // The worst few frames are left out, or one slow start would excuse any change.
    reading.ceiling = times[rank + reach.min((times.len() - rank) * 2 / 3)] * RUN_TO_RUN;
    reading
}
