//! Finds the bytecode behind an address in a method that ART compiled.
//!
//! ART keeps a stack map for each place where a method can call, throw or be suspended. It holds
//! the dex pc there, and those of the methods that ART inlined. Most samples lie between two maps,
//! and the nearer one in memory tells nothing: checks have their maps at the method's far end. So
//! `machine_flow` follows the machine code to the maps that run before and after an address, and
//! `placer` finds the bytecode that can run between those.

mod code_info;
mod machine_flow;
mod placer;
mod stored;
#[cfg(test)]
mod tests;
mod ways;

pub use self::code_info::{CodeInfo, OatVersion};
pub use self::placer::{DexPlace, DexSpan, PlacedMethod, Unplaced};
pub use self::stored::{ART_CODE, ART_DEX, CompiledMethod, LoadedDex};
