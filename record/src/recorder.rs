//! The open events of a recording, and the way of their records into the file.

use std::fs::File;
use std::io;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use crate::capture::{Answer, Batch, Drain, Order, Shedder, WindowsStack};
use crate::control::Control;
use crate::frames::Frames;
use crate::header;
use crate::kernel::counters::Counters;
use crate::kernel::cpu_speed::{self, Frequencies};
use crate::kernel::setup::Setup;
use crate::kernel::{open_files, procfs, scheduling, sys};
use crate::plan::{Plan, ThreadStates};
use crate::process::{Processor, Tally};
use crate::target::{Family, Latecomers, Target};

const NO_THREAD: &str = "cannot start a thread; raise `ulimit -u`";

pub struct Recorder<'a> {
    plan: &'a Plan,
    pub target: Target,
    pub family: Family,
    pub frames: Frames,
    pub setup: Setup,
    pub drain: Drain,
    pub processor: Processor,
    /// For the user. Whoever tells them takes them out.
    pub warnings: Vec<String>,
    counters: Counters,
    order: Order,
    /// The stacks of blocked threads, where the kernel does not sample waits.
    snapshots: Option<Receiver<Answer>>,
    windows_stacks: Option<Receiver<WindowsStack>>,
    has_unreadable_waits: bool,
    frequencies: Frequencies,
    latecomers: Option<Latecomers<'a>>,
    awaits_first_frame: bool,
    has_run_out_of_files: bool,
    /// When the events were disabled. No switch after that is seen.
    stopped_at: Option<u64>,
    /// When the last batch was read.
    drained_at: u64,
    last_record: Instant,
}

impl<'a> Recorder<'a> {
    /// Prepares everything, with the events still disabled. `say` tells of a long wait for an app.
    pub fn open(plan: &'a Plan, control: &Control, file: File, say: fn(String)) -> Result<Self> {
        let (mut setup, rings) = Setup::new(plan)?;
        match plan.thread_states {
            ThreadStates::AsOffCpuTime => {
                setup.add_scheduling().context("leave --trace-offcpu out")?;
                let missing = setup.scheduling.as_ref().and_then(|it| it.missing.clone());
                setup.caveats.extend(missing);
            }
            ThreadStates::FromStart => {
                let refusal = setup.add_scheduling().err();
                setup.caveats.extend(refusal.map(|it| it.to_string()));
            }
            ThreadStates::FromFirstFrame | ThreadStates::Never => {}
        }
        let writer = header::write(file, plan, &setup).map_err(|it| cannot_write(plan, it))?;
        let mut processor = Processor::new(writer, plan, &setup).context(NO_THREAD)?;
        (processor.expect_events(&setup)).map_err(|it| cannot_write(plan, it))?;

        // Only now is an app waited for: mistakes show at once, and little is left to do at its start.
        let target = Target::new(&plan.scope, control, say)?;
        let counters = Counters::open(&setup, &|| target.threads(), plan.scope.follows_children)?;
        ensure!(
            counters.samples_anything(),
            "{target} ended before recording began; check that it still runs"
        );
        let is_sampled_once = !counters.may_overlap && plan.scope.app.is_none();
        let time_to_fill =
            (setup.time_to_fill(rings[0].samples.size())).filter(|_| is_sampled_once);
        let follows_command = matches!(target, Target::Command);
        let shedder = Shedder::new(counters.rates.clone(), rings.len(), follows_command);
        Ok(Recorder {
            plan,
            family: Family::new(),
            frames: Frames::new(plan, &setup),
            drain: Drain::start(
                rings,
                setup.sources.share(),
                shedder,
                plan.counted_events(),
                time_to_fill,
            )
            .context(NO_THREAD)?,
            latecomers: Latecomers::new(&plan.scope, target.processes()),
            frequencies: open_frequencies(&setup),
            target,
            setup,
            processor,
            warnings: Vec::new(),
            counters,
            order: Order::default(),
            snapshots: None,
            windows_stacks: None,
            has_unreadable_waits: false,
            awaits_first_frame: plan.thread_states == ThreadStates::FromFirstFrame,
            has_run_out_of_files: false,
            stopped_at: None,
            drained_at: 0,
            last_record: Instant::now(),
        })
    }

