//! Reads and writes perf.data, in Linux perf's and simpleperf's dialects.
//!
//! [`Writer`] makes a file that is readable at every moment, and [`Recording`] reads one.
//! `docs/file-format.md` describes the bytes.

mod appendix;
mod attr;
mod bytes;
mod compress;
mod contents;
mod draft;
mod error;
pub mod event_names;
mod features;
mod header;
mod journal;
mod merge;
mod prefetch;
mod progress;
mod reader;
mod record;
mod sample_set;
pub mod succession;
mod wait_stacks;
mod writer;
mod zstd;

pub use appendix::add_attachment;
pub use attr::{Attr, AttrFlag, Event, read_format, sample_type};
pub use bytes::Words;
pub use contents::{
    BinaryKind, BuildIdEntry, Dialect, EmbeddedBinary, EmbeddedSymbol, Host, RecordStats, Segment,
    Tracepoint,
};
pub use draft::{Draft, is_recording};
pub use error::Error;
pub use features::name as feature_name;
pub use header::{Header, Span};
pub use merge::{MergeError, Merger, ProgramStarts, REUSED_THREAD};
pub use prefetch::prefetch_all;
pub use progress::Progress;
pub use reader::deliver::Reading;
pub use reader::{Recording, StoredRecord};
pub use record::kind::name as record_name;
pub use record::{
    Comm, Counters, CpuMode, FileId, Mmap, Record, Sample, StackStatus, Stamp, Switch, Task,
    context,
};
pub use sample_set::SampleSet;
pub use wait_stacks::{WAIT_STACKS, WaitStack, WaitStacks};
pub use writer::{Writer, WriterOptions};
