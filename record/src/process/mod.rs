//! Turns the kernel's records, in time order, into those of the file: mappings get build-ids,
//! stacks are unwound, and the symbols that were hit are stored.

mod art;
mod delay;
mod duplicates;
mod files;
mod flight;
mod former_program;
mod hits;
mod image;
mod jit;
mod kernel_names;
mod map_name;
pub mod mapped_file;
mod outsiders;
mod stacks;
pub mod symfs;
mod system;
mod tally;
mod vdso;
mod versions;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use frameperf_perfdata::{Attr, AttrFlag, Comm, Mmap, Record, RecordStats, Sample, Stamp, Writer};

pub use self::art::listed_art_code;
use self::art::{Art, Finding};
use self::delay::{Delay, Held};
use self::duplicates::Duplicates;
use self::files::Files;
use self::flight::FlightRecorder;
use self::former_program::FormerPrograms;
use self::hits::Hits;
use self::image::Image;
use self::jit::Jit;
use self::outsiders::Outsiders;
use self::stacks::Stack;
pub use self::stacks::{StackOptions, Stacks};
use self::system::System;
pub use self::tally::Tally;
use crate::args::RecordArgs;
use crate::capture::{Batch, Entry};
use crate::kernel::counters::Counters;
use crate::kernel::procfs;
use crate::kernel::scheduling::WakeUps;

/// Bounds the work for one sample. Later ones name what it had to leave.
const MOST_UNWINDS: usize = 512;

pub struct Processor {
    /// As the kernel has them.
    attrs: Vec<Attr>,
    writer: Writer,
    duplicates: Option<Duplicates>,
    system: System,
    former_programs: FormerPrograms,
    outsiders: Outsiders,
    files: Files,
    stacks: Stacks,
    hits: Hits,
    jit: Jit,
    art: Art,
    delay: Delay,
    flight: Option<FlightRecorder>,
    /// The time of the newest record.
    now: u64,
    tally: Tally,
    /// The counts as the file last got them.
    stored: RecordStats,
}

impl Processor {
    pub fn new(
        writer: Writer,
        attrs: Vec<Attr>,
        stacks: Stacks,
        args: &RecordArgs,
    ) -> io::Result<Self> {
        Ok(Processor {
            art: Art::new(attrs[0].flag(AttrFlag::UseClockid)),
            attrs,
            writer,
            duplicates: None,
            system: System::default(),
            former_programs: FormerPrograms::default(),
            outsiders: Outsiders::default(),
            files: Files::new(args.symfs.clone()),
            stacks,
            hits: Hits::start()?,
            jit: Jit::new(),
            delay: Delay::default(),
            flight: args.keep.is_some().then(FlightRecorder::new),
            now: 0,
            tally: Tally::default(),
            stored: RecordStats::default(),
        })
    }

    pub fn expect_wake_ups(&mut self, wake_ups: Option<WakeUps>) {
        self.outsiders.wake_ups = wake_ups;
    }

    /// To be called whenever events were opened.
    pub fn expect_events(&mut self, counters: &Counters) {
        self.outsiders.expect_events(counters);
        if counters.may_overlap {
            self.duplicates = Some(Duplicates::new(counters.sources.clone()));
        }
    }

