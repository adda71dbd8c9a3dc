//! One recording as its user sees it: from starting the command to the summary.

use std::ffi::OsString;
use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use frameperf_perfdata::succession::may_have_samples;

use crate::console;
use crate::control::{Control, Stage};
use crate::kernel::events::split_modifiers;
use crate::kernel::{open_files, procfs, scheduling, settings, sys, tracefs};
use crate::output::Output;
use crate::plan::{CallGraph, Plan, ThreadStates};
use crate::recorder::{Recorder, cannot_write};
use crate::stop::Stop;
use crate::target::{Family, Target, Workload, run_as};

/// With the delay before records are written, `kill -9` costs well under a second.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(250);
/// Two rings, a way into each, and two events.
const FILES_FOR_A_CPU: usize = 6;
/// For so long the frame function is looked for every millisecond, lest its first calls be missed.
const EAGER_SEARCH: Duration = Duration::from_secs(2);
/// A command's children that end sooner are not worth a line.
const MENTION_CHILDREN_AFTER: Duration = Duration::from_millis(500);
const MENTION_NO_FRAMES_AFTER: Duration = Duration::from_secs(10);

/// Records as `plan` says, and returns the exit status. `vulkan_layer` has the variables that
/// switch the layer on for a command, if there is one.
pub fn run(plan: &Plan, vulkan_layer: &[(OsString, OsString)]) -> Result<u8> {
    Ok(Series::begin(plan)?.record(plan, vulkan_layer)?.status)
}

pub struct Outcome {
    /// The one to exit with.
    pub status: u8,
    pub has_command_failed: bool,
}

/// Recordings that follow one another. While it lives, Ctrl-C stops them and not the process.
pub struct Series {
    control: Control,
    /// The caveats are those of every run, so only the first tells them.
    is_first: bool,
}

impl Series {
    pub fn begin(plan: &Plan) -> Result<Series> {
        let needed = FILES_FOR_A_CPU * settings::online_cpus().len() + 2 * open_files::SPARE;
        let limit = open_files::raise_limit();
        ensure!(
            limit >= needed,
            "recording needs about {needed} open files, and the limit is {limit}; raise `ulimit -n`"
        );
        let control = Control::new(&plan.scope, plan.is_steered_by_stdio)?;
        Ok(Series {
            control,
            is_first: true,
        })
    }

    /// Takes what [`run`] takes.
    pub fn record(
        &mut self,
        plan: &Plan,
        vulkan_layer: &[(OsString, OsString)],
    ) -> Result<Outcome> {
        let is_first = std::mem::take(&mut self.is_first);
        record(plan, &self.control, vulkan_layer, is_first)
    }

    pub fn is_interrupted(&self) -> bool {
        self.control.is_interrupted()
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        self.control.release_signals();
    }
}

fn record(
    plan: &Plan,
    control: &Control,
    vulkan_layer: &[(OsString, OsString)],
    is_first: bool,
) -> Result<Outcome> {
    let (mut output, file) = match plan.scope.is_in_app() {
        true => Output::inherited()?,
        false => Output::create(&plan.output, &plan.scope.command)?,
    };
    if let Some(app) = run_as::needed_for(&plan.scope) {
        let formats = tracepoints_for_copy(plan);
        let status = run_as::run(app, control, file.into(), &formats, || {
            output.advance(may_have_samples)
        })?;
        output.finish(may_have_samples, None)?;
        return Ok(Outcome {
            status,
            has_command_failed: false,
        });
    }
    let mut session = Session {
        plan,
        recorder: Recorder::open(plan, control, file, console::note)?,
        output,
        workload: None,
        has_vulkan_layer: !vulkan_layer.is_empty(),
        command_ended_at: None,
        alone_since: None,
        has_mentioned_children: false,
    };
    session.start(vulkan_layer)?;
    session.output.advance(|_| false)?;
    control.tell(Stage::Started);
    if is_first {
        session.tell_caveats();
    }

    // Only now, or the command would inherit it. Unwinding can wait until a frame is done.
    let patience = sys::Patience::begin();
    let elapsed = session.follow(Stop::new(control, plan.scope.duration))?;
    drop(patience);
    let status = session.finish(elapsed)?;
    Ok(Outcome {
        status: if plan.exits_as_command { status } else { 0 },
        has_command_failed: status != 0,
    })
}

