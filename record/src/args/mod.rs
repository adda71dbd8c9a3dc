//! The recorder's command line. Flags that simpleperf has keep their names and meanings.

mod events;
mod target;

use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use self::events::CpuList;
use self::events::EventArgs;
pub use self::target::TargetArgs;
use crate::kernel::events::split_modifiers;
use crate::plan::{CallGraph, LARGEST_STACK_COPY, Plan, ThreadStates, TimedFunctions};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf record -g ./game --level 3
  frameperf record -g -f 1000 -p 4242 --duration 10
  frameperf record -e page-faults:u -c 1 --call-graph fp ./game")]
pub struct RecordArgs {
    #[command(flatten)]
    events: EventArgs,

    /// Record call stacks; the same as --call-graph dwarf
    #[arg(short = 'g', overrides_with_all = ["dwarf", "call_graph"])]
    dwarf: bool,

    /// Record call stacks by frame pointers, or by unwind tables from a copy of SIZE bytes of stack
    #[arg(long, value_name = "fp|dwarf[,SIZE]", value_parser = parse_call_graph,
          overrides_with_all = ["dwarf", "call_graph"])]
    call_graph: Option<CallGraph>,

    /// Keep registers and stack bytes in the file, and leave unwinding to the reader
    #[arg(long)]
    no_unwind: bool,

    /// Leave stacks that are deeper than the copy cut, instead of completing them from others
    #[arg(long)]
    no_callchain_joiner: bool,

    /// Begin a frame at each call of this function, in place of markers and present calls
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    frame_function: Option<String>,

    /// Do not record when threads wait, which otherwise begins with the program's first frame
    #[arg(long, conflicts_with = "trace_offcpu")]
    no_thread_states: bool,

    /// Set by `frameperf app`, which sees the frames that this recorder does not
    #[arg(long, hide = true)]
    shows_frames: bool,

    /// Record from the start when threads wait and, as far as allowed, where and for whom; reports
    /// then count the waits as time
    #[arg(long)]
    trace_offcpu: bool,

    /// Write only janky frames, their neighbours and a weighted sample of smooth ones
    #[arg(long, value_name = "WHAT", value_parser = ["janky"])]
    keep: Option<String>,

    /// A tracepoint's format, from the shell's recorder to its copy, which cannot read tracefs
    #[arg(long, hide = true, requires = "in_app", value_parser = parse_meta)]
    tracepoint: Vec<(String, String)>,

    #[command(flatten)]
    target: TargetArgs,

    /// Count and time these functions, with * and ? as wildcards, in code that was built with
    /// -finstrument-functions and frameperf_timing.h, or hooked by frameperf.jar (may be repeated)
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    time_functions: Vec<String>,

    /// Also keep each timed call of at least so many microseconds as a section
    #[arg(
        long,
        value_name = "MICROSECONDS",
        default_value_t = 100,
        requires = "time_functions"
    )]
    min_duration: u32,

    /// Pages in each CPU's sample buffer, a power of two [default: as many as allowed, up to 4 MB]
    #[arg(short = 'm', long, value_name = "PAGES", value_parser = parse_pages)]
    mmap_pages: Option<usize>,

    /// The file to write; an earlier one becomes FILE.old
    #[arg(short = 'o', long, value_name = "FILE", default_value = "perf.data")]
    output: PathBuf,

    /// Compress the file with zstd, as `perf record -z` does
    #[arg(short = 'z', long)]
    compress: bool,

    /// Store a note in the recording
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_meta)]
    add_meta_info: Vec<(String, String)>,

    /// Exit with the command's status
    #[arg(long)]
    use_cmd_exit_code: bool,

    /// Also unwind and name through the libraries in DIR, matched by build-id
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,

    /// Stop when the file reaches this size, such as 500M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    size_limit: Option<u64>,

    /// The samples' clock
    #[arg(long, value_parser = ["monotonic"], hide = true)]
    clockid: Option<String>,

    /// Print `waiting` and `started` on standard output, and stop at a line or the end of input
    #[arg(long)]
    stdio_controls_profiling: bool,
}

impl RecordArgs {
    pub fn to_plan(&self) -> Result<Plan> {
        self.resolve(CallGraph::None, false)
    }

    /// The same for a program that should show frames, whose stacks are recorded unasked.
    pub fn to_plan_for_game(&self) -> Result<Plan> {
        self.resolve(CallGraph::Dwarf(None), true)
    }

