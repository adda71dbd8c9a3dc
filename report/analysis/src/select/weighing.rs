//! Turns a profile's samples and waits into the rows that a view adds up.

use std::borrow::Cow;
use std::ops::Range;

use frameperf_profile::{Event, Id, Profile, Sample, Samples, StackForm, Table, Tid, Time};
use rustc_hash::FxHashMap;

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
    /// One event, in which every sample lasts until its thread's next: `simpleperf report`'s way.
    UntilNextSample,
}

/// How a view counts and spells samples. Findings do not depend on it.
#[derive(Debug, Default, Clone, Copy)]
pub struct Weighing {
    /// The user's choice, which a recording without waits refuses.
    pub off_cpu: Option<OffCpuMode>,
    /// The view's own, for a recording that was made with `--trace-offcpu`.
    pub usual_off_cpu: OffCpuMode,
    pub stacks: StackForm,
    /// Shows the counters of simpleperf's `--add-counter` as events.
    pub added_counters: bool,
}

impl Weighing {
    fn mode(self, profile: &Profile) -> Result<OffCpuMode, Error> {
        let mode = match self.off_cpu {
            Some(_) if profile.waits.event.is_none() => return Err(Error::NoOffCpu),
            Some(mode) => mode,
            None if profile.waits.were_asked_for => self.usual_off_cpu,
            None => OffCpuMode::OnCpu,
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
}

impl<'a> Weighed<'a> {
    pub fn new(profile: &'a Profile, weighing: Weighing) -> Result<Self, Error> {
        let mode = weighing.mode(profile)?;
        let is_one_event = matches!(mode, OffCpuMode::Mixed | OffCpuMode::UntilNextSample);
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
            });
        }
        let is_apart = matches!(mode, OffCpuMode::OffCpu | OffCpuMode::Separate);
        let of_waits = profile.waits.event.as_ref().filter(|_| is_apart);
        let of_waits = of_waits.map(|event| events.push(with_waits(event)));

        let mut rows = in_recorded_order(profile, mode != OffCpuMode::OnCpu);
        if mode == OffCpuMode::UntilNextSample {
            last_until_next(profile, &mut rows);
        }
        let (mut samples, mut lengths, mut total) = (Samples::default(), Vec::new(), 0u64);
        for Row {
            sample,
            is_wait,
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
                length: wait.end.map(|end| (end - wait.leaving.time).max(1)),
            });
        }
        rows.extend((index < profile.samples.len()).then(|| Row {
            sample: profile.samples.get(index),
            is_wait: false,
            length: Some(0),
        }));
    }
    rows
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
