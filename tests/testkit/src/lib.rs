//! What the workspace's tests share: outside tools, and programs to profile.

mod adb;
mod folded;
mod proto;
mod qemu;
mod surroundings;
mod synthetic_trace;
mod trace_processor;
mod workload;

pub use adb::{AdbRig, Android, AppKind, Root};
pub use folded::{Folded, Stack};
pub use proto::Proto;
pub use qemu::Qemu;
pub use surroundings::{has_tools, run, shared, skip, workspace_root};
pub use synthetic_trace::{SyntheticCall, SyntheticFrame, SyntheticTrace};
pub use trace_processor::{Row, query_sound_trace, query_trace, time_to_load};
pub use workload::Workload;
