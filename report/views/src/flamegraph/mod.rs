//! The flame graph: an SVG with zoom and search.
//!
//! [`Flames`] is the tree of the calls that are wide enough to draw. [`Picture`] gives each of
//! them a name, a tooltip and a colour, and draws them.

mod flames;
mod options;
mod picture;
mod strip;
mod style;

#[cfg(test)]
mod tests;

use std::io::{self, Write};

use frameperf_analysis::aggregate::{Weight, percent, share_interval};
use frameperf_analysis::{Excess, Quality, Selected, weighed_samples};
use frameperf_profile::{Event, Profile};

use crate::annotations::{Annotations, excess_text};

pub use flames::{Flame, Flames, Subject};
pub use options::Options;
pub use picture::{Picture, Tile};
pub use strip::Strip;
pub use style::Colour;

/// Draws the samples of one event; see [`Selected::of_leading_event`].
pub fn write(selected: &Selected, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let selected = &selected.of_leading_event();
    let annotations = options.jank.then(|| Annotations::of(selected)).flatten();
    let excess = annotations.as_ref().and_then(Annotations::excess);
    let samples = weighed_samples(selected.indices(), excess, options.confidence);
    let flames = Flames::new(selected, samples, options);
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
    let picture = Picture {
        title: options.title.as_deref().unwrap_or(default_title).to_owned(),
        subtitle: subtitle(selected, counted, flames.total()),
        verdict: selected
            .stretch_verdict()
            .map(|it| format!("Verdict on {}: {}", it.subject, it.verdict)),
        strip: annotations.as_ref().map(Strip::new),
        legend: match excess {
            Some(_) => style::heat_legend(),
            None => style::legend(profile, &flames),
        },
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
fn subtitle(selected: &Selected, event: Option<&Event>, total: Weight) -> String {
    let quality = Quality::of(selected).summary();
    let Some(event) = event.filter(|_| !total.is_empty()) else {
        return format!("Nothing to draw: {quality}");
    };
    let amount = style::amount(total.events, event);
    if event.counts_time {
        format!("{amount} of {}: {quality}", event.name)
    } else {
        format!("{amount}: {quality}")
    }
}