fn write_failure(plan: &Plan) -> impl Fn(io::Error) -> anyhow::Error {
    |error| {
        anyhow!(
            "{}; the samples so far are in it",
            cannot_write(plan, error)
        )
    }
}

/// The shell may read tracefs, and an app may not.
fn tracepoints_for_copy(plan: &Plan) -> Vec<String> {
    let named = plan.events.iter().map(|it| split_modifiers(&it.name).0);
    let implied = [scheduling::SWITCH, scheduling::WAKING].into_iter();
    let names = named.chain(implied.filter(|_| plan.thread_states != ThreadStates::Never));
    let argument = |name| {
        let (_, tracepoint) = tracefs::find(name, &[]).ok()?;
        Some(format!("--tracepoint={name}={}", tracepoint.format))
    };
    (names.filter(|it| it.contains(':')).filter_map(argument)).collect()
}

struct Session<'a> {
    plan: &'a Plan,
    recorder: Recorder<'a>,
    output: Output,
    workload: Option<Workload>,
    has_vulkan_layer: bool,
    /// When we saw that, on the monotonic clock.
    command_ended_at: Option<u64>,
    /// The same for the last of its children.
    alone_since: Option<u64>,
    has_mentioned_children: bool,
}

impl Session<'_> {
    /// Enables the events, and starts the command if there is one.
    fn start(&mut self, vulkan_layer: &[(OsString, OsString)]) -> Result<()> {
        self.recorder.start()?;
        let Some((name, arguments)) = self.plan.scope.command.split_first() else {
            return Ok(());
        };
        let is_recorded = self.plan.scope.watches_command();
        let mut variables = [vulkan_layer, &self.plan.variables].concat();
        if is_recorded {
            variables.extend(self.recorder.frames.invite().into_iter().flatten());
        }
        self.recorder
            .drain
            .set_hurried(self.recorder.frames.awaits_function());
        let workload = self
            .workload
            .insert(Workload::start(name, arguments, variables)?);
        if is_recorded {
            self.recorder.watch(workload.pid());
        }
        Ok(())
    }

    fn tell_caveats(&self) {
        self.recorder.setup.caveats.iter().for_each(console::note);
        // ARM and Thumb code keep their frame pointers in different registers, if at all.
        let command = self.workload.as_ref().map(Workload::pid);
        if cfg!(any(target_arch = "arm", target_arch = "aarch64"))
            && self.plan.call_graph == CallGraph::FramePointers
            && (self.recorder.target.processes().into_iter().chain(command)).any(procfs::is_32_bit)
        {
            console::note("frame pointers give unreliable stacks in 32-bit ARM code; use -g");
        }
        if let Some(folder) = self.plan.symfs.as_ref().filter(|it| !it.exists()) {
            console::warning(format_args!(
                "{folder:?} does not exist, so no library comes from it; check --symfs"
            ));
        }
    }

    /// Returns how long the events ran.
    fn follow(&mut self, mut stop: Stop) -> Result<Duration> {
        let started = Instant::now();
        let (mut stopped_after, mut last_checkpoint) = (None, started);
        let mut may_mention_no_frames = self.plan.keeps_only_jank;
        while let Some(batch) = self.recorder.drain.next() {
            let drained_at = batch.drained_at;
            let status = self.workload.as_mut().and_then(Workload::status);
            if let Some(workload) = &self.workload {
                self.recorder.frames.see_command(workload.pid(), status);
            }
            self.recorder
                .take(batch)
                .map_err(write_failure(self.plan))?;
            self.recorder.warnings.drain(..).for_each(console::warning);
            let elapsed = started.elapsed();
            if stopped_after.is_none() {
                if (status.is_some() && self.have_children_ended(drained_at))
                    || self.is_full()
                    || stop.is_due(elapsed, &self.recorder.target)
                {
                    self.recorder.stop();
                    stopped_after = Some(elapsed);
                }
                let seeks_function =
                    self.recorder.frames.awaits_function() && elapsed < EAGER_SEARCH;
                let seeks_children = self.alone_since.is_some();
                self.recorder
                    .drain
                    .set_hurried(seeks_function || seeks_children);
            }
            if last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
                last_checkpoint = Instant::now();
                self.recorder
                    .checkpoint()
                    .map_err(write_failure(self.plan))?;
                let processor = &self.recorder.processor;
                self.output
                    .advance(|_| processor.tally().stats.samples > 0)?;
                console::progress(elapsed, processor.tally(), processor.bytes_written());
                if elapsed > MENTION_NO_FRAMES_AFTER
                    && std::mem::take(&mut may_mention_no_frames)
                    && self.recorder.frames.count() == 0
                {
                    console::warning(
                        "--keep janky has seen no frame, and keeps everything until it does",
                    );
                }
            }
        }
        Ok(stopped_after.unwrap_or_else(|| started.elapsed()))
    }

    fn is_full(&self) -> bool {
        (self.plan.size_limit).is_some_and(|limit| self.recorder.processor.bytes_written() >= limit)
    }

    /// Whether all that the ended command started has ended too, by the records up to `drained_at`.
    fn have_children_ended(&mut self, drained_at: u64) -> bool {
        if !self.follows_children() {
            return true;
        }
        let ended_at = *self
            .command_ended_at
            .get_or_insert_with(sys::monotonic_time);
        let with_frames = self.recorder.frames.processes();
        let family = &mut self.recorder.family;
        let Some(pid) = family.awaited(|pid| with_frames.contains(&pid)) else {
            // The record of a last fork may be in a batch that has yet to come.
            return *self.alone_since.get_or_insert_with(sys::monotonic_time) <= drained_at;
        };
        self.alone_since = None;
        let waited = Duration::from_nanos(drained_at.saturating_sub(ended_at));
        if waited >= MENTION_CHILDREN_AFTER
            && !std::mem::replace(&mut self.has_mentioned_children, true)
        {
            console::note(format_args!(
                "the command has ended; recording what it started, such as {}, until that ends or Ctrl-C",
                Family::describe(pid)
            ));
        }
        false
    }

    fn follows_children(&self) -> bool {
        matches!(self.recorder.target, Target::Command) && self.plan.scope.follows_children
    }

    /// Closes the file, prints the summary, and returns the command's status.
    fn finish(mut self, elapsed: Duration) -> Result<u8> {
        let survivor = (self.command_ended_at).and_then(|_| self.recorder.family.running().pop());
        // Dropping the command ends it.
        let ended_first = (self.workload.take_if(|_| self.plan.names_come_at_exit))
            .map(|mut workload| workload.outcome());
        let (tally, frames, size) = self.recorder.finish().map_err(write_failure(self.plan))?;
        let (status, failure) = self
            .workload
            .as_mut()
            .map(Workload::outcome)
            .or(ended_first)
            .unwrap_or_default();
        failure.into_iter().for_each(console::warning);
        if let Some(pid) = survivor {
            let name = Family::describe(pid);
            console::warning(format_args!(
                "{name}, which the command started, is still running"
            ));
        }
        let has_failed_after = (status != 0).then_some(elapsed);
        self.output
            .finish(|_| tally.stats.samples > 0, has_failed_after)?;
        let warnings = frames.warnings(self.plan.expects_frames, self.has_vulkan_layer);
        warnings.into_iter().for_each(console::warning);
        let marked = [
            (frames.count(), "frames"),
            (frames.section_count(), "sections"),
        ];
        console::summary(elapsed, &tally, &marked, &self.plan.output, size);
        Ok(status)
    }
}
