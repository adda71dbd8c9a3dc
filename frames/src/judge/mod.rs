//! From a capture to a timeline: the choice of source, and each source's rules.

mod framestats;
mod joined;
mod marked;
mod polled;
mod presents;
mod trace;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use self::trace::{ASSUMED_RATE, App, Trace, clock_error};
use crate::cadence::refresh_period;
use crate::capture::{Boundary, Capture, Closed, Layer, MarkedFrame, STARTUP_SECTION, SchedEvent};
use crate::ids::{Pid, Tid};
use crate::time::Time;
use crate::timeline::{DrawingProcess, Frame, Rules, Section, Source, Startup, Timeline};
use crate::units::{MS, SIXTY_HZ};

impl Timeline {
    pub fn new(capture: &Capture, rules: &Rules) -> Timeline {
        Self::of_runs(capture, &[], rules)
    }

    /// Judges each of `runs` by itself, so that none lends another its source, its cadence or
    /// the start of a frame. They are in order, and cover all time.
    pub fn of_runs(capture: &Capture, runs: &[Range<Time>], rules: &Rules) -> Timeline {
        let mut timeline = Timeline {
            warnings: capture.warnings.clone(),
            ..Timeline::default()
        };
        let (mut most, mut sources) = (0, BTreeSet::new());
        for part in split(capture, runs) {
            let run = Self::of_run(&part, rules);
            if run.frames.len() > most || timeline.source == Source::None {
                (most, timeline.source) = (run.frames.len(), run.source);
            }
            sources.extend(run.frames.first().map(|_| run.source.name()));
            timeline.frames.extend(run.frames);
            match timeline.sections.is_empty() {
                // A trace's are too many to copy.
                true => timeline.sections = run.sections,
                false => timeline.sections.extend(run.sections),
            }
            timeline.processes.extend(run.processes);
            timeline.startups.extend(run.startups);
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

    /// One source leads: the first of the user's frame function, markers, a trace that knows the
    /// frames best, framestats or SurfaceFlinger, present calls, and any trace.
    fn of_run(capture: &Capture, rules: &Rules) -> Timeline {
        let forced = rules.budget();
        let trace = Trace::new(capture, rules);
        let mut timeline = Timeline {
            sections: sections(capture, trace.clock_error),
            ..Timeline::default()
        };
        let layers = drawing_layers(&capture.layers);
        let presents: usize = layers.iter().map(|it| it.presents.len()).sum();
        let calls = marked::bounded_by(&capture.marked_frames, Boundary::Present);
        let most_presents = presents.max(calls.len());
        let best_traced = (trace.chosen()).filter(|it| knows_best(it, capture, most_presents));
        if let Some((source, frames)) = marked::of_program(&capture.marked_frames) {
            timeline.add_marked(source, &frames, capture, forced);
        } else if let Some(app) = best_traced {
            timeline.add_traced(app, &trace, rules);
        } else if presents > 2 * capture.rows.len() {
            // A game's window draws a few frames of its own, for a splash screen or an overlay.
            timeline.add_presents(&layers, forced);
        } else if !capture.rows.is_empty() {
            timeline.add_rows(capture, forced);
        } else if !calls.is_empty() {
            let (frames, others) = marked::of_main_presenters(calls);
            if others > 0 {
                timeline.warnings.push(format!(
                    "{} processes present at the same time; the frames are those of the busiest",
                    others + 1
                ));
            }
            timeline.add_marked(Source::PresentCalls, &frames, capture, forced);
        } else if let Some(app) = trace.chosen() {
            timeline.add_traced(app, &trace, rules);
        } else if trace.callbacks() > 0 {
            timeline.warnings.push(format!(
                "none of the trace's {} doFrame callbacks drew anything, so they are no frames; \
                 trace the categories `gfx view`, or dump a game's layer with `SurfaceFlinger \
                 --latency`",
                trace.callbacks()
            ));
        }
        joined::add_other_sources(&mut timeline, capture, &trace, forced);
        if matches!(
            timeline.source,
            Source::Framestats | Source::Atrace | Source::FrameTimeline
        ) {
            time_views(&mut timeline.frames);
        }
        timeline.list_processes(&trace);
        timeline.add_startups(trace.startups);
        timeline
    }

    fn finish(mut self, capture: &Capture) -> Timeline {
        self.note_left_out(capture);
        self.exempt_polled_frames(&capture.polls);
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
        for (frame, row) in self.frames.iter_mut().zip(&capture.rows) {
            frame.vsync_id = Some(row.vsync_id).filter(|&it| it != 0);
        }
        (self.gaps, self.lost_frames) = (capture.gaps.len(), capture.lost_frames);
    }

    fn add_traced(&mut self, app: &App, trace: &Trace, rules: &Rules) {
        self.source = app.source;
        self.frames = app.frames.clone();
        self.warnings.extend(app.warnings.iter().cloned());
        let whose = match app.name {
            "" => format!("pid {}", app.pid),
            name => format!("{} (pid {})", name.escape_debug(), app.pid),
        };
        let pid = Pid(app.pid);
        if !rules.wants(pid, app.name) {
            self.warnings.push(format!(
                "no selected process draws in the trace; the frames are those of {whose}"
            ));
        } else if rules.wanted.is_none() && trace.apps.len() > 1 {
            self.warnings.push(format!(
                "{} processes draw in the trace, and the frames are those of {whose}; --pids or \
                 --include-process-name chooses another",
                trace.apps.len()
            ));
        }
        if !rules.samples.is_empty() && !rules.samples.contains_key(&pid) {
            (self.warnings).push(format!("the frames are of {whose}, which has no samples"));
        }
    }

    fn list_processes(&mut self, trace: &Trace) {
        let owners = BTreeSet::from_iter(self.frames.iter().filter_map(|it| it.pid));
        let processes = trace.apps.iter().map(|app| DrawingProcess {
            pid: Pid(app.pid),
            name: app.name.to_owned(),
            source: app.source,
            frames: app.frames.len(),
            janky: app.frames.iter().filter(|it| it.is_janky).count(),
            is_chosen: owners.contains(&Pid(app.pid)),
        });
        self.processes = processes.collect();
        self.processes.sort_by_key(|it| Reverse(it.frames));
    }

    fn add_startups(&mut self, startups: Vec<Startup>) {
        if startups.is_empty() {
            return;
        }
        // `app` marks the cold start that it times, and one launch must not count twice.
        let marked = (self.sections.iter()).filter(|it| *it.name == *STARTUP_SECTION);
        let marked = BTreeMap::from_iter(marked.map(|it| ((it.pid, it.start), it.end)));
        let sections = startups.iter().filter_map(|startup| {
            let pid = startup.pid?;
            let mut before = marked.range((pid, Time::ZERO)..(pid, startup.end));
            let is_marked = (before.next_back()).is_some_and(|(_, &end)| startup.start < end);
            (!is_marked).then(|| Section {
                name: STARTUP_SECTION.into(),
                pid,
                tid: pid.main_thread(),
                start: startup.start,
                end: startup.end,
                is_unfinished: false,
            })
        });
        self.sections.splice(..0, sections);
        self.sections.sort_by_key(|it| it.start);
        self.startups = startups;
    }

    fn period(&mut self, capture: &Capture, vsyncs: Vec<u64>) -> u64 {
        let stated = Some(capture.refresh_period).filter(|&it| it != 0);
        stated
            .or_else(|| refresh_period(vsyncs))
            .unwrap_or_else(|| {
                self.warnings.push(ASSUMED_RATE.into());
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

/// FrameTimeline and queued buffers tell more than dumps and present calls do, if they are of the
/// same app and saw as much of it.
fn knows_best(app: &App, capture: &Capture, presents: usize) -> bool {
    let (frames, rows) = (app.frames.len(), &capture.rows);
    let has_more_than_rows = match app.source {
        Source::FrameTimeline => frames > rows.len(),
        Source::QueueBuffer => frames > 2 * rows.len(),
        _ => false,
    };
    let pids = (rows.iter().map(|it| it.pid))
        .chain(capture.layers.iter().map(|it| it.pid))
        .chain(capture.marked_frames.iter().map(|it| it.pid));
    let pids = BTreeSet::from_iter(pids.filter(|&it| it != 0));
    has_more_than_rows && 2 * frames >= presents && (pids.is_empty() || pids.contains(&app.pid))
}

/// The frames that were seen inside a program, in order. The recorder needs no other source, and
/// stays small by calling this in place of [`Timeline::new`].
pub fn judge_marked(marked: &[MarkedFrame]) -> Vec<Frame> {
    let leading = match marked::of_program(marked) {
        Some((_, frames)) => frames,
        None => marked::of_main_presenters(marked::bounded_by(marked, Boundary::Present)).0,
    };
    let mut frames = marked::judge(&leading, &[], None);
    frames.sort_by_key(|it| it.start);
    frames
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
    /// Takes out a trace's scheduler events, and puts them on the frames' clock.
    pub fn take_sched_events(&mut self, runs: &[Range<Time>]) -> Vec<SchedEvent> {
        let errors = Vec::from_iter(split(self, runs).iter().map(|it| clock_error(it)));
        let mut events = std::mem::take(&mut self.sched);
        for event in &mut events {
            let run = runs.partition_point(|it| it.end.0 <= event.time);
            let error = errors[run.min(errors.len() - 1)];
            event.time = event.time.saturating_add_signed(error);
        }
        events
    }
}

fn sections(capture: &Capture, error: i64) -> Vec<Section> {
    let sections = capture.slices.iter().map(|it| Section {
        name: it.name.clone(),
        pid: Pid(it.pid),
        tid: Tid(it.tid),
        start: Time(it.start.saturating_add_signed(error)),
        end: Time(it.end.saturating_add_signed(error)),
        is_unfinished: it.closed() == Closed::Never,
    });
    let mut sections = Vec::from_iter(sections);
    sections.sort_by_key(|it| it.start);
    sections
}
