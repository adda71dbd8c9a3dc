//! The differential flame graph.
//!
//! A tile is as wide as the mean of its two sides, so that code which is gone shows as well as
//! code which is new. Only a change beyond noise has a colour.

use std::io::{self, Write};

use frameperf_analysis::diff::{Change, Diff, Found, Path};
use frameperf_profile::Numbering;

use super::words::{self, sampled_unit};
use crate::flamegraph::{Call, Callee, Colour, Header, Picture, SearchIndex, Tile};

/// The width of all samples.
const WHOLE: f64 = 1e12;
/// Far less than a sample's width.
const ROUNDING: u64 = 1000;
const THREAD_DEPTH: usize = 1;

const NOISE: Colour = Colour(226, 229, 234);
const MOVED_AWAY: Colour = Colour(156, 216, 184);
const MOVED_HERE: Colour = Colour(246, 220, 104);
/// By the least change, as a part of the amount before: the colours for less and for more.
const STEPS: [(f64, &str, [Colour; 2]); 3] = [
    (0.0, "<10%", [Colour(200, 222, 248), Colour(253, 208, 196)]),
    (
        0.1,
        "10\u{2013}50%",
        [Colour(146, 190, 240), Colour(250, 158, 138)],
    ),
    (
        0.5,
        "\u{2265}50%",
        [Colour(96, 156, 232), Colour(242, 106, 88)],
    ),
];

/// Frames under `min_share` percent of the total are left out.
pub fn write(diff: &Diff, min_share: f64, out: &mut dyn Write) -> io::Result<()> {
    let (paths, unit) = (diff.paths(min_share), sampled_unit(diff));
    let tiles = paths.iter().map(|path| Tile {
        depth: path.depth,
        width: width(diff, path),
        name: path.name,
        is_function: path.depth > THREAD_DEPTH,
        details: words::change_in(&unit, &path.change),
        colour: colour(&path.change),
    });
    let doubt = match diff.warnings.first() {
        Some(warning) => Some(format!("Warning: {warning}")),
        None if diff.has_repeats() => None,
        None => Some("One run a side: a change may be the machine's.".to_owned()),
    };
    let header = Header {
        title: title(diff),
        subtitle: format!(
            "Total: {}. Widths are means of both sides.",
            words::change_in(&unit, &diff.total)
        ),
        verdict: doubt,
        findings: Vec::new(),
        strip: None,
        legend: legend(),
    };
    let picture = Picture {
        header,
        index: search_index(diff)?,
        hangs_down: false,
        tiles: tiles.collect(),
    };
    picture.write(out)
}

fn width(diff: &Diff, path: &Path) -> u64 {
    let both = |change: &Change| change.before + change.after;
    (WHOLE * both(&path.change) / both(&diff.total)).round() as u64
}

fn search_index(diff: &Diff) -> io::Result<SearchIndex> {
    let mut names = Numbering::default();
    let mut calls: Vec<Call> = Vec::new();
    let mut callers: Vec<usize> = Vec::new();
    for path in diff.paths(0.0).iter().filter(|it| it.depth >= THREAD_DEPTH) {
        let (depth, width) = (path.depth - THREAD_DEPTH, width(diff, path));
        callers.truncate(depth);
        if let Some(&caller) = callers.last() {
            calls[caller].own = calls[caller].own.saturating_sub(width);
        }
        callers.push(calls.len());
        let callee = match depth {
            0 => Callee::Thread(Some(path.name)),
            _ => Callee::Function(names.insert_full(path.name).0),
        };
        calls.push(Call {
            depth,
            callee,
            own: width,
        });
    }
    // Rounding leaves a little to a caller that has no samples of its own.
    (calls.iter_mut().filter(|it| it.own < ROUNDING)).for_each(|it| it.own = 0);
    let names = Vec::from_iter(names);
    SearchIndex::new(|| calls.iter().copied(), WHOLE as u64, |it| names[it])
}

fn colour(change: &Change) -> Colour {
    let part = match change.found {
        Found::Noise => return NOISE,
        Found::Moved if -change.difference() > change.noise() => return MOVED_AWAY,
        Found::Moved => return MOVED_HERE,
        _ => change.percent().map_or(1.0, |it| it.abs() / 100.0),
    };
    let step = STEPS.iter().rfind(|step| part >= step.0);
    step.map_or(NOISE, |it| it.2[usize::from(change.found == Found::More)])
}

fn legend() -> Vec<(String, Colour)> {
    let less = STEPS
        .iter()
        .rev()
        .map(|it| (format!("{} less", it.1), it.2[0]));
    let more = STEPS.iter().map(|it| (format!("{} more", it.1), it.2[1]));
    let neither = [
        ("Moved away", MOVED_AWAY),
        ("Noise", NOISE),
        ("Moved", MOVED_HERE),
    ];
    let neither = neither.map(|(name, colour)| (name.to_owned(), colour));
    less.chain(neither).chain(more).collect()
}

/// A side's first file, without the folders that both sides' share.
fn title(diff: &Diff) -> String {
    let [one, other] = diff.sides.each_ref().map(|side| &side.files[0]);
    let folders = one.match_indices(['/', '\\']).map(|it| it.0 + 1);
    let shared = folders
        .take_while(|&end| other.starts_with(&one[..end]))
        .last();
    let [before, after] = diff.sides.each_ref().map(|side| {
        let first = &side.files[0][shared.unwrap_or(0)..];
        match side.files.len() - 1 {
            0 => first.to_owned(),
            more => format!("{first} and {more} more"),
        }
    });
    format!("{before} \u{2192} {after}")
}
