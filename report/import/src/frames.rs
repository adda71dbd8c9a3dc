//! Frames and sections: those that a recording holds, and dumps that were captured apart.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use frameperf_frames::{ATTACHMENT, Capture, FrameStats, Rules, Source, StartupKind, Timeline};
use frameperf_perfdata::Recording;
use frameperf_profile::{Pid, Profile, Time};

use crate::clock::Clock;
use crate::dump_file::read_dump;
use crate::error::Error;
use crate::runs;

/// A frame is damaged if samples were lost in more than one part in so many of it.
const TOLERATED_LOSS: u64 = 20;

/// A recording's own frames, and a warning if some are damaged. They never keep it from being read.
pub fn stored(recording: &Recording) -> (Capture, Option<String>) {
    let (mut capture, mut damage) = (Capture::default(), None);
    for part in recording.attachments(ATTACHMENT).map(Capture::decode) {
        match part {
            Ok(part) => capture.merge(part),
            Err(error) => damage = Some(format!("some stored frames were left out: {error}")),
        }
    }
    (capture, damage)
}

/// Makes the timeline from the recordings' own frames and from `dumps`.
pub fn judge(
    profile: &mut Profile,
    dumps: &[PathBuf],
    rules: &Rules,
    clock: &Clock,
) -> Result<(), Error> {
    if dumps.is_empty() && profile.capture.is_empty() {
        return Ok(());
    }
    let rules = &Rules {
        samples: samples_by_process(profile),
        ..rules.clone()
    };
    for path in dumps {
        let capture = read_beside(profile, path, rules, clock)?;
        profile.capture.merge(capture);
    }
    let mut capture = std::mem::take(&mut profile.capture);
    let other_apps = keep_one_app(profile, &mut capture, rules);
    profile.capture = capture;
    profile.timeline = Timeline::of_runs(&profile.capture, &runs::times(clock.runs), rules);
    profile.timeline.warnings.extend(other_apps);
    profile
        .warnings
        .extend(profile.timeline.warnings.iter().cloned());
    profile.launches.extend(cold_starts(&profile.timeline));
    profile.launches.sort_by_key(|it| it.1);
    mark_damaged_frames(profile);
    // A method trace's sections are on the clock of its samples, whichever that is.
    if !dumps.is_empty() || !profile.events.iter().any(|it| it.1.is_traced) {
        let doubt = clock.doubt(span_of(&profile.timeline));
        profile.warnings.extend(doubt);
    }
    Ok(())
}

fn samples_by_process(profile: &Profile) -> BTreeMap<Pid, usize> {
    let mut by_thread = profile.threads.map(|_| 0);
    (profile.samples.iter()).for_each(|sample| by_thread[sample.thread.index()] += 1);
    let mut by_process = BTreeMap::new();
    for ((_, thread), count) in profile.threads.iter().zip(by_thread).filter(|it| it.1 > 0) {
        *by_process.entry(thread.pid).or_default() += count;
    }
    by_process
}

/// The processes that a trace saw begin, with the times of their launches.
pub fn cold_starts(timeline: &Timeline) -> impl Iterator<Item = (Pid, Time)> {
    let cold = (timeline.startups.iter()).filter(|it| it.kind == Some(StartupKind::Cold));
    cold.filter_map(|it| Some((it.pid?, it.start)))
}

/// Drops the framestats of the apps that the user did not ask for, unless those are all.
pub fn keep_wanted_apps(capture: &mut Capture, rules: &Rules) {
    let rows = capture.rows.iter();
    let processes = BTreeSet::from_iter(rows.map(|row| (Pid(row.pid), row.package.as_str())));
    let wanted = (processes.iter()).filter(|&&(pid, package)| rules.wants(pid, package));
    let wanted = BTreeSet::from_iter(wanted.map(|it| it.1.to_owned()));
    if rules.wanted.is_some() && !wanted.is_empty() {
        capture.keep_apps(|package| wanted.contains(package));
    }
}

