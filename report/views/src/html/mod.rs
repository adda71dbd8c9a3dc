//! The page: one HTML file that holds the samples, and the script that explores them.
//!
//! Numbers go in as [`columns`], and all else as one JSON object, which `script/types.d.ts`
//! describes. Both are deflated and in base 64, so no name is ever seen by the HTML parser. The
//! script only adds up: causes come ready from the findings, through [`frames`].

mod assets;
mod calls;
mod columns;
mod detail;
mod frames;
mod lanes;
mod lines;
mod samples;
mod stories;

#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::ops::Range;

use frameperf_analysis::{Quality, Selected, Weighing};
use frameperf_profile::Time;
use serde::Serialize;

use self::calls::Calls;
use self::columns::Columns;
use self::detail::{Detail, MOST_ROWS};
use self::frames::{Frames, Jank, Verdicts};
use self::lanes::{LaneFacts, Lanes};
use self::lines::{File, Lines};
use self::stories::Stories;
use crate::escape::{plain, plain_lines, xml};
use crate::threads::Threads;

pub use self::lines::{Source, Sources};

#[derive(Default)]
pub struct Options<'a> {
    pub title: String,
    pub threads: Threads,
    /// Functions under this percentage of the selection are left out of the table.
    pub min_function_share: f64,
    /// Likewise for branches of the trees and the flame graph.
    pub min_branch_share: f64,
    /// Without it, the page has line numbers but no source text.
    pub sources: Option<Sources<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    title: String,
    about: About,
    span: [f64; 2],
    min_function_share: f64,
    min_branch_share: f64,
    has_idle_waits: bool,
    omits_states: bool,
    events: Vec<Event>,
    libraries: Vec<Library>,
    names: Vec<String>,
    lanes: Vec<LaneFacts>,
    section_names: Vec<String>,
    source: Vec<File>,
    jank: Option<Jank>,
    verdicts: Verdicts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct About {
    version: &'static str,
    command: String,
    arch: String,
    recorded: u64,
    is_whole: bool,
    lost: u64,
    summary: Option<String>,
    warnings: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    name: String,
    counts_time: bool,
    includes_off_cpu: bool,
}

#[derive(Serialize)]
struct Library {
    path: String,
    name: String,
    origin: String,
}

pub fn write(selected: &Selected, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let (facts, columns) = contents(selected, options, MOST_ROWS);
    let (head, tail) = assets::page(&xml(&options.title));
    out.write_all(head.as_bytes())?;
    out.write_all(columns::element("facts", None, &serde_json::to_vec(&facts)?)?.as_bytes())?;
    columns.write(out)?;
    out.write_all(tail.as_bytes())
}

fn contents(selected: &Selected, options: &Options, most_rows: usize) -> (Facts, Columns) {
    let (profile, mut about) = (selected.profile, about(selected));
    let with_idle_waits = selected.sets_idle_waits_apart().then(|| {
        selected.reweighed(Weighing {
            keeps_idle_waits: true,
            ..selected.selection().weighing
        })
    });
    // Only an overflow in a damaged file fails, and then the page does without them.
    let with_idle_waits = with_idle_waits.and_then(Result::ok);
    let selected = with_idle_waits.as_ref().unwrap_or(selected);
    let mut columns = Columns::default();
    let frames = Frames::new(selected);
    let mut span = frames.widen(selected.time_span());
    // A wait can begin before the first sample.
    span.start = (selected.samples()).fold(span.start, |start, it| start.min(it.time));
    let calls = Calls::new(selected, options.threads, &mut columns);
    let stories = Stories::new(selected);
    let detail = Detail::of(selected, &span, most_rows);
    about.warnings.extend(detail.warning());
    let lanes = Lanes::new(selected, &span, &stories, &detail, &mut columns);
    let mut lines = Lines::new(selected, &calls);
    let jank = frames.jank(&calls, &mut lines, stories);
    frames.add_columns(span.start, &mut columns);
    let places = samples::Places {
        start: span.start,
        calls: &calls,
        lanes: &lanes,
        lines: &lines,
        frames: &frames,
    };
    samples::add_columns(selected, &places, &detail, &mut columns);
    let facts = Facts {
        title: plain(&options.title),
        about,
        span: span_from_first_sample(selected, &span),
        min_function_share: options.min_function_share / 100.0,
        min_branch_share: options.min_branch_share / 100.0,
        omits_states: detail.omits_states,
        has_idle_waits: selected.indices().any(|it| selected.is_idle(it)),
        events: selected.event_table().map(|it| Event {
            name: plain(&it.name),
            counts_time: it.counts_time,
            includes_off_cpu: it.includes_off_cpu,
        }),
        libraries: profile.libraries.map(|it| Library {
            path: plain(&it.path),
            name: plain(it.file_name()),
            origin: format!("{:?}", it.origin).to_lowercase(),
        }),
        lanes: lanes.lanes,
        section_names: lanes.section_names,
        source: lines.describe(options.sources.as_ref(), &mut columns),
        jank,
        verdicts: frames.verdicts(),
        names: calls.names,
    };
    (facts, columns)
}

/// The page counts time as `--time` does. A frame can begin before the first sample.
fn span_from_first_sample(selected: &Selected, span: &Range<Time>) -> [f64; 2] {
    [span.start, span.end].map(|time| time.relative_to(selected.origin()))
}

fn about(selected: &Selected) -> About {
    let (profile, quality) = (selected.profile, Quality::of(selected));
    About {
        version: env!("CARGO_PKG_VERSION"),
        command: plain(&profile.cmdline),
        arch: plain(&profile.arch),
        recorded: quality.recorded,
        is_whole: quality.samples == quality.recorded && !selected.selection().is_a_stretch(),
        lost: profile.losses.samples,
        summary: (quality.recorded > 0).then(|| quality.summary()),
        warnings: plain_lines(&quality.warnings()),
        notes: plain_lines(&profile.notes),
    }
}
