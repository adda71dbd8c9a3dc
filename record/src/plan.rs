//! What to record, as the flags resolve to it. Nothing below this knows of a command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// The largest stack copy that a sample's 16-bit size has room for.
pub const LARGEST_STACK_COPY: u32 = 65528;

#[derive(Debug)]
pub struct Plan {
    pub scope: Scope,
    /// Never empty.
    pub events: Vec<EventRequest>,
    pub call_graph: CallGraph,
    /// Otherwise the file keeps registers and stack bytes.
    pub unwinds: bool,
    pub joins_stacks: bool,
    /// Whether generated code is known to keep frame pointers.
    pub trusts_frame_pointers: bool,
    /// Whether the command names its generated code only as it ends.
    pub names_come_at_exit: bool,
    /// For the command's environment.
    pub variables: Vec<(OsString, OsString)>,
    /// Parts of names by which a map or a jitdump shows that only those variables brought it about.
    /// Such a file is removed once it is copied.
    pub marks_of_asked_runtimes: Vec<&'static str>,
    pub thread_states: ThreadStates,
    /// The function whose calls separate frames.
    pub frame_function: Option<String>,
    /// Whether the user should be told if no frame is seen.
    pub expects_frames: bool,
    pub keeps_only_jank: bool,
    pub timed_functions: Option<TimedFunctions>,
    /// Tracepoints' formats by name, where we cannot look them up ourselves.
    pub tracepoints: Vec<(String, String)>,
    pub ring_pages: Option<usize>,
    pub symfs: Option<PathBuf>,
    pub output: PathBuf,
    pub compresses: bool,
    pub size_limit: Option<u64>,
    pub meta: Vec<(String, String)>,
    pub exits_as_command: bool,
    pub is_steered_by_stdio: bool,
}

impl Plan {
    /// Samples of later events only tell thread states, and are not among the counts.
    pub fn counted_events(&self) -> usize {
        match self.thread_states {
            ThreadStates::AsOffCpuTime => usize::MAX,
            _ => self.events.len(),
        }
    }
}

/// Whom to watch, and for how long.
#[derive(Debug)]
pub struct Scope {
    pub pids: Vec<u32>,
    pub tids: Vec<u32>,
    pub app: Option<App>,
    pub is_whole_system: bool,
    /// Is run in any case, and watched if nothing else is named.
    pub command: Vec<OsString>,
    pub follows_children: bool,
    pub duration: Option<Duration>,
}

#[derive(Debug)]
pub struct App {
    pub package: String,
    /// The Android user whose copy of the app is meant.
    pub user: Option<u32>,
    /// Whether this recorder is the copy that runs as the app.
    pub is_around_us: bool,
}

impl Scope {
    pub fn is_in_app(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.is_around_us)
    }

    pub fn watches_command(&self) -> bool {
        !self.command.is_empty()
            && self.pids.is_empty()
            && self.tids.is_empty()
            && self.app.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct EventRequest {
    /// With its modifiers.
    pub name: String,
    pub rate: Option<Rate>,
    pub cpus: Option<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Frequency(u64),
    Period(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallGraph {
    None,
    FramePointers,
    /// With the size of the stack copy, if the user chose one.
    Dwarf(Option<u32>),
}

/// When switches, wait stacks and wake-ups are recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStates {
    Never,
    FromFirstFrame,
    /// For an Android app, whose frames only the host sees.
    FromStart,
    /// From the start, in a file whose reports count waits as time, as simpleperf's do.
    AsOffCpuTime,
}

#[derive(Debug)]
pub struct TimedFunctions {
    pub patterns: Vec<String>,
    /// A call of at least so many nanoseconds is also kept as a section.
    pub shortest_section: u64,
}
