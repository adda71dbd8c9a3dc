//! The Firefox Profiler's processed format, with frames and sections as markers.
//!
//! It is written here rather than by `fxprof-processed-profile`, whose weights are 32-bit integers:
//! those can hold neither a sample's milliseconds nor its cycles.

mod markers;
mod tables;

use std::collections::BTreeMap;
use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_profile::{Id, Thread};
use serde_json::{Value, json};

use self::markers::Markers;
use self::tables::Tables;
use super::stretches::Stretches;
use super::threads::Roster;
use super::{plain, remarks};

/// The first with tables that all threads share. The profiler upgrades it as it loads.
const FORMAT_VERSION: u32 = 60;

/// Writes the samples of one event; see [`of_leading_event`].
pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let selected = &selected.of_leading_event();
    let profile = selected.profile;
    let roster = Roster::of(selected);
    let stretches = Stretches::of(selected, &roster);
    let clock = Clock(profile.sampled_span().start);
    let event = selected
        .events()
        .first()
        .map(|&it| &selected.event_table()[it]);
    let counts_time = event.is_some_and(|event| event.counts_time);

    let mut tables = Tables::new(profile);
    let mut lanes: BTreeMap<Id<Thread>, Lane> = BTreeMap::new();
    for sample in selected.samples() {
        let lane = lanes.entry(roster.latest(sample.thread)).or_default();
        lane.stacks.push(tables.stack(sample.stack));
        lane.times.push(clock.at(sample.time));
        lane.weights.push(match counts_time {
            true => milliseconds(sample.weight),
            false => sample.weight as f64,
        });
    }
    for judged in stretches.frames() {
        let markers = &mut lanes.entry(judged.thread).or_default().markers;
        markers.add_frame(profile, &judged, clock, &mut tables);
    }
    for (thread, section) in stretches.sections() {
        let markers = &mut lanes.entry(thread).or_default().markers;
        markers.add_section(section, clock, &mut tables);
    }

    let (libs, shared) = tables.finish();
    let meta = meta(selected, &lanes);
    write!(
        out,
        r#"{{"meta":{meta},"libs":{libs},"shared":{shared},"threads":["#
    )?;
    // One thread at a time, since a JSON value takes several times the room of its numbers.
    for (index, (thread, lane)) in lanes.into_iter().enumerate() {
        let separator = if index == 0 { "" } else { "," };
        let thread = lane.into_json(roster.get(thread), counts_time);
        write!(out, "{separator}{thread}")?;
    }
    writeln!(out, "]}}")
}

/// Counts milliseconds from the recording's first sample, as `--time` counts seconds.
#[derive(Clone, Copy)]
struct Clock(u64);

impl Clock {
    fn at(self, time: u64) -> f64 {
        (i128::from(time) - i128::from(self.0)) as f64 / 1e6
    }
}

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

#[derive(Default)]
struct Lane {
    stacks: Vec<usize>,
    times: Vec<f64>,
    weights: Vec<f64>,
    markers: Markers,
}

impl Lane {
    fn into_json(self, thread: &Thread, counts_time: bool) -> Value {
        json!({
            "name": plain(&thread.name),
            "processName": plain(&thread.process_name),
            "pid": thread.pid.to_string(),
            "tid": thread.tid,
            "isMainThread": thread.pid == thread.tid,
            "processType": "default",
            "processStartupTime": 0,
            "processShutdownTime": null,
            "registerTime": 0,
            "unregisterTime": null,
            "pausedRanges": [],
            "showMarkersInTimeline": self.markers.has_frames(),
            "markers": self.markers.into_json(),
            "samples": {
                "length": self.stacks.len(),
                "stack": self.stacks,
                "time": self.times,
                "weight": self.weights,
                "weightType": if counts_time { "tracing-ms" } else { "samples" },
            },
        })
    }
}

fn meta(selected: &Selected, lanes: &BTreeMap<Id<Thread>, Lane>) -> Value {
    let profile = selected.profile;
    let events = selected.events().iter().take(1);
    let events: Vec<_> = events
        .map(|&it| plain(&selected.event_table()[it].name))
        .collect();
    let counts = lanes.values().map(|lane| lane.stacks.len());
    let busiest = counts.enumerate().max_by_key(|&(_, count)| count);
    let process = busiest.and_then(|(index, _)| {
        let thread = *lanes.keys().nth(index)?;
        (thread.index() < profile.threads.len()).then(|| &profile.threads[thread].process_name)
    });
    let mut meta = json!({
        "preprocessedProfileVersion": FORMAT_VERSION,
        // That of Firefox's own format, which must be there but is not read.
        "version": 24,
        "product": plain(process.map_or("frameperf", |name| name)),
        "importedFrom": "frameperf",
        "arguments": plain(&profile.cmdline),
        "abi": plain(&profile.arch),
        "interval": usual_interval(lanes),
        "startTime": 0,
        "processType": 0,
        "stackwalk": 1,
        "categories": tables::categories(),
        "markerSchema": markers::schema(),
        // Or the profiler would ask a server for names.
        "symbolicated": true,
        "symbolicationNotSupported": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "extra": [{
            "label": "frameperf",
            "entries": [
                { "label": "Event", "format": "list", "value": events },
                { "label": "Quality", "format": "list", "value": remarks(selected) },
            ],
        }],
    });
    if let Some((index, _)) = busiest {
        meta["initialSelectedThreads"] = json!([index]);
    }
    meta
}

/// The median time between two samples of a thread, which sets how wide one is drawn.
fn usual_interval(lanes: &BTreeMap<Id<Thread>, Lane>) -> f64 {
    let pairs = lanes.values().flat_map(|lane| lane.times.windows(2));
    let gaps = pairs.map(|pair| pair[1] - pair[0]);
    let mut gaps: Vec<f64> = gaps.filter(|&gap| gap > 0.0).collect();
    if gaps.is_empty() {
        return 1.0;
    }
    let middle = gaps.len() / 2;
    let median = *gaps.select_nth_unstable_by(middle, f64::total_cmp).1;
    ((median * 1e3).round() / 1e3).max(1e-3)
}
