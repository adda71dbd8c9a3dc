//! The tables of a recording. They hold what happened, and nothing of how it is shown.

mod address;
mod code;
mod compiled_sources;
mod event;
mod event_waits;
mod likeness;
mod listing;
mod owners;
mod profile;
mod samples;
mod scattered;
mod schedule;
mod states;
mod table;
mod thinning;
mod thread;
mod waits;

pub use address::Address;
pub use code::{Function, Library, Location, Origin, SourceLine, Stack, StackForm};
pub use compiled_sources::{CompiledSource, CompiledSources};
pub use event::Event;
pub use event_waits::is_event_wait;
pub use frameperf_frames::{Frame, Pid, Tid, Time};
pub use frameperf_symbols::BuildId;
pub use likeness::{Likeness, stem};
pub use listing::{FileLine, Instruction, Listing, Place};
pub use owners::Owners;
pub use profile::{Losses, Profile};
pub use samples::{Completeness, Sample, Samples};
pub use scattered::scattered;
pub use schedule::{Change, Schedule, Step, Waker};
pub use states::{Span, State, States};
pub use table::{Id, NumberedMap, Numbering, Table};
pub use thinning::Thinning;
pub use thread::Thread;
pub use waits::{Wait, Waits};
