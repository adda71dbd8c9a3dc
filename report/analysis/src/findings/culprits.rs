//! The functions that findings name, with their measured time and its error.

use std::collections::BTreeMap;

use frameperf_profile::{Function, Id};

use super::ranking::Chosen;
use crate::answer::{Culprit, FindingKind};
use crate::explanation::{Measure, Outcome};
use crate::statistics::Interval;

/// Of one frame, if its main cause names a function. That one comes first.
pub fn of_outcome(outcome: &Outcome) -> Vec<Culprit> {
    let shares = outcome
        .shares
        .iter()
        .filter(|_| outcome.shares[0].cause.function.is_some());
    shares
        .filter_map(|it| Some(culprit(it.cause.function?, &[it.measure?], false)))
        .collect()
}

/// The worst first.
pub fn of_frames(frames: &[Chosen]) -> Vec<Culprit> {
    let mut functions: BTreeMap<Id<Function>, (Vec<Measure>, bool)> = BTreeMap::new();
    for (_, explained) in frames {
        // A janky frame that is much like the others has a cause, but made no time late.
        for (outcome, _) in explained.outcomes.iter().filter(|it| it.1 > 0.0) {
            for share in &outcome.shares {
                if let (Some(function), Some(measure)) = (share.cause.function, share.measure) {
                    let (measures, is_pooled) = functions.entry(function).or_default();
                    measures.push(measure);
                    *is_pooled |= outcome.kind >= FindingKind::Slowdown;
                }
            }
        }
    }
    let mut culprits = Vec::from_iter(
        functions
            .iter()
            .map(|(&function, it)| culprit(function, &it.0, it.1)),
    );
    culprits.sort_by(|a, b| b.excess_ms.total_cmp(&a.excess_ms));
    culprits
}

/// From one measure for each frame. In a slow stretch they are pooled: each is the mean of many.
fn culprit(function: Id<Function>, measures: &[Measure], is_pooled: bool) -> Culprit {
    let frames = measures.len() as f64;
    let sum = |of: &dyn Fn(&Measure) -> f64| measures.iter().map(of).sum::<f64>();
    let excess = sum(&|it| it.spent - it.usual).max(0.0);
    // The spread between frames holds the sampling error, but takes a few frames to show.
    let late = match frames >= 3.0 && !is_pooled && sum(&|it| it.error) > 0.0 {
        true => {
            let squares = sum(&|it| (it.spent - it.usual - excess / frames).powi(2));
            let rounding = sum(&|it| (it.error / it.spent).powi(2) / 12.0);
            (
                (squares * frames / (frames - 1.0)).max(rounding),
                frames - 1.0,
            )
        }
        false => (sum(&|it| it.error + it.spread), f64::INFINITY),
    };
    let ordinary = measures[0].ordinary_frames.max(2.0);
    let baseline = (sum(&|it| it.spread) * frames / ordinary, ordinary - 1.0);
    let Interval { low, high } = Interval::around(excess, &[late, baseline]);
    let busiest = measures.iter().max_by(|a, b| a.spent.total_cmp(&b.spent));
    Culprit {
        function,
        thread: busiest.unwrap_or(&measures[0]).thread,
        excess_ms: excess / 1e6,
        interval_ms: Interval {
            low: low / 1e6,
            high: high / 1e6,
        },
        ms_per_janky_frame: sum(&|it| it.spent) / frames / 1e6,
        ms_per_smooth_frame: sum(&|it| it.usual) / frames / 1e6,
        frames: measures.len(),
    }
}
