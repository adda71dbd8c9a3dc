//! What the recorded programs have mapped, and from that each sample's stack and names.

use std::io;
use std::sync::Arc;

use frameperf_perfdata::{Attr, Comm, CpuMode, Mmap, Record, Sample, Stamp};
use frameperf_unwind::WindowsCall;

use super::art::{Art, Finding};
use super::copies;
use super::delay::Held;
use super::files::{self, Files};
use super::former_program::{self, FormerPrograms};
use super::hits::Hits;
use super::image::Image;
use super::jit::Jit;
use super::sink::Sink;
use super::stacks::{Stack, StackOptions, Stacks};
use super::system::{Space, System};
use super::wine_calls::{Sighting, WineCalls};
use crate::capture::{Snapshot, WindowsStack};
use crate::kernel::procfs;
use crate::kernel::setup::Setup;
use crate::libraries::map_name;
use crate::plan::Plan;

/// Bounds the work for one sample. Later ones name what it had to leave.
const MOST_UNWINDS: usize = 512;

/// How a mapping came to be known.
#[derive(Clone, Copy)]
enum Found<'a> {
    InRecord,
    /// In this text of `/proc/PID/maps`.
    InList(&'a [u8]),
}

pub struct Programs {
    pub system: System,
    pub wine: WineCalls,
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
            wine: WineCalls::default(),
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
        let maps = procfs::maps(pid, &threads);
        for mmap in procfs::code_mappings(pid, &maps) {
            self.map(Mmap { stamp, ..mmap }, Found::InList(&maps), sink)?;
        }
        Ok(())
    }

    /// Opens the files that a batch maps ahead of their turn, while their processes still live.
    pub fn preview(&mut self, changes: &[Record], sink: &mut Sink) -> io::Result<()> {
        self.files.sandboxes.preview(changes);
        for change in changes {
            if let Record::Mmap(mmap) = change {
                let mapped_at = self.mapped_at(mmap);
                (self.files).open(mmap, mapped_at, &self.hits, &mut sink.writer)?;
            }
        }
        Ok(())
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
        self.wine.follow(record);
        Ok(())
    }

    /// Takes any record but a sample.
    pub fn follow(&mut self, record: Record, sink: &mut Sink) -> io::Result<()> {
        match &record {
            Record::Mmap(mmap) => return self.map(mmap.clone(), Found::InRecord, sink),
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
        if let Some(task) = held.exit() {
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
        let mut stack = self.stack_of(&sample, unwind, sink)?;
        self.hits
            .note(&sample, &stack.words, self.system.space(pid));
        let (stamp, call) = (sample.stamp, windows_call(&mut stack, sample.stack));
        (sink.delay).push(Held::sample(event, sample, stack, self.stacks.keeps_raw()));
        self.see_windows_call(stamp, call, stamp.time, sink);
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
        let mut stack = self.stack_of(&sample, unwind, sink)?;
        (self.hits).note(&sample, &stack.words, self.system.space(snapshot.pid));
        let call = windows_call(&mut stack, &snapshot.stack);
        (sink.delay).place_wait(snapshot.tid, since, sample.stamp.time, stack);
        self.see_windows_call(sample.stamp, call, since, sink);
        Ok(())
    }

    /// All records up to the copy's end must have been taken.
    pub fn take_windows_stack(&mut self, copy: WindowsStack, sink: &mut Sink) {
        let tid = copy.tid;
        self.wine.add_copy(copy);
        self.add_windows_callers(tid, sink);
    }

    fn see_windows_call(
        &mut self,
        stamp: Stamp,
        call: Option<WindowsCall>,
        record_time: u64,
        sink: &mut Sink,
    ) {
        if call.is_some() || !self.wine.is_idle() {
            let Stamp { pid, tid, time, .. } = stamp;
            self.wine.see(
                tid,
                call,
                Sighting {
                    pid,
                    time,
                    record_time,
                },
            );
            self.add_windows_callers(tid, sink);
        }
    }

    fn add_windows_callers(&mut self, tid: u32, sink: &mut Sink) {
        let unwind = |pid, copy: &WindowsStack| {
            let space = self.system.space(pid);
            let callers = self.stacks.windows_callers(copy, space)?;
            self.hits.note(&Sample::default(), &callers, space);
            Some(callers)
        };
        if let Some((record_times, callers)) = self.wine.complete(tid, unwind) {
            for time in record_times {
                sink.delay.add_callers(tid, time, callers);
            }
        }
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

    fn map(&mut self, mmap: Mmap, found: Found, sink: &mut Sink) -> io::Result<()> {
        let mapped_at = match found {
            Found::InRecord => self.mapped_at(&mmap),
            Found::InList(_) => None,
        };
        let image = (self.files).open(&mmap, mapped_at, &self.hits, &mut sink.writer)?;
        let copies = self.copies_in(&mmap, found, sink)?;
        self.jit.map(&mmap, &self.files.sandboxes);
        self.art.map(&mmap);
        self.place(mmap.clone(), image, sink);
        for copy in copies {
            let part = Mmap {
                start: copy.start,
                len: copy.len,
                file_offset: copy.file_offset + copy.image.start_in_file(),
                ..mmap.clone()
            };
            self.place(part, Some(copy.image), sink);
        }
        Ok(())
    }

    /// The code of files that an anonymous mapping holds.
    fn copies_in(
        &mut self,
        mmap: &Mmap,
        found: Found,
        sink: &mut Sink,
    ) -> io::Result<Vec<copies::Copy>> {
        if !copies::may_hold_copy(mmap) {
            return Ok(Vec::new());
        }
        let (pid, space) = (mmap.pid, self.system.space(mmap.pid));
        let known = copies::find(mmap, space);
        let maps = match found {
            _ if !known.is_empty() => return Ok(known),
            Found::InList(maps) => maps,
            _ if copies::is_suspect(mmap, space) => &procfs::maps(pid, &procfs::threads(pid))[..],
            _ => return Ok(known),
        };
        let Some(origin) = copies::origin(mmap, maps) else {
            return Ok(known);
        };
        let origin = Mmap {
            stamp: mmap.stamp,
            ..origin
        };
        let image = (self.files).open(&origin, None, &self.hits, &mut sink.writer)?;
        self.place(origin, image, sink);
        Ok(copies::find(mmap, self.system.space(pid)))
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

/// The call into Wine at which a stack ends. No sample can show what lies beyond that.
fn windows_call(stack: &mut Stack, copy: &[u8]) -> Option<WindowsCall> {
    let call = WindowsCall::ending(stack.joinable.as_ref()?, copy)?;
    stack.joinable = None;
    Some(call)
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
