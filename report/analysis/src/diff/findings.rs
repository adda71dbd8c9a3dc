//! Which findings are new, gone or changed.
//!
//! A finding is its cause and its function or section, so a hitch that grew into a freeze is one row.
//! Its late time is noisy in two ways: late frames come by chance, and a run with less evidence
//! gives the same time a vaguer name.

use std::collections::{BTreeMap, BTreeSet};

use super::chances::share_out;
use super::change::Change;
use super::checks::ENOUGH_RUNS;
use super::frame_figures::LONGEST_BURST;
use super::judge::Judge;
use super::matching::Matched;
use super::reading::Reading;
use super::run::Run;
use super::seen::Seen;
use super::sides::{Sides, all_runs, mean};
use super::sum::Sum;

/// The part of the findings' chance of a false alarm that the test of their sum gets.
const TOTAL_PART: f64 = 0.25;

#[derive(Debug)]
pub struct FindingChange {
    pub cause: &'static str,
    pub function: Option<String>,
    /// Such as `hitch`, on either side.
    pub kinds: Vec<&'static str>,
    /// The cause in words, as the latest run that has it puts it.
    pub text: String,
    /// A run's, before and after.
    pub frames: [f64; 2],
    /// In milliseconds.
    pub late: Change,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    cause: &'static str,
    /// Among the matched functions.
    function: Option<u32>,
    section: Option<&'a str>,
}

impl Key<'_> {
    /// Whether, with more evidence, its late time could have been that of `other`.
    fn is_vaguer_than(self, other: Self) -> bool {
        // Another section is another finding, while a function may lie in any.
        let may_hold =
            self.section.is_none() || self.section == other.section || other.function.is_some();
        let lacks_name = self.cause == other.cause && self.function.is_none();
        self != other && may_hold && (self.cause == "unknown" || lacks_name)
    }
}

/// The change of all late time, and that of each finding.
pub(super) fn compare(
    sides: Sides,
    matched: &Matched,
    judge: &Judge,
    chance: f64,
) -> (Change, Vec<FindingChange>) {
    let mut groups: BTreeMap<Key, Vec<Vec<&Seen>>> = BTreeMap::new();
    for (index, run) in all_runs(sides).enumerate() {
        for seen in &run.timed.findings {
            let key = Key {
                cause: seen.cause,
                function: seen.code.map(|code| matched.function_of_code[index][code]),
                section: seen.section.as_deref(),
            };
            let runs = groups.entry(key);
            runs.or_insert_with(|| vec![Vec::new(); judge.run_count()])[index].push(seen);
        }
    }
    let read = |runs: &Vec<Vec<&Seen>>| readings(sides, judge, runs);
    let all = all_runs(sides).map(|run| Vec::from_iter(&run.timed.findings));
    let total = judge.timed(&read(&all.collect()), chance * TOTAL_PART);

    let rows = Vec::from_iter(groups.values().map(read));
    let sizes = Vec::from_iter(rows.iter().map(|row| mean(row, |it| it.value)));
    let chances = share_out(chance * (1.0 - TOTAL_PART), &sizes);
    let first_after = sides[0].len();
    let growth = |row: &Vec<Reading>| {
        mean(&row[first_after..], |it| it.value) - mean(&row[..first_after], |it| it.value)
    };
    let growths = Vec::from_iter(groups.keys().copied().zip(rows.iter().map(growth)));

    let mut changes = Vec::new();
    for ((&key, runs), (mut row, chance)) in groups.iter().zip(rows.into_iter().zip(chances)) {
        let slack = renamed_time(key, &growths);
        row[first_after..]
            .iter_mut()
            .for_each(|it| it.slack = slack);
        let kinds = BTreeSet::from_iter(runs.iter().flatten().map(|it| it.kind));
        let by_side: [_; 2] = runs.split_at(first_after).into();
        changes.push(FindingChange {
            cause: key.cause,
            function: (key.function).map(|it| matched.functions[it as usize].name.clone()),
            kinds: kinds.into_iter().collect(),
            text: text(key, runs),
            frames: by_side.map(|runs| mean(runs, |it| late_by_frame(it).len() as f64)),
            late: judge.timed(&row, chance),
        });
    }
    changes.sort_by(|a, b| a.late.rank(&b.late));
    (total, changes)
}

/// How much of a finding's rise, and of its fall, may be time that only went by another name.
fn renamed_time(key: Key, growths: &[(Key, f64)]) -> [f64; 2] {
    let related = growths.iter();
    let related = related.filter(|it| key.is_vaguer_than(it.0) || it.0.is_vaguer_than(key));
    [-1.0, 1.0].map(|way| related.clone().map(|it| (way * it.1).max(0.0)).sum())
}

fn readings(sides: Sides, judge: &Judge, runs: &[Vec<&Seen>]) -> Vec<Reading> {
    let read = |((run, seen), &per_run): ((&Run, &Vec<&Seen>), _)| {
        let mut reading = Reading::of_time(bursts(seen));
        // A few runs often agree by chance on how many rare hitches they have.
        if judge.run_count() < ENOUGH_RUNS {
            reading.variance = reading.lone_variance;
        }
        (reading.times(run.timed.unseen_frames().as_estimate())).times(per_run)
    };
    (all_runs(sides).zip(runs).zip(&judge.per_run))
        .map(read)
        .collect()
}

/// A finding does not say how its time is spread over its frames, so each gets as much.
fn late_by_frame(findings: &[&Seen]) -> BTreeMap<u32, f64> {
    let mut frames = BTreeMap::new();
    for seen in findings {
        for &number in &seen.frames {
            *frames.entry(number).or_default() += seen.ms / seen.frames.len() as f64;
        }
    }
    frames
}

/// A few late frames in a row have one occasion, and so are one piece of evidence.
fn bursts(findings: &[&Seen]) -> Sum {
    let frames = Vec::from_iter(late_by_frame(findings));
    let rows = frames.chunk_by(|a, b| a.0 + 1 == b.0);
    let pieces = rows.flat_map(|row| row.chunks(LONGEST_BURST));
    (pieces.map(|piece| Sum::of(piece.iter().map(|it| it.1).sum()))).sum()
}

/// Without a function, one row may hold waits or rivals of several names.
fn text(key: Key, runs: &[Vec<&Seen>]) -> String {
    let latest = runs.iter().rfind(|it| !it.is_empty());
    match latest.map(Vec::as_slice).unwrap_or_default() {
        [] => String::new(),
        [first, rest @ ..]
            if key.function.is_none() && rest.iter().any(|it| it.text != first.text) =>
        {
            format!("{}, and the like", first.text)
        }
        [first, ..] => first.text.clone(),
    }
}