    /// Enables the events, but for those of a command, which its exec enables.
    pub fn start(&mut self) -> Result<()> {
        self.start_snapshots().context(NO_THREAD)?;
        self.counters.enable_whole_cpus()?;
        if matches!(self.target, Target::Command) {
            return Ok(());
        }
        // In this order no mapping is missed, and no sample is older than what we know of its process.
        self.counters.enable_side_records()?;
        let pids = self.target.processes();
        for &pid in &pids {
            (self.processor.announce(pid)).map_err(|it| cannot_write(self.plan, it))?;
        }
        self.counters.enable_samples()?;
        if self.plan.scope.app.is_some() {
            (self.store_unrecorded_start()).map_err(|it| cannot_write(self.plan, it))?;
        }
        pids.into_iter().for_each(|pid| self.watch(pid));
        Ok(())
    }

    /// Looks for the frames and the children of a recorded process.
    pub fn watch(&mut self, pid: u32) {
        self.family.add(pid);
        self.frames.watch(&self.setup, pid);
    }

    pub fn take(&mut self, batch: Batch) -> io::Result<()> {
        self.drained_at = batch.drained_at;
        if !batch.entries.is_empty() {
            self.last_record = Instant::now();
        }
        let changes = batch.process_changes(&self.setup.events[0].attr);
        self.frames.follow(&self.setup, &batch, &changes);
        if self.plan.scope.follows_children {
            self.family.follow(&changes);
        }
        self.processor.preview(&batch, &changes)?;
        if self.stopped_at.is_none() {
            self.attach_latecomers()?;
            if self.awaits_first_frame && !self.frames.processes().is_empty() {
                self.awaits_first_frame = false;
                self.add_thread_states()?;
            }
        }
        if self.counters.may_overlap {
            self.processor.expect_duplicates();
        }
        self.frequencies.poll(sys::monotonic_time());
        self.order.push(batch);
        self.release()?;
        while let Some(spent) = self.order.take_spent() {
            self.drain.give_back(spent);
        }
        self.processor.write_due(self.last_record.elapsed())
    }

