//! Finds the frames of a program that marks none: from each present call to the next.
//!
//! Calls into OpenGL, EGL and SDL, and those of the user's frame function, are seen through
//! breakpoints, so nothing is injected and a running program can be attached to. Vulkan programs
//! ask their driver for the present function at run time, so a layer reports those calls.

mod calls;
mod process;
mod sequence;
mod watch;

pub use self::watch::Presents;
