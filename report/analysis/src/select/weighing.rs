//! Turns a profile's samples and waits into the rows that a view adds up.

use std::borrow::Cow;
use std::ops::Range;

use frameperf_profile::{Event, Id, Profile, Sample, Samples, StackForm, Table, Tid, Time};
use rustc_hash::FxHashMap;

use super::late_paths::LatePaths;
use crate::error::Error;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum OffCpuMode {
    #[default]
    OnCpu,
    OffCpu,
    /// Both, as two events.
    Separate,
    /// Both, as one event.
    Mixed,
    /// As one event, the time on a CPU and the waits on late frames' paths.
    LateFrames,
    /// One event, in which every sample lasts until its thread's next: `simpleperf report`'s way.
    UntilNextSample,
}

/// How a view counts and spells samples. Findings do not depend on it.
#[derive(Debug, Default, Clone, Copy)]
pub struct Weighing {
    /// The user's choice, which a recording without waits refuses.
    pub off_cpu: Option<OffCpuMode>,
    /// The view's own. All but `LateFrames` are for a recording that was made with `--trace-offcpu`.
    pub usual_off_cpu: OffCpuMode,
    /// Keeps the waits that `LateFrames` leaves out, marked as idle, for a view with a switch.
    pub keeps_idle_waits: bool,
    pub stacks: StackForm,
    /// Shows the counters of simpleperf's `--add-counter` as events.
    pub added_counters: bool,
}

impl Weighing {
    pub(super) fn mode(self, profile: &Profile) -> Result<OffCpuMode, Error> {
        let (has_waits, has_frames) = (
            profile.waits.event.is_some(),
            !profile.timeline.frames.is_empty(),
        );
        let fits_late_frames = has_waits && has_frames && profile.work_is_time();
        let mode = match (self.off_cpu, self.usual_off_cpu) {
            (Some(_), _) if !has_waits => return Err(Error::NoOffCpu),
            (Some(OffCpuMode::LateFrames), _) if !has_frames => {
                return Err(Error::NoFrames("--trace-offcpu late-frames"));
            }
            (Some(OffCpuMode::LateFrames), _) if !fits_late_frames => OffCpuMode::Mixed,
            (Some(mode), _) => mode,
            (None, OffCpuMode::LateFrames) if fits_late_frames => OffCpuMode::LateFrames,
            (None, _) if !profile.waits.were_asked_for => OffCpuMode::OnCpu,
            (None, OffCpuMode::LateFrames) => OffCpuMode::Mixed,
            (None, usual) => usual,
        };
        // Old recordings count cycles, which cannot be added to nanoseconds.
        Ok(match mode {
            OffCpuMode::Mixed if !profile.work_is_time() => OffCpuMode::UntilNextSample,
            mode => mode,
        })
    }
}

/// Samples, with a row among them for each wait that the view shows.
pub(super) struct Weighed<'a> {
    pub events: Table<Event>,
    pub samples: Cow<'a, Samples>,
    /// By row: how long a wait lasted, and 0 for a sample. Empty if there are no waits.
    lengths: Vec<u64>,
    /// By row: whether it is a wait that no late frame depended on. Empty if there are no waits.
    pub idle: Vec<bool>,
}

impl<'a> Weighed<'a> {
    pub fn new(
        profile: &'a Profile,
        weighing: Weighing,
        late_paths: impl FnOnce() -> LatePaths,
    ) -> Result<Self, Error> {
        let mode = weighing.mode(profile)?;
        let is_one_event = matches!(
            mode,
            OffCpuMode::Mixed | OffCpuMode::LateFrames | OffCpuMode::UntilNextSample
        );
        let mut events = Table::default();
        let shown_as = profile.events.map(|event| {
            let is_shown =
                mode != OffCpuMode::OffCpu && (weighing.added_counters || !event.is_added_counter);
            let event = match is_one_event && event.is_work {
                true => with_waits(event),
                false => event.clone(),
            };
            is_shown.then(|| events.push(event))
        });
        if mode == OffCpuMode::OnCpu && !shown_as.contains(&None) && !profile.has_stack_forms() {
            return Ok(Self {
                events,
                samples: Cow::Borrowed(&profile.samples),
                lengths: Vec::new(),
                idle: Vec::new(),
            });
        }
        let is_apart = matches!(mode, OffCpuMode::OffCpu | OffCpuMode::Separate);
        let of_waits = profile.waits.event.as_ref().filter(|_| is_apart);
        let of_waits = of_waits.map(|event| events.push(with_waits(event)));

        let mut rows = in_recorded_order(profile, mode != OffCpuMode::OnCpu);
        if mode == OffCpuMode::UntilNextSample {
            last_until_next(profile, &mut rows);
        }
        if mode == OffCpuMode::LateFrames {
            rows = split_waits(profile, rows, &late_paths(), weighing.keeps_idle_waits);
        }
        let (mut samples, mut total) = (Samples::default(), 0u64);
        let (mut lengths, mut idle) = (Vec::new(), Vec::new());
        for Row {
            sample,
            is_wait,
            is_idle,
            length,
        } in rows
        {
            let event = of_waits
                .filter(|_| is_wait)
                .or(shown_as[sample.event.index()]);
            let (Some(event), Some(length)) = (event, length) else {
                continue;
            };
            let is_timed = is_wait
                || mode == OffCpuMode::UntilNextSample && profile.events[sample.event].is_work;
            let weight = match is_timed {
                true => length.saturating_mul(profile.thinning.weight_at(sample.time)),
                false => sample.weight,
            };
            total = total.checked_add(weight).ok_or(Error::TooHeavy)?;
            lengths.push(if is_wait { length } else { 0 });
            idle.push(is_idle);
            samples.push(Sample {
                event,
                weight,
                stack: profile.stack_in(weighing.stacks, sample.stack),
                ..sample
            });
        }
        Ok(Self {
            events,
            samples: Cow::Owned(samples),
            lengths,
            idle,
        })
    }

