//! Whether two sides can be compared, and what makes the comparison doubtful.

use frameperf_profile::Event;

use super::refusal::Refusal;
use super::run::{Per, Run};
use super::sides::{Remarks, Sides, all_runs, mean};

/// Lengths, frame counts and rates within this ratio count as the same.
const ALIKE: f64 = 1.1;
const CUT_SHARE: f64 = 0.02;
/// With fewer runs on both sides together, Student's test finds next to nothing.
pub(super) const ENOUGH_RUNS: usize = 6;

pub(super) fn refuse(sides: Sides, per: Option<Per>) -> Result<(), Refusal> {
    let [[first, ..], [_, ..]] = sides else {
        return Err(Refusal::NoRuns);
    };
    for run in all_runs(sides) {
        let files = [first, run].map(|it| it.name.clone());
        if run.has_samples() != first.has_samples() {
            return Err(Refusal::Kinds { files });
        }
        if !counts_the_same(&first.event, &run.event) {
            let events = [first, run].map(|it| it.event.name.clone());
            return Err(Refusal::Events { files, events });
        }
        if let [Some(one), Some(other)] = [first, run].map(|it| it.set_duration.clone())
            && one != other
            && per.is_none()
        {
            let seconds = [one, other];
            return Err(Refusal::Durations { files, seconds });
        }
        if let Some(per) = per.filter(|&per| run.divisor(per) <= 0.0) {
            let (name, per) = (run.name.clone(), per.name());
            return Err(Refusal::NoDivisor { name, per });
        }
    }
    Ok(())
}

/// `task-clock` and `cpu-clock` count the same, but an event and its `:u` or `:k` do not.
fn counts_the_same(one: &Event, other: &Event) -> bool {
    let describe = |event: &Event| {
        let (name, modes) = match event.name.rsplit_once(':') {
            Some((name, flags)) if flags.chars().all(|it| "ukhpGHP".contains(it)) => (name, flags),
            _ => (event.name.as_str(), ""),
        };
        let only =
            [('u', 'k'), ('k', 'u')].map(|(it, not)| modes.contains(it) && !modes.contains(not));
        let name = if name == "cycles" { "cpu-cycles" } else { name };
        let name = (!event.counts_time).then(|| name.to_owned());
        (name, only, event.includes_off_cpu)
    };
    describe(one) == describe(other)
}

pub(super) fn remarks(sides: Sides, per: Option<Per>) -> Remarks {
    let means = |value: fn(&Run) -> f64| sides.map(|runs| mean(runs, value));
    let differ = |[one, other]: [f64; 2]| one.max(other) > ALIKE * one.min(other);
    let (mut notes, mut warnings) = (Vec::new(), Vec::new());
    let first = &sides[0][0];

    let periods = means(|run| run.period);
    if differ(periods) && first.event.counts_time {
        let [before, after] = periods.map(|period| 1e9 / period);
        notes.push(format!(
            "sampled at {before:.0} Hz before and {after:.0} Hz after; samples count by their \
             weight, but the cost of sampling is in the times"
        ));
    }
    let frames = means(|run| run.divisor(Per::Frame));
    let seconds = means(|run| run.seconds);
    if per.is_none() && !frames.contains(&0.0) && differ(frames) {
        warnings.push(format!(
            "a run has {:.0} frames before and {:.0} after; unless both did the same work, compare with --per frame",
            frames[0], frames[1]
        ));
    } else if per.is_none() && differ(seconds) {
        warnings.push(format!(
            "a run lasts {:.2} s before and {:.2} s after; unless both did the same work, compare with --per second",
            seconds[0], seconds[1]
        ));
    }
    let mut note_missing = |what: &str, factors: [f64; 2], remedy: &str| {
        let [before, after] = factors.map(|factor| 100.0 - 100.0 / factor);
        if before.max(after) >= 0.05 {
            notes.push(format!(
                "{before:.1}% of the {what} were lost before and {after:.1}% after; {remedy}"
            ));
        }
    };
    note_missing(
        "samples",
        means(|run| run.missing.factor),
        "amounts are scaled up to include them, and noise allows for their being any function's",
    );
    note_missing(
        "frames",
        means(|run| run.timed.unseen_frames().factor),
        "--per frame counts them, and frame times are those of the rest",
    );
    note_missing(
        "markers",
        means(|run| run.timed.unseen_markers.factor),
        "sections that recur are scaled up to include them",
    );
    if let Some(run) = all_runs(sides).find(|run| run.missing.throttled > 0.0) {
        warnings.push(format!(
            "the kernel throttled {} and does not say how many samples that cost, so noise is wide; record with a lower -f",
            run.name
        ));
    }
    let cut = means(|run| run.missing.cut_share);
    if (cut[0] - cut[1]).abs() > CUT_SHARE {
        notes.push(format!(
            "{:.1}% of the stacks are cut before and {:.1}% after, so times with children have wider noise",
            100.0 * cut[0], 100.0 * cut[1]
        ));
    }
    if let Some(other) = all_runs(sides).find(|run| run.arch != first.arch) {
        warnings.push(format!(
            "{} ran on {} and {} on {}, so the machines differ as well as the builds",
            first.name, first.arch, other.name, other.arch
        ));
    }
    let runs = all_runs(sides).count();
    if (3..ENOUGH_RUNS).contains(&runs) {
        warnings.push(format!(
            "{runs} runs in all say little of how runs vary, so noise is wide; record 5 a side"
        ));
    }
    Remarks { warnings, notes }
}
