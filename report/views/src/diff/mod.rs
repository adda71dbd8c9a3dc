//! A [`Diff`] as text, as JSON and as a flame graph.

pub mod flamegraph;
pub mod json;
#[cfg(test)]
mod tests;
pub mod text;

use frameperf_analysis::diff::{Change, Diff, Found};

fn found_name(change: &Change) -> &'static str {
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
fn sampled_unit(diff: &Diff) -> String {
    let (event, per) = (&diff.event.name, diff.per.name());
    match (diff.event.counts_time, diff.event.includes_off_cpu) {
        (true, true) => format!("ms per {per}, with time off the CPU"),
        (true, false) => format!("ms of {event} per {per}"),
        (false, _) => format!("{event} per {per}"),
    }
}

/// Enough for four or five digits of the largest figure.
fn decimals(largest: f64) -> usize {
    match largest {
        ..10.0 => 3,
        ..100.0 => 2,
        ..100_000.0 => 1,
        _ => 0,
    }
}

/// Such as `10.0 to 12.0, +2.0, +20.0%, noise ±1.1: more`.
fn in_words(change: &Change) -> String {
    let places = decimals(change.before.max(change.after));
    let percent = change.percent().map(|it| format!(", {it:+.1}%"));
    format!(
        "{:.places$} to {:.places$}, {:+.places$}{}, noise \u{b1}{:.places$}: {}",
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
