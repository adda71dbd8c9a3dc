//! The frames of a recording, from markers and from present calls.

use std::ffi::OsString;
use std::process::ExitStatus;

use frameperf_frames::{Boundary, Capture};
use frameperf_markers::pairing::{Span, What};
use frameperf_perfdata::Record;

use crate::capture::Batch;
use crate::kernel::setup::Setup;
use crate::kernel::sys;
use crate::markers::Markers;
use crate::plan::Plan;
use crate::presents::Presents;

/// Keeps what an app writes in its buffer from overflowing any sum.
const MOST_LOST: u64 = u32::MAX as u64;
const LONG_OPEN_NS: u64 = 200_000_000;
const OLD_SECTION_NS: u64 = 30_000_000_000;

pub struct Frames {
    markers: Markers,
    presents: Presents,
    /// Old kernels stamp records with a clock of their own, and no frame could be matched to them.
    shares_clock: bool,
    has_frame_function: bool,
    until: u64,
    open_stored_at: u64,
    /// What the file lacks so far.
    capture: Capture,
    /// By [`Boundary`].
    frames: [usize; 3],
    sections: usize,
    lost_markers: u64,
    gaps: usize,
}

impl Frames {
    pub fn new(plan: &Plan, setup: &Setup) -> Frames {
        Frames {
            markers: Markers::new(plan, sys::monotonic_time()),
            presents: Presents::new(plan),
            shares_clock: setup.basis.has_monotonic_clock(),
            has_frame_function: plan.frame_function.is_some(),
            until: u64::MAX,
            open_stored_at: 0,
            capture: Capture::default(),
            frames: [0; 3],
            sections: 0,
            lost_markers: 0,
            gaps: 0,
        }
    }

    /// The variables to set for a command that is about to be launched.
    pub fn invite(&mut self) -> [Option<(OsString, OsString)>; 2] {
        match self.shares_clock {
            true => self.markers.invite(),
            false => [None, None],
        }
    }

    pub fn watch(&mut self, setup: &Setup, pid: u32) {
        if self.shares_clock {
            self.markers.watch(pid);
            self.presents.attach(setup, pid);
        }
    }

    /// A command that exits with 0 has shut down and not hung, however long that took.
    pub fn see_command(&mut self, pid: u32, status: Option<ExitStatus>) {
        self.presents.command = Some((pid, status));
    }

    /// `changes` are the batch's. Frames that ended by its time are complete afterwards.
    pub fn follow(&mut self, setup: &Setup, batch: &Batch, changes: &[Record]) {
        if !self.shares_clock {
            return;
        }
        changes.iter().for_each(|it| self.markers.follow(it));
        let layer = (self.markers).read(batch.drained_at.min(self.until), &mut self.capture);
        (self.presents).follow(batch, changes, &layer, self.until, &mut self.capture);
        (self.markers.marking_frames()).for_each(|pid| self.presents.yield_to_markers(pid));
        self.presents.arm(setup);
    }

    /// The running processes that have shown a frame.
    pub fn processes(&self) -> Vec<u32> {
        let marking = self.markers.marking_frames();
        marking.chain(self.presents.presenting()).collect()
    }

    pub fn awaits_function(&self) -> bool {
        self.presents.awaits_function()
    }

    /// Later frames have no samples, and are left out.
    pub fn stop(&mut self) {
        self.until = sys::monotonic_time();
    }

    /// Ends what is still open as unfinished.
    pub fn finish(&mut self, setup: &Setup) {
        self.until = self.until.min(sys::monotonic_time());
        self.markers.end_all();
        let rest = Batch {
            drained_at: self.until,
            ..Batch::default()
        };
        self.follow(setup, &rest, &[]);
        self.presents.finish(self.until, &mut self.capture);
        self.capture.warnings.extend(self.markers.timing_warnings());
    }

    /// All that came since the last call.
    pub fn take(&mut self) -> Capture {
        let mut capture = std::mem::take(&mut self.capture);
        capture.overflowed_markers = capture.overflowed_markers.min(MOST_LOST);
        for frame in &capture.marked_frames {
            self.frames[frame.boundary() as usize] += 1;
        }
        self.sections += capture.slices.len();
        self.lost_markers += capture.overflowed_markers;
        self.gaps += capture.gaps.len();
        capture
    }

    /// The frames and sections that have long been open at `time`, as unfinished. A later copy
    /// replaces each. If the recorder is killed during a hang, the last copy is all that tells of it.
    pub fn still_open(&mut self, time: u64) -> Capture {
        let time = time.min(self.until);
        let last_time = std::mem::replace(&mut self.open_stored_at, time);
        let is_due = |span: &Span| {
            let [age, last_age] = [time, last_time].map(|it| it.saturating_sub(span.start).max(1));
            // A reader sorts all later sections again for each copy, so old ones are repeated rarely.
            let is_rare = matches!(span.what, What::Section(_)) && age > OLD_SECTION_NS;
            age >= LONG_OPEN_NS && !(is_rare && age.ilog2() == last_age.ilog2())
        };
        let mut open = Capture::default();
        self.markers.add_open(time, is_due, &mut open);
        let presents = self.presents.open_frames(time);
        (open.marked_frames).extend(presents.filter(|it| it.end - it.start >= LONG_OPEN_NS));
        open
    }

    /// Those that reports will show, of all that were taken.
    pub fn count(&self) -> usize {
        let by_precedence = [Boundary::Function, Boundary::Marker, Boundary::Present];
        let mut counts = by_precedence.into_iter().map(|it| self.frames[it as usize]);
        counts.find(|&count| count > 0).unwrap_or(0)
    }

    pub fn section_count(&self) -> usize {
        self.sections
    }

    /// With `are_expected`, these also say why there was no frame.
    pub fn warnings(&self, are_expected: bool, has_layer: bool) -> Vec<String> {
        let lacks_frames = match self.has_frame_function {
            true => self.frames[Boundary::Function as usize] == 0,
            false => self.count() == 0,
        };
        let mut warnings = self.markers.warnings(self.lost_markers);
        warnings.extend(self.presents.warnings(lacks_frames));
        if self.gaps > 0 {
            let gaps = self.gaps;
            warnings.push(format!(
                "{gaps} times the recorder lost frames, which are left out"
            ));
        }
        if lacks_frames && are_expected {
            let reason = match self.shares_clock {
                true => self.presents.explain_silence(has_layer),
                false => "they need Linux 4.1, whose samples share the program's clock".to_owned(),
            };
            let missing = match self.count() {
                0 => "no frames were seen",
                _ => "the frames are the program's markers",
            };
            warnings.push(format!("{missing}: {reason}"));
        }
        warnings
    }
}
