//! Records perf events into a perf.data file.
//!
//! The flags (`args`) become a [`Plan`]. [`run`] opens its events (`kernel`), copies their records
//! out of the ring buffers and orders them (`capture`), then unwinds, names and writes them
//! (`process`). Frames come from `markers` and `presents`. Only `session` and `stat` print.
#![cfg(any(target_os = "linux", target_os = "android"))]

mod abilities;
mod args;
mod capture;
mod console;
mod control;
mod frames;
mod header;
mod kernel;
mod libraries;
mod markers;
mod output;
mod plan;
mod presents;
mod process;
mod recorder;
mod session;
mod stat;
mod stop;
mod target;

pub use abilities::{ListArgs, list, probe, write_list};
pub use args::RecordArgs;
pub use console::print_error;
pub use kernel::sys::time_suspended;
#[doc(hidden)]
pub use libraries::loaded_copy::loaded_library;
pub use plan::Plan;
#[doc(hidden)]
pub use process::listed_art_code;
pub use session::{Outcome, Series, run};
pub use stat::{StatArgs, stat};
