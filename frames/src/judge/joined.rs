//! What the other sources of one run add to the frames of the leading one.
//!
//! Only frames of one process and one kind are joined, since others could count a frame twice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::trace::{Trace, WHOLE_FRAME, WORTH_TELLING};
use super::{framestats, marked};
use crate::capture::{Boundary, Capture, FrameStats};
use crate::ids::Pid;
use crate::role::Role;
use crate::time::Time;
use crate::timeline::{Frame, Source, Timeline};

/// A frame is shown at most so many refreshes after it was drawn.
const DEEPEST_QUEUE: u64 = 3;

/// `timeline` holds the leading source's frames.
pub fn add_other_sources(
    timeline: &mut Timeline,
    capture: &Capture,
    trace: &Trace,
    forced: Option<u64>,
) {
    match timeline.source {
        Source::Framestats => {
            extend_rows(timeline, capture, trace, forced);
            lend_verdicts(&mut timeline.frames, trace);
        }
        Source::FrameTimeline => lend_rows_phases(&mut timeline.frames, &capture.rows),
        Source::Presents => lend_phases(&mut timeline.frames, capture, trace),
        _ => {}
    }
    tell_unjoined(timeline, capture, trace);
}

/// Adds what the trace knows of each row's vsync. Whether the row is janky stays Android's word.
fn lend_verdicts(frames: &mut [Frame], trace: &Trace) {
    let traced = trace.apps.iter().flat_map(|it| &it.frames);
    let traced = BTreeMap::from_iter(traced.filter_map(|it| Some(((it.pid?, it.vsync_id?), it))));
    // Rows without a heading name no process.
    let usual_pid = trace.chosen().map(|it| Pid(it.pid));
    for frame in frames {
        let key = frame.pid.or(usual_pid).zip(frame.vsync_id);
        if let Some(same) = key.and_then(|it| traced.get(&it)) {
            frame.gpu = same.gpu.clone();
            frame.is_late_by_display = same.is_late_by_display;
            (frame.overrun, frame.jank_types) = (same.overrun, same.jank_types);
        }
    }
}

/// Gives FrameTimeline's frames the phases of their rows, where the trace has no slices for them.
fn lend_rows_phases(frames: &mut [Frame], rows: &[FrameStats]) {
    let rows = BTreeMap::from_iter(rows.iter().map(|it| ((it.pid, it.vsync_id), it)));
    let lacks_slices = |frame: &&mut Frame| frame.work.iter().all(|it| it.phase == WHOLE_FRAME);
    for frame in frames.iter_mut().filter(lacks_slices) {
        let row_of = |pid: Option<Pid>| rows.get(&(pid?.0, frame.vsync_id?));
        let row = row_of(frame.pid).or(row_of(Some(Pid::NONE)));
        let mut phases = row.map_or(Vec::new(), |it| framestats::work(it));
        phases.retain(|it| frame.start < it.end);
        for phase in &mut phases {
            phase.start = phase.start.max(frame.start);
        }
        if !phases.is_empty() {
            frame.work = phases;
        }
    }
}

/// The trace's frames before and after the rows, which end where their ring does.
fn extend_rows(timeline: &mut Timeline, capture: &Capture, trace: &Trace, forced: Option<u64>) {
    let (Some(covered), Some(row)) = (span(&timeline.frames), capture.rows.last()) else {
        return;
    };
    let mut pids = BTreeSet::from_iter(capture.rows.iter().map(|it| it.pid));
    if pids.remove(&0) {
        // Rows without a heading are of the one process that drew for the same vsyncs.
        let ids = BTreeSet::from_iter(capture.rows.iter().map(|it| it.vsync_id));
        let same = capture.slices.iter().filter(|it| {
            matches!(Role::of(&it.name), Some(Role::DoFrame(Some(id @ 1..))) if ids.contains(&id))
        });
        let drawing = BTreeSet::from_iter(same.map(|it| it.pid));
        pids.extend(drawing.first().filter(|_| drawing.len() == 1));
    }
    let stated = Some(row.interval).filter(|&it| it != 0);
    let budget = forced.or(stated).unwrap_or(timeline.frames[0].budget);
    let traced = pids.into_iter().flat_map(|pid| trace.drawn_by(pid, budget));
    // A row's own `doFrame` begins between its intended vsync and its completion.
    let added = Vec::from_iter(
        traced.filter(|it| it.start + budget / 2 < covered.start || it.start >= covered.end),
    );
    if !added.is_empty() {
        timeline.warnings.push(format!(
            "{} frames before or after the framestats' rows are the trace's, and are janky when \
             longer than a refresh",
            added.len()
        ));
        timeline.frames.extend(added);
    }
}

/// Gives presents the phases of the traced frames that they showed, if some delay between drawing
/// and showing pairs every janky one and nearly all others. Otherwise their threads are inferred.
fn lend_phases(frames: &mut [Frame], capture: &Capture, trace: &Trace) {
    let [layer] = &capture.layers[..] else { return };
    let mut drawn = trace.drawn_by(layer.pid, layer.refresh_period);
    drawn.sort_by_key(|it| it.end);
    let pairs_at = |refreshes: u64| {
        let delay = layer.refresh_period.saturating_mul(refreshes);
        let done_by = |time| drawn.partition_point(|it| it.end + delay <= time);
        let shown = frames
            .iter()
            .map(|it| match &drawn[done_by(it.start)..done_by(it.end)] {
                [only] => Some(only),
                _ => None,
            });
        let shown = Vec::from_iter(shown);
        let unpaired = || frames.iter().zip(&shown).filter(|it| it.1.is_none());
        let fits = unpaired().count() <= frames.len() / 20 && !unpaired().any(|it| it.0.is_janky);
        fits.then_some(shown)
    };
    let shown = (0..=DEEPEST_QUEUE).find_map(pairs_at).unwrap_or_default();
    for (frame, shown) in frames.iter_mut().zip(shown) {
        frame.work = shown.map_or(Vec::new(), |it| it.work.clone());
        frame.gpu = shown.and_then(|it| it.gpu.clone());
    }
}

/// Says how many frames other sources saw at times for which there are none.
fn tell_unjoined(timeline: &mut Timeline, capture: &Capture, trace: &Trace) {
    let Some(covered) = span(&timeline.frames) else {
        return;
    };
    let marked = |boundary| {
        let frames = marked::bounded_by(&capture.marked_frames, boundary);
        Vec::from_iter(frames.iter().map(|it| it.start))
    };
    let busiest = capture.layers.iter().max_by_key(|it| it.presents.len());
    let traced = trace.chosen().map(|app| {
        let starts = app.frames.iter().map(|it| it.start.0);
        (app.source, starts.collect())
    });
    for (source, starts) in [
        (Source::Markers, marked(Boundary::Marker)),
        (Source::PresentCalls, marked(Boundary::Present)),
        (
            Source::Framestats,
            capture.rows.iter().map(|it| it.intended_vsync).collect(),
        ),
        (
            Source::Presents,
            busiest.map_or(Vec::new(), |it| it.presents.clone()),
        ),
    ]
    .into_iter()
    .chain(traced)
    {
        let count = starts
            .iter()
            .filter(|&&it| !covered.contains(&Time(it)))
            .count();
        if source != timeline.source && count >= WORTH_TELLING {
            timeline.warnings.push(format!(
                "{count} frames from {} lie before or after those from {}, and are not counted: \
                 they are of another kind or app",
                source.name(),
                timeline.source.name()
            ));
        }
    }
}

fn span(frames: &[Frame]) -> Option<Range<Time>> {
    let spans = frames.iter().map(|it| it.start..it.end);
    spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}
