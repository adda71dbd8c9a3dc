//! The slices of an atrace or systrace text.
//!
//! An end names nothing, so it closes the thread's innermost slice; with none open it is dropped.
//! Frames do not nest: the start of one closes the one before and all that was left open in it, at
//! the thread's previous event. What is open when the trace ends lasts until then.

use std::collections::BTreeMap;

use super::trace_line::{TraceLine, nanoseconds};
use crate::cadence::refresh_period;
use crate::capture::{Capture, Closed, MarkedFrame, Slice};
use crate::role::Role;
use crate::units::MS;

#[derive(Default)]
pub struct Reader {
    capture: Capture,
    threads: BTreeMap<u32, Thread>,
    vsyncs: Vec<u64>,
    /// The trace's time and CLOCK_MONOTONIC at the sync marker.
    sync: Option<(u64, u64)>,
    /// The time of the latest event.
    end: Option<u64>,
}

#[derive(Default)]
struct Thread {
    open: Vec<Slice>,
    /// Where in `open` the current frame is.
    frame: Option<usize>,
    last_event: u64,
}

impl Reader {
    /// Whether the line was one of a trace's.
    pub fn read(&mut self, line: &str) -> bool {
        if let Some(counts) = line.strip_prefix("# entries-in-buffer/entries-written: ") {
            let mut counts = counts
                .split(['/', ' '])
                .map(|it| it.parse().unwrap_or(0u64));
            if let (Some(kept), Some(written)) = (counts.next(), counts.next())
                && kept < written
            {
                let lost = written - kept;
                self.capture.warn(format!(
                    "the trace lost its first {lost} events; give atrace a larger -b"
                ));
            }
        } else if line.starts_with("CPU:") && line.contains("[LOST ") {
            self.capture
                .warn("the trace lost events on the way; sections may be paired wrongly".into());
        } else if line.starts_with("# tracer:") {
            self.end.get_or_insert(0);
        } else if let Some(line) = TraceLine::parse(line) {
            self.end = self.end.max(Some(line.time));
            if matches!(line.event, "tracing_mark_write" | "0") {
                self.read_marker(&line);
            } else {
                super::sched::read(&line, &mut self.capture);
            }
        } else {
            return false;
        }
        true
    }

    fn read_marker(&mut self, line: &TraceLine) -> Option<()> {
        if let Some(seconds) = line.body.strip_prefix("trace_event_clock_sync: parent_ts=") {
            self.sync = Some((line.time, nanoseconds(seconds)?));
        }
        let mut fields = line.body.splitn(3, '|');
        let thread = self.threads.entry(line.tid).or_default();
        match fields.next()? {
            "B" => {
                let (pid, name) = (fields.next()?.parse().ok()?, fields.next()?);
                let is_frame =
                    matches!(Role::of(name), Some(Role::DoFrame(_) | Role::DrawFrame(_)));
                if (is_frame || name.starts_with("Choreographer#onVsync"))
                    && let Some(frame) = thread.frame.take()
                {
                    for slice in thread.open.drain(frame..) {
                        close(
                            &mut self.capture,
                            slice,
                            thread.last_event,
                            Closed::ByParent,
                        );
                    }
                }
                if is_frame {
                    thread.frame = Some(thread.open.len());
                }
                let (tid, start) = (line.tid, line.time);
                thread.open.push(Slice {
                    pid,
                    tid,
                    start,
                    name: name.into(),
                    ..Slice::default()
                });
            }
            "E" => {
                match thread.open.pop() {
                    Some(slice) => close(&mut self.capture, slice, line.time, Closed::ByEnd),
                    None => self.capture.unbalanced_sections += 1,
                }
                thread.frame.take_if(|frame| *frame >= thread.open.len());
            }
            "C" if fields.nth(1)?.starts_with("VSYNC-app|") => {
                self.vsyncs.push(line.time);
                return None;
            }
            _ => return None,
        }
        thread.last_event = line.time;
        Some(())
    }

    pub fn finish(mut self, offset: Option<i64>) -> Option<Capture> {
        let end = self.end?;
        let offset = offset.unwrap_or_else(|| self.own_offset());
        for slice in self.threads.into_values().flat_map(|it| it.open) {
            close(&mut self.capture, slice, end, Closed::Never);
        }
        for slice in &mut self.capture.slices {
            slice.start = slice.start.saturating_add_signed(offset.saturating_neg());
            slice.end = slice.end.saturating_add_signed(offset.saturating_neg());
        }
        take_marked_frames(&mut self.capture);
        for event in &mut self.capture.sched {
            event.time = event.time.saturating_add_signed(offset.saturating_neg());
        }
        self.capture.refresh_period = refresh_period(self.vsyncs).unwrap_or(0);
        Some(self.capture)
    }

    /// atrace rounds the marker's time to a 32-bit float: an offset below that step is only noise.
    fn own_offset(&mut self) -> i64 {
        let Some((trace, monotonic)) = self.sync else {
            self.capture
                .warn("the trace has no clock marker; it is taken to be on CLOCK_MONOTONIC".into());
            return 0;
        };
        let seconds = (monotonic as f64 / 1e9) as f32;
        let step = (f64::from(seconds.next_up() - seconds) * 1e9) as u64;
        if step > MS {
            let step = step as f64 / 1e6;
            self.capture.warn(format!(
                "the trace's clock marker is exact only to {step:.1} ms"
            ));
        }
        if trace.abs_diff(monotonic) < step {
            0
        } else {
            trace as i64 - monotonic as i64
        }
    }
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

fn close(capture: &mut Capture, mut slice: Slice, end: u64, closed: Closed) {
    slice.end = end.max(slice.start);
    slice.set_closed(closed);
    capture.unbalanced_sections += u64::from(closed != Closed::ByEnd);
    capture.slices.push(slice);
}

#[test]
fn frames_marked_through_atrace_are_recovered() {
    let trace = "game-7 [000] .... 1.000000: tracing_mark_write: B|7|frameperf:frame 5000\n\
                 game-7 [000] .... 1.002000: tracing_mark_write: E|7\n";
    let capture = Capture::parse(trace.as_bytes()).unwrap();
    let frame = &capture.marked_frames[0];
    assert_eq!((frame.budget, frame.end - frame.start), (5000, 2 * MS));
    assert!(capture.slices.is_empty());
}
