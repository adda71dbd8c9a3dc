//! Why a recording could not be loaded or selected from.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Recording(#[from] frameperf_perfdata::Error),
    #[error("{} lists more than 65535 events; it is probably damaged", .0.display())]
    TooManyEvents(PathBuf),
    #[error("{} is damaged: its samples count more than 2^64 events; copy or record it again", .0.display())]
    TooHeavy(PathBuf),
    #[error("{} has no kernel addresses; copy /proc/kallsyms as root", .0.display())]
    EmptyKallsyms(PathBuf),
    #[error("cannot read the kernel symbols in {}: {cause}", path.display())]
    UnreadableKallsyms { path: PathBuf, cause: io::Error },
    #[error("cannot read the mapping file {}: {cause}", path.display())]
    UnreadableMapping { path: PathBuf, cause: io::Error },
    #[error("{} maps no class; pass the mapping.txt that R8 or ProGuard wrote", .0.display())]
    NotAMapping(PathBuf),
    #[error("{} was recorded without --trace-offcpu; leave that option out", .0.display())]
    NoOffCpu(PathBuf),
    #[error("{0} needs each sample's CPU, which the recording lacks; give Linux perf --sample-cpu")]
    NoCpus(&'static str),
    #[error("--time needs each sample's time, which the recording lacks; give Linux perf -T")]
    NoTimes,
    #[error("the recording has no event named '{name}'; it has {known}")]
    UnknownEvent { name: String, known: String },
    #[error("cannot join the frame data in {}: {reason}", path.display())]
    FrameData { path: PathBuf, reason: String },
    #[error(
        "{0} needs frames, and the recording has none; record with `frameperf app` or with markers, or join a dump with --frame-data"
    )]
    NoFrames(&'static str),
    #[error("there is no frame {number}; the frames are numbered 1 to {last}")]
    UnknownFrame { number: u32, last: u32 },
    #[error(
        "the recording has no sections; record with markers or `frameperf app --atrace`, or join a trace with --frame-data"
    )]
    NoSections,
    #[error("the recording has no section named '{name}'; it has {known}")]
    UnknownSection { name: String, known: String },
    #[error("the recording has no thread '{name}'; it has {known}")]
    UnknownThread { name: String, known: String },
    #[error(
        "'{0}' is not a frame thread: write a name or a tid, and @LAG for 0 to 100 frames ahead"
    )]
    FrameThread(String),
    #[error("'{text}' is not a time range: {reason}")]
    TimeRange { text: String, reason: &'static str },
    #[error("'{text}' is not a regular expression: {reason}")]
    Pattern { text: String, reason: String },
}
