//! One recording, from opening the events to the summary.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use frameperf_perfdata::AttrFlag;
use frameperf_symbols::Arch;

use crate::args::{CallGraph, RecordArgs};
use crate::capture::{Drain, Order};
use crate::control::{Control, Stage};
use crate::kernel::counters::Counters;
use crate::kernel::cpu_speed::{self, Frequencies};
use crate::kernel::events::split_modifiers;
use crate::kernel::setup::Setup;
use crate::kernel::{procfs, scheduling, sys, tracefs};
use crate::markers::{Markers, Timing};
use crate::output::Output;
use crate::process::{Processor, StackOptions, Stacks};
use crate::stop::Stop;
use crate::target::{Latecomers, Target, Workload, run_as};
use crate::{console, header};

/// With the delay before records are written, `kill -9` costs well under a second.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(250);

const NO_THREAD: &str = "cannot start a thread; raise `ulimit -u`";

/// Records as `args` ask, and returns the exit status.
pub fn run(args: &RecordArgs) -> Result<u8> {
    let control = Control::new(&args.target, args.stdio_controls_profiling)?;
    let (mut output, file) = match args.target.in_app {
        true => Output::inherited()?,
        false => Output::create(&args.output)?,
    };
    if run_as::is_needed(&args.target) {
        let formats = tracepoints_for_copy(args);
        return run_as::run(&args.target, &control, file.into(), &formats, || {
            output.publish()
        });
    }
    let mut stop = Stop::new(&control, args.target.duration);
    let mut session = Session::open(args, &control, file)?;
    session.start()?;
    output.publish()?;
    control.tell(Stage::Started);
    session.setup.caveats.iter().for_each(console::note);
    if let Some(folder) = args.symfs.as_ref().filter(|it| !it.exists()) {
        console::warning(format_args!(
            "{folder:?} does not exist, so no library comes from it; check --symfs"
        ));
    }

    let status = (session.record(&mut stop))
        .and_then(|elapsed| session.finish(elapsed))
        .map_err(|error| {
            anyhow!(
                "{}; the samples so far are in it",
                cannot_write(args, error)
            )
        })?;
    Ok(if args.use_cmd_exit_code { status } else { 0 })
}

/// The shell may read tracefs, and an app may not.
fn tracepoints_for_copy(args: &RecordArgs) -> Vec<String> {
    let named = args.events.0.iter().map(|it| split_modifiers(&it.name).0);
    let implied = [scheduling::SWITCH, scheduling::WAKING].into_iter();
    let names = named.chain(implied.filter(|_| args.trace_offcpu));
    let argument = |name| {
        let (_, tracepoint) = tracefs::find(name, &[]).ok()?;
        Some(format!("--tracepoint={name}={}", tracepoint.format))
    };
    names
        .filter(|it| it.contains(':'))
        .filter_map(argument)
        .collect()
}

struct Session<'a> {
    args: &'a RecordArgs,
    target: Target,
    workload: Option<Workload>,
    counters: Counters,
    drain: Drain,
    processor: Processor,
    markers: Markers,
    frequencies: Frequencies,
    setup: Setup,
    latecomers: Option<Latecomers<'a>>,
    /// When the last batch was read.
    drained_at: u64,
}

impl<'a> Session<'a> {
    /// Prepares everything, with the events still disabled.
    fn open(args: &'a RecordArgs, control: &Control, file: File) -> Result<Self> {
        let (machine, _) = sys::machine_and_release();
        let arch = Arch::from_uname(&machine)
            .with_context(|| format!("cannot record on {machine}; use an x86 or ARM machine"))?;
        let (setup, rings) = Setup::new(args, arch)?;
        let writer = header::write(file, args, &setup).map_err(|it| cannot_write(args, it))?;

        let attrs: Vec<_> = setup.events.iter().map(|it| it.attr.clone()).collect();
        let stacks = Stacks::new(StackOptions {
            arch,
            unwind: !args.no_unwind,
            join: !args.no_callchain_joiner,
        });
        let mut processor =
            Processor::new(writer, attrs.clone(), stacks, args).context(NO_THREAD)?;
        if attrs.iter().any(|attr| !attr.flag(AttrFlag::ExcludeKernel)) {
            (processor.announce_kernel()).map_err(|it| cannot_write(args, it))?;
        }
        processor.expect_wake_ups(setup.scheduling.as_ref().and_then(|it| it.wake_ups.clone()));
        let frequencies = match args.trace_offcpu && setup.basis.has_monotonic_clock() {
            true => Frequencies::open(cpu_speed::SYSFS.as_ref(), &setup.cpus()),
            false => Frequencies::default(),
        };
        let timing = Timing::new(&args.timing, args.symfs.clone());

        // Only now is an app waited for: mistakes show at once, and little is left to do at its start.
        let target = Target::new(&args.target, control)?;
        let counters = Counters::open(&setup, &target, !args.target.no_inherit)?;
        processor.expect_events(&counters);
        let markers = Markers::new(attrs[0].clone(), !args.target.no_inherit, timing);
        let is_sampled_once = !counters.may_overlap && args.target.app.is_none();
        let time_to_fill =
            (setup.time_to_fill(rings[0].samples.size())).filter(|_| is_sampled_once);
        let drain = Drain::start(rings, counters.sources.clone(), attrs, time_to_fill)
            .context(NO_THREAD)?;
        Ok(Session {
            args,
            latecomers: Latecomers::new(&args.target, target.processes()),
            target,
            workload: None,
            counters,
            drain,
            processor,
            markers,
            frequencies,
            setup,
            drained_at: 0,
        })
    }

