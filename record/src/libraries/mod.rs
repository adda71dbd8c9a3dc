//! Opens the files that a process has mapped, and finds functions in them.

mod library;
pub mod loaded_copy;
pub mod map_name;
pub mod mapped_file;
pub mod pattern;
pub mod sandboxes;
pub mod symfs;

pub use library::{Function, Library};
