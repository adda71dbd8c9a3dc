//! The flame graph: an SVG with zoom and search.
//!
//! [`Flames`] are the calls that are wide enough to draw. Each becomes a [`Tile`] with a tooltip
//! and a colour, which [`Picture`] has inferno draw. The [`SearchIndex`] also holds the others.

mod assets;
mod calls;
mod colour;
mod findings;
mod flames;
mod folded;
mod header;
mod options;
mod picture;
mod search_index;
mod strip;
mod style;
mod thinner;
mod tile;

#[cfg(test)]
mod tests;

use std::io::{self, Write};

use frameperf_analysis::aggregate::{Weight, percent, share_interval};
use frameperf_analysis::{Excess, Quality, Selected, weighed_samples};
use frameperf_profile::{Event, Profile};

use crate::annotations::{Annotations, excess_text};

use calls::Calls;
use findings::FindingLine;
use flames::{Flame, Flames, Subject};
use strip::Strip;

pub(crate) use colour::Colour;
pub(crate) use header::Header;
pub use options::Options;
pub(crate) use picture::Picture;
pub(crate) use search_index::{Call, Callee, SearchIndex};
pub(crate) use tile::Tile;

/// In bytes, what the tiles and the search index share. With the rest, a file stays under 2 MB.
const ROOM: usize = 1_750_000;

/// Draws the samples of one event; see [`Selected::of_leading_event`].
pub fn write(selected: &Selected, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let selected = &selected.of_leading_event();
    let annotations = options.jank.then(|| Annotations::of(selected)).flatten();
    let excess = annotations.as_ref().and_then(Annotations::excess);
    let samples = weighed_samples(selected.indices(), excess, options.confidence);
    let calls = Calls::new(selected, samples, options.threads);
    let index = calls.search_index()?;
    let flames = Flames::new(&calls, options, ROOM.saturating_sub(index.size()));
    let counted = selected
        .events()
        .first()
        .map(|&id| &selected.event_table()[id]);

    // A flame often weighs the same as its only child, and formatting figures is slow.
    let runs = flames.all.chunk_by(|a, b| a.weight == b.weight);
    let tiles = runs.flat_map(|run| {
        let (weight, total) = (run[0].weight, flames.total());
        let figures = figures(weight, total, counted, excess, options.confidence);
        run.iter().map(move |flame| Tile {
            depth: flame.depth,
            width: weight.events,
            name: &flame.name,
            is_function: matches!(flame.subject, Subject::Function(_)),
            details: details(profile, flame, &figures),
            colour: match excess {
                Some(excess) => style::heat(excess.part_of(weight)),
                None => style::colour(profile, flame),
            },
        })
    });
    let default_title = if options.reverse {
        "Reversed flame graph"
    } else {
        "Flame graph"
    };
    let header = Header {
        title: options.title.as_deref().unwrap_or(default_title).to_owned(),
        subtitle: subtitle(selected, counted, &flames),
        verdict: selected
            .stretch_verdict()
            .map(|it| format!("Verdict on {}: {}", it.subject, it.verdict)),
        findings: annotations
            .as_ref()
            .map_or(Vec::new(), |_| FindingLine::all(selected)),
        strip: annotations.as_ref().map(|it| Strip::new(selected, it)),
        legend: match excess {
            Some(_) => style::heat_legend(),
            None => style::legend(profile, &flames),
        },
    };
    let picture = Picture {
        header,
        index,
        hangs_down: options.reverse,
        tiles: tiles.collect(),
    };
    picture.write(out)
}

fn details(profile: &Profile, flame: &Flame, figures: &str) -> String {
    let Subject::Function(function) = flame.subject else {
        return figures.to_owned();
    };
    let library = &profile.libraries[profile.functions[function].library];
    [figures, library.file_name()].join(", ")
}

fn figures(
    weight: Weight,
    total: Weight,
    event: Option<&Event>,
    excess: Option<&Excess>,
    confidence: bool,
) -> String {
    let share = percent(weight.events, total.events);
    let mut parts = vec![
        style::count(weight.samples, "sample"),
        format!("{share:.2}%"),
    ];
    let interval = share_interval(weight, total).filter(|_| confidence);
    parts.extend(interval.map(|(low, high)| format!("95% interval {low:.2}-{high:.2}%")));
    parts.extend(event.map(|event| style::amount(weight.events, event)));
    parts.extend(
        excess.map(|excess| match excess_text(excess, weight, true) {
            Some(text) => format!("{text} in janky frames"),
            None => "no significant excess".to_owned(),
        }),
    );
    parts.join(", ")
}

/// What was measured, and what the picture lacks.
fn subtitle(selected: &Selected, event: Option<&Event>, flames: &Flames) -> String {
    let (total, quality) = (flames.total(), Quality::of(selected).summary());
    let Some(event) = event.filter(|_| !total.is_empty()) else {
        return format!("Nothing to draw: {quality}");
    };
    let amount = style::amount(total.events, event);
    let measured = match event.counts_time {
        true => format!("{amount} of {}: {quality}", event.name),
        false => format!("{amount}: {quality}"),
    };
    match flames.dropped.map(|it| percent(it, total.events)) {
        Some(share) => format!("{measured}. Calls up to {share:.2}% may be left out."),
        None => measured,
    }
}
