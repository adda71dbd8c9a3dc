//! Gives the causes that stand in one row the same words.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::shares::{Outcome, Row};
use crate::answer::Cause;

/// One job may run on the frame's own thread now and on a worker then, and be caught at another
/// line. Each row is told as most of its time was spent.
pub fn unify(outcomes: &mut [Outcome]) {
    let mut rows: FxHashMap<_, Vec<(Cause, f64)>> = FxHashMap::default();
    for outcome in outcomes.iter() {
        for share in &outcome.shares {
            let row = rows
                .entry((outcome.kind, Row::of(&share.cause)))
                .or_default();
            row.push((share.cause.clone(), share.fraction() * outcome.examined));
        }
    }
    let told = rows.into_iter().filter_map(|(row, causes)| {
        let activity = commonest(&causes, |it| Some(it.activity.clone()))?;
        let is_awaited = commonest(&causes, |it| Some(it.awaited.is_some()))?;
        let cause = Cause {
            function: causes[0].0.function,
            section: causes[0].0.section.clone(),
            site: commonest(&causes, |it| it.site),
            awaited: commonest(&causes, |it| it.awaited.clone().filter(|_| is_awaited)),
            activity,
        };
        Some((row, cause))
    });
    let told: FxHashMap<_, _> = told.collect();
    for outcome in outcomes {
        for share in &mut outcome.shares {
            share.cause = told[&(outcome.kind, Row::of(&share.cause))].clone();
        }
    }
}

fn commonest<T: Hash + Eq>(causes: &[(Cause, f64)], of: impl Fn(&Cause) -> Option<T>) -> Option<T> {
    let mut times: FxHashMap<T, f64> = FxHashMap::default();
    for (value, time) in causes.iter().filter_map(|it| Some((of(&it.0)?, it.1))) {
        *times.entry(value).or_default() += time;
    }
    Some(times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0)
}
