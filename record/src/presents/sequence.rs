//! Turns the present calls of one process into frames.
//!
//! One picture can pass several layers, as from SDL to OpenGL to Vulkan, and a program can have
//! several windows. Counting every call would halve the frame times. So each function and window is
//! a stream of its own, and one stream leads. Another takes over only once it has gone on alone for
//! a while, and its calls in that time then count too.

use std::ops::Range;

use frameperf_frames::{Boundary, Capture, Gap, MarkedFrame};

/// More calls than a driver's queue lets a lower layer lag behind.
const CALLS_TO_TAKE_OVER: usize = 4;
const MOST_PENDING: usize = 256;
/// A program that ends sooner after its last present was shutting down, however it ended. Godot
/// may take a little over a second.
const LONGEST_SHUTDOWN_NS: u64 = 2_000_000_000;

/// What cut the last frame short.
#[derive(Clone, Copy)]
pub enum Ending {
    Recording,
    /// It may have been killed because it hung.
    Program,
    /// The program exited with status 0.
    Success,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The address of the function, or 0 for the Vulkan layer.
    pub function: u64,
    pub window: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Present {
    pub time: u64,
    pub tid: u32,
    pub stream: Stream,
}

pub struct Sequence {
    pid: u32,
    boundary: Boundary,
    /// The leading stream's last call, which began the open frame.
    last: Option<Present>,
    /// The other streams' calls since then.
    pending: Vec<Present>,
    /// The same for the frame before: the streams that run beside the leading one.
    beside: Vec<Present>,
    /// When frames were last seen before a loss, and up to when calls are missing.
    gap: Option<Range<u64>>,
}

impl Sequence {
    pub fn new(pid: u32, boundary: Boundary) -> Sequence {
        Sequence {
            pid,
            boundary,
            last: None,
            pending: Vec::new(),
            beside: Vec::new(),
            gap: None,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.last.is_some() || self.gap.is_some()
    }

    /// Takes the calls in time order.
    pub fn add(&mut self, present: Present, capture: &mut Capture) {
        if (self.gap.as_ref()).is_some_and(|gap| present.time < gap.end) {
            return;
        }
        self.close_gap(present.time, capture);
        if self.last.is_none_or(|last| last.stream == present.stream) {
            self.beside = std::mem::take(&mut self.pending);
            return self.begin_frame(present, capture);
        }
        self.pending.push(present);
        let in_a_row = self.pending.iter().filter(|it| it.stream == present.stream);
        if in_a_row.count() >= CALLS_TO_TAKE_OVER {
            self.hand_over(present.stream, capture);
        } else if self.pending.len() >= MOST_PENDING {
            self.lose(present.time);
        }
    }

    /// Calls up to the time `until` may be missing, so no frame may reach across that time.
    pub fn lose(&mut self, until: u64) {
        self.pending.clear();
        match (self.last.take(), &mut self.gap) {
            (_, Some(gap)) => gap.end = gap.end.max(until),
            (Some(last), gap) => *gap = Some(last.time..until),
            (None, None) => {}
        }
    }

    pub fn end(mut self, time: u64, ending: Ending, capture: &mut Capture) {
        self.close_gap(time, capture);
        if let Some(newest) = self.pending.last() {
            self.hand_over(newest.stream, capture);
        }
        capture
            .marked_frames
            .extend(self.open_frame(time).map(|frame| MarkedFrame {
                is_shutdown: match ending {
                    Ending::Recording => false,
                    Ending::Program => frame.end - frame.start < LONGEST_SHUTDOWN_NS,
                    Ending::Success => true,
                },
                ..frame
            }));
    }

    /// As it stands at `time`.
    pub fn open_frame(&self, time: u64) -> Option<MarkedFrame> {
        self.last.map(|last| MarkedFrame {
            is_unfinished: true,
            ..self.frame(last.time..time, last.tid)
        })
    }

    fn hand_over(&mut self, stream: Stream, capture: &mut Capture) {
        // Its first call then belongs to the picture that the leading stream presented last.
        let was_beside = std::mem::take(&mut self.beside)
            .iter()
            .any(|it| it.stream == stream);
        let calls = std::mem::take(&mut self.pending).into_iter();
        for present in calls
            .filter(|it| it.stream == stream)
            .skip(was_beside.into())
        {
            self.begin_frame(present, capture);
        }
    }

    fn begin_frame(&mut self, present: Present, capture: &mut Capture) {
        let Some(last) = self.last.replace(present) else {
            return;
        };
        // A frame's work comes after the call of the user's function, and before a present.
        let tid = match self.boundary {
            Boundary::Function => last.tid,
            _ => present.tid,
        };
        (capture.marked_frames).push(self.frame(last.time..present.time, tid));
    }

    fn close_gap(&mut self, end: u64, capture: &mut Capture) {
        let start = self.gap.take().map(|gap| gap.start);
        capture.gaps.extend(start.map(|start| Gap { start, end }));
    }

    fn frame(&self, time: Range<u64>, tid: u32) -> MarkedFrame {
        MarkedFrame {
            pid: self.pid,
            tid,
            start: time.start,
            end: time.end.max(time.start),
            boundary: self.boundary.into(),
            ..MarkedFrame::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a call of that stream at its position, and `!` a loss of the next three.
    fn play(calls: &str) -> Capture {
        let (mut sequence, mut capture) = (Sequence::new(1, Boundary::Present), Capture::default());
        for (time, call) in (0..).zip(calls.bytes()) {
            let (function, window) = (call.into(), 0);
            let stream = Stream { function, window };
            match call {
                b' ' => {}
                b'!' => sequence.lose(time + 4),
                _ => sequence.add(
                    Present {
                        time,
                        tid: 1,
                        stream,
                    },
                    &mut capture,
                ),
            }
        }
        sequence.end(calls.len() as u64, Ending::Program, &mut capture);
        capture
    }

    fn starts(calls: &str) -> Vec<u64> {
        let frames = play(calls).marked_frames;
        assert!(frames.windows(2).all(|it| it[0].end == it[1].start));
        frames.iter().map(|it| it.start).collect()
    }

    #[test]
    fn a_picture_that_passes_several_layers_or_windows_counts_once() {
        assert_eq!(starts("sgv sgv sgv "), [0, 4, 8]);
        assert_eq!(starts("g g gvvvgv gv"), [0, 2, 4, 8, 11]);
    }

    #[test]
    fn another_stream_takes_over_without_losing_or_inventing_a_frame() {
        assert_eq!(starts("a a b b b b b "), [0, 2, 4, 6, 8, 10, 12]);
        assert_eq!(starts("sg sg  g  g  g  g"), [0, 3, 7, 10, 13, 16]);
        assert_eq!(starts("a a b b"), [0, 2, 4, 6]);
    }

    #[test]
    fn no_frame_reaches_across_a_loss() {
        let capture = play("a a! a  a a");
        let frames = capture.marked_frames.iter().map(|it| (it.start, it.end));
        assert_eq!(frames.collect::<Vec<_>>(), [(0, 2), (8, 10), (10, 11)]);
        assert_eq!(capture.gaps, [Gap { start: 2, end: 8 }]);
    }

    #[test]
    fn a_long_silence_before_the_end_is_a_hang_and_a_short_one_a_shutdown() {
        let is_shutdown = |end, ending| {
            let (mut sequence, mut capture) =
                (Sequence::new(1, Boundary::Present), Capture::default());
            let stream = Stream {
                function: 0,
                window: 0,
            };
            sequence.add(
                Present {
                    time: 0,
                    tid: 1,
                    stream,
                },
                &mut capture,
            );
            sequence.end(end, ending, &mut capture);
            capture.marked_frames[0].is_shutdown
        };
        assert!(is_shutdown(LONGEST_SHUTDOWN_NS - 1, Ending::Program));
        assert!(!is_shutdown(LONGEST_SHUTDOWN_NS, Ending::Program));
        assert!(!is_shutdown(1, Ending::Recording));
    }
}
