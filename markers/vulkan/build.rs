//! Compiles `layer.c` into the shared object that the crate embeds.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const FLAGS: &[&str] = &[
    "-std=gnu11",
    "-shared",
    "-pthread",
    "-fvisibility=hidden",
    // A sample that lands in the layer is unwound and named like any other.
    "-fasynchronous-unwind-tables",
    "-Wl,--build-id",
    // The loader unloads layers with the last instance, and each new load would make a new buffer.
    "-Wl,-z,nodelete",
    // A missing symbol then fails this build, and not the user's game.
    "-Wl,-z,defs",
];

fn main() {
    for source in ["layer.c", "vulkan.h", "../include/frameperf.h"] {
        println!("cargo::rerun-if-changed={source}");
    }
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Optimised in every profile, because the game runs it.
    let mut build = cc::Build::new();
    let compiler = build.opt_level(2).debug(false).pic(true).get_compiler();
    // A static frameperf gets `-static`, but its layer is still loaded by dynamic programs.
    let arguments = compiler.args().iter().filter(|flag| *flag != "-static");
    let mut command = Command::new(compiler.path());
    command.args(arguments).args(FLAGS).arg("layer.c");
    command.arg("-o").arg(folder.join("layer.so"));
    match command.status() {
        Ok(status) => assert!(status.success(), "{command:?} ended with {status}"),
        Err(error) => panic!("the Vulkan layer needs a C compiler: {command:?}: {error}"),
    }
}
