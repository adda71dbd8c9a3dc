//! Follows the records of a recording in time order, and collects its samples.

use frameperf_perfdata as perfdata;
use frameperf_perfdata::{Attr, CpuMode, Mmap, Record, Recording, StackStatus, sample_type};
use frameperf_profile::{
    Completeness, Event, Id, Losses, Pid, Profile, Sample, Samples, Thread, Tid, Time,
};
use frameperf_symbols::Arch;
use frameperf_unwind::{AddressSpace, ChainEnd, Mapping, Processes};
use rustc_hash::FxHashMap;

use crate::chain::Addresses;
use crate::images::ImageId;
use crate::interner::{Interner, Spaces};
use crate::java::Positions;
use crate::jit::Jit;
use crate::kernel::KERNEL_PATH;
use crate::raw_stacks::{RawStacks, Waiting, completeness_at};
use crate::resolve::Resolver;
use crate::runtime_names::mark_runtimes_functions;
use crate::threads::Threads;

pub struct Replay<'a> {
    /// Set if the recording's callers are return addresses.
    return_addresses: Option<Arch>,
    resolver: Resolver<'a>,
    kernel: AddressSpace<ImageId>,
    has_kernel_mapping: bool,
    /// Whether a sample has lain in that mapping. A merged file may go on with another boot's,
    /// which has no samples and must not name these.
    is_kernel_settled: bool,
    processes: Processes<ImageId>,
    /// The mappings of processes that may still be inside `exec`, called from their old program.
    before_exec: FxHashMap<u32, AddressSpace<ImageId>>,
    /// Stands in for a process that mapped nothing.
    no_mappings: AddressSpace<ImageId>,
    jit: Jit<'a>,
    threads: Threads,
    raw_stacks: RawStacks,
    interner: Interner,
    /// Reused from sample to sample.
    addresses: Addresses,
    samples: Samples,
    losses: Losses,
    launches: Vec<(Pid, Time)>,
}

impl<'a> Replay<'a> {
    pub fn new(recording: &Recording, resolver: Resolver<'a>, jit: Jit<'a>) -> Self {
        let arch = Arch::from_uname(&recording.host().arch);
        // On any architecture, one byte back from a return address lies inside the call.
        let step_back = arch.unwrap_or(Arch::X86_64);
        Self {
            return_addresses: recording
                .callers_are_return_addresses()
                .then_some(step_back),
            resolver,
            kernel: AddressSpace::default(),
            has_kernel_mapping: false,
            is_kernel_settled: false,
            processes: Processes::default(),
            before_exec: FxHashMap::default(),
            no_mappings: AddressSpace::default(),
            jit,
            threads: Threads::default(),
            raw_stacks: RawStacks::new(arch, recording.meta().contains_key("keeps_frame_pointers")),
            interner: Interner::default(),
            addresses: Addresses::default(),
            samples: Samples::default(),
            losses: Losses::default(),
            launches: Vec::new(),
        }
    }

    /// Takes in a record other than a sample.
    pub fn follow(&mut self, record: &Record) {
        match record {
            Record::Mmap(mmap) => self.map(mmap),
            Record::Comm(comm) => {
                if comm.is_exec {
                    self.end_program(comm.pid);
                    let old = self.processes.get(comm.pid).cloned();
                    self.before_exec.extend(old.map(|old| (comm.pid, old)));
                    self.processes.exec(comm.pid);
                    self.jit.begin(comm.pid, comm.stamp.time);
                    if comm.name != perfdata::REUSED_THREAD {
                        self.launches.push((Pid(comm.pid), Time(comm.stamp.time)));
                    }
                }
                self.threads.rename(Pid(comm.pid), Tid(comm.tid), comm.name);
            }
            Record::Fork(task) => {
                if task.pid != task.parent_pid && task.pid == task.tid {
                    self.end_program(task.pid);
                    self.processes.fork(task.parent_pid, task.pid);
                    self.jit.begin(task.pid, task.stamp.time);
                    let space = self.processes.get(task.pid).unwrap_or(&self.no_mappings);
                    for mapping in self
                        .jit
                        .after_fork(task.pid, space, &mut self.resolver.images)
                    {
                        self.processes.map(task.pid, mapping);
                    }
                }
                self.threads.fork(task);
            }
            // The mappings stay: other threads may live on, and a dying one is still sampled.
            Record::Exit(task) => {
                self.settle_where(|waiting| waiting.stamp.tid == task.tid);
                self.raw_stacks.forget(task.tid);
            }
            Record::Lost { count, .. } => {
                self.losses.samples = self.losses.samples.saturating_add(*count);
            }
            Record::Throttle { .. } => self.losses.throttles += 1,
            _ => {}
        }
    }

