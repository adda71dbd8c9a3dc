//! An atrace or systrace text.

use super::events::Events;
use super::kernel_lines;
use super::trace_line::{TraceLine, nanoseconds};
use crate::capture::Capture;
use crate::units::MS;

#[derive(Default)]
pub struct Reader {
    events: Events,
    /// Holds the warnings.
    capture: Capture,
    /// The trace's time and CLOCK_MONOTONIC at the sync marker.
    sync: Option<(u64, u64)>,
    is_trace: bool,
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
            self.is_trace = true;
        } else if let Some(line) = TraceLine::parse(line) {
            self.is_trace = true;
            self.read_event(&line);
        } else {
            return false;
        }
        true
    }

    fn read_event(&mut self, line: &TraceLine) {
        self.events.end = self.events.end.max(line.time);
        if let Some(pid) = line.pid {
            self.events.thread_pids.insert(line.tid, pid);
        }
        if !matches!(line.event, "tracing_mark_write" | "0") {
            kernel_lines::read(line, &mut self.events);
        } else if let Some(seconds) = line.body.strip_prefix("trace_event_clock_sync: parent_ts=") {
            self.sync = nanoseconds(seconds).map(|it| (line.time, it)).or(self.sync);
        } else {
            self.events.add_marker(line.time, line.tid, line.body);
        }
    }

    pub fn finish(mut self, offset: Option<i64>) -> Option<Capture> {
        if !self.is_trace {
            return None;
        }
        let offset = offset.unwrap_or_else(|| self.own_offset());
        (self.events).retime(|time| time.saturating_add_signed(offset.saturating_neg()));
        Some(Capture {
            warnings: self.capture.warnings,
            ..self.events.into_capture()
        })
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

#[test]
fn frames_marked_through_atrace_are_recovered() {
    let trace = "game-7 [000] .... 1.000000: tracing_mark_write: B|7|frameperf:frame 5000\n\
                 game-7 [000] .... 1.002000: tracing_mark_write: E|7\n";
    let capture = Capture::parse(trace.as_bytes()).unwrap();
    let frame = &capture.marked_frames[0];
    assert_eq!((frame.budget, frame.end - frame.start), (5000, 2 * MS));
    assert!(capture.slices.is_empty());
}
