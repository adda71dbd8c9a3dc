//! Pairs the begins and ends of each thread's sections.
//!
//! An end names nothing, so it closes the thread's innermost slice; with none open it is dropped.
//! Frames do not nest: the start of one closes the one before and all that was left open in it, at
//! the thread's previous event. What is open when the trace ends lasts until then.

use rustc_hash::FxHashMap;

use super::names::{Name, Names};
use crate::capture::{Capture, Closed, MarkedFrame, Slice};
use crate::role::Role;

#[derive(Clone, Copy)]
pub enum Edge<N = Name> {
    Begin(N),
    End,
    Instant(N),
}

impl<N> Edge<N> {
    pub fn named(self, name: impl FnOnce(N) -> Name) -> Edge {
        match self {
            Edge::Begin(text) => Edge::Begin(name(text)),
            Edge::End => Edge::End,
            Edge::Instant(text) => Edge::Instant(name(text)),
        }
    }
}

pub struct Mark {
    pub time: u64,
    pub pid: u32,
    pub tid: u32,
    pub edge: Edge,
}

#[derive(Default)]
pub struct Thread {
    /// As its latest section claims.
    pub pid: u32,
    pub last_event: u64,
    /// Places in the capture's slices, from the outermost in.
    open: Vec<usize>,
    /// Where in `open` the current frame is.
    frame: Option<usize>,
}

/// Adds the slices in the order of their begins. Returns the threads by tid.
pub fn pair(
    marks: Vec<Mark>,
    names: &Names,
    end: u64,
    capture: &mut Capture,
) -> FxHashMap<u32, Thread> {
    let mut threads = FxHashMap::<u32, Thread>::default();
    for mark in marks {
        let thread = threads.entry(mark.tid).or_default();
        let slice = |name| Slice {
            pid: mark.pid,
            tid: mark.tid,
            name: names[name].to_owned(),
            start: mark.time,
            end: mark.time,
            ..Slice::default()
        };
        match mark.edge {
            Edge::Begin(name) => thread.begin(slice(name), capture),
            Edge::End => thread.end(mark.time, capture),
            Edge::Instant(name) => capture.slices.push(slice(name)),
        }
        thread.last_event = mark.time;
    }
    for &slice in threads.values().flat_map(|it| &it.open) {
        close(capture, slice, end, Closed::Never);
    }
    take_marked_frames(capture);
    threads
}

impl Thread {
    fn begin(&mut self, slice: Slice, capture: &mut Capture) {
        let is_frame = slice.name.starts_with(['C', 'D'])
            && matches!(
                Role::of(&slice.name),
                Some(Role::DoFrame(_) | Role::DrawFrame(_))
            );
        if (is_frame || slice.name.starts_with("Choreographer#onVsync"))
            && let Some(frame) = self.frame.take()
        {
            for left_open in self.open.drain(frame..) {
                close(capture, left_open, self.last_event, Closed::ByParent);
            }
        }
        if is_frame {
            self.frame = Some(self.open.len());
        }
        if slice.pid != 0 {
            self.pid = slice.pid;
        }
        self.open.push(capture.slices.len());
        capture.slices.push(slice);
    }

    fn end(&mut self, time: u64, capture: &mut Capture) {
        match self.open.pop() {
            Some(slice) => close(capture, slice, time, Closed::ByEnd),
            None => capture.unbalanced_sections += 1,
        }
        self.frame.take_if(|frame| *frame >= self.open.len());
    }
}

fn close(capture: &mut Capture, index: usize, end: u64, closed: Closed) {
    let slice = &mut capture.slices[index];
    slice.end = end.max(slice.start);
    slice.set_closed(closed);
    capture.unbalanced_sections += u64::from(closed != Closed::ByEnd);
}

/// Markers that no recorder takes go to ATrace, each frame as a section that names its budget.
fn take_marked_frames(capture: &mut Capture) {
    capture.slices.retain(|slice| {
        let budget = slice.name.strip_prefix("frameperf:frame ");
        let frame = budget
            .and_then(|it| it.parse().ok())
            .map(|budget| MarkedFrame {
                pid: slice.pid,
                tid: slice.tid,
                start: slice.start,
                end: slice.end,
                budget,
                is_unfinished: slice.closed() == Closed::Never,
                ..MarkedFrame::default()
            });
        frame.map(|it| capture.marked_frames.push(it)).is_none()
    });
}
