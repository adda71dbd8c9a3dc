//! The kernel's side of a recording: events, ring buffers, `/proc` and the system's settings.

pub mod breakpoint;
pub mod counters;
pub mod cpu_speed;
pub mod events;
pub mod open_files;
pub mod perf_event;
pub mod procfs;
pub mod rates;
pub mod refusal;
pub mod ring;
pub mod rings;
pub mod scheduling;
pub mod settings;
pub mod setup;
pub mod sources;
pub mod sys;
pub mod tracefs;
