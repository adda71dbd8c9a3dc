//! The frames of Android's views: a `doFrame`, and the `DrawFrame`s that it handed to RenderThread.

use std::collections::BTreeMap;

use super::process::Process;
use crate::capture::{Closed, Slice};
use crate::ids::{Pid, Tid};
use crate::judge::framestats::add_slow_phases;
use crate::role::Role;
use crate::time::Time;
use crate::timeline::{Frame, Target, Who, Work};

/// The slices of one frame.
#[derive(Default)]
pub struct Drawing<'a> {
    /// RenderThread animates some views without one.
    pub callback: Option<&'a Slice>,
    pub draws: Vec<&'a Slice>,
}

pub fn vsync_id(slice: &Slice) -> Option<u64> {
    match Role::of(&slice.name)? {
        Role::DoFrame(id) | Role::DrawFrame(id) => id.filter(|&it| it != 0),
        _ => None,
    }
}

/// One for each `doFrame`, and one for each `DrawFrame` that belongs to none.
pub fn drawings<'a>(process: &Process<'a>) -> Vec<Drawing<'a>> {
    let callbacks = process.callbacks.all();
    let mut drawings = Vec::from_iter(callbacks.iter().map(|&callback| Drawing {
        callback: Some(callback),
        draws: Vec::new(),
    }));
    let mut by_time = Vec::from_iter(0..callbacks.len());
    by_time.sort_by_key(|&place| callbacks[place].start);
    // Several threads may have a callback for one vsync, and the main thread is the one with views.
    let mut by_id = BTreeMap::new();
    for (place, callback) in callbacks.iter().enumerate() {
        if let Some(id) = vsync_id(callback) {
            let known = by_id.entry(id).or_insert(place);
            if callback.tid == process.pid {
                *known = place;
            }
        }
    }
    // The UI thread waits in its `doFrame` until RenderThread has begun.
    let waiting_at = |time: u64| {
        process.callbacks.around(process.pid, time).or_else(|| {
            let begun = by_time.partition_point(|&place| callbacks[place].start <= time);
            let latest = by_time[begun.checked_sub(1)?];
            (time <= callbacks[latest].end).then_some(latest)
        })
    };
    for &draw in process.draws.all() {
        let of_same_vsync = vsync_id(draw).and_then(|id| by_id.get(&id).copied());
        match of_same_vsync.or_else(|| waiting_at(draw.start)) {
            Some(place) => drawings[place].draws.push(draw),
            None => drawings.push(Drawing {
                callback: None,
                draws: vec![draw],
            }),
        }
    }
    drawings
}

impl Drawing<'_> {
    pub fn slices(&self) -> Vec<&Slice> {
        self.callback.iter().chain(&self.draws).copied().collect()
    }

    pub fn work(&self) -> Vec<Work> {
        let phase = |slice: &Slice, phase, end: u64| Work {
            thread: Who::Tid(Tid(slice.tid)),
            phase,
            start: Time(slice.start),
            end: Time(end.max(slice.start)),
        };
        // Once RenderThread has begun, the UI thread only waits for the sync.
        let handed_over = self.draws.iter().map(|it| it.start).min();
        let ui = (self.callback)
            .map(|it| phase(it, "doFrame", handed_over.unwrap_or(it.end).min(it.end)));
        let draws = self.draws.iter().map(|it| phase(it, "DrawFrame", it.end));
        ui.into_iter().chain(draws).collect()
    }

    fn is_unfinished(&self) -> bool {
        self.slices().iter().any(|it| it.closed() == Closed::Never)
    }

    fn has_drawn(&self, process: &Process) -> bool {
        let draws_itself = |callback| {
            // Where RenderThread is traced, a `draw` that hands it nothing found nothing to draw.
            let in_software = (process.draws.all().is_empty()).then_some(&process.view_draws);
            let mut signs = [&process.queued, &process.swaps]
                .into_iter()
                .chain(in_software);
            signs.any(|it| !it.inside(callback).is_empty())
        };
        !self.draws.is_empty() || self.callback.is_some_and(draws_itself)
    }
}

/// The callbacks that drew, in order. Slices show no vsync, so a frame's time runs from its `doFrame`.
pub fn judge(process: &Process, drawings: &[Drawing], budget: u64) -> Vec<Frame> {
    let draws_at_all = drawings.iter().any(|it| it.has_drawn(process));
    let mut frames = Vec::from_iter(drawings.iter().filter_map(|drawing| {
        let frame = frame(process, drawing, drawing.callback?, budget);
        // A callback that hangs until the trace ends never gets to draw.
        let may_draw = frame.is_unfinished && (draws_at_all || frame.is_janky);
        (may_draw || drawing.has_drawn(process)).then_some(frame)
    }));
    frames.sort_by_key(|it| it.start);
    frames
}

fn frame(process: &Process, drawing: &Drawing, callback: &Slice, budget: u64) -> Frame {
    let slices = drawing.slices();
    let mut frame = Frame {
        pid: Pid(process.pid).known(),
        start: Time(callback.start),
        end: Time(
            slices
                .iter()
                .fold(callback.start, |end, it| end.max(it.end)),
        ),
        budget,
        target: Some(Target::Stated(budget)),
        is_unfinished: drawing.is_unfinished(),
        work: drawing.work(),
        vsync_id: vsync_id(callback),
        gpu: process.fences.gpu_work(&slices),
        ..Frame::default()
    };
    frame.is_janky = frame.duration() > budget;
    frame.is_exempt = frame.is_unfinished && !frame.is_janky;
    if frame.is_janky {
        let syncs = drawing.draws.iter().flat_map(|it| process.syncs.inside(it));
        let sync = syncs.map(|it| it.end.saturating_sub(it.start)).max();
        let sync = sync.unwrap_or(0);
        let mut times = frame.work.iter().map(|it| it.end - it.start);
        let ui = times.next().unwrap_or(0);
        let draw = times.max().unwrap_or(0).saturating_sub(sync);
        add_slow_phases(&mut frame.causes, [ui, sync, draw], budget);
    }
    frame
}
