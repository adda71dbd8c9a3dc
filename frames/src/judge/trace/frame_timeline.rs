//! Frames as SurfaceFlinger's FrameTimeline judged them, with the work that the app's slices show.

use std::collections::BTreeMap;
use std::ops::Range;

use super::process::Process;
use super::views::{Drawing, vsync_id};
use crate::ids::Pid;
use crate::jank_types::JankTypes;
use crate::statistics::median;
use crate::time::Time;
use crate::timeline::{Frame, Target, Who, Work};
use crate::traced::TimelineFrame;

/// The only phase of a frame whose slices the trace lacks.
pub const WHOLE_FRAME: &str = "frame";

/// One frame for each token, in order. `period` serves if no entry states a budget.
pub fn judge(
    process: &Process,
    drawings: &[Drawing],
    period: u64,
    forced: Option<u64>,
) -> Vec<Frame> {
    let mut entries = process.entries.clone();
    entries.sort_by_key(|it| it.token);
    let budgets = entries.iter().filter_map(|it| expected(it));
    let usual_budget = median(budgets.map(|it| it.end - it.start)).unwrap_or(period);
    let by_token = by_token(drawings);
    let judge = |layers: &[&TimelineFrame]| {
        let mut frame = timed(layers, usual_budget);
        let drawing = by_token.get(&layers[0].token);
        if let Some(drawing) = drawing {
            frame.gpu = process.fences.gpu_work(&drawing.slices());
            frame.work = drawing.work();
        }
        complete_work(&mut frame, drawing.is_some_and(|it| it.callback.is_some()));
        if let Some(budget) = forced {
            (frame.budget, frame.is_janky) = (budget, frame.duration() > budget);
        }
        frame.target = Some(Target::Stated(frame.budget));
        frame.is_exempt = frame.is_unfinished && !frame.is_janky;
        frame
    };
    let mut frames = Vec::from_iter(entries.chunk_by(|a, b| a.token == b.token).map(judge));
    frames.sort_by_key(|it| it.start);
    frames
}

/// A callback that ran late takes a later vsync's token, which only its `DrawFrames` then bears.
fn by_token<'a>(drawings: &'a [Drawing<'a>]) -> BTreeMap<u64, &'a Drawing<'a>> {
    let callbacks = (drawings.iter()).filter_map(|it| Some((vsync_id(it.callback?)?, it)));
    let mut by_token = BTreeMap::from_iter(callbacks);
    for drawing in drawings {
        let tokens = drawing.draws.iter().filter_map(|it| vsync_id(it));
        by_token.extend(tokens.map(|token| (token, drawing)));
    }
    by_token
}

fn expected(entry: &TimelineFrame) -> Option<Range<Time>> {
    (entry.expected_start < entry.expected_end)
        .then_some(Time(entry.expected_start)..Time(entry.expected_end))
}

/// `layers` are the entries of one token. The frame is done when all of them are.
fn timed(layers: &[&TimelineFrame], usual_budget: u64) -> Frame {
    let began = Time(layers.iter().map(|it| it.start).min().unwrap_or(0));
    let end = (layers.iter()).fold(began, |end, it| end.max(Time(it.end)));
    let is_unfinished = layers.iter().any(|it| it.end == 0);
    let types = JankTypes(layers.iter().fold(0, |bits, it| bits | it.jank));
    let expected = layers.iter().find_map(|it| expected(it));
    let start = match &expected {
        // The wait for the callback is the frame's too, if it is most of why the frame missed.
        Some(due) if types.blames_app() && began - due.start >= (end - due.end) / 2 => {
            due.start.min(began)
        }
        _ => began,
    };
    let deadline = expected.as_ref().filter(|_| !is_unfinished);
    let budget = expected
        .as_ref()
        .map_or(usual_budget, |due| due.end - due.start);
    // SurfaceFlinger excuses a frame that queued behind another, however long the app then took.
    let is_far_behind = end - expected.as_ref().map_or(began + budget, |due| due.end) > budget;
    Frame {
        pid: Pid(layers[0].pid).known(),
        start,
        end,
        overrun: deadline
            .and_then(|due| (i128::from(end.0) - i128::from(due.end.0)).try_into().ok()),
        budget,
        is_janky: types.is_missed(),
        is_unfinished,
        vsync_id: Some(layers[0].token),
        is_late_by_display: types.blames_display() && !types.blames_app() && !is_far_behind,
        jank_types: Some(types),
        ..Frame::default()
    }
}

/// Gives the time before the callback to its thread, and a frame without slices to the main thread.
fn complete_work(frame: &mut Frame, has_callback: bool) {
    let (thread, phase, end) = match frame.work.first() {
        None => (Who::Main, WHOLE_FRAME, frame.end),
        Some(ui) if has_callback && frame.start < ui.start => (ui.thread, "late start", ui.start),
        Some(_) => return,
    };
    let start = frame.start;
    let first = Work {
        thread,
        phase,
        start,
        end,
    };
    frame.work.insert(0, first);
}
