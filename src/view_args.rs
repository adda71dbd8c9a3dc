//! What the commands that print a view share, beyond their input.

use frameperf_analysis::Selected;
use frameperf_views::Threads;

use crate::messages;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum ThreadsArg {
    /// A frame for each thread name
    Name,
    /// A frame for each thread name in each process: NAME-PID
    Pid,
    /// A frame for each thread: NAME-PID/TID
    Tid,
    /// All threads as one, with no frame for them
    Merged,
}

impl From<ThreadsArg> for Threads {
    fn from(arg: ThreadsArg) -> Self {
        match arg {
            ThreadsArg::Name => Self::ByName,
            ThreadsArg::Pid => Self::ByPid,
            ThreadsArg::Tid => Self::ByTid,
            ThreadsArg::Merged => Self::Merged,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct AnnotationArgs {
    /// Leave out frame times and jank, which are shown when the recording has frames
    #[arg(long)]
    pub no_jank: bool,
    /// Add 95% confidence intervals
    #[arg(long)]
    pub confidence: bool,
}

pub fn parse_percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("write a percentage from 0 to 100, such as 0.5")
}

/// The samples for a view that has room for one event. Says so if that leaves others out.
pub fn one_event<'a>(selected: &Selected<'a>) -> Selected<'a> {
    let kept = selected.of_leading_event();
    if kept.len() < selected.len() {
        let name = &selected.event_table()[kept.events()[0]].name;
        messages::note(format_args!(
            "showing only {name}; --event picks another event"
        ));
    }
    kept
}
