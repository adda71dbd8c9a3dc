//! What the other sources of one run add to the frames of the leading one.
//!
//! Only frames of one process and one kind are joined, since others could count a frame twice.

use std::collections::BTreeSet;
use std::ops::Range;

use super::atrace;
use crate::capture::{Boundary, Capture};
use crate::role::Role;
use crate::time::Time;
use crate::timeline::{Frame, Source, Timeline};

/// A frame is shown at most so many refreshes after it was drawn.
const DEEPEST_QUEUE: u64 = 3;
/// Fewer frames of another kind are a splash screen's, or the edge of a capture.
const WORTH_TELLING: usize = 30;

/// `timeline` holds the leading source's frames.
pub fn add_other_sources(timeline: &mut Timeline, capture: &Capture, forced: Option<u64>) {
    match timeline.source {
        Source::Framestats => extend_rows(timeline, capture, forced),
        Source::Presents => lend_phases(&mut timeline.frames, capture),
        _ => {}
    }
    tell_unjoined(timeline, capture);
}

/// A process's frames in the trace that were drawn to their end, on the other sources' clock.
fn drawn_in_trace(capture: &Capture, pid: u32, budget: u64) -> Vec<Frame> {
    let starts = atrace::frame_slices(&capture.slices)
        .remove(&pid)
        .unwrap_or_default();
    let mut frames = atrace::judge(&starts, &capture.slices, budget);
    frames.retain(|it| it.work.len() > 1 && !it.is_unfinished);
    let error = atrace::clock_error(capture);
    for frame in &mut frames {
        let phases = frame
            .work
            .iter_mut()
            .flat_map(|it| [&mut it.start, &mut it.end]);
        for time in phases.chain([&mut frame.start, &mut frame.end]) {
            time.0 = time.0.saturating_add_signed(error);
        }
    }
    frames
}

/// The trace's frames before and after the rows, which end where their ring does.
fn extend_rows(timeline: &mut Timeline, capture: &Capture, forced: Option<u64>) {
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
    let traced = pids
        .into_iter()
        .flat_map(|pid| drawn_in_trace(capture, pid, budget));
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
fn lend_phases(frames: &mut [Frame], capture: &Capture) {
    let [layer] = &capture.layers[..] else { return };
    let mut drawn = drawn_in_trace(capture, layer.pid, layer.refresh_period);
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
    }
}

/// Says how many frames other sources saw at times for which there are none.
fn tell_unjoined(timeline: &mut Timeline, capture: &Capture) {
    let Some(covered) = span(&timeline.frames) else {
        return;
    };
    let marked = |boundary| {
        let frames = capture
            .marked_frames
            .iter()
            .filter(|it| it.boundary() == boundary);
        Vec::from_iter(frames.map(|it| it.start))
    };
    let busiest = capture.layers.iter().max_by_key(|it| it.presents.len());
    let traced = atrace::frame_slices(&capture.slices)
        .into_values()
        .max_by_key(Vec::len);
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
        (
            Source::Atrace,
            traced.iter().flatten().map(|it| it.start).collect(),
        ),
    ] {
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
