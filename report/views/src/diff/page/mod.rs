//! A comparison as one HTML file that works offline.
//!
//! All figures and names are in the markup, where `maud` escapes them, so the page can be read
//! without its script. That only sets the theme and starts the flame graph.

mod answer;
mod distribution;
mod tables;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use frameperf_analysis::diff::{Diff, Outcome, Side};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::table::Tables;
use super::{flamegraph, words};
use crate::escape::printable;

/// The flame graph is a document of its own, in a frame, and is bound by this too.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src data:; frame-src blob:";
const STYLE: &str = concat!(
    include_str!("../../html/style/theme.css"),
    include_str!("style.css")
);
const SCRIPTS: [&str; 2] = [include_str!("theme.js"), include_str!("graph.js")];
/// Of those on single runs, each of which can have one for each of ten libraries.
const UNFOLDED_WARNINGS: usize = 2;

/// What was said about single runs while they were read.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Only the first few show at once.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub struct Options<'a> {
    pub title: Option<&'a str>,
    /// Each table has at most this many rows.
    pub limit: usize,
    /// Frames under this percentage of the total are left out of the flame graph.
    pub min_share: f64,
    /// The outcomes of `--fail-above`.
    pub gates: &'a [Outcome],
    pub remarks: &'a Remarks,
}

pub fn write(diff: &Diff, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let files = diff.sides.each_ref().map(short_name).join(" \u{2192} ");
    let title = printable(options.title.unwrap_or(&files));
    let graph = diff.has_samples.then(|| graph(diff, options.min_share));
    let contents = contents(diff, options, graph.transpose()?).into_string();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " \u{b7} frameperf" }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p { b { "frameperf" } (title) }
                    button #theme title="Light or dark (t)" { "Light or dark" }
                }
                main { (PreEscaped(printable(&contents))) }
                script #graph-script type="text/plain" { (PreEscaped(include_str!("graph_keys.js"))) }
                @for script in SCRIPTS {
                    script type="module" { (PreEscaped(script)) }
                }
            }
        }
    };
    writeln!(out, "{}", page.into_string())
}

fn short_name(side: &Side) -> String {
    match &side.files[..] {
        [first, others @ ..] if !others.is_empty() => format!("{first} and {} more", others.len()),
        files => files.concat(),
    }
}

fn contents(diff: &Diff, options: &Options, graph: Option<Markup>) -> Markup {
    let limit = options.limit;
    let all = Tables { diff, limit };
    let notes = Vec::from_iter(diff.notes.iter().chain(&options.remarks.notes));
    html! {
        (summary(diff, options))
        @if !diff.frames.is_empty() {
            section #frames {
                h2 { "Frames" small { "ms" } }
                .beside { (distribution::figure(&diff.sides)) (tables::figures(&all.frames())) }
            }
        }
        @if diff.late.is_some() {
            (tables::section("findings", &all.findings(), Some("Neither build has a finding.")))
        }
        @if diff.has_samples {
            @let functions = all.functions(|it| it.before + it.after > 0.0);
            (tables::section("functions", &functions, Some("No function has samples.")))
        }
        (tables::moves(diff, limit))
        @if let Some(graph) = graph { (graph) }
        (tables::section("callers", &all.callers(), None))
        (tables::section("sections", &all.sections(|_| true), None))
        (tables::section("states", &all.states(), None))
        footer {
            p { "Noise is the least change that would count. " b { "~" } " is within noise, which is no proof that nothing changed." }
            ul #notes { @for note in notes { li { (note) } } }
        }
    }
}

fn summary(diff: &Diff, options: &Options) -> Markup {
    let of_runs = &options.remarks.warnings;
    let (first, others) = of_runs.split_at(of_runs.len().min(UNFOLDED_WARNINGS));
    html! {
        section #summary {
            h1 { (answer::sentence(diff)) }
            p #noise { (words::what_noise_is(diff)) }
            ul #gates {
                @for Outcome { verdict, text } in options.gates {
                    li.(verdict.name()) { b { "Limit " (verdict.name()) ": " } (text) }
                }
            }
            dl {
                @for (label, side) in distribution::SIDE_LABELS.iter().zip(&diff.sides) {
                    dt { (label) } dd { (words::side(diff, side)) }
                }
                @for (label, unit, change) in words::totals(diff) {
                    dt { (label) } dd { (change) " " small { "(" (unit) ")" } }
                }
            }
            (warnings(diff.warnings.iter().chain(first)))
            @if !others.is_empty() {
                details {
                    summary { "More warnings on single runs (" (others.len()) ")" }
                    (warnings(others.iter()))
                }
            }
        }
    }
}

fn warnings<'a>(texts: impl Iterator<Item = &'a String>) -> Markup {
    html! { ul.warnings { @for text in texts { li { b { "Warning: " } (text) } } } }
}

fn graph(diff: &Diff, min_share: f64) -> io::Result<Markup> {
    let mut svg = Vec::new();
    flamegraph::write(diff, min_share, &mut svg)?;
    Ok(html! {
        section #graph {
            h2 { "Flame graph" a download="diff.svg" hidden { "Save as SVG" } }
            noscript { p { "The flame graph needs JavaScript." } }
            iframe title="Differential flame graph" aria-describedby="graph-keys" hidden
                sandbox="allow-scripts allow-modals" data-svg=(BASE64_STANDARD.encode(svg)) {}
            p #graph-keys .aside {
                "In the graph, the arrows move, " kbd { "Enter" } " zooms, " kbd { "Esc" }
                " resets the zoom, and " kbd { "/" } " searches."
            }
            p #graph-place .unseen aria-live="polite" {}
        }
    })
}