    pub fn add_sample(&mut self, event: Id<Event>, attr: &Attr, sample: &perfdata::Sample) {
        let stamp = sample.stamp;
        while let Some(waiting) = self.raw_stacks.take_overdue(stamp.time) {
            self.settle(waiting);
        }
        while let Some(function) = self.jit.take_due(stamp.pid, stamp.time) {
            let below = self
                .processes
                .get(stamp.pid)
                .and_then(|it| it.find(function.start));
            if below.is_some_and(|it| self.resolver.images.get(it.value).is_generated()) {
                self.map_in_process(stamp.pid, function);
            }
        }
        let mut addresses = std::mem::take(&mut self.addresses);
        addresses.read(sample, self.return_addresses);
        self.is_kernel_settled |= self.has_kernel_mapping && addresses.in_kernel > 0;
        let end = self.unwind(attr, sample, &mut addresses);
        let claimed = end.map_or(completeness_of(sample.status), completeness_at);
        let thread = self.threads.row(stamp);
        let row = self.samples.len();
        let completeness = if end == Some(ChainEnd::StackEnded) {
            self.raw_stacks.hold(row, stamp, &addresses);
            claimed
        } else {
            self.intern(row, stamp.pid, thread, &mut addresses, claimed)
        };
        self.addresses = addresses;
        self.samples.push(Sample {
            time: Time(stamp.time),
            weight: sample.period,
            // `finish` fills it in.
            stack: Id::new(0),
            thread,
            event,
            cpu: stamp.cpu.try_into().unwrap_or(u16::MAX),
            completeness,
        });
    }

    /// The row of a record's thread, which so gets a name even if it is never sampled.
    pub fn thread(&mut self, stamp: perfdata::Stamp) -> Id<Thread> {
        self.threads.row(stamp)
    }

    pub fn sample_count(&self) -> usize {
        self.samples.len()
    }

    pub fn finish(mut self) -> (Profile, Positions) {
        self.settle_where(|_| true);
        let (grown, regions) = self.interner.finish();
        let (mut names, by_sample, positions) = self.resolver.resolve(grown, &regions);
        names.warnings.append(&mut self.jit.sources.warnings);
        mark_runtimes_functions(&mut names);
        self.samples.set_stacks(by_sample);
        let profile = Profile {
            threads: self.threads.finish(),
            samples: self.samples,
            losses: self.losses,
            launches: self.launches,
            ..names
        };
        (profile, positions)
    }