    /// The time that a row covers, if it is a wait.
    #[inline]
    pub fn wait_at(&self, row: usize) -> Option<Range<Time>> {
        let length = *self.lengths.get(row).filter(|&&length| length > 0)?;
        let start = self.samples.get(row).time;
        Some(start..start + length)
    }

    /// Leaves only these parts of a wait, which are in order. Returns whether any is left.
    pub fn clip(&mut self, row: usize, parts: &[Range<Time>]) -> bool {
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else {
            return false;
        };
        let kept: u64 = parts.iter().map(|part| part.end - part.start).sum();
        let factor = self.samples.get(row).weight / self.lengths[row];
        (self.samples.to_mut()).set_time_and_weight(row, first.start, kept.saturating_mul(factor));
        self.lengths[row] = last.end - first.start;
        true
    }
}

fn with_waits(event: &Event) -> Event {
    Event {
        counts_time: true,
        includes_off_cpu: true,
        ..event.clone()
    }
}

struct Row {
    sample: Sample,
    is_wait: bool,
    is_idle: bool,
    /// `None` for a row whose end was not seen, which is left out.
    length: Option<u64>,
}

fn in_recorded_order(profile: &Profile, with_waits: bool) -> Vec<Row> {
    let mut waits = profile.waits.all.iter().filter(|_| with_waits).peekable();
    let mut rows = Vec::with_capacity(profile.samples.len());
    for index in 0..=profile.samples.len() {
        while let Some(wait) = waits.next_if(|it| it.samples_before <= index) {
            rows.push(Row {
                sample: wait.leaving,
                is_wait: true,
                is_idle: false,
                length: wait.end.map(|end| (end - wait.leaving.time).max(1)),
            });
        }
        rows.extend((index < profile.samples.len()).then(|| Row {
            sample: profile.samples.get(index),
            is_wait: false,
            is_idle: false,
            length: Some(0),
        }));
    }
    rows
}

/// Cuts each wait into the parts that lie on late frames' paths, and the idle ones between.
fn split_waits(profile: &Profile, rows: Vec<Row>, paths: &LatePaths, keeps_idle: bool) -> Vec<Row> {
    let mut split = Vec::with_capacity(rows.len());
    for row in rows {
        if !row.is_wait {
            split.push(row);
            continue;
        }
        let mut add = |time: Range<Time>, is_idle: bool| {
            let sample = Sample {
                time: time.start,
                ..row.sample
            };
            let is_kept = !time.is_empty() && (keeps_idle || !is_idle);
            split.extend(is_kept.then(|| Row {
                sample,
                is_wait: true,
                is_idle,
                length: Some(time.end - time.start),
            }));
        };
        let (tid, mut reached) = (profile.threads[row.sample.thread].tid, row.sample.time);
        let end = row.length.map(|it| reached + it);
        // A wait that never ended may be the hang that the last frame is about.
        for part in paths.parts(tid, reached..end.unwrap_or(Time::ALL.end)) {
            add(reached..part.start, true);
            reached = part.end;
            add(part, false);
        }
        add(reached..end.unwrap_or(reached), true);
    }
    split.sort_by_key(|it| it.sample.time);
    split
}

fn last_until_next(profile: &Profile, rows: &mut [Row]) {
    let mut next_seen: FxHashMap<Tid, Time> = FxHashMap::default();
    let is_work = |event: Id<Event>| profile.events[event].is_work;
    for row in rows.iter_mut().rev().filter(|it| is_work(it.sample.event)) {
        let Sample { time, thread, .. } = row.sample;
        let next = next_seen.insert(profile.threads[thread].tid, time);
        let is_same_run =
            |&next: &Time| !(profile.pauses.iter()).any(|it| time < it.start && it.end <= next);
        // The thread's next sample may have been dropped by `--keep`.
        let longest = profile.thinning.kept_after(time);
        row.length = (next.filter(is_same_run)).map(|it| (it - time).max(1).min(longest));
    }
}
