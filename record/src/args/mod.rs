//! The recorder's command line. Flags that simpleperf has keep their names and meanings.

mod events;
mod target;

use std::path::PathBuf;

pub use events::{CpuList, EventArgs, EventRequest, Rate, parse_cpu_list};
pub use target::TargetArgs;

/// The largest stack copy that a sample's 16-bit size has room for.
pub const LARGEST_STACK_COPY: u32 = 65528;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf record -g ./game --level 3
  frameperf record -g -f 1000 -p 4242 --duration 10
  frameperf record -e page-faults:u -c 1 --call-graph fp ./game")]
pub struct RecordArgs {
    #[command(flatten)]
    pub(crate) events: EventArgs,

    /// Record call stacks; the same as --call-graph dwarf
    #[arg(short = 'g', overrides_with_all = ["dwarf", "call_graph"])]
    dwarf: bool,

    /// Record call stacks by frame pointers, or by unwind tables from a copy of SIZE bytes of stack
    #[arg(long, value_name = "fp|dwarf[,SIZE]", value_parser = parse_call_graph,
          overrides_with_all = ["dwarf", "call_graph"])]
    call_graph: Option<CallGraph>,

    /// Keep registers and stack bytes in the file, and leave unwinding to the reader
    #[arg(long)]
    pub(crate) no_unwind: bool,

    /// Leave stacks that are deeper than the copy cut, instead of completing them from others
    #[arg(long)]
    pub(crate) no_callchain_joiner: bool,

    /// Also record when threads wait for something or for a CPU and, as far as allowed, where and
    /// for whom
    #[arg(long)]
    pub(crate) trace_offcpu: bool,

    /// Write only janky frames, their neighbours and a weighted sample of smooth ones. The program
    /// must mark its frames
    #[arg(long, value_name = "WHAT", value_parser = ["janky"])]
    pub(crate) keep: Option<String>,

    /// A tracepoint's format, from the shell's recorder to its copy, which cannot read tracefs
    #[arg(long, hide = true, requires = "in_app", value_parser = parse_meta)]
    pub(crate) tracepoint: Vec<(String, String)>,

    #[command(flatten)]
    pub(crate) target: TargetArgs,

    #[command(flatten)]
    pub(crate) timing: crate::markers::TimingArgs,

    /// Pages in each CPU's sample buffer, a power of two [default: as many as allowed, up to 4 MB]
    #[arg(short = 'm', long, value_name = "PAGES", value_parser = parse_pages)]
    pub(crate) mmap_pages: Option<usize>,

    /// The file to write; an earlier one becomes FILE.old
    #[arg(short = 'o', long, value_name = "FILE", default_value = "perf.data")]
    pub(crate) output: PathBuf,

    /// Compress the file with zstd, as `perf record -z` does
    #[arg(short = 'z', long)]
    pub(crate) compress: bool,

    /// Store a note in the recording
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_meta)]
    pub(crate) add_meta_info: Vec<(String, String)>,

    /// Exit with the command's status
    #[arg(long)]
    pub(crate) use_cmd_exit_code: bool,

    /// Also unwind and name through the libraries in DIR, matched by build-id
    #[arg(long, value_name = "DIR")]
    pub(crate) symfs: Option<PathBuf>,

    /// Stop when the file reaches this size, such as 500M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub(crate) size_limit: Option<u64>,

    /// The samples' clock
    #[arg(long, value_parser = ["monotonic"], hide = true)]
    clockid: Option<String>,

    /// Print `waiting` and `started` on standard output, and stop at a line or the end of input
    #[arg(long)]
    pub(crate) stdio_controls_profiling: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallGraph {
    None,
    FramePointers,
    /// With the size of the stack copy, if the user chose one.
    Dwarf(Option<u32>),
}

impl RecordArgs {
    pub(crate) fn call_graph(&self) -> CallGraph {
        match self.call_graph {
            Some(chosen) => chosen,
            None if self.dwarf => CallGraph::Dwarf(None),
            None => CallGraph::None,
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

    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        record: RecordArgs,
    }

    fn parse(line: &str) -> RecordArgs {
        Cli::parse_from(["record"].into_iter().chain(line.split(' '))).record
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
            assert_eq!(parse(line).call_graph(), expected, "{line}");
        }
    }

    #[test]
    fn an_event_takes_the_rate_before_it_or_else_the_first_after() {
        let args = parse("-e a,b -f 100 -e c -c 7 -e d --cpu 0-2,5 true");
        let rates: Vec<_> = args.events.0.iter().map(|it| it.rate.unwrap()).collect();
        let hundred = Rate::Frequency(100);
        assert_eq!(rates, [hundred, hundred, hundred, Rate::Period(7)]);
        assert_eq!(args.events.0[0].cpus, Some(vec![0, 1, 2, 5]));
    }

    #[test]
    fn the_default_event_takes_the_last_rate() {
        let args = parse("-f 100 -f 200 true");
        assert_eq!(args.events.0[0].rate, Some(Rate::Frequency(200)));
    }

    #[test]
    fn flags_after_the_command_are_the_commands() {
        let args = parse("ls -g -o x");
        assert_eq!(
            (args.target.command.len(), args.call_graph()),
            (4, CallGraph::None)
        );
    }
}
