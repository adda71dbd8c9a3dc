//! Hands records out in time order, and counts those that cannot be used.
//!
//! We and simpleperf write in time order. Linux perf copies one CPU's ring after another, and
//! even its rounds can overlap, so its records are sorted as a whole: 16 bytes each, in long runs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Recording;
use super::description::Ending;
use super::event_map::EventMap;
use super::in_band::KernelCode;
use super::walk::Walk;
use crate::attr::{AttrFlag, Event, read_format, sample_type};
use crate::bytes::{Cursor, Put, Words};
use crate::contents::Dialect;
use crate::error::{Error, Fault};
use crate::record::raw::{RawRecord, kind, misc};
use crate::record::{CpuMode, Mmap, Record, Sample, StackStatus, Stamp, context};

/// A damaged file can hold any number of unknown types.
const MAX_KINDS_NAMED: usize = 8;

/// What a pass over the records could not read.
#[derive(Debug)]
pub struct Reading {
    pub warnings: Vec<String>,
    /// Whether the file, or one that was merged into it, is unfinished, or is cut or damaged
    /// among its records.
    pub lacks_records: bool,
}

impl Recording {
    /// Visits the records in time order, each with the index of its event.
    ///
    /// The journal and the ends of rounds are left out, and each lost sample is told of once.
    /// As in perf, a sample of Linux perf's with counters becomes one sample for each counter
    /// that has grown, and a deferred user chain is put back into its samples.
    pub fn read(&self, visit: impl FnMut(usize, &Record)) -> Result<Reading, Error> {
        in_time_order(self, visit).map_err(|fault| fault.at(&self.path))
    }
}

fn in_time_order(
    recording: &Recording,
    visit: impl FnMut(usize, &Record),
) -> Result<Reading, Fault> {
    let mut delivery = Delivery {
        events: recording.events(),
        event_map: recording.event_map.clone(),
        visit,
        splits_counters: recording.dialect() == Dialect::LinuxPerf,
        counter_totals: FxHashMap::default(),
        deferred_chains: FxHashMap::default(),
        tally: Tally::default(),
    };
    let ending = if needs_sorting(recording) {
        let (mut walk, pass) = (recording.walk(), recording.progress.begin_pass());
        let order = delivery.sorted(&mut walk);
        for (done, &(_, offset)) in order.iter().enumerate() {
            if done % 4096 == 0 {
                pass.reach(done, order.len());
            }
            if let Some(raw) = RawRecord::first_of(&recording.records()[offset..]) {
                delivery.deliver(raw);
            }
        }
        Ending::from(&walk)
    } else {
        recording.in_file_order(|_, raw| delivery.deliver(raw))?
    };
    let passed_over = delivery.tally.without_event + delivery.tally.too_short;
    let mut warnings = recording.about.warnings(&ending);
    warnings.extend(delivery.finish()?);
    Ok(Reading {
        warnings,
        lacks_records: passed_over > 0 || recording.about.lacks_records(&ending),
    })
}

fn needs_sorting(recording: &Recording) -> bool {
    let is_timed = |event: &Event| {
        event.attr.samples(sample_type::TIME) && event.attr.flag(AttrFlag::SampleIdAll)
    };
    recording.dialect() == Dialect::LinuxPerf && recording.events().iter().all(is_timed)
}

struct Delivery<'a, F> {
    events: &'a [Event],
    event_map: EventMap,
    visit: F,
    splits_counters: bool,
    /// By id, and by thread if each thread has its own counter.
    counter_totals: FxHashMap<(u64, u32), u64>,
    /// By thread and cookie.
    deferred_chains: FxHashMap<(u32, u64), Words<'a>>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    has_samples: bool,
    has_hardware_trace: bool,
    without_event: u64,
    too_short: u64,
    unknown_kinds: BTreeMap<u32, u64>,
    lost_as_it_happened: u64,
    lost_in_summary: u64,
    last_time: u64,
}

impl<'a, F: FnMut(usize, &Record)> Delivery<'a, F> {
    /// Each record's time and offset. What perf made up has no time, and so comes first.
    fn sorted(&mut self, walk: &mut Walk<'a>) -> Vec<(u64, usize)> {
        let mut order = Vec::new();
        for (offset, raw) in walk {
            if raw.kind == kind::CALLCHAIN_DEFERRED {
                self.tally.too_short += u64::from(self.note_deferred_chain(raw).is_none());
            } else {
                order.push((
                    raw_time(self.events, &self.event_map, raw).unwrap_or(0),
                    offset,
                ));
            }
        }
        order.sort_by_key(|&(time, _)| time);
        order
    }

    fn note_deferred_chain(&mut self, raw: RawRecord<'a>) -> Option<()> {
        let stamp = raw.trailer(&self.events[self.event_map.event_of(raw)?].attr)?;
        let mut body = Cursor(raw.body);
        let (cookie, count) = (body.u64()?, body.u64()?);
        self.deferred_chains
            .insert((stamp.tid, cookie), body.words(count)?);
        Some(())
    }

