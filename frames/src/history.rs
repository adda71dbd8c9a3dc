//! Android's own counters, added up for each package.

use std::collections::BTreeMap;

use crate::capture::{Capture, Summary};
use crate::statistics::{Histogram, JANKY_LEGACY, Statistics};
use crate::timeline::Cause;

#[derive(Clone, Debug)]
pub struct History {
    pub package: String,
    /// How many processes, or days and versions, were added up.
    pub runs: usize,
    pub statistics: Statistics,
}

impl Capture {
    /// Every package's history, the one with the most janky frames first.
    pub fn histories(&self) -> Vec<History> {
        let mut packages: BTreeMap<&str, [Vec<&Summary>; 2]> = BTreeMap::new();
        for summary in &self.summaries {
            packages.entry(&summary.package).or_default()[usize::from(summary.pid != 0)]
                .push(summary);
        }
        let history = |(package, [by_package, by_process]): (&str, [Vec<&Summary>; 2])| {
            // graphicsstats and gfxinfo count the same frames, so only the fuller of them is used.
            let rank = |runs: &[&Summary]| (sum(runs, |it| Some(it.total)), runs.len());
            let runs = if rank(&by_package) > rank(&by_process) {
                by_package
            } else {
                by_process
            };
            History {
                package: package.into(),
                runs: runs.len(),
                statistics: add_up(&runs),
            }
        };
        let mut histories: Vec<History> = packages.into_iter().map(history).collect();
        histories.sort_by_key(|it| std::cmp::Reverse(it.statistics.janky));
        histories
    }
}

/// A figure that one of the runs lacks is left out, since a part of it would pass for the whole.
fn add_up(runs: &[&Summary]) -> Statistics {
    let counter = |name: &str| sum(runs, |it| it.counters.get(name).copied());
    let histogram = join(runs, |it| &it.histogram);
    Statistics {
        total: sum(runs, |it| Some(it.total)).unwrap_or(0),
        janky: sum(runs, |it| Some(it.janky)).unwrap_or(0),
        janky_legacy: counter(JANKY_LEGACY),
        percentiles: match runs {
            [only] if only.total > 0 && histogram.0.is_empty() => only.percentiles.clone(),
            _ => histogram.percentiles(),
        },
        histogram,
        gpu_histogram: join(runs, |it| &it.gpu_histogram),
        causes: Cause::ALL
            .iter()
            .filter_map(|&it| Some((it, counter(it.name())?)))
            .collect(),
        ..Statistics::default()
    }
}

fn sum(runs: &[&Summary], figure: impl Fn(&Summary) -> Option<u64>) -> Option<u64> {
    runs.iter()
        .try_fold(0u64, |sum, it| Some(sum.saturating_add(figure(it)?)))
}

fn join(runs: &[&Summary], buckets: fn(&Summary) -> &BTreeMap<u32, u64>) -> Histogram {
    let mut histogram = Histogram::default();
    if runs
        .iter()
        .all(|it| it.total == 0 || !buckets(it).is_empty())
    {
        for (&bucket, &frames) in runs.iter().flat_map(|it| buckets(it)) {
            histogram.add(bucket, frames);
        }
    }
    histogram
}