    /// Enables the events, and starts the command if there is one.
    fn start(&mut self) -> Result<()> {
        self.counters.enable_whole_cpus()?;
        if !matches!(self.target, Target::Command) {
            sys::allow_open_files(usize::MAX);
            // In this order no mapping is missed, and no sample is older than what we know of its process.
            self.counters.enable_side_records()?;
            for pid in self.target.processes() {
                self.markers.watch(pid);
                (self.processor.announce(pid)).map_err(|it| cannot_write(self.args, it))?;
            }
            self.counters.enable_samples()?;
            if self.args.target.app.is_some() {
                (self.store_unrecorded_start()).map_err(|it| cannot_write(self.args, it))?;
            }
        }
        if let Some((name, arguments)) = self.args.target.command.split_first() {
            let is_recorded = !matches!(self.target, Target::Running { .. });
            let invitation = is_recorded.then(|| self.markers.invite()).flatten();
            let workload = Workload::start(name, arguments, invitation)?;
            if is_recorded {
                self.markers.watch(workload.pid());
            }
            self.workload = Some(workload);
        }
        self.warn_of_arm_frame_pointers();
        // Only now, so that the command keeps the limit that it would have had.
        sys::allow_open_files(usize::MAX);
        Ok(())
    }

    /// Returns how long the events ran.
    fn record(&mut self, stop: &mut Stop) -> io::Result<Duration> {
        let started = Instant::now();
        let mut order = Order::default();
        let mut stopped_after = None;
        let mut last_checkpoint = started;
        let mut last_record = started;
        while let Some(batch) = self.drain.next() {
            self.drained_at = batch.drained_at;
            if stopped_after.is_none() {
                self.attach_latecomers()?;
            }
            if stopped_after.is_none()
                && (self.has_command_ended()
                    || self.is_full()
                    || stop.is_due(started.elapsed(), &self.target))
            {
                self.counters.disable();
                self.markers.stop();
                self.drain.stop();
                stopped_after = Some(started.elapsed());
            }
            if !batch.entries.is_empty() {
                last_record = Instant::now();
            }
            self.processor.preview(&batch)?;
            self.markers.poll(&batch);
            self.frequencies.poll(sys::monotonic_time());
            order.push(batch);
            order.release(|entry, bytes| self.processor.take(entry, bytes))?;
            while let Some(spent) = order.take_spent() {
                self.drain.give_back(spent);
            }
            self.processor.write_due(last_record.elapsed())?;
            if last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
                last_checkpoint = Instant::now();
                self.store_attachments()?;
                self.processor.checkpoint()?;
                console::progress(
                    started.elapsed(),
                    self.processor.tally(),
                    self.processor.bytes_written(),
                );
            }
        }
        order.close();
        order.release(|entry, bytes| self.processor.take(entry, bytes))?;
        Ok(stopped_after.unwrap_or_else(|| started.elapsed()))
    }

    fn store_attachments(&mut self) -> io::Result<()> {
        let changes = std::mem::take(&mut self.frequencies.lines);
        if !changes.is_empty() {
            self.processor.attach("cpufreq", changes.as_bytes())?;
        }
        (self.processor).take_markers(self.markers.take_attachment(), self.drained_at)
    }

    fn attach_latecomers(&mut self) -> io::Result<()> {
        let found = self.latecomers.as_mut().map(Latecomers::scan);
        for pid in found.into_iter().flatten() {
            let opened = self.counters.add_process(&self.setup, pid);
            self.drain.set_sources(self.counters.sources.clone());
            self.processor.expect_events(&self.counters);
            self.target.add_process(pid);
            let enabled = opened.and(self.counters.enable_side_records());
            self.markers.watch(pid);
            self.processor.announce(pid)?;
            if let Err(error) = enabled.and(self.counters.enable_samples()) {
                console::warning(format_args!(
                    "process {pid} of the app is not recorded whole: {error}"
                ));
            }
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
        self.processor.set_meta("unrecorded_start_ms", &ms)
    }

    fn is_full(&self) -> bool {
        (self.args.size_limit).is_some_and(|limit| self.processor.bytes_written() >= limit)
    }

    /// ARM and Thumb code keep their frame pointers in different registers, if at all.
    fn warn_of_arm_frame_pointers(&mut self) {
        let is_arm = cfg!(any(target_arch = "arm", target_arch = "aarch64"));
        let command = self.workload.as_ref().map(Workload::pid);
        if is_arm
            && self.args.call_graph() == CallGraph::FramePointers
            && self
                .target
                .processes()
                .into_iter()
                .chain(command)
                .any(procfs::is_32_bit)
        {
            self.setup
                .caveats
                .push("frame pointers give unreliable stacks in 32-bit ARM code; use -g".into());
        }
    }

    fn has_command_ended(&mut self) -> bool {
        self.workload.as_mut().and_then(Workload::status).is_some()
    }

    /// Closes the file, prints the summary, and returns the command's status.
    fn finish(mut self, elapsed: Duration) -> io::Result<u8> {
        self.markers.finish();
        self.store_attachments()?;
        let (tally, size) = self.processor.finish(self.counters.lost())?;
        let status = self.workload.as_mut().map_or(0, Workload::report);
        console::summary(
            elapsed,
            &tally,
            &self.markers.report(),
            &self.args.output,
            size,
        );
        Ok(status)
    }
}

fn cannot_write(args: &RecordArgs, error: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot write {:?}: {error}; free some space, or choose another place with -o",
        args.output
    )
}
