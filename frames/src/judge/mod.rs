//! From a capture to a timeline: the choice of source, and each source's rules.

mod atrace;
mod framestats;
mod joined;
mod marked;
mod presents;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use crate::cadence::refresh_period;
use crate::capture::{Boundary, Capture, Closed, Layer, MarkedFrame, SchedEvent, Slice};
use crate::ids::{Pid, Tid};
use crate::time::Time;
use crate::timeline::{Frame, Rules, Section, Source, Timeline};
use crate::units::{MS, SIXTY_HZ};

impl Timeline {
    pub fn new(capture: &Capture, rules: &Rules) -> Timeline {
        Self::of_runs(capture, &[], rules)
    }

    /// Judges each of `runs` by itself, so that none lends another its source, its cadence or
    /// the start of a frame. They are in order, and cover all time.
    pub fn of_runs(capture: &Capture, runs: &[Range<Time>], rules: &Rules) -> Timeline {
        let forced = rules
            .fps
            .map(|fps| ((1e9 / fps).round() as u64).clamp(1, 1_000_000 * MS));
        let mut timeline = Timeline {
            warnings: capture.warnings.clone(),
            ..Timeline::default()
        };
        let (mut most, mut sources) = (0, BTreeSet::new());
        for part in split(capture, runs) {
            let run = Self::of_run(&part, forced);
            if run.frames.len() > most || timeline.source == Source::None {
                (most, timeline.source) = (run.frames.len(), run.source);
            }
            sources.extend(run.frames.first().map(|_| run.source.name()));
            timeline.frames.extend(run.frames);
            timeline.sections.extend(run.sections);
            timeline.gaps += run.gaps;
            timeline.lost_frames = timeline.lost_frames.max(run.lost_frames);
            timeline.warnings.extend(run.warnings);
        }
        if sources.len() > 1 {
            let sources = Vec::from_iter(sources).join(", ");
            timeline.warnings.push(format!(
                "the recordings have frames of different sources ({sources}), each judged by its \
                 own rule; for the causes of frames known only from presents, give their \
                 recording alone"
            ));
        }
        timeline.finish(capture)
    }

    /// One source leads: the first of the user's frame function, markers, framestats or
    /// SurfaceFlinger, present calls, and the trace.
    fn of_run(capture: &Capture, forced: Option<u64>) -> Timeline {
        let mut timeline = Timeline {
            sections: sections(capture),
            ..Timeline::default()
        };
        let layers = drawing_layers(&capture.layers);
        let presents: usize = layers.iter().map(|it| it.presents.len()).sum();
        let bounded_by = |boundary| {
            let frames = capture.marked_frames.iter();
            let frames = Vec::from_iter(frames.filter(|it| it.boundary() == boundary));
            (!frames.is_empty()).then_some(frames)
        };
        if let Some(frames) = bounded_by(Boundary::Function) {
            timeline.add_marked(Source::FrameFunction, &frames, capture, forced);
        } else if let Some(frames) = bounded_by(Boundary::Marker) {
            timeline.add_marked(Source::Markers, &frames, capture, forced);
        } else if presents > 2 * capture.rows.len() {
            // A game's window draws a few frames of its own, for a splash screen or an overlay.
            timeline.add_presents(&layers, forced);
        } else if !capture.rows.is_empty() {
            timeline.add_rows(capture, forced);
        } else if let Some(frames) = bounded_by(Boundary::Present) {
            let (frames, others) = marked::of_main_presenters(frames);
            if others > 0 {
                timeline.warnings.push(format!(
                    "{} processes present at the same time; the frames are those of the busiest",
                    others + 1
                ));
            }
            timeline.add_marked(Source::PresentCalls, &frames, capture, forced);
        } else {
            timeline.add_trace(capture, forced);
        }
        joined::add_other_sources(&mut timeline, capture, forced);
        if matches!(timeline.source, Source::Framestats | Source::Atrace) {
            time_views(&mut timeline.frames);
        }
        timeline
    }

    fn finish(mut self, capture: &Capture) -> Timeline {
        self.note_left_out(capture);
        self.frames.sort_by_key(|it| it.start);
        for (frame, number) in self.frames.iter_mut().zip(1..) {
            frame.number = number;
        }
        let losses = [
            (
                self.gaps as u64,
                "gaps in the data hide an unknown number of frames",
            ),
            (
                self.lost_frames,
                "frames were drawn but lost before they could be read",
            ),
            (
                capture.overflowed_markers,
                "markers were lost, because the recorder fell behind",
            ),
            (
                capture.unbalanced_sections,
                "sections lack a begin or an end",
            ),
        ];
        for (count, what) in losses.into_iter().filter(|it| it.0 > 0) {
            self.warnings.push(format!("{count} {what}"));
        }
        self
    }

    fn add_marked(
        &mut self,
        source: Source,
        frames: &[&MarkedFrame],
        capture: &Capture,
        forced: Option<u64>,
    ) {
        self.source = source;
        self.frames = marked::judge(frames, &capture.gaps, forced);
        // Otherwise these losses are those of the framestats.
        if capture.rows.is_empty() {
            (self.gaps, self.lost_frames) = (capture.gaps.len(), capture.lost_frames);
        }
    }

