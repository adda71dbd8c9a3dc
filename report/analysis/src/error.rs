//! Why a selection does not fit a profile, or is misspelled.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the recording has no waits, since it was made without --trace-offcpu; leave that option out"
    )]
    NoOffCpu,
    #[error(
        "the recording is damaged: its waits last more than 2^64 nanoseconds; copy or record it again"
    )]
    TooHeavy,
    #[error("{0} needs each sample's CPU, which the recording lacks; give Linux perf --sample-cpu")]
    NoCpus(&'static str),
    #[error("--time needs each sample's time, which the recording lacks; give Linux perf -T")]
    NoTimes,
    #[error("the recording has no event named '{name}'; it has {known}")]
    UnknownEvent { name: String, known: String },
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
