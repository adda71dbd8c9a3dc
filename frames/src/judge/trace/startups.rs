//! The start-ups of apps, as system_server traces them.
//!
//! From Android 13, `launchingActivity#N` spans a start-up, and an instant names its package when
//! it completes. Before, `launching: PACKAGE` does, and from Android 10 a slice marks the intent
//! that came first. The slices of the app's main thread tell its process, and how much had to start.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::capture::{Capture, Closed, Slice};
use crate::ids::Pid;
use crate::time::Time;
use crate::timeline::{Startup, StartupKind};

const INTENT: &str = "MetricsLogger:launchObserverNotifyIntentStarted";

struct Launch<'a> {
    time: Range<u64>,
    package: &'a str,
    kind: Option<StartupKind>,
}

/// In order.
pub fn startups(capture: &Capture) -> Vec<Startup> {
    let mut launches = numbered_launches(capture);
    if launches.is_empty() {
        launches = named_launches(capture);
    }
    if launches.is_empty() {
        return Vec::new();
    }
    launches.sort_by_key(|it| it.time.start);
    let steps = Steps::of(capture);
    let startups = launches.into_iter().map(|launch| {
        let pid = steps.process_of(&launch);
        Startup {
            package: launch.package.to_owned(),
            pid: pid.map(Pid),
            kind: launch.kind.or_else(|| steps.kind(pid?, &launch.time)),
            start: Time(launch.time.start),
            end: Time(launch.time.end),
        }
    });
    startups.collect()
}

fn finished_spans(capture: &Capture) -> impl Iterator<Item = &Slice> {
    let spans = capture.async_slices.iter();
    spans.filter(|it| it.closed() == Closed::ByEnd && it.start < it.end)
}

fn numbered_launches(capture: &Capture) -> Vec<Launch<'_>> {
    fn after_prefix(slice: &Slice) -> Option<&str> {
        slice.name.strip_prefix("launchingActivity#")
    }
    let spans = Vec::from_iter(finished_spans(capture).filter(|it| after_prefix(it).is_some()));
    if spans.is_empty() {
        return Vec::new();
    }
    let instants = capture.slices.iter().chain(&capture.async_slices);
    let completions = instants.filter_map(|slice| {
        let (number, rest) = after_prefix(slice)?.split_once(':')?;
        let (outcome, package) = rest.split_once(':')?;
        let kind = match outcome {
            "completed" => None,
            "completed-cold" => Some(StartupKind::Cold),
            "completed-warm" => Some(StartupKind::Warm),
            "completed-hot" => Some(StartupKind::Hot),
            _ => return None,
        };
        Some((number, (package, kind)))
    });
    let completions = BTreeMap::from_iter(completions);
    let completed = spans.into_iter().filter_map(|span| {
        let &(package, kind) = completions.get(after_prefix(span)?)?;
        Some(Launch {
            time: span.start..span.end,
            package,
            kind,
        })
    });
    completed.collect()
}

fn named_launches(capture: &Capture) -> Vec<Launch<'_>> {
    let mut launches = Vec::from_iter(finished_spans(capture).filter_map(|span| {
        Some(Launch {
            time: span.start..span.end,
            package: span.name.strip_prefix("launching: ")?,
            kind: None,
        })
    }));
    if launches.is_empty() {
        return launches;
    }
    launches.sort_by_key(|it| it.time.start);
    let intents = capture.slices.iter().filter(|it| &*it.name == INTENT);
    let mut intents = Vec::from_iter(intents.map(|it| it.start));
    intents.sort_unstable();
    let mut previous = 0;
    for launch in &mut launches {
        let began = launch.time.start;
        let intent = intents[..intents.partition_point(|&it| it <= began)].last();
        launch.time.start = intent.copied().filter(|&it| it > previous).unwrap_or(began);
        previous = began;
    }
    launches
}

/// The steps that main threads take as their apps start.
struct Steps<'a> {
    capture: &'a Capture,
    /// The kind of start-up that each begins, with its pid and time, in order.
    by_process: Vec<(StartupKind, u32, u64)>,
    /// The times and pids of `activityResume`, which every start-up has, in order.
    resumes: Vec<(u64, u32)>,
}

impl<'a> Steps<'a> {
    /// More activities than this do not resume during one start-up.
    const MOST_RESUMES: usize = 64;

    fn of(capture: &'a Capture) -> Self {
        let on_main_threads = capture.slices.iter().filter(|it| it.tid == it.pid);
        let mut by_process = Vec::from_iter(on_main_threads.filter_map(|slice| {
            let kind = match &*slice.name {
                "bindApplication" => StartupKind::Cold,
                "activityStart" => StartupKind::Warm,
                "activityResume" => StartupKind::Hot,
                _ => return None,
            };
            Some((kind, slice.pid, slice.start))
        }));
        by_process.sort_unstable();
        let resumes = by_process.iter().filter(|it| it.0 == StartupKind::Hot);
        let mut resumes = Vec::from_iter(resumes.map(|&(_, pid, time)| (time, pid)));
        resumes.sort_unstable();
        Self {
            capture,
            by_process,
            resumes,
        }
    }

    /// Of the processes that resumed an activity meanwhile: the package's, or else the only one. A
    /// process that began during the trace may still bear the name of the one that forked it.
    fn process_of(&self, launch: &Launch) -> Option<u32> {
        let first = (self.resumes).partition_point(|it| it.0 < launch.time.start);
        let meanwhile = self.resumes[first..].iter().take(Self::MOST_RESUMES);
        let meanwhile = meanwhile.take_while(|it| it.0 < launch.time.end);
        let pids = Vec::from_iter(meanwhile.map(|it| it.1));
        let package_of = |pid: &u32| {
            let name = self.capture.process_names.get(pid)?;
            name.split(':').next().filter(|it| it.contains('.'))
        };
        let named = (pids.iter()).find(|pid| package_of(pid) == Some(launch.package));
        let mut unnamed = pids.iter().filter(|pid| package_of(pid).is_none());
        let only = (unnamed.next()).filter(|&first| unnamed.all(|it| it == first));
        named.or(only).copied()
    }

    fn kind(&self, pid: u32, time: &Range<u64>) -> Option<StartupKind> {
        let took_place = |&kind: &StartupKind| {
            let before = |time| (self.by_process).partition_point(|&it| it < (kind, pid, time));
            before(time.start) < before(time.end)
        };
        let kinds = [StartupKind::Cold, StartupKind::Warm, StartupKind::Hot];
        kinds.into_iter().find(took_place)
    }
}