    #[inline]
    fn deliver(&mut self, raw: RawRecord) {
        if raw.kind != kind::SAMPLE && !self.admits(raw) {
            return;
        }
        let Some(event) = self.event_map.event_of(raw) else {
            self.tally.without_event += 1;
            return;
        };
        let attr = &self.events[event].attr;
        let Some(record) = Record::from_raw(attr, raw) else {
            self.tally.too_short += 1;
            return;
        };
        let tally = &mut self.tally;
        tally.last_time = tally.last_time.max(record.time());
        match record {
            Record::Sample(ref sample) => {
                tally.has_samples = true;
                if let Some(cookie) = deferral_cookie(sample.callchain) {
                    return self.deliver_deferred(event, *sample, cookie);
                }
                if self.splits_counters && !sample.counters.is_empty() {
                    return self.deliver_counters(event, *sample);
                }
            }
            Record::Other {
                kind: kind::KSYMBOL,
                body,
            } => {
                if let Some(code) = KernelCode::parse(body).filter(|it| !it.is_removed) {
                    let stamp = raw.trailer(attr).unwrap_or_default();
                    return (self.visit)(event, &Record::Mmap(mapping_of(&code, stamp)));
                }
            }
            Record::Lost { count, .. } if raw.kind == kind::LOST => {
                tally.lost_as_it_happened = tally.lost_as_it_happened.saturating_add(count);
            }
            // perf's closing totals. The kernel's own records of this type have a time.
            Record::Lost { stamp, count }
                if stamp.time == 0 && attr.read_format() & read_format::LOST != 0 =>
            {
                tally.lost_in_summary = tally.lost_in_summary.saturating_add(count);
                return;
            }
            _ => {}
        }
        (self.visit)(event, &record);
    }

    fn deliver_deferred(&mut self, event: usize, mut sample: Sample, cookie: u64) {
        let chain = sample.callchain.as_bytes();
        let mut chain = chain[..chain.len() - 16].to_vec();
        match self.deferred_chains.get(&(sample.stamp.tid, cookie)) {
            Some(user) => {
                chain.put_u64(context::USER);
                chain.extend_from_slice(user.as_bytes());
            }
            None => sample.status = StackStatus::Cut,
        }
        let sample = Sample {
            callchain: Words::new(&chain),
            ..sample
        };
        match self.splits_counters && !sample.counters.is_empty() {
            true => self.deliver_counters(event, sample),
            false => (self.visit)(event, &Record::Sample(sample)),
        }
    }

    fn deliver_counters(&mut self, leader: usize, mut sample: Sample) {
        let is_per_thread = self.events[leader].attr.flag(AttrFlag::Inherit);
        let thread = if is_per_thread { sample.stamp.tid } else { 0 };
        for (id, total) in sample.counters.iter() {
            let Some(event) = self.event_map.event_of_id(id) else {
                self.tally.without_event += 1;
                continue;
            };
            let before = self.counter_totals.insert((id, thread), total).unwrap_or(0);
            // A total that fell belongs to a new thread with an old one's id.
            sample.period = total.checked_sub(before).unwrap_or(total);
            sample.stamp.id = id;
            if sample.period != 0 {
                (self.visit)(event, &Record::Sample(sample));
            }
        }
    }

    /// Whether a record other than a sample is for the caller.
    fn admits(&mut self, raw: RawRecord) -> bool {
        match raw.kind {
            kind::FINISHED_ROUND => {}
            kind::EVENT_ID => self.event_map.learn(raw),
            kind::AUXTRACE => self.tally.has_hardware_trace = true,
            kind::LOST_SAMPLES if raw.misc & misc::LOST_TO_FILTER != 0 => {}
            known if kind::name(known).is_some() => return true,
            unknown => *self.tally.unknown_kinds.entry(unknown).or_default() += 1,
        }
        false
    }

    fn finish(mut self) -> Result<Vec<String>, Fault> {
        let tally = self.tally;
        // The totals repeat the LOST records, and add what was lost after the last of those.
        if tally.lost_in_summary > tally.lost_as_it_happened {
            let stamp = Stamp {
                time: tally.last_time,
                ..Stamp::default()
            };
            let count = tally.lost_in_summary - tally.lost_as_it_happened;
            (self.visit)(0, &Record::Lost { stamp, count });
        }
        if tally.has_hardware_trace && !tally.has_samples {
            return Err(Fault::Unsupported {
                what: "it holds a hardware trace, not samples",
                remedy: "decode it first with `perf inject --itrace`",
            });
        }
        Ok(tally.warnings())
    }
}

#[inline]
fn deferral_cookie(chain: Words) -> Option<u64> {
    let marker = chain.len().checked_sub(2)?;
    chain
        .get(marker + 1)
        .filter(|_| chain.get(marker) == Some(context::USER_DEFERRED))
}

fn mapping_of<'a>(code: &KernelCode<'a>, stamp: Stamp) -> Mmap<'a> {
    Mmap {
        stamp,
        mode: CpuMode::Kernel,
        pid: u32::MAX,
        start: code.start,
        len: code.len,
        path: code.name,
        ..Mmap::default()
    }
}

#[inline]
fn raw_time(events: &[Event], event_map: &EventMap, raw: RawRecord) -> Option<u64> {
    raw.time(&events[event_map.event_of(raw)?].attr)
}

impl Tally {
    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.has_hardware_trace {
            warnings.push("the recording's hardware trace was not decoded".to_owned());
        }
        let mut passed_over = |count: u64, what: &str| {
            if count > 0 {
                let plural = if count == 1 { "" } else { "s" };
                warnings.push(format!("passed over {count} record{plural} {what}"));
            }
        };
        passed_over(self.without_event, "of no known event");
        passed_over(self.too_short, "with missing fields");
        for (kind, &count) in self.unknown_kinds.iter().take(MAX_KINDS_NAMED) {
            passed_over(count, &format!("of unknown type {kind}"));
        }
        let others = self.unknown_kinds.values().skip(MAX_KINDS_NAMED).sum();
        passed_over(others, "of other unknown types");
        warnings
    }
}
