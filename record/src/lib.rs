//! Records perf events into a perf.data file.
//!
//! [`run`] opens the events (`kernel`), copies their records out of the ring buffers and orders
//! them (`capture`), then unwinds, names and writes them (`process`).
#![cfg(any(target_os = "linux", target_os = "android"))]

mod abilities;
mod args;
mod capture;
mod console;
mod control;
mod header;
mod kernel;
mod markers;
mod output;
mod process;
mod session;
mod stat;
mod stop;
mod target;

pub use abilities::{ListArgs, list, probe, write_list};
pub use args::RecordArgs;
pub use console::print_error;
#[doc(hidden)]
pub use process::listed_art_code;
pub use session::run;
pub use stat::{StatArgs, stat};
