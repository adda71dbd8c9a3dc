//! The words and figures that the views of a comparison share.

use frameperf_analysis::diff::{
    Change, Diff, FindingChange, Found, FunctionChange, Move, SectionChange, Side, StateChange,
};

const MOST_FILES_LISTED: usize = 3;

pub const NOTHING_CHANGED: &str = "Nothing changed by more than its noise";

pub fn what_noise_is(diff: &Diff) -> &'static str {
    match (diff.has_repeats(), diff.has_samples) {
        (true, true) => "Noise is sampling error and the variation between runs.",
        (true, false) => "Noise is the variation between runs.",
        (false, _) => {
            "One run a side: noise leaves out how runs vary, so a change may be the machine's."
        }
    }
}

/// The label, the unit and the change of each sum that was compared.
pub fn totals(diff: &Diff) -> impl Iterator<Item = (&'static str, String, String)> {
    let ms = format!("ms per {}", diff.per.name());
    let late = diff.late.map(|it| ("Late time", ms, change(&it)));
    let total = (diff.has_samples).then(|| ("Total", sampled_unit(diff), change(&diff.total)));
    late.into_iter().chain(total)
}

/// On the rows that a table leaves out, of which `real` are beyond noise.
pub fn rest(count: usize, real: usize) -> Option<String> {
    (count > 0).then(|| match real {
        0 => format!("and {count} more, all within noise"),
        _ => format!("and {count} more, {real} of them beyond noise; --limit N lists them"),
    })
}

/// For a table's column.
pub fn found(change: &Change) -> &'static str {
    match change.is_real() {
        true => found_name(change),
        false => "~",
    }
}

/// One new freeze proves no change, and must still catch the eye.
pub fn found_finding(late: &Change) -> &'static str {
    match (late.is_real(), late.before > 0.0, late.after > 0.0) {
        (false, false, true) => "new?",
        (false, true, false) => "gone?",
        _ => found(late),
    }
}

pub fn found_name(change: &Change) -> &'static str {
    match change.found {
        Found::Noise => "noise",
        Found::Moved => "moved",
        Found::More if change.before == 0.0 => "new",
        Found::Less if change.after == 0.0 => "gone",
        Found::More => "more",
        Found::Less => "less",
    }
}

/// Such as `ms of task-clock per run`.
pub fn sampled_unit(diff: &Diff) -> String {
    let (event, per) = (&diff.event.name, diff.per.name());
    match (diff.event.counts_time, diff.event.includes_off_cpu) {
        (true, true) => format!("ms per {per}, with time off the CPU"),
        (true, false) => format!("ms of {event} per {per}"),
        (false, _) => format!("{event} per {per}"),
    }
}

/// Enough for four or five digits of the largest figure.
pub fn decimals(largest: f64) -> usize {
    match largest {
        ..10.0 => 3,
        ..100.0 => 2,
        ..100_000.0 => 1,
        _ => 0,
    }
}

/// Such as `10.0 to 12.0, +2.0, +20.0%, noise ±1.1: more`.
pub fn change(change: &Change) -> String {
    describe(change, "")
}

/// Such as `10.0 to 12.0 ms per frame, +2.0, +20.0%, noise ±1.1: more`.
pub fn change_in(unit: &str, change: &Change) -> String {
    describe(change, &format!(" {unit}"))
}

fn describe(change: &Change, unit: &str) -> String {
    let places = decimals(change.before.max(change.after));
    let percent = change.percent().map(|it| format!(", {it:+.1}%"));
    format!(
        "{:.places$} to {:.places$}{unit}, {:+.places$}{}, noise \u{b1}{:.places$}: {}",
        change.before,
        change.after,
        change.difference(),
        percent.unwrap_or_default(),
        change.noise(),
        match change.found {
            Found::Noise => "within noise",
            _ => found_name(change),
        }
    )
}

pub fn side(diff: &Diff, side: &Side) -> String {
    let files = match &side.files[..] {
        [first, .., last] if side.files.len() > MOST_FILES_LISTED => format!("{first} to {last}"),
        files => files.join(", "),
    };
    let runs = match side.files.len() {
        1 => "1 run of".to_owned(),
        count => format!("{count} runs, on average"),
    };
    let frames = (side.frames > 0.0).then(|| format!(", {:.0} frames", side.frames));
    let samples = (diff.has_samples).then(|| format!(", {:.0} samples", side.samples));
    format!(
        "{files} ({runs} {:.2} s{}{})",
        side.seconds,
        samples.unwrap_or_default(),
        frames.unwrap_or_default()
    )
}

pub fn function(function: &FunctionChange) -> String {
    let libraries = function.libraries.join(", ");
    match function.name.ends_with(&format!(" {libraries}]")) {
        true => function.name.clone(),
        false => format!("{} [{}]", function.name, libraries),
    }
}

pub fn section(section: &SectionChange) -> String {
    let mut text = section.name.clone();
    let [before, after] = section.calls.map(f64::round);
    if before != after {
        text += &format!(" [{before} to {after} calls]");
    }
    let amount = section.moved.abs();
    if amount > section.time.difference().abs() / 100.0 {
        let way = if section.moved > 0.0 { "in" } else { "out" };
        let places = decimals(amount);
        text += &format!(" [{amount:.places$} ms of work moved {way}]");
    }
    text
}

pub fn finding(finding: &FindingChange) -> String {
    let [before, after] = finding.frames.map(|it| (it * 10.0).round() / 10.0);
    let kinds = finding.kinds.join(", ");
    format!("{} [{kinds}; {before} to {after} frames]", finding.text)
}

pub fn state(change: &StateChange) -> String {
    format!("{} [{}]", change.state.name(), change.thread)
}

pub fn moved(work: &Move) -> String {
    let [from, to] = [&work.from, &work.to].map(|sites| sites.join(" and "));
    format!("{}: from {from} to {to}", work.function)
}

/// `name`, cut short after `longest` characters.
pub fn shortened(name: &str, longest: usize) -> String {
    match name.char_indices().nth(longest) {
        Some((end, _)) => format!("{}\u{2026}", &name[..end]),
        None => name.to_owned(),
    }
}
