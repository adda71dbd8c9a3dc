//! The Firefox Profiler's processed format, with frames and sections as markers.
//!
//! It is written here rather than by `fxprof-processed-profile`, whose weights are 32-bit integers:
//! those can hold neither a sample's milliseconds nor its cycles.

mod markers;
mod tables;

use std::collections::BTreeMap;
use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_profile::{Event, Id, Profile, Thread, Time};
use serde::Serialize;

use self::markers::{Marker, MarkerTable, Schema};
use self::tables::{CategoryStyle, Lib, Shared, Tables};
use super::remarks;
use super::stretches::Stretches;
use super::threads::Roster;
use crate::escape::plain;
use crate::units::milliseconds;

/// The first with tables that all threads share. The profiler upgrades it as it loads.
const FORMAT_VERSION: u32 = 60;

/// Writes the samples of one event; see [`of_leading_event`].
pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let selected = &selected.of_leading_event();
    let profile = selected.profile;
    let roster = Roster::of(selected);
    let stretches = Stretches::of(selected, &roster);
    let event = (selected.events().first()).map(|&it| &selected.event_table()[it]);
    let counts_time = event.is_some_and(|event| event.counts_time);

    let mut tables = Tables::new(profile);
    let mut lanes: BTreeMap<Id<Thread>, Lane> = BTreeMap::new();
    for sample in selected.samples() {
        let lane = lanes.entry(roster.latest(sample.thread)).or_default();
        lane.samples.stack.push(tables.stack(sample.stack));
        lane.samples.time.push(tables.time(sample.time));
        lane.samples.weight.push(match counts_time {
            true => milliseconds(sample.weight),
            false => sample.weight as f64,
        });
    }
    let frames = stretches.frames();
    let mut sections = stretches.sections().into_iter().peekable();
    for judged in frames.iter().map(Some).chain([None]) {
        let until = judged.map_or(Time::MAX, |it| it.frame.start);
        while let Some((thread, section)) = sections.next_if(|it| it.1.start < until) {
            let markers = &mut lanes.entry(thread).or_default().markers;
            markers.push(Marker::of_section(section, &mut tables));
        }
        if let Some(judged) = judged {
            let markers = &mut lanes.entry(judged.thread).or_default().markers;
            markers.push(Marker::of_frame(judged, &mut tables));
        }
    }

    let first_sample = tables.first_sample;
    let (libs, shared) = tables.finish();
    let document = Document {
        meta: meta(selected, event, &lanes),
        libs,
        shared,
        threads: (lanes.into_iter())
            .map(|(thread, lane)| {
                lane.finish(profile, first_sample, roster.get(thread), counts_time)
            })
            .collect(),
    };
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

#[derive(Serialize)]
struct Document<'a> {
    meta: Meta,
    libs: Vec<Lib>,
    shared: Shared,
    threads: Vec<Track<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    preprocessed_profile_version: u32,
    version: u32,
    product: String,
    imported_from: &'static str,
    arguments: String,
    abi: String,
    interval: f64,
    start_time: u8,
    process_type: u8,
    stackwalk: u8,
    categories: Vec<CategoryStyle>,
    marker_schema: [Schema; 3],
    symbolicated: bool,
    symbolication_not_supported: bool,
    uses_only_one_stack_type: bool,
    source_code_is_not_on_searchfox: bool,
    extra: [Extra; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    initial_selected_threads: Option<[usize; 1]>,
}

#[derive(Serialize)]
struct Extra {
    label: &'static str,
    entries: [Entry; 2],
}

#[derive(Serialize)]
struct Entry {
    label: &'static str,
    format: &'static str,
    value: Vec<String>,
}

/// A thread. Here and in the tables, `()` is a `null` that the format requires.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Track<'a> {
    name: String,
    process_name: String,
    pid: String,
    tid: u32,
    is_main_thread: bool,
    process_type: &'static str,
    process_startup_time: u8,
    process_shutdown_time: (),
    register_time: u8,
    unregister_time: (),
    paused_ranges: [(); 0],
    show_markers_in_timeline: bool,
    markers: MarkerTable<'a>,
    samples: Samples,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Samples {
    length: usize,
    stack: Vec<usize>,
    time: Vec<f64>,
    weight: Vec<f64>,
    weight_type: &'static str,
}

#[derive(Default)]
struct Lane<'a> {
    samples: Samples,
    markers: Vec<Marker<'a>>,
}

impl<'a> Lane<'a> {
    fn finish(
        self,
        profile: &'a Profile,
        first_sample: Time,
        thread: &Thread,
        counts_time: bool,
    ) -> Track<'a> {
        Track {
            name: plain(&thread.name),
            process_name: plain(&thread.process_name),
            pid: thread.pid.to_string(),
            tid: thread.tid.0,
            is_main_thread: thread.is_main(),
            process_type: "default",
            process_startup_time: 0,
            process_shutdown_time: (),
            register_time: 0,
            unregister_time: (),
            paused_ranges: [],
            show_markers_in_timeline: self.markers.iter().any(Marker::is_frame),
            markers: MarkerTable {
                profile,
                first_sample,
                markers: self.markers,
            },
            samples: Samples {
                length: self.samples.stack.len(),
                weight_type: if counts_time { "tracing-ms" } else { "samples" },
                ..self.samples
            },
        }
    }
}

fn meta(selected: &Selected, event: Option<&Event>, lanes: &BTreeMap<Id<Thread>, Lane>) -> Meta {
    let profile = selected.profile;
    let events = Vec::from_iter(event.map(|it| plain(&it.name)));
    let busiest = (lanes.iter().enumerate()).max_by_key(|(_, (_, lane))| lane.samples.stack.len());
    let process = busiest.and_then(|(_, (&thread, _))| {
        (thread.index() < profile.threads.len()).then(|| &profile.threads[thread].process_name)
    });
    let list = |label, value| Entry {
        label,
        format: "list",
        value,
    };
    Meta {
        preprocessed_profile_version: FORMAT_VERSION,
        // That of Firefox's own format, which must be there but is not read.
        version: 24,
        product: plain(process.map_or("frameperf", |name| name)),
        imported_from: "frameperf",
        arguments: plain(&profile.cmdline),
        abi: plain(&profile.arch),
        interval: usual_interval(lanes),
        start_time: 0,
        process_type: 0,
        stackwalk: 1,
        categories: tables::categories(),
        marker_schema: markers::schema(),
        // Or the profiler would ask a server for names.
        symbolicated: true,
        symbolication_not_supported: true,
        uses_only_one_stack_type: true,
        source_code_is_not_on_searchfox: true,
        extra: [Extra {
            label: "frameperf",
            entries: [list("Event", events), list("Quality", remarks(selected))],
        }],
        initial_selected_threads: busiest.map(|(index, _)| [index]),
    }
}

/// The median time between two samples of a thread, which sets how wide one is drawn.
fn usual_interval(lanes: &BTreeMap<Id<Thread>, Lane>) -> f64 {
    let pairs = lanes.values().flat_map(|lane| lane.samples.time.windows(2));
    let gaps = pairs.map(|pair| pair[1] - pair[0]);
    let mut gaps: Vec<f64> = gaps.filter(|&gap| gap > 0.0).collect();
    if gaps.is_empty() {
        return 1.0;
    }
    let middle = gaps.len() / 2;
    let median = *gaps.select_nth_unstable_by(middle, f64::total_cmp).1;
    ((median * 1e3).round() / 1e3).max(1e-3)
}
