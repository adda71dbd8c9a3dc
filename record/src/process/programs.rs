//! What the recorded programs have mapped, and from that each sample's stack and names.

use std::io;
use std::sync::Arc;

use frameperf_perfdata::{Attr, Comm, CpuMode, Mmap, Record, Sample, Stamp};

use super::art::{Art, Finding};
use super::delay::Held;
use super::files::{self, Files};
use super::former_program::{self, FormerPrograms};
use super::hits::Hits;
use super::image::Image;
use super::jit::Jit;
use super::sink::Sink;
use super::stacks::{Stack, StackOptions, Stacks};
use super::system::{Space, System};
use crate::capture::Snapshot;
use crate::kernel::procfs;
use crate::kernel::setup::Setup;
use crate::libraries::map_name;
use crate::plan::Plan;

/// Bounds the work for one sample. Later ones name what it had to leave.
const MOST_UNWINDS: usize = 512;

pub struct Programs {
    pub system: System,
    former_programs: FormerPrograms,
    files: Files,
    stacks: Stacks,
    hits: Hits,
    jit: Jit,
    art: Art,
    has_monotonic_clock: bool,
}

impl Programs {
    pub fn new(plan: &Plan, setup: &Setup) -> io::Result<Programs> {
        let has_monotonic_clock = setup.basis.has_monotonic_clock();
        Ok(Programs {
            system: System::default(),
            former_programs: FormerPrograms::default(),
            files: Files::new(plan.symfs.clone()),
            stacks: Stacks::new(StackOptions {
                arch: setup.arch,
                unwind: plan.unwinds,
                join: plan.joins_stacks,
                trusts_frame_pointers: plan.trusts_frame_pointers,
            }),
            hits: Hits::start()?,
            jit: Jit::new(plan),
            art: Art::new(has_monotonic_clock),
            has_monotonic_clock,
        })
    }

    /// Does nothing the second time.
    pub fn announce_kernel(&mut self, sink: &mut Sink) -> io::Result<()> {
        if self.hits.kernel.is_none() {
            self.hits.kernel = Some(files::announce_kernel(&mut sink.writer)?);
        }
        Ok(())
    }

    /// Adds what the kernel would have said of a process had we been there from its start.
    pub fn announce(&mut self, pid: u32, sink: &mut Sink) -> io::Result<()> {
        self.system.add_thread(pid, pid);
        self.files.sandboxes.look_at(pid);
        let threads = procfs::threads(pid);
        for &tid in &threads {
            self.announce_thread(pid, tid, sink);
        }
        let stamp = sink.stamp(pid, pid);
        for mmap in procfs::code_mappings(pid, &procfs::maps(pid, &threads)) {
            self.map(Mmap { stamp, ..mmap }, None, sink)?;
        }
        Ok(())
    }

    /// Opens a mapped file ahead of its turn, while its process still lives.
    pub fn preview(&mut self, mmap: &Mmap, sink: &mut Sink) -> io::Result<()> {
        let mapped_at = self.mapped_at(mmap);
        self.files.sandboxes.look_at(mmap.pid);
        (self
            .files
            .open(mmap, mapped_at, &self.hits, &mut sink.writer))
        .map(drop)
    }

    /// Comes first for every record, since generated code changes with time.
    pub fn advance(&mut self, record: &Record, sink: &mut Sink) -> io::Result<()> {
        (self.jit).follow(
            record,
            sink.now,
            &mut self.files.sandboxes,
            &mut sink.writer,
        )?;
        self.art.follow(record);
        Ok(())
    }

    /// Takes any record but a sample.
    pub fn follow(&mut self, record: Record, sink: &mut Sink) -> io::Result<()> {
        match &record {
            Record::Mmap(mmap) => return self.map(mmap.clone(), self.mapped_at(mmap), sink),
            Record::Comm(comm) if comm.is_exec => {
                // The old program's stacks say nothing of the new one's.
                for held in sink.delay.joinable_of(comm.pid) {
                    held.join_late(&mut self.stacks);
                }
                self.stacks.forget(comm.tid);
                self.former_programs.exec(comm.tid);
                self.system.exec(comm.pid);
            }
            Record::Comm(comm) => {
                if let Some(name) = &procfs::whole_name(comm.pid, comm.tid, comm.name) {
                    let renamed = Record::Comm(Comm { name, ..*comm });
                    sink.delay.push(Held::side(renamed));
                    return Ok(());
                }
            }
            Record::Fork(task) => self.system.fork(task),
            _ => {}
        }
        sink.delay.push(Held::side(record));
        Ok(())
    }

    /// Gives a record its last touch, as it leaves the delay.
    pub fn release(&mut self, held: &mut Held, sink: &mut Sink) -> io::Result<()> {
        held.join_late(&mut self.stacks);
        // Only now, since a dying thread is still sampled, and its last stacks may need joining.
        if let Record::Exit(task) = held.record() {
            self.stacks.forget(task.tid);
            self.former_programs.forget(task.tid);
            let was_known = self.system.has_process(task.pid);
            if self.system.exit(task.pid, task.tid) {
                self.art.forget(task.pid);
                if was_known {
                    let sandboxes = &mut self.files.sandboxes;
                    (self.jit).end(task.pid, task.stamp.time, sandboxes, &mut sink.writer)?;
                }
            }
        }
        Ok(())
    }

    /// Writes the symbols that have been found so far.
    pub fn store_symbols(&mut self, sink: &mut Sink) -> io::Result<()> {
        (self.hits).exchange(&mut sink.writer, &mut sink.tally.unreadable_files)
    }