pub fn mark_damaged_frames(profile: &mut Profile) {
    let (mut damaged, mut janky) = (0, 0);
    for frame in &mut profile.timeline.frames {
        let gaps = &profile.sample_gaps[profile
            .sample_gaps
            .partition_point(|it| it.end <= frame.start)..];
        let during = gaps.iter().take_while(|it| it.start < frame.end);
        let lost = during.map(|it| it.end.min(frame.end) - it.start.max(frame.start));
        frame.is_damaged = lost.fold(0, u64::saturating_add) > frame.duration() / TOLERATED_LOSS;
        damaged += usize::from(frame.is_damaged);
        janky += usize::from(frame.is_damaged && frame.is_janky);
    }
    if damaged > 0 {
        profile.warnings.push(format!(
            "{damaged} frames, {janky} of them janky, lost samples, so some of their time is \
                 not explained"
        ));
    }
}

fn read_beside(
    profile: &Profile,
    path: &Path,
    rules: &Rules,
    clock: &Clock,
) -> Result<Capture, Error> {
    let refuse = |reason: String| Error::FrameData {
        path: path.to_owned(),
        reason,
    };
    // The recording's own samples are of the same time, which must not count twice.
    let capture = (read_dump(path).map_err(|cause| refuse(cause.to_string()))?).capture;
    // A trace is too large to copy, and has no rows to drop.
    let mut own = Cow::Borrowed(&capture);
    if !capture.apps().is_empty() {
        keep_one_app(profile, own.to_mut(), rules);
    }
    let timeline = Timeline::new(&own, rules);
    let span = span_of(&timeline).ok_or_else(|| {
        refuse(format!(
            "it has no frame times: {}",
            own.why_no_frames(&timeline)
        ))
    })?;
    let is_foreign = |row: &FrameStats| row.pid != 0 && !has_process(profile, row.pid);
    if timeline.source == Source::Framestats
        && !profile.threads.is_empty()
        && own.rows.iter().all(is_foreign)
    {
        return Err(refuse(format!(
            "its frames are of {} (pid {}), which the recording does not hold; dump the \
                 recorded app in the same run",
            own.rows[0].package.escape_debug(),
            own.rows[0].pid
        )));
    }
    clock
        .refusal(span)
        .map_or(Ok(capture), |why| Err(refuse(why)))
}

/// Keeps the framestats of the recorded app; of several, that which drew most meanwhile.
/// Returns a warning if another could have been meant.
fn keep_one_app(profile: &Profile, capture: &mut Capture, rules: &Rules) -> Option<String> {
    keep_wanted_apps(capture, rules);
    let sampled = profile.sampled_span();
    let rank = |rows: &[&FrameStats]| {
        let pids: BTreeSet<u32> = rows.iter().map(|row| row.pid).collect();
        let meanwhile = rows
            .iter()
            .filter(|row| sampled.contains(&Time(row.completed)));
        let is_recorded = pids.into_iter().any(|pid| has_process(profile, pid));
        (is_recorded, meanwhile.count(), rows.len())
    };
    let apps = capture.apps().into_iter().filter(|app| !app.0.is_empty());
    let apps: Vec<_> = apps.map(|(package, rows)| (rank(&rows), package)).collect();
    let &((is_recorded, ..), chosen) = apps.iter().max()?;
    let rivals = apps
        .iter()
        .filter(|(rank, _)| rank.0 == is_recorded)
        .count();
    let chosen = chosen.to_owned();
    // Rows without a heading are taken to be the recorded app's.
    capture.keep_apps(|package| package.is_empty() || package == chosen);
    (rivals > 1).then(|| {
        format!(
            "the framestats are of {rivals} apps, and the frames are those of the busiest, \
                 {chosen}; --pids chooses another"
        )
    })
}

fn has_process(profile: &Profile, pid: u32) -> bool {
    profile
        .threads
        .iter()
        .any(|(_, thread)| thread.pid == Pid(pid))
}

fn span_of(timeline: &Timeline) -> Option<Range<Time>> {
    let frames = timeline.frames.iter().map(|it| it.start..it.end);
    let sections = timeline.sections.iter().map(|it| it.start..it.end);
    frames
        .chain(sections)
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}
