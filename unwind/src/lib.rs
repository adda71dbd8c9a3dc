//! Turns sampled registers and stack bytes into call chains.
//!
//! An [`Unwinder`] finds each frame's [`Module`] in the process's [`AddressSpace`], takes the rule
//! for that address from the module, and applies it. A [`Joiner`] then completes the chains that
//! were longer than the kernel's copy of the stack. Every [`Chain`] says how it ended.

mod chain;
mod checked;
mod code;
mod exidx;
mod expression;
mod failure;
mod fibers;
mod generated;
mod go;
mod inference;
mod joiner;
mod luajit;
mod machine;
mod module;
#[cfg(feature = "windows")]
mod pe;
mod quick;
mod registers;
mod rule;
mod rule_cache;
mod space;
mod stack;
mod stepper;
mod stubs;
mod table;
mod tableless;
mod thumb;
mod unwinder;
mod v8;
mod wine;

pub use chain::{Chain, ChainEnd};
pub use generated::{Generated, GeneratedCode};
pub use joiner::Joiner;
pub use machine::into_call;
pub use module::Module;
pub use registers::Registers;
pub use space::{AddressSpace, Mapping, Processes};
pub use unwinder::Unwinder;
pub use wine::WindowsCall;
