//! What the user wants recorded.

use std::path::PathBuf;

use crate::app::Launch;
use crate::recorder::RecorderChoice;

#[derive(Clone, Debug)]
pub enum Target {
    App {
        package: String,
        /// `None` attaches to the app as it is.
        launch: Option<Launch>,
        compile_java_code: bool,
    },
    /// Running processes, by their program's name.
    Program(String),
    Command(Vec<String>),
    Processes(Vec<u32>),
    Threads(Vec<u32>),
    System,
}

/// When to record that threads wait. simpleperf can do so only as off-CPU time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadStates {
    Off,
    FromFirstFrame,
    /// For an app whose frames come from Android, which the recorder does not see.
    FromStart,
    /// With `--trace-offcpu`, if the recorder and its options allow that.
    AsOffCpuTime,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    pub record_options: Vec<String>,
    pub thread_states: ThreadStates,
    pub recorder: RecorderChoice,
    pub library_folders: Vec<PathBuf>,
    /// Has a simpleperf for devices that lack one.
    pub ndk: Option<PathBuf>,
}
