//! Reads binaries that real compilers and linkers make, and compares with binutils.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod android;
mod cache;
mod damage;
mod demangling;
mod disassembly;
mod finder;
mod layouts;
mod lines;
mod support;
mod tables;
#[cfg(feature = "windows")]
mod windows;