    fn resolve(&self, default_call_graph: CallGraph, expects_frames: bool) -> Result<Plan> {
        let events = self.events.0.clone();
        let is_clock = |name| matches!(split_modifiers(name).0, "task-clock" | "cpu-clock");
        ensure!(
            !self.trace_offcpu || matches!(&events[..], [event] if is_clock(&event.name)),
            "--trace-offcpu weighs samples by time; use one -e, task-clock or cpu-clock"
        );
        let dwarf = self.dwarf.then_some(CallGraph::Dwarf(None));
        Ok(Plan {
            scope: self.target.to_scope(),
            events,
            call_graph: self.call_graph.or(dwarf).unwrap_or(default_call_graph),
            unwinds: !self.no_unwind,
            joins_stacks: !self.no_callchain_joiner,
            trusts_frame_pointers: false,
            names_come_at_exit: false,
            variables: Vec::new(),
            marks_of_asked_runtimes: Vec::new(),
            thread_states: self.thread_states(expects_frames),
            frame_function: self.frame_function.clone(),
            expects_frames: expects_frames || self.frame_function.is_some() || self.keep.is_some(),
            keeps_only_jank: self.keep.is_some(),
            timed_functions: (!self.time_functions.is_empty()).then(|| TimedFunctions {
                patterns: self.time_functions.clone(),
                shortest_section: u64::from(self.min_duration) * 1000,
            }),
            tracepoints: self.tracepoint.clone(),
            ring_pages: self.mmap_pages,
            symfs: self.symfs.clone(),
            output: self.output.clone(),
            // An hour of play would take gigabytes.
            compresses: self.compress || expects_frames,
            size_limit: self.size_limit,
            meta: self.add_meta_info.clone(),
            exits_as_command: self.use_cmd_exit_code,
            is_steered_by_stdio: self.stdio_controls_profiling,
        })
    }

    fn thread_states(&self, expects_frames: bool) -> ThreadStates {
        if self.trace_offcpu {
            ThreadStates::AsOffCpuTime
        } else if self.no_thread_states {
            ThreadStates::Never
        } else if self.shows_frames || expects_frames {
            // Its frames may come from a dump that is joined later.
            ThreadStates::FromStart
        } else {
            ThreadStates::FromFirstFrame
        }
    }
}

fn parse_call_graph(text: &str) -> Result<CallGraph, String> {
    match text.split_once(',') {
        None if text == "fp" => Ok(CallGraph::FramePointers),
        None if text == "dwarf" => Ok(CallGraph::Dwarf(None)),
        Some(("dwarf", size)) => match size.parse() {
            Ok(size @ 8..=LARGEST_STACK_COPY) => Ok(CallGraph::Dwarf(Some(size / 8 * 8))),
            _ => Err(format!("SIZE is 8 to {LARGEST_STACK_COPY} bytes")),
        },
        _ => Err("use fp, dwarf or dwarf,SIZE".into()),
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let units = [(['k', 'K'], 10), (['m', 'M'], 20), (['g', 'G'], 30)];
    let scaled = units
        .iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(*unit)?, *shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    let size = digits
        .parse::<u64>()
        .ok()
        .and_then(|count| count.checked_mul(1 << shift));
    size.filter(|size| *size > 0)
        .ok_or("use bytes, or a size such as 500M")
}

fn parse_pages(text: &str) -> Result<usize, &'static str> {
    let pages = text.parse::<usize>().ok();
    (pages.filter(|pages| pages.is_power_of_two() && *pages <= 1 << 16))
        .ok_or("use a power of two up to 65536, such as 256")
}

fn parse_meta(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => {
            Ok((key.into(), value.into()))
        }
        _ => Err("use KEY=VALUE, with neither empty"),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::plan::Rate;

    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        record: RecordArgs,
    }

    fn parse(line: &str) -> Plan {
        let words = ["record"].into_iter().chain(line.split(' '));
        Cli::parse_from(words).record.to_plan().unwrap()
    }

    #[test]
    fn the_last_call_graph_flag_wins() {
        for (line, expected) in [
            ("true", CallGraph::None),
            ("-g --call-graph fp true", CallGraph::FramePointers),
            ("--call-graph fp -g true", CallGraph::Dwarf(None)),
            (
                "-g -g --call-graph fp --call-graph dwarf,4099 true",
                CallGraph::Dwarf(Some(4096)),
            ),
        ] {
            assert_eq!(parse(line).call_graph, expected, "{line}");
        }
    }

    #[test]
    fn an_event_takes_the_rate_before_it_or_else_the_first_after() {
        let args = parse("-e a,b -f 100 -e c -c 7 -e d --cpu 0-2,5 true");
        let rates: Vec<_> = args.events.iter().map(|it| it.rate.unwrap()).collect();
        let hundred = Rate::Frequency(100);
        assert_eq!(rates, [hundred, hundred, hundred, Rate::Period(7)]);
        assert_eq!(args.events[0].cpus, Some(vec![0, 1, 2, 5]));
    }

    #[test]
    fn the_default_event_takes_the_last_rate() {
        let args = parse("-f 100 -f 200 true");
        assert_eq!(args.events[0].rate, Some(Rate::Frequency(200)));
    }

    #[test]
    fn flags_after_the_command_are_the_commands() {
        let args = parse("ls -g -o x");
        assert_eq!(
            (args.scope.command.len(), args.call_graph),
            (4, CallGraph::None)
        );
    }
}