    fn add_presents(&mut self, layers: &[&Layer], forced: Option<u64>) {
        self.source = Source::Presents;
        for layer in layers {
            self.frames.extend(presents::judge(layer, forced));
            self.gaps += layer.gaps.len();
        }
    }

    fn add_rows(&mut self, capture: &Capture, forced: Option<u64>) {
        self.source = Source::Framestats;
        let unstated = capture.rows.iter().filter(|it| it.interval == 0);
        let vsyncs: Vec<u64> = unstated.map(|it| it.intended_vsync).collect();
        let is_needed = forced.is_none() && !vsyncs.is_empty();
        let period = if is_needed {
            self.period(capture, vsyncs)
        } else {
            SIXTY_HZ
        };
        self.frames = framestats::judge(&capture.rows, period, forced);
        (self.gaps, self.lost_frames) = (capture.gaps.len(), capture.lost_frames);
    }

    fn add_trace(&mut self, capture: &Capture, forced: Option<u64>) {
        let processes = atrace::frame_slices(&capture.slices);
        let Some((pid, starts)) = processes.iter().max_by_key(|it| it.1.len()) else {
            return;
        };
        if processes.len() > 1 {
            let count = processes.len();
            self.warnings.push(format!(
                "{count} processes draw in the trace; the frames are those of the busiest, {pid}"
            ));
        }
        let times = starts.iter().map(|it| it.start).collect();
        let budget = forced.unwrap_or_else(|| self.period(capture, times));
        self.source = Source::Atrace;
        self.frames = atrace::judge(starts, &capture.slices, budget);
    }

    fn period(&mut self, capture: &Capture, vsyncs: Vec<u64>) -> u64 {
        let stated = Some(capture.refresh_period).filter(|&it| it != 0);
        stated.or_else(|| refresh_period(vsyncs)).unwrap_or_else(|| {
            self.warnings.push("the frames do not show the display's rate; 60 Hz is assumed, and --fps sets another".into());
            SIXTY_HZ
        })
    }
}

/// Gives the frames of Android's views their intervals. Views draw only when they change, so a rest
/// between two frames says nothing of the frame rate.
fn time_views(frames: &mut [Frame]) {
    const REST: u64 = 100 * MS;
    let mut starts = Vec::from_iter(frames.iter().map(|it| it.start));
    starts.sort_unstable();
    for frame in frames {
        // Several windows may draw for one vsync.
        let next = starts.get(starts.partition_point(|&it| it <= frame.start));
        frame.interval = Some(match next {
            Some(&next) if next - frame.end < REST => next - frame.start,
            _ => frame.duration().max(frame.budget),
        });
    }
}

/// The busiest layer, and those that took its place before or after: surfaces get recreated.
fn drawing_layers(layers: &[Layer]) -> Vec<&Layer> {
    let mut candidates: Vec<&Layer> = layers.iter().filter(|it| it.presents.len() > 1).collect();
    candidates.sort_by_key(|it| Reverse(it.presents.len()));
    let is_before = |a: &Layer, b: &Layer| a.presents.last() <= b.presents.first();
    let mut chosen: Vec<&Layer> = Vec::new();
    for layer in candidates {
        if chosen
            .iter()
            .all(|it| is_before(it, layer) || is_before(layer, it))
        {
            chosen.push(layer);
        }
    }
    chosen
}

fn clock_error(capture: &Capture) -> i64 {
    if capture.marked_frames.is_empty() {
        atrace::clock_error(capture)
    } else {
        0
    }
}

fn split<'a>(capture: &'a Capture, runs: &[Range<Time>]) -> Vec<Cow<'a, Capture>> {
    match runs {
        [] | [_] => vec![Cow::Borrowed(capture)],
        _ => runs
            .iter()
            .map(|it| Cow::Owned(capture.during(&(it.start.0..it.end.0))))
            .collect(),
    }
}

impl Capture {
    /// A trace's scheduler events, on the frames' clock.
    pub fn sched_events(&self, runs: &[Range<Time>]) -> Vec<SchedEvent> {
        let mut events = Vec::new();
        for part in split(self, runs) {
            let error = clock_error(&part);
            events.extend(part.sched.iter().map(|&it| SchedEvent {
                time: it.time.saturating_add_signed(error),
                ..it
            }));
        }
        events
    }
}

fn sections(capture: &Capture) -> Vec<Section> {
    let error = clock_error(capture);
    let mut names: BTreeMap<&str, Arc<str>> = BTreeMap::new();
    let mut slices: Vec<&Slice> = capture.slices.iter().collect();
    slices.sort_by_key(|it| it.start);
    let sections = slices.into_iter().map(|it| Section {
        name: names
            .entry(&it.name)
            .or_insert_with(|| it.name.as_str().into())
            .clone(),
        pid: Pid(it.pid),
        tid: Tid(it.tid),
        start: Time(it.start.saturating_add_signed(error)),
        end: Time(it.end.saturating_add_signed(error)),
        is_unfinished: it.closed() == Closed::Never,
    });
    sections.collect()
}