    /// Makes all that was taken so far survive the recorder's death.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        if !self.has_run_out_of_files && open_files::ensure_room(1).is_err() {
            self.has_run_out_of_files = true;
            let warning = "the recorder ran out of open files, so frames and names may be missing; raise `ulimit -n`";
            self.warnings.push(warning.to_owned());
            let note = format!("{warning}\n");
            (self.processor.writer()).add_attachment(frameperf_frames::NOTES, note.as_bytes())?;
        }
        self.store_attachments()?;
        let open = self.frames.still_open(self.drained_at).encode();
        if !open.is_empty() {
            (self.processor.writer()).add_attachment(frameperf_frames::ATTACHMENT, &open)?;
        }
        self.processor.checkpoint()
    }

    /// The drain then sends its last batches.
    pub fn stop(&mut self) {
        self.stopped_at = Some(sys::monotonic_time());
        self.counters.disable();
        self.frames.stop();
        self.drain.stop();
    }

    /// Closes the file. Returns the counts, the frames and the file's size.
    pub fn finish(mut self) -> io::Result<(Tally, Frames, u64)> {
        self.order.close();
        self.release()?;
        self.frames.finish(&self.setup);
        self.store_attachments()?;
        let (tally, size) = self
            .processor
            .finish(self.counters.lost(self.plan.counted_events()))?;
        Ok((tally, self.frames, size))
    }

    /// Hands the processor the records that are due, and the snapshots among them.
    fn release(&mut self) -> io::Result<()> {
        let answers = Vec::from_iter(self.snapshots.iter().flat_map(Receiver::try_iter));
        for answer in answers {
            match answer {
                Answer::Taken(it) if self.stopped_at.is_some_and(|stop| it.time.end >= stop) => {}
                Answer::Taken(snapshot) => self.processor.add_snapshot(snapshot),
                Answer::Refused(pid, error) => self.note_unreadable_waits(pid, &error)?,
            }
        }
        self.collect_windows_stacks();
        (self.order).release(|entry, bytes| self.processor.take(entry, bytes))?;
        // In a freeze no later record comes to show that a wait went on.
        let released = self.order.released_before(self.drained_at);
        self.processor.take_snapshots_before(released)
    }

    fn collect_windows_stacks(&mut self) {
        let threads = self.processor.wine_threads();
        if cfg!(target_arch = "x86_64") && self.windows_stacks.is_none() && !threads.is_empty() {
            // Without the thread, stacks count as cut where they leave Windows code.
            self.windows_stacks = self.drain.copy_windows_stacks(threads.clone()).ok();
        }
        for copy in self.windows_stacks.iter().flat_map(Receiver::try_iter) {
            self.processor.add_windows_stack(copy);
        }
    }

    fn start_snapshots(&mut self) -> io::Result<()> {
        let size = self.setup.snapshot_size();
        self.snapshots = size.map(|it| self.drain.take_snapshots(it)).transpose()?;
        Ok(())
    }

    /// Names the first such process only.
    fn note_unreadable_waits(&mut self, pid: u32, error: &io::Error) -> io::Result<()> {
        if std::mem::replace(&mut self.has_unreadable_waits, true) {
            return Ok(());
        }
        let note = scheduling::unreadable_waits(pid, error);
        let others = (self.setup.scheduling.as_ref()).and_then(|it| it.missing.as_deref());
        let missing = format!("{note}\n{}", others.unwrap_or_default());
        self.processor.writer().set_meta("offcpu_missing", &missing)
    }

    /// Whatever the kernel refuses here costs the states, and never the recording.
    fn add_thread_states(&mut self) -> io::Result<()> {
        let added = self.setup.add_scheduling();
        let added = added.and_then(|()| self.start_snapshots().context(NO_THREAD));
        if added.is_ok() {
            header::add_thread_states(self.processor.writer(), self.plan, &self.setup)?;
            self.processor.expect_events(&self.setup)?;
            self.drain.expect_bursts();
            self.frequencies = open_frequencies(&self.setup);
        }
        let mut children = self.family.running();
        let attached = self.target.processes();
        children.retain(|pid| !attached.contains(pid) && procfs::may_inspect(*pid));
        let children = Target::of_processes(children);
        let threads = || match &self.target {
            Target::Command => children.threads(),
            Target::System => self.target.threads(),
            running => (running.threads().into_iter().chain(children.threads())).collect(),
        };
        let opened = added.and_then(|()| self.counters.add_thread_states(&self.setup, &threads));
        if let Err(error) = opened {
            (self.warnings).push(format!("thread states are not recorded: {error}"));
            return Ok(());
        }
        let now = sys::monotonic_time().to_string();
        self.processor
            .writer()
            .set_meta("thread_states_since", &now)
    }

    fn store_attachments(&mut self) -> io::Result<()> {
        let changes = std::mem::take(&mut self.frequencies.lines);
        if !changes.is_empty() {
            (self.processor.writer()).add_attachment("cpufreq", changes.as_bytes())?;
        }
        (self.processor).store_frames(self.frames.take(), self.drained_at)
    }

    fn attach_latecomers(&mut self) -> io::Result<()> {
        let found = self.latecomers.as_mut().map(Latecomers::scan);
        for pid in found.into_iter().flatten() {
            let process = Target::of_processes(vec![pid]);
            let opened = self
                .counters
                .add_process(&self.setup, &|| process.threads());
            self.target.add_process(pid);
            let enabled = opened.and(self.counters.enable_side_records());
            self.processor.announce(pid)?;
            if let Err(error) = enabled.and(self.counters.enable_samples()) {
                (self.warnings).push(format!(
                    "process {pid} of the app is not recorded whole: {error}"
                ));
            }
            self.watch(pid);
        }
        Ok(())
    }

    /// Notes how long the app's oldest process has run by now.
    fn store_unrecorded_start(&mut self) -> io::Result<()> {
        let pids = self.target.processes().into_iter();
        let Some(tick) = pids.filter_map(procfs::start_tick).min() else {
            return Ok(());
        };
        let ms = sys::time_since_tick(tick).as_millis().to_string();
        self.processor.writer().set_meta("unrecorded_start_ms", &ms)
    }
}

fn open_frequencies(setup: &Setup) -> Frequencies {
    match setup.scheduling.is_some() && setup.basis.has_monotonic_clock() {
        true => Frequencies::open(cpu_speed::SYSFS.as_ref(), &setup.cpus()),
        false => Frequencies::default(),
    }
}

pub fn cannot_write(plan: &Plan, error: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot write {:?}: {error}; free some space, or choose another place with -o",
        plan.output
    )
}
