//! Reads dumps that are given in place of a recording.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameperf_frames::{Capture, Rules, Source, perfetto};
use frameperf_import::{Dump, LoadOptions};
use frameperf_perfdata::Progress;
use frameperf_profile::{Pid, Profile};

use crate::progress::{self, Gauge, Stage};

/// Those that a dump is expected to have. It may have any other but `data`.
pub const DUMP_EXTENSIONS: [&str; 6] =
    ["txt", "csv", "trace", "ctrace", "pftrace", "perfetto-trace"];

/// How a recording begins: in either byte order, in perf's first format, or left unfinished.
const RECORDING_STARTS: [&[u8; 8]; 4] = [b"PERFILE2", b"2ELIFREP", b"PERFFILE", &[0; 8]];

/// Whether `paths` are dumps and traces. They must not be mixed with recordings.
pub fn are_dumps(paths: &[impl AsRef<Path>]) -> Result<bool> {
    let (dumps, recordings): (Vec<_>, Vec<_>) =
        (paths.iter().map(AsRef::as_ref)).partition(|it| is_dump(it));
    let Some((dump, recording)) = dumps.first().zip(recordings.first()) else {
        return Ok(!dumps.is_empty());
    };
    // A mistyped name is no recording either.
    if let Err(cause) = recording.metadata() {
        bail!("cannot read {}: {cause}", recording.display());
    }
    bail!(
        "{} is not a recording, and {} is; to join a dump or a trace to a recording, give it with --frame-data",
        dump.display(),
        recording.display()
    )
}

/// A named pipe cannot be looked into, and a damaged `.data` file is best explained as a recording.
pub fn is_dump(path: &Path) -> bool {
    let mut start = Vec::new();
    let length = perfetto::HEAD_LENGTH;
    if path == Path::new("-") && !io::stdin().is_terminal() {
        // The bytes stay in standard input's buffer, for whichever reader comes next.
        let _stage = Stage::begin("reading -", Gauge::passes(&Progress::default(), 1));
        let mut input = io::stdin().lock();
        start.extend(input.fill_buf().unwrap_or_default().iter().take(length));
    } else if !path.is_file()
        || (File::open(path).and_then(|it| it.take(length as u64).read_to_end(&mut start))).is_err()
    {
        return false;
    }
    let magic = &start[..start.len().min(8)];
    if start.is_empty() {
        has_extension(path, &DUMP_EXTENSIONS)
    } else if frameperf_import::is_method_trace(&start) {
        // It is read as a recording is, from a file. The dumps' reader says that of a stream.
        path == Path::new("-")
    } else if has_extension(path, &["data"]) {
        perfetto::is_trace(&start)
    } else {
        !RECORDING_STARTS.iter().any(|it| it.starts_with(magic))
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    (path.extension()).is_some_and(|own| extensions.iter().any(|it| own == *it))
}

/// The profile has frames, sections, samples, the device's own counts, or what only SQL shows.
pub fn load_dumps(paths: &[PathBuf], options: &LoadOptions, rules: &Rules) -> Result<Profile> {
    let dumps = progress::during("reading", || read_dumps(paths))?;
    let profile = progress::during("joining", || {
        frameperf_import::from_dumps(dumps, &paths[0], options, rules)
    })?;
    if has_stacks(&profile) {
        return Ok(profile);
    }
    let (capture, timeline) = (&profile.capture, &profile.timeline);
    ensure!(
        !timeline.frames.is_empty()
            || has_counts(capture)
            || !capture.totals().is_empty()
            || !capture.tracks.is_empty()
            || profile.states().is_some(),
        "no frames to count: {}",
        capture.why_no_frames(timeline)
    );
    ensure_wanted_app(&profile, rules)?;
    Ok(profile)
}

/// Without samples there is nothing else to select, and another app's frames would pass for its own.
fn ensure_wanted_app(profile: &Profile, rules: &Rules) -> Result<()> {
    let rows = profile.capture.rows.iter().filter(|row| row.pid != 0);
    let traced = profile.timeline.processes.iter();
    let drawing = BTreeMap::from_iter(
        (traced.map(|it| (it.pid, &it.name))).chain(rows.map(|it| (Pid(it.pid), &it.package))),
    );
    if drawing.is_empty() || drawing.iter().any(|(&pid, name)| rules.wants(pid, name)) {
        return Ok(());
    }
    let listed = drawing.iter().map(|(pid, name)| match name.is_empty() {
        true => pid.to_string(),
        false => format!("{pid} ({})", name.escape_debug()),
    });
    bail!(
        "no selected process draws; choose with --pids among {}",
        Vec::from_iter(listed).join(", ")
    )
}

pub fn has_stacks(profile: &Profile) -> bool {
    !profile.samples.is_empty() || !profile.waits.all.is_empty()
}

/// Whether the device's own summaries count any frame.
pub fn has_counts(capture: &Capture) -> bool {
    capture.histories().iter().any(|it| it.statistics.total > 0)
}

/// A profile has the frames of one app, so a verdict on it would pass over the others.
pub fn ensure_one_app(profile: &Profile) -> Result<()> {
    let mut apps = profile.capture.apps();
    apps.retain(|package, rows| !package.is_empty() && !rows.is_empty());
    if profile.timeline.source == Source::Framestats && apps.len() > 1 {
        bail!(
            "the framestats are of {} apps; choose one with --pids, or dump one, with `dumpsys gfxinfo PACKAGE framestats`",
            apps.len()
        );
    }
    Ok(())
}

/// In the order in which they were taken.
pub fn read_dumps(paths: &[PathBuf]) -> Result<Vec<Dump>> {
    let mut parts = Vec::new();
    for path in paths {
        let mut dump = frameperf_import::read_dump(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        // Among others that have frames, it would go unnoticed.
        let part = &mut dump.capture;
        if paths.len() > 1 && part.is_empty() && part.summaries.is_empty() {
            (part.warnings).push(format!("{} has no frames", path.display()));
        }
        parts.push(dump);
    }
    // Gaps show only between dumps in the order that they were taken.
    parts.sort_by_key(|Dump { capture: it, .. }| {
        let present = it.layers.first().and_then(|layer| layer.presents.last());
        (
            it.rows.last().map(|row| row.intended_vsync),
            present.copied(),
        )
    });
    Ok(parts)
}
