//! Routes each record: past the filters for repeats and strangers, to the programs and the file.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use frameperf_frames::Capture;
use frameperf_perfdata::{AttrFlag, Record, Stamp, Writer};

use super::delay::Held;
use super::duplicates::Duplicates;
use super::open_waits::OpenWaits;
use super::outsiders::Outsiders;
use super::programs::{self, Programs};
use super::sink::Sink;
use super::stacks::Stack;
use super::tally::Tally;
use crate::capture::{Batch, Entry, Snapshot, WindowsStack, WineThreads};
use crate::kernel::counters::Lost;
use crate::kernel::setup::Setup;
use crate::kernel::sources::Sources;
use crate::plan::Plan;

pub struct Processor {
    sources: Sources,
    duplicates: Option<Duplicates>,
    outsiders: Outsiders,
    open_waits: OpenWaits,
    /// In time order. Each waits for the records up to its end.
    snapshots: VecDeque<Snapshot>,
    /// Likewise.
    windows_stacks: VecDeque<WindowsStack>,
    programs: Programs,
    sink: Sink,
}

impl Processor {
    pub fn new(writer: Writer, plan: &Plan, setup: &Setup) -> io::Result<Self> {
        let mut sink = Sink::new(writer, plan.keeps_only_jank);
        sink.tally.counted_events = plan.counted_events();
        Ok(Processor {
            sources: setup.sources.share(),
            duplicates: None,
            outsiders: Outsiders::new(setup.sources.share()),
            open_waits: OpenWaits::default(),
            snapshots: VecDeque::new(),
            windows_stacks: VecDeque::new(),
            programs: Programs::new(plan, setup)?,
            sink,
        })
    }

    /// To be called before the first record, and whenever `setup` has gained events.
    pub fn expect_events(&mut self, setup: &Setup) -> io::Result<()> {
        self.outsiders.wake_ups = setup.scheduling.as_ref().and_then(|it| it.wake_ups.clone());
        if (setup.events.iter()).any(|it| !it.attr.flag(AttrFlag::ExcludeKernel)) {
            self.programs.announce_kernel(&mut self.sink)?;
        }
        Ok(())
    }

    /// From now on a thread may have two events of a kind.
    pub fn expect_duplicates(&mut self) {
        (self.duplicates).get_or_insert_with(|| Duplicates::new(self.sources.share()));
    }

