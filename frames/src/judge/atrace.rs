//! Frames out of a trace's slices: a `doFrame`, and the `DrawFrame`s that it handed to RenderThread.

use std::collections::BTreeMap;

use super::framestats::add_slow_phases;
use crate::capture::{Capture, Closed, Slice};
use crate::ids::{Pid, Tid};
use crate::role::Role;
use crate::statistics::median;
use crate::time::Time;
use crate::timeline::{Frame, Target, Who, Work};
use crate::units::MS;

/// The slices that begin frames, by process.
pub fn frame_slices(slices: &[Slice]) -> BTreeMap<u32, Vec<&Slice>> {
    let by_process = |is_frame: fn(Role) -> bool| {
        let mut processes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for slice in slices
            .iter()
            .filter(|it| Role::of(&it.name).is_some_and(is_frame))
        {
            processes.entry(slice.pid).or_default().push(slice);
        }
        processes
    };
    let mut processes = by_process(|it| it == Role::Traversals);
    processes.extend(by_process(|it| matches!(it, Role::DoFrame(_))));
    processes
}

/// `starts` are one process's. A trace shows no vsync, so a frame's time runs from its `doFrame`.
pub fn judge(starts: &[&Slice], slices: &[Slice], budget: u64) -> Vec<Frame> {
    let work = |slice: &Slice, phase| Work {
        thread: Who::Tid(Tid(slice.tid)),
        phase,
        start: Time(slice.start),
        end: Time(slice.end),
    };
    let mut frames = Vec::new();
    let mut by_id = BTreeMap::new();
    for slice in starts {
        if let Some(Role::DoFrame(Some(id))) = Role::of(&slice.name) {
            by_id.insert(id, frames.len());
        }
        frames.push(Frame {
            pid: Pid(slice.pid).known(),
            start: Time(slice.start),
            end: Time(slice.end),
            budget,
            target: Some(Target::Stated(budget)),
            is_unfinished: slice.closed() == Closed::Never,
            work: vec![work(slice, "doFrame")],
            ..Frame::default()
        });
    }
    let mut syncs = vec![0; frames.len()];
    let mut drawn_until = 0;
    for slice in slices
        .iter()
        .filter(|it| starts.first().is_some_and(|first| first.pid == it.pid))
    {
        let around = starts
            .partition_point(|it| it.start <= slice.start)
            .checked_sub(1);
        let around = around.filter(|&index| slice.start <= starts[index].end);
        match (Role::of(&slice.name), around) {
            (Some(Role::DrawFrame(id)), _) => {
                if let Some(index) = id.and_then(|id| by_id.get(&id).copied()).or(around) {
                    let frame = &mut frames[index];
                    if let [ui] = &mut frame.work[..] {
                        // From here the UI thread only waits for the sync.
                        ui.end = ui.end.min(Time(slice.start)).max(ui.start);
                    }
                    frame.end = frame.end.max(Time(slice.end));
                    frame.is_unfinished |= slice.closed() == Closed::Never;
                    frame.work.push(work(slice, "DrawFrame"));
                }
                drawn_until = slice.end;
            }
            (Some(Role::Sync), Some(index)) if slice.end <= drawn_until => {
                syncs[index] = syncs[index].max(slice.end.saturating_sub(slice.start));
            }
            _ => {}
        }
    }
    for (frame, sync) in frames.iter_mut().zip(syncs) {
        frame.is_janky = frame.duration() > budget;
        frame.is_exempt = frame.is_unfinished && !frame.is_janky;
        if frame.is_janky {
            let mut times = frame.work.iter().map(|it| it.end - it.start);
            let ui = times.next().unwrap_or(0);
            let draw = times.max().unwrap_or(0).saturating_sub(sync);
            add_slow_phases(&mut frame.causes, [ui, sync, draw], budget);
        }
    }
    frames
}

/// What to add to a trace's times, where framestats rows of the same vsync ids show that it is off.
pub fn clock_error(capture: &Capture) -> i64 {
    let rows: BTreeMap<_, _> = capture
        .rows
        .iter()
        .map(|it| (it.vsync_id, it.input_start))
        .collect();
    // Offset by half the range, so that the differences can be ordered as unsigned numbers.
    const ZERO: u64 = 1 << 63;
    let errors = capture
        .slices
        .iter()
        .filter_map(|slice| match Role::of(&slice.name)? {
            Role::DoFrame(Some(id @ 1..)) => Some(rows.get(&id)?.wrapping_sub(slice.start) ^ ZERO),
            _ => None,
        });
    let error = median(errors).map_or(0, |it| (it ^ ZERO) as i64);
    if error.unsigned_abs() > MS { error } else { 0 }
}