    pub fn checkpoint(&mut self, sink: &mut Sink) -> io::Result<()> {
        self.files.check();
        self.jit.store(&mut sink.writer)
    }

    /// Waits for the last symbols.
    pub fn finish(self, sink: &mut Sink) -> io::Result<()> {
        (self.hits).finish(&mut sink.writer, &mut sink.tally.unreadable_files)
    }

    pub fn take_sample(
        &mut self,
        event: usize,
        attr: &Attr,
        sample: Sample,
        is_shortened: bool,
        sink: &mut Sink,
    ) -> io::Result<()> {
        let pid = sample.stamp.pid;
        self.get_to_know(sample.stamp, sink)?;
        sink.tally.stats.shortened_stacks += u64::from(is_shortened);
        let space = self.system.space(pid);
        let sample = match self.stacks.user_ip(attr, &sample) {
            Some(ip) if self.former_programs.owns(&sample, ip, space) => {
                former_program::kernel_part(sample)
            }
            _ => sample,
        };
        let unwind = |stacks: &mut Stacks, space: &Space, jit: &mut Jit| {
            stacks.of(attr, &sample, space, jit, is_shortened)
        };
        let stack = self.stack_of(&sample, unwind, sink)?;
        self.hits
            .note(&sample, &stack.words, self.system.space(pid));
        (sink.delay).push(Held::sample(event, sample, stack, self.stacks.keeps_raw()));
        Ok(())
    }

    /// Gives the snapshot's stack to the switch with which its thread blocked at `since`.
    pub fn take_snapshot(
        &mut self,
        snapshot: &Snapshot,
        since: u64,
        sink: &mut Sink,
    ) -> io::Result<()> {
        let sample = Sample {
            stamp: sink.stamp(snapshot.pid, snapshot.tid),
            mode: CpuMode::User,
            ip: snapshot.place.ip,
            ..Sample::default()
        };
        self.get_to_know(sample.stamp, sink)?;
        let unwind = |stacks: &mut Stacks, space: &Space, jit: &mut Jit| {
            stacks.of_snapshot(snapshot, space, jit)
        };
        let stack = self.stack_of(&sample, unwind, sink)?;
        (self.hits).note(&sample, &stack.words, self.system.space(snapshot.pid));
        (sink.delay).place_wait(snapshot.tid, since, sample.stamp.time, stack);
        Ok(())
    }

    fn get_to_know(&mut self, Stamp { pid, tid, .. }: Stamp, sink: &mut Sink) -> io::Result<()> {
        if self.system.needs_announcing(pid) {
            self.announce(pid, sink)?;
        }
        if !self.system.has_thread(pid, tid) {
            self.announce_thread(pid, tid, sink);
        }
        Ok(())
    }

    /// Maps the Java code on the stack as it comes to light.
    fn stack_of(
        &mut self,
        sample: &Sample,
        unwind: impl Fn(&mut Stacks, &Space, &mut Jit) -> Stack,
        sink: &mut Sink,
    ) -> io::Result<Stack> {
        let (stamp, mut unwinds) = (sample.stamp, 0);
        loop {
            for cover in self.art.advance(stamp, self.system.space(stamp.pid)) {
                let image = self
                    .files
                    .open(&cover, None, &self.hits, &mut sink.writer)?;
                self.place(cover, image, sink);
            }
            let space = self.system.space(stamp.pid);
            let stack = unwind(&mut self.stacks, space, &mut self.jit);
            let addresses = std::iter::once(sample.ip).chain(stack.words.iter().copied());
            unwinds += 1;
            match (self.art).examine(stamp, addresses, space, &mut sink.writer)? {
                Finding::Nothing => return Ok(stack),
                Finding::Named(mmap, image) if unwinds < MOST_UNWINDS => {
                    self.place(mmap, Some(image), sink)
                }
                Finding::Searched if unwinds < MOST_UNWINDS => {}
                _ => {
                    sink.tally.unnamed_java += 1;
                    return Ok(stack);
                }
            }
        }
    }

    fn map(&mut self, mmap: Mmap, mapped_at: Option<u64>, sink: &mut Sink) -> io::Result<()> {
        let image = (self.files).open(&mmap, mapped_at, &self.hits, &mut sink.writer)?;
        self.jit.map(&mmap, &self.files.sandboxes);
        self.art.map(&mmap);
        self.place(mmap, image, sink);
        Ok(())
    }

    /// Adds a mapping to its process and to the file, under the name of its image.
    fn place(&mut self, mmap: Mmap, image: Option<Arc<Image>>, sink: &mut Sink) {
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
        sink.delay.push(Held::side(Record::Mmap(mmap)));
    }

    fn announce_thread(&mut self, pid: u32, tid: u32, sink: &mut Sink) {
        self.system.add_thread(pid, tid);
        name_thread(pid, tid, sink);
    }

    fn mapped_at(&self, mmap: &Mmap) -> Option<u64> {
        self.has_monotonic_clock.then_some(mmap.stamp.time)
    }
}

pub fn name_thread(pid: u32, tid: u32, sink: &mut Sink) {
    let is_idle_task = tid == 0;
    let name = procfs::thread_name(pid, tid).or_else(|| is_idle_task.then(|| "swapper".into()));
    if let Some(name) = name {
        let name = &procfs::whole_name(pid, tid, &name).unwrap_or(name);
        sink.delay.push(Held::side(Record::Comm(Comm {
            stamp: sink.stamp(pid, tid),
            pid,
            tid,
            is_exec: false,
            name,
        })));
    }
}