    /// For what describes the recording. Records go through [`Processor::take`].
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.sink.writer
    }

    pub fn tally(&self) -> &Tally {
        &self.sink.tally
    }

    pub fn bytes_written(&self) -> u64 {
        self.sink.writer.bytes_written()
    }

    pub fn announce(&mut self, pid: u32) -> io::Result<()> {
        self.programs.announce(pid, &mut self.sink)
    }

    /// Takes a first look at a batch and its `changes`: opens its files, and counts its losses.
    pub fn preview(&mut self, batch: &Batch, changes: &[Record]) -> io::Result<()> {
        self.programs.preview(changes, &mut self.sink)?;
        let (losses, stats) = (batch.losses, &mut self.sink.tally.stats);
        stats.dropped_by_recorder += losses.dropped;
        stats.lost_in_kernel += losses.in_kernel;
        stats.lost_side_records += losses.side_records;
        self.sink.tally.sparse += losses.sparse;
        self.sink.hold_lost(losses.dropped + losses.in_kernel);
        if losses.side_records > 0 {
            self.programs.system.doubt_everything();
        }
        for gap in &batch.gaps {
            let line = format!("{} {} {}\n", gap.time.start, gap.time.end, gap.cpu);
            if gap.hides_switches {
                self.sink.tally.switch_gaps += 1;
                self.open_waits.lose_until(gap.time.end);
                (self.writer()).add_attachment("switch_gaps", line.as_bytes())?;
            }
            if !gap.is_in_side_ring {
                (self.writer()).add_attachment("sample_gaps", line.as_bytes())?;
            }
        }
        Ok(())
    }

    pub fn add_snapshot(&mut self, snapshot: Snapshot) {
        self.snapshots.push_back(snapshot);
    }

    pub fn wine_threads(&self) -> &WineThreads {
        &self.programs.wine.watched
    }

    pub fn add_windows_stack(&mut self, copy: WindowsStack) {
        // One that comes after later records can no longer be checked against them.
        if copy.time.start >= self.sink.now {
            self.windows_stacks.push_back(copy);
        }
    }

    /// Gives waits their stacks. All records from before `time` must have been taken.
    pub fn take_snapshots_before(&mut self, time: u64) -> io::Result<()> {
        while self
            .windows_stacks
            .front()
            .is_some_and(|it| it.time.end < time)
            && let Some(copy) = self.windows_stacks.pop_front()
        {
            self.programs.take_windows_stack(copy, &mut self.sink);
        }
        while self.snapshots.front().is_some_and(|it| it.time.end < time)
            && let Some(snapshot) = self.snapshots.pop_front()
        {
            if let Some(since) = self.open_waits.claim(snapshot.tid, &snapshot.time) {
                self.sink.now = self.sink.now.max(snapshot.time.end);
                (self.programs).take_snapshot(&snapshot, since, &mut self.sink)?;
            }
        }
        Ok(())
    }

    pub fn take(&mut self, entry: &Entry, bytes: &[u8]) -> io::Result<()> {
        self.take_snapshots_before(entry.time)?;
        let (event, sink) = (usize::from(entry.event), &mut self.sink);
        let attr = self.sources.attr(event);
        let Ok(mut record) = Record::parse(attr, bytes) else {
            sink.tally.stats.dropped_by_recorder += u64::from(entry.is_sample);
            return Ok(());
        };
        // One waker's wake-ups rightly come from the events of many threads.
        let is_wake_up = entry.is_sample && self.outsiders.is_wake_up(event);
        if !is_wake_up && (self.duplicates.as_mut()).is_some_and(|it| it.is_duplicate(&record)) {
            return Ok(());
        }
        // A record from a CPU that stalled for long must not break the file's order.
        sink.now = sink.now.max(entry.time);
        record.set_time(sink.now);
        self.programs.advance(&record, sink)?;
        let system = &self.programs.system;
        match record {
            Record::Sample(sample) if is_wake_up && self.outsiders.is_needless(&sample, system) => {
            }
            Record::Sample(sample) if is_wake_up && !system.has_process(sample.stamp.pid) => {
                self.name_outsider(sample.stamp);
                (self.sink.delay).push(Held::sample(event, sample, Stack::default(), false));
            }
            Record::Sample(sample) => {
                (self.programs).take_sample(event, attr, sample, entry.is_shortened, sink)?;
            }
            Record::Other { .. } => {}
            other => self.follow(other)?,
        }
        while self.sink.delay.is_full() {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// Writes the records that have waited long enough, after the symbols that they need.
    /// `quiet` is how long no record has come, since their own clock stands still meanwhile.
    pub fn write_due(&mut self, quiet: Duration) -> io::Result<()> {
        let time = (self.sink.now).saturating_add(quiet.as_nanos().try_into().unwrap_or(u64::MAX));
        self.programs.store_symbols(&mut self.sink)?;
        while self.sink.delay.has_due(time) {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// `capture` has all frames that ended by `now` and are not yet stored.
    pub fn store_frames(&mut self, capture: Capture, now: u64) -> io::Result<()> {
        self.sink.store_frames(capture, now)
    }

    /// Makes all that was written survive the recorder's death.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.programs.checkpoint(&mut self.sink)?;
        self.sink.checkpoint()
    }

    /// Takes the kernel's totals of what it lost. Returns the counts and the file's size.
    pub fn finish(mut self, lost: Lost) -> io::Result<(Tally, u64)> {
        self.sink.tally.lost_state_samples = lost.state_samples;
        let stats = &mut self.sink.tally.stats;
        let untold = (lost.samples + lost.state_samples).saturating_sub(stats.lost_in_kernel);
        stats.lost_in_kernel = stats.lost_in_kernel + untold - lost.state_samples;
        stats.lost_side_records = stats.lost_side_records.max(lost.side_records);
        self.sink.hold_lost(untold);
        self.write_due(Duration::MAX)?;
        self.sink.flush()?;
        self.checkpoint()?;
        self.programs.finish(&mut self.sink)?;
        Ok((self.sink.tally, self.sink.writer.finish()?))
    }

    fn follow(&mut self, record: Record) -> io::Result<()> {
        match &record {
            Record::Switch(switch) if switch.other.is_some() => self.name_outsider(switch.stamp),
            Record::Throttle { .. } => self.sink.tally.stats.throttles += 1,
            _ => {}
        }
        self.open_waits.follow(&record);
        self.programs.follow(record, &mut self.sink)
    }

    fn name_outsider(&mut self, Stamp { pid, tid, .. }: Stamp) {
        if !self.programs.system.has_thread(pid, tid) && self.outsiders.needs_name(tid) {
            programs::name_thread(pid, tid, &mut self.sink);
        }
    }

    fn write_oldest(&mut self) -> io::Result<()> {
        let Some(mut held) = self.sink.delay.pop() else {
            return Ok(());
        };
        self.programs.release(&mut held, &mut self.sink)?;
        self.sink.write(held)
    }
}
