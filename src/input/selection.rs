//! The flags that choose samples and frames.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use frameperf_analysis::{
    Filter, FrameChoice, NamePattern, Selection, ThreadChoice, TimeRange, Weighing,
};
use frameperf_frames::{Rules, Wanted};
use frameperf_profile::{Pid, Tid};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Frames")]
pub struct FrameArgs {
    /// Join frames from this framestats, SurfaceFlinger --latency or atrace dump (may be repeated)
    #[arg(long, value_name = "FILE")]
    pub frame_data: Vec<PathBuf>,
    /// Judge frames against this rate, not the display's or the app's own
    #[arg(long, value_name = "RATE", value_parser = parse_fps)]
    fps: Option<f64>,
    /// Count only these threads for frames: a tid or a name, which may hold * and ?, with @LAG if
    /// they run that many frames ahead (may be repeated)
    #[arg(long, value_name = "THREAD[@LAG]")]
    frame_thread: Vec<ThreadChoice>,
}

impl FrameArgs {
    /// The flags that select processes also choose among the apps that draw.
    pub fn rules(&self, flags: &SelectionArgs) -> Rules {
        let selection = flags.to_selection(self, Weighing::default());
        let wanted: Wanted = Arc::new(move |pid, name| selection.keeps_process(pid, name));
        Rules {
            fps: self.fps,
            wanted: flags.selects_processes().then_some(wanted),
            ..Rules::default()
        }
    }
}

fn parse_fps(text: &str) -> Result<f64, &'static str> {
    let fps = text.parse().ok().filter(|fps| (1.0..=1000.0).contains(fps));
    fps.ok_or("write frames a second, from 1 to 1000")
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionArgs {
    /// Keep these processes; of several apps that draw, this chooses whose frames count
    #[arg(
        long,
        visible_alias = "include-pid",
        value_name = "PID,...",
        value_delimiter = ','
    )]
    pids: Vec<Pid>,
    /// Keep these threads
    #[arg(
        long,
        visible_alias = "include-tid",
        value_name = "TID,...",
        value_delimiter = ','
    )]
    tids: Vec<Tid>,
    /// Keep threads with exactly these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    comms: Vec<String>,
    /// Keep samples that hit these libraries, by path or file name
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    dsos: Vec<String>,
    /// Keep samples that hit these functions
    #[arg(long, value_name = "NAME;...", value_delimiter = ';')]
    symbols: Vec<String>,
    /// Keep samples from these CPUs, such as 0-3,6
    #[arg(long, value_name = "CPU,...", value_delimiter = ',', value_parser = parse_cpus)]
    cpu: Vec<RangeInclusive<u16>>,
    /// Keep samples of these events
    #[arg(long, value_name = "NAME,...")]
    event: Vec<String>,
    /// Keep START,END or START-END, in seconds from the recording's first sample; either may be
    /// left out
    #[arg(long, value_name = "START,END", allow_hyphen_values = true)]
    time: Option<TimeRange>,
    /// Keep the work of the janky frames, the smooth ones, or frame N
    #[arg(long, value_name = "janky|smooth|N")]
    frames: Option<FrameChoice>,
    /// Keep what threads did inside sections of this name, with or without a trailing id, and
    /// count only the frames that overlap them (may be repeated)
    #[arg(long, value_name = "NAME")]
    section: Vec<String>,
    /// Keep processes whose name contains a match (may be repeated)
    #[arg(long, value_name = "REGEX")]
    include_process_name: Vec<NamePattern>,
    /// Keep threads whose name contains a match (may be repeated)
    #[arg(long, value_name = "REGEX")]
    include_thread_name: Vec<NamePattern>,
    /// Drop the time of sections of this name for all threads, and the frames that overlap them,
    /// such as a loading screen's (may be repeated)
    #[arg(long, value_name = "NAME")]
    exclude_section: Vec<String>,
    /// Drop these processes
    #[arg(long, value_name = "PID,...", value_delimiter = ',')]
    exclude_pid: Vec<Pid>,
    /// Drop these threads
    #[arg(long, value_name = "TID,...", value_delimiter = ',')]
    exclude_tid: Vec<Tid>,
    /// Drop processes whose name contains a match (may be repeated)
    #[arg(long, value_name = "REGEX")]
    exclude_process_name: Vec<NamePattern>,
    /// Drop threads whose name contains a match (may be repeated)
    #[arg(long, value_name = "REGEX")]
    exclude_thread_name: Vec<NamePattern>,
}

impl SelectionArgs {
    fn selects_processes(&self) -> bool {
        !(self.pids.is_empty()
            && self.exclude_pid.is_empty()
            && self.include_process_name.is_empty()
            && self.exclude_process_name.is_empty())
    }

    pub fn to_selection(&self, frames: &FrameArgs, weighing: Weighing) -> Selection {
        Selection {
            pids: filter(&self.pids, &self.exclude_pid),
            tids: filter(&self.tids, &self.exclude_tid),
            process_names: filter(&self.include_process_name, &self.exclude_process_name),
            thread_names: filter(&self.include_thread_name, &self.exclude_thread_name),
            comms: self.comms.clone(),
            dsos: self.dsos.clone(),
            symbols: self.symbols.clone(),
            cpus: self.cpu.clone(),
            events: self.event.iter().flat_map(|it| event_names(it)).collect(),
            time: self.time,
            frames: self.frames,
            sections: self.section.clone(),
            excluded_sections: self.exclude_section.clone(),
            frame_threads: frames.frame_thread.clone(),
            weighing,
        }
    }
}

fn filter<T: Clone>(include: &[T], exclude: &[T]) -> Filter<T> {
    Filter::new(include.to_vec(), exclude.to_vec())
}

/// A comma between slashes is part of a name, as in perf's `cpu/event=0x3c,umask=1/`.
fn event_names(list: &str) -> Vec<String> {
    let mut is_in_terms = false;
    let names = list.split(|character| {
        is_in_terms ^= character == '/';
        character == ',' && !is_in_terms
    });
    names.map(str::to_owned).collect()
}

fn parse_cpus(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write a CPU's number or a range, such as 0-3"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_between_slashes_separate_no_events() {
        assert_eq!(
            event_names("cs,cpu/event=0x3c,umask=1/u,sched:sched_switch"),
            ["cs", "cpu/event=0x3c,umask=1/u", "sched:sched_switch"]
        );
    }
}
