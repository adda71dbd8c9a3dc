//! The profile of a recording, selections of it, and its views.

mod command_line;
pub mod diff;
mod error;
pub mod jank;
mod load;
pub mod profile;
pub mod quality;
pub mod select;
pub mod states;
pub mod verdict;
pub mod views;

pub use command_line::{command_line, recorders_words};
pub use error::Error;
pub use jank::{Culprit, Jank, ThreadChoice};
pub use load::{
    DebuginfodOptions, KernelWindows, LoadOptions, NeededFile, OffCpuMode, load, needed_files,
};
pub use profile::Profile;
pub use quality::Quality;
pub use select::{Filter, FrameChoice, NamePattern, Selected, Selection, TimeRange};
pub use verdict::{Verdict, Verdicts};