    pub fn set_meta(&mut self, key: &str, value: &str) -> io::Result<()> {
        self.writer.set_meta(key, value)
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn bytes_written(&self) -> u64 {
        self.writer.bytes_written()
    }

    pub fn announce_kernel(&mut self) -> io::Result<()> {
        self.hits.kernel = Some(files::announce_kernel(&mut self.writer)?);
        Ok(())
    }

    /// Adds what the kernel would have said of a process had we been there from its start.
    pub fn announce(&mut self, pid: u32) -> io::Result<()> {
        self.system.add_thread(pid, pid);
        let threads = procfs::threads(pid);
        for &tid in &threads {
            self.announce_thread(pid, tid);
        }
        let stamp = self.stamp(pid, pid);
        for mmap in procfs::code_mappings(pid, &procfs::maps(pid, &threads)) {
            self.map(Mmap { stamp, ..mmap }, None)?;
        }
        Ok(())
    }

    /// Takes a first look at a batch, to open its files while their processes still live.
    pub fn preview(&mut self, batch: &Batch) -> io::Result<()> {
        for entry in batch.entries.iter().filter(|entry| !entry.is_sample) {
            if let Ok(Record::Mmap(mmap)) = Record::parse(&self.attrs[0], batch.record(entry)) {
                self.files
                    .open(&mmap, self.mapped_at(&mmap), &self.hits, &mut self.writer)?;
            }
        }
        let losses = batch.losses;
        self.tally.stats.dropped_by_recorder += losses.dropped;
        self.tally.stats.lost_in_kernel += losses.in_kernel;
        self.tally.stats.lost_side_records += losses.side_records;
        self.hold_lost(losses.dropped + losses.in_kernel);
        if losses.side_records > 0 {
            self.system.doubt_everything();
        }
        for (gap, cpu) in &batch.switch_gaps {
            self.tally.switch_gaps += 1;
            let line = format!("{} {} {cpu}\n", gap.start, gap.end);
            self.attach("switch_gaps", line.as_bytes())?;
        }
        Ok(())
    }

    pub fn take(&mut self, entry: &Entry, bytes: &[u8]) -> io::Result<()> {
        let event = usize::from(entry.event);
        let Ok(mut record) = Record::parse(&self.attrs[event], bytes) else {
            self.tally.stats.dropped_by_recorder += u64::from(entry.is_sample);
            return Ok(());
        };
        // One waker's wake-ups rightly come from the events of many threads.
        let is_wake_up = entry.is_sample && self.outsiders.is_wake_up(event);
        if !is_wake_up && (self.duplicates.as_mut()).is_some_and(|it| it.is_duplicate(&record)) {
            return Ok(());
        }
        // A record from a CPU that stalled for long must not break the file's order.
        self.now = self.now.max(entry.time);
        record.set_time(self.now);
        self.jit.follow(&record, self.now, &mut self.writer)?;
        self.art.follow(&record);
        match record {
            Record::Sample(sample)
                if is_wake_up && self.outsiders.is_needless(&sample, &self.system) => {}
            Record::Sample(sample) if is_wake_up && !self.system.has_process(sample.stamp.pid) => {
                self.name_outsider(sample.stamp);
                self.delay
                    .push(Held::sample(event, sample, Stack::default(), false));
            }
            Record::Sample(sample) => self.take_sample(event, sample, entry.is_shortened)?,
            Record::Mmap(mmap) => self.map(mmap.clone(), self.mapped_at(&mmap))?,
            Record::Other { .. } => {}
            other => self.follow(other),
        }
        while self.delay.is_full() {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// Writes the records that have waited long enough, after the symbols that they need.
    /// `quiet` is how long no record has come, since their own clock stands still meanwhile.
    pub fn write_due(&mut self, quiet: Duration) -> io::Result<()> {
        let time = self
            .now
            .saturating_add(quiet.as_nanos().try_into().unwrap_or(u64::MAX));
        self.hits
            .exchange(&mut self.writer, &mut self.tally.unreadable_files)?;
        while self.delay.has_due(time) {
            self.write_oldest()?;
        }
        Ok(())
    }

    pub fn attach(&mut self, kind: &str, bytes: &[u8]) -> io::Result<()> {
        self.writer.add_attachment(kind, bytes)
    }

    /// Stores the markers that came since the last call, which are all that ended by `now`.
    pub fn take_markers(&mut self, attachment: Option<Vec<u8>>, now: u64) -> io::Result<()> {
        if let Some(bytes) = &attachment {
            // Markers would be a quarter of a selection's size.
            let packed = self
                .flight
                .is_some()
                .then(|| frameperf_frames::Capture::pack(bytes));
            self.attach(
                frameperf_frames::ATTACHMENT,
                packed.as_ref().unwrap_or(bytes),
            )?;
        }
        let Some(flight) = &mut self.flight else {
            return Ok(());
        };
        flight.add_markers(&attachment.unwrap_or_default());
        flight.advance(now, &mut self.writer, &mut self.tally)
    }

    /// Makes all that was written survive the recorder's death.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.files.check();
        self.jit.store(&mut self.writer)?;
        if self.stored != self.tally.stats {
            self.store_counts()?;
        }
        self.writer.checkpoint()
    }

    /// `lost` is from [`Counters::lost`]. Returns the counts and the file's size.
    pub fn finish(mut self, (samples, side_records): (u64, u64)) -> io::Result<(Tally, u64)> {
        let stats = &mut self.tally.stats;
        let untold = samples.saturating_sub(stats.lost_in_kernel);
        stats.lost_in_kernel += untold;
        stats.lost_side_records = stats.lost_side_records.max(side_records);
        self.hold_lost(untold);
        self.write_due(Duration::MAX)?;
        if let Some(flight) = &mut self.flight {
            flight.finish(&mut self.writer, &mut self.tally)?;
        }
        self.jit.store(&mut self.writer)?;
        self.store_counts()?;
        self.writer.checkpoint()?;
        self.hits
            .finish(&mut self.writer, &mut self.tally.unreadable_files)?;
        Ok((self.tally, self.writer.finish()?))
    }

    fn store_counts(&mut self) -> io::Result<()> {
        self.stored = self.tally.stats;
        if self.tally.unnamed_java > 0 {
            let count = self.tally.unnamed_java.to_string();
            self.writer.set_meta("unnamed_java_samples", &count)?;
        }
        if self.tally.left_out > 0 {
            let count = self.tally.left_out.to_string();
            self.writer.set_meta("left_out_samples", &count)?;
        }
        self.writer.set_stats(&self.tally.stats)
    }

    fn take_sample(&mut self, event: usize, sample: Sample, is_shortened: bool) -> io::Result<()> {
        let Stamp { pid, tid, .. } = sample.stamp;
        if self.system.needs_announcing(pid) {
            self.announce(pid)?;
        }
        if !self.system.has_thread(pid, tid) {
            self.announce_thread(pid, tid);
        }
        self.tally.stats.shortened_stacks += u64::from(is_shortened);
        let space = self.system.space(pid);
        let attr = &self.attrs[event];
        let sample = match self.stacks.user_ip(attr, &sample) {
            Some(ip) if self.former_programs.owns(&sample, ip, space) => {
                former_program::kernel_part(sample)
            }
            _ => sample,
        };
        let stack = self.stack_of(event, &sample, is_shortened)?;
        let space = self.system.space(pid);
        self.hits.note(&sample, &stack.words, space);
        self.delay
            .push(Held::sample(event, sample, stack, self.stacks.keeps_raw()));
        Ok(())
    }

    /// Maps the Java code on the stack as it comes to light.
    fn stack_of(&mut self, event: usize, sample: &Sample, is_shortened: bool) -> io::Result<Stack> {
        let (stamp, mut unwinds) = (sample.stamp, 0);
        loop {
            for cover in self.art.advance(stamp, self.system.space(stamp.pid)) {
                let image = self
                    .files
                    .open(&cover, None, &self.hits, &mut self.writer)?;
                self.place(cover, image);
            }
            let space = self.system.space(stamp.pid);
            let stack = self
                .stacks
                .of(&self.attrs[event], sample, space, is_shortened);
            let addresses = std::iter::once(sample.ip).chain(stack.words.iter().copied());
            unwinds += 1;
            match self
                .art
                .examine(stamp, addresses, space, &mut self.writer)?
            {
                Finding::Nothing => return Ok(stack),
                Finding::Named(mmap, image) if unwinds < MOST_UNWINDS => {
                    self.place(mmap, Some(image))
                }
                Finding::Searched if unwinds < MOST_UNWINDS => {}
                _ => {
                    self.tally.unnamed_java += 1;
                    return Ok(stack);
                }
            }
        }
    }

    fn follow(&mut self, record: Record) {
        match &record {
            Record::Comm(comm) if comm.is_exec => {
                // The old program's stacks say nothing of the new one's.
                for held in self.delay.joinable_of(comm.pid) {
                    held.join_late(&mut self.stacks);
                }
                self.stacks.forget(comm.tid);
                self.former_programs.exec(comm.tid);
                self.system.exec(comm.pid);
            }
            Record::Fork(task) => self.system.fork(task),
            Record::Switch(switch) if switch.other.is_some() => self.name_outsider(switch.stamp),
            Record::Throttle { .. } => self.tally.stats.throttles += 1,
            _ => {}
        }
        self.delay.push(Held::side(record));
    }

    fn map(&mut self, mmap: Mmap, mapped_at: Option<u64>) -> io::Result<()> {
        let image = self
            .files
            .open(&mmap, mapped_at, &self.hits, &mut self.writer)?;
        self.jit.map(&mmap);
        self.art.map(&mmap);
        self.place(mmap, image);
        Ok(())
    }

    /// Adds a mapping to its process and to the file, under the name of its image.
    fn place(&mut self, mmap: Mmap, image: Option<Arc<Image>>) {
        let mut mmap = Mmap {
            path: map_name::without_deleted(mmap.path),
            ..mmap
        };
        if let Some(image) = &image {
            mmap.path = &image.path;
            mmap.file = image.file.clone();
            mmap.file_offset -= image.start_in_file().min(mmap.file_offset);
        }
        self.system.map(&mmap, image.clone());
        self.delay.push(Held::side(Record::Mmap(mmap)));
    }

    fn announce_thread(&mut self, pid: u32, tid: u32) {
        self.system.add_thread(pid, tid);
        self.name_thread(pid, tid);
    }

    fn name_outsider(&mut self, Stamp { pid, tid, .. }: Stamp) {
        if !self.system.has_thread(pid, tid) && self.outsiders.needs_name(tid) {
            self.name_thread(pid, tid);
        }
    }

    fn name_thread(&mut self, pid: u32, tid: u32) {
        let is_idle_task = tid == 0;
        let name = procfs::thread_name(pid, tid).or_else(|| is_idle_task.then(|| "swapper".into()));
        if let Some(name) = &name {
            self.delay.push(Held::side(Record::Comm(Comm {
                stamp: self.stamp(pid, tid),
                pid,
                tid,
                is_exec: false,
                name,
            })));
        }
    }

    fn hold_lost(&mut self, count: u64) {
        if count > 0 {
            let stamp = self.stamp(u32::MAX, u32::MAX);
            self.delay.push(Held::side(Record::Lost { stamp, count }));
        }
    }

    fn write_oldest(&mut self) -> io::Result<()> {
        let Some(mut held) = self.delay.pop() else {
            return Ok(());
        };
        held.join_late(&mut self.stacks);
        // Only now, since a dying thread is still sampled, and its last stacks may need joining.
        if let Record::Exit(task) = held.record() {
            self.stacks.forget(task.tid);
            self.former_programs.forget(task.tid);
            let was_known = self.system.has_process(task.pid);
            if self.system.exit(task.pid, task.tid) {
                self.art.forget(task.pid);
                if was_known {
                    self.jit.end(task.pid, task.stamp.time, &mut self.writer)?;
                }
            }
        }
        match &mut self.flight {
            Some(flight) => flight.push(held, &mut self.writer, &mut self.tally),
            None => held.write(1, &mut self.writer, &mut self.tally),
        }
    }

    fn stamp(&self, pid: u32, tid: u32) -> Stamp {
        Stamp {
            pid,
            tid,
            time: self.now,
            ..Stamp::default()
        }
    }

    fn mapped_at(&self, mmap: &Mmap) -> Option<u64> {
        self.attrs[0]
            .flag(AttrFlag::UseClockid)
            .then_some(mmap.stamp.time)
    }
}