    fn map(&mut self, mmap: &Mmap) {
        let is_kernel = mmap.mode == CpuMode::Kernel || mmap.pid == u32::MAX;
        let is_kernel_proper = is_kernel && mmap.path.starts_with(KERNEL_PATH.as_bytes());
        if mmap.len == 0 || mmap.mode == CpuMode::Other {
            return;
        }
        let image = match is_kernel_proper && self.is_kernel_settled {
            true => self.resolver.images.kernel(),
            false => self.resolver.images.of_mapping(mmap, is_kernel),
        };
        let start_in_file = self.resolver.images.get(image).start_in_file();
        let mapping = Mapping {
            start: mmap.start,
            end: mmap.start.saturating_add(mmap.len),
            file_offset: mmap.file_offset.wrapping_sub(start_in_file),
            value: image,
        };
        if is_kernel {
            if is_kernel_proper && !self.is_kernel_settled {
                self.has_kernel_mapping = true;
                let build_id = self.resolver.images.get(mapping.value).build_id.clone();
                self.resolver.kallsyms.identify(mmap, build_id);
            }
            return self.kernel.insert(mapping);
        }
        self.map_in_process(mmap.pid, mapping);
        let space = self.processes.get(mmap.pid).unwrap_or(&self.no_mappings);
        for named in self.jit.after_mmap(mmap, space, &mut self.resolver.images) {
            self.map_in_process(mmap.pid, named);
        }
    }

    fn map_in_process(&mut self, pid: u32, mapping: Mapping<ImageId>) {
        // A waiting chain must get its names from the code that it ran in.
        let replaced = mapping.start..mapping.end;
        self.settle_where(|waiting| {
            let mut addresses = waiting.addresses.user_part().iter();
            waiting.stamp.pid == pid && addresses.any(|it| replaced.contains(it))
        });
        self.processes.map(pid, mapping);
    }

    /// The process is about to lose all its mappings.
    fn end_program(&mut self, pid: u32) {
        self.settle_where(|waiting| waiting.stamp.pid == pid);
        self.raw_stacks.forget(pid);
        self.before_exec.remove(&pid);
    }

    /// `None` if the sample has no raw stack.
    fn unwind(
        &mut self,
        attr: &Attr,
        sample: &perfdata::Sample,
        addresses: &mut Addresses,
    ) -> Option<ChainEnd> {
        let has_callers = addresses.user_part().len() > 1;
        let asked_for_stack = attr.sample_type() & sample_type::STACK_USER != 0;
        if sample.regs.is_empty() || !asked_for_stack || (sample.stack.is_empty() && has_callers) {
            return None;
        }
        let space = self.processes.get(sample.stamp.pid);
        let space = space.unwrap_or(&self.no_mappings);
        let images = &self.resolver.images;
        Some(
            self.raw_stacks
                .unwind(attr, sample, space, images, &mut self.jit, addresses),
        )
    }

    fn settle_where(&mut self, is_due: impl Fn(&Waiting) -> bool) {
        for waiting in self.raw_stacks.take_where(is_due) {
            self.settle(waiting);
        }
    }

    fn settle(&mut self, mut waiting: Waiting) {
        let claimed = completeness_at(self.raw_stacks.retry(&mut waiting));
        let (pid, thread) = (waiting.stamp.pid, self.samples.get(waiting.row).thread);
        let completeness = self.intern(waiting.row, pid, thread, &mut waiting.addresses, claimed);
        self.samples.set_completeness(waiting.row, completeness);
    }

    fn intern(
        &mut self,
        row: usize,
        pid: u32,
        thread: Id<Thread>,
        addresses: &mut Addresses,
        claimed: Completeness,
    ) -> Completeness {
        let current = self.processes.get(pid).unwrap_or(&self.no_mappings);
        if self.before_exec.contains_key(&pid)
            && let Some(&entry) = addresses.user_part().first()
            && (addresses.in_kernel == 0 || current.find(entry).is_some())
        {
            self.before_exec.remove(&pid);
        }
        let spaces = Spaces {
            kernel: &self.kernel,
            user: self.before_exec.get(&pid).unwrap_or(current),
        };
        match self
            .interner
            .intern(&self.resolver.images, spaces, row, thread, addresses)
        {
            true => Completeness::Broken,
            false => claimed,
        }
    }
}

fn completeness_of(status: StackStatus) -> Completeness {
    match status {
        StackStatus::Unknown => Completeness::Unknown,
        StackStatus::Whole => Completeness::Whole,
        StackStatus::Joined => Completeness::Joined,
        StackStatus::Cut => Completeness::Cut,
    }
}
