//! The comparison in one sentence. It quotes the first rows that are beyond noise, and judges nothing.

use frameperf_analysis::diff::{Change, Diff, Found, FrameFigure};

use crate::diff::words::{self, NOTHING_CHANGED};

const LONGEST_NAME: usize = 100;

/// Such as `Late time grew from 0.00 to 72.00 ms per run, and “busy in decode_texture” is new.`
pub fn sentence(diff: &Diff) -> String {
    let real = |change: &Change| change.is_real();
    if let Some((subject, unit, sum)) = sums(diff).find(|it| real(&it.2)) {
        let places = words::decimals(sum.before.max(sum.after));
        let way = if sum.difference() > 0.0 {
            "grew"
        } else {
            "shrank"
        };
        // A row that went the other way would read as the reason.
        let goes_along = |it: &Change| real(it) && it.difference() * sum.difference() > 0.0;
        let row = first_row(diff, goes_along).map(|it| format!(", and {it}"));
        return format!(
            "{subject} {way} from {:.places$} to {:.places$}{unit}{}.",
            sum.before,
            sum.after,
            row.unwrap_or_default()
        );
    }
    let moved = diff.moves.first();
    let moved = moved.map(|it| format!("{} moved", quoted(&it.function)));
    if let Some(row) = moved.or_else(|| first_row(diff, real)) {
        return match sums(diff).next() {
            Some(_) => format!("The totals are within noise, but {row}."),
            None => format!("There are no totals to compare, but {row}."),
        };
    }
    let mut findings = diff.findings.iter();
    match findings.find(|it| words::found_finding(&it.late) == "new?") {
        Some(it) => format!(
            "{NOTHING_CHANGED}, but {} is possibly new.",
            quoted(&it.text)
        ),
        None => format!("{NOTHING_CHANGED}."),
    }
}

/// The subject, the unit and the change of each figure for a whole run, the most telling first.
fn sums(diff: &Diff) -> impl Iterator<Item = (String, String, Change)> {
    let per_run = format!(" ms per {}", diff.per.name());
    let late = diff.late.map(|it| ("Late time".to_owned(), per_run, it));
    let frames = diff.frames.iter().map(|&(figure, change)| match figure {
        FrameFigure::Janky => (
            "The share of janky frames".to_owned(),
            "%".to_owned(),
            change,
        ),
        _ => (
            format!("The {} frame time", figure.name()),
            " ms".to_owned(),
            change,
        ),
    });
    let sampled = format!(" {}", words::sampled_unit(diff));
    let total = (diff.has_samples).then(|| ("The total".to_owned(), sampled, diff.total));
    late.into_iter().chain(frames).chain(total)
}

/// What became of the first row that `keeps` holds for, in the order of the page's tables.
fn first_row(diff: &Diff, keeps: impl Fn(&Change) -> bool) -> Option<String> {
    let functions = diff.functions.iter();
    let mut rows = (diff
        .findings
        .iter()
        .map(|it| ("", it.text.clone(), it.late)))
    .chain((functions.clone()).map(|it| ("the function ", it.name.clone(), it.own)))
    .chain(functions.filter_map(|it| Some(("the function ", it.name.clone(), it.children?))))
    .chain((diff.sections.iter()).map(|it| ("the section ", it.name.clone(), it.time)))
    .chain((diff.states.iter()).map(|it| ("the thread state ", words::state(it), it.time)));
    let (kind, name, change) = rows.find(|it| keeps(&it.2))?;
    let what = match (change.found, words::found_name(&change)) {
        (Found::Moved, _) => "moved",
        (_, "new") => "is new",
        (_, "gone") => "is gone",
        (Found::More, _) => "grew",
        _ => "shrank",
    };
    Some(format!("{kind}{} {what}", quoted(&name)))
}

fn quoted(name: &str) -> String {
    format!("\u{201c}{}\u{201d}", words::shortened(name, LONGEST_NAME))
}
