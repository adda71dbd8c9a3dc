//! Makes a profile of dumps and traces alone, so that they are analysed as recordings are.

use std::collections::BTreeMap;
use std::path::Path;

use frameperf_frames::perfetto::Samples;
use frameperf_frames::{Capture, Rules, Source, Timeline, Who};
use frameperf_profile::{Owners, Pid, Profile, Table, Thread, Tid, Time};
use frameperf_symbols::printable;

use crate::dump_file::Dump;
use crate::error::Error;
use crate::frames::{cold_starts, keep_wanted_apps, mark_damaged_frames};
use crate::options::LoadOptions;
use crate::{trace, traced_schedule};

/// How the parsers' warnings begin when an unknown part of a dump is missing.
const LOSSES: [&str; 2] = ["the trace lost ", "the data ends in mid-line"];

/// `dumps` are in the order in which they were taken, and `path` is that of one. The profile's
/// capture holds all of them. Of several apps, its frames are those of the one with the most janky
/// frames.
pub fn from_dumps(
    dumps: Vec<Dump>,
    path: &Path,
    options: &LoadOptions,
    rules: &Rules,
) -> Result<Profile, Error> {
    let (mut capture, mut sampled, mut rules) = (Capture::default(), Vec::new(), rules.clone());
    for dump in dumps {
        capture.merge(dump.capture);
        for (pid, _) in trace::sampled_threads(&dump.samples) {
            *rules.samples.entry(pid).or_default() += 1;
        }
        sampled.extend(Some(dump.samples).filter(|it| !it.samples.is_empty()));
    }
    keep_wanted_apps(&mut capture, &rules);
    let mut timeline = of_one_app(&capture, &rules);
    timeline.warnings.extend(doubt_about_pauses(&timeline));
    let is_loss = |warning: &String| LOSSES.iter().any(|start| warning.starts_with(start));
    let mut profile = Profile {
        is_of_dumps: true,
        launches: cold_starts(&timeline).collect(),
        threads: threads(&capture, &timeline, &sampled),
        warnings: timeline.warnings.clone(),
        lacks_records: capture.warnings.iter().any(is_loss),
        capture,
        timeline,
        ..Profile::default()
    };
    if !sampled.is_empty() {
        trace::add_samples(&mut profile, &sampled, path, options)?;
        mark_damaged_frames(&mut profile);
    }
    // Without samples, nothing tells whose a frame is if its source does not.
    if (profile.timeline.frames.iter()).all(|frame| frame.pid.is_some()) {
        profile.owners = Owners::new(&profile.threads, &profile.samples);
    }
    traced_schedule::complete(&mut profile, &[Time::ALL]);
    trace::turn_switches_into_waits(&mut profile);
    Ok(profile)
}

fn doubt_about_pauses(timeline: &Timeline) -> Option<String> {
    let pauses = match timeline.frames.iter().filter(|it| it.is_pause).count() {
        0 => return None,
        1 => "1 pause of half a second or more counts".to_owned(),
        count => format!("{count} pauses of half a second or more count"),
    };
    Some(format!(
        "{pauses} as janky, since present times cannot tell a freeze from an idle screen; leave \
         idle time out with --time"
    ))
}

fn of_one_app(capture: &Capture, rules: &Rules) -> Timeline {
    let whole = Timeline::new(capture, rules);
    let mut apps = capture.apps();
    apps.retain(|_, rows| !rows.is_empty());
    if whole.source != Source::Framestats || apps.len() < 2 {
        return whole;
    }
    let timelines = (apps.keys().rev()).map(|app| Timeline::new(&capture.of_app(app), rules));
    let worst = timelines.max_by_key(|timeline| timeline.statistics().janky);
    Timeline {
        sections: whole.sections,
        warnings: whole.warnings,
        startups: whole.startups,
        ..worst.unwrap_or_default()
    }
}

/// Where a trace does not list its processes, only frames and sections tell those of its threads.
fn threads(capture: &Capture, timeline: &Timeline, sampled: &[Samples]) -> Table<Thread> {
    let named = capture.thread_names.keys();
    let mut pids = BTreeMap::from_iter(named.map(|&tid| (Tid(tid), Pid::NONE)));
    pids.extend((capture.thread_pids.iter()).map(|(&tid, &pid)| (Tid(tid), Pid(pid))));
    let mut add = |pid: Pid, tid: Tid| pids.extend([(tid, pid), (pid.main_thread(), pid)]);
    for (pid, tid) in sampled.iter().flat_map(trace::sampled_threads) {
        add(pid, tid);
    }
    for section in &timeline.sections {
        add(section.pid, section.tid);
    }
    for frame in &timeline.frames {
        let Some(pid) = frame.pid else { continue };
        add(pid, pid.main_thread());
        for work in &frame.work {
            if let Who::Tid(tid) = work.thread {
                add(pid, tid);
            }
        }
    }
    let rows = capture.rows.iter().filter(|row| !row.package.is_empty());
    let drawing = timeline.processes.iter().filter(|it| !it.name.is_empty());
    let packages = BTreeMap::from_iter(
        (drawing.map(|it| (it.pid.0, &it.name)))
            .chain(rows.map(|row| (row.pid, &row.package)))
            .chain(capture.process_names.iter().map(|(&pid, name)| (pid, name))),
    );
    let shown = |name: Option<&String>| {
        printable(name.map_or("unknown", String::as_str).as_bytes()).into_owned()
    };
    let thread_name = |id: u32| capture.thread_names.get(&id);
    let package = |id: u32| packages.get(&id).copied();
    let mut threads = Table::default();
    for (tid, pid) in pids {
        // Android's main threads bear the last 15 characters of their processes' names.
        let is_whole = |name: &&String| package(tid.0).is_none_or(|it| !it.ends_with(*name));
        threads.push(Thread {
            pid,
            tid,
            name: shown(thread_name(tid.0).filter(is_whole).or(package(tid.0))),
            process_name: shown(package(pid.0).or(thread_name(pid.0))),
        });
    }
    threads
}
