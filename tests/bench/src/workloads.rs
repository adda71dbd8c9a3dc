//! The programs that the cases record, as lines of shell.

use std::fs;

use anyhow::{Context, Result};
use frameperf_testkit::workspace_root;

use crate::lab::{Input, Lab, cores};
use crate::usage::Usage;

pub const COMPILE: &str = "clang++ -O2 -std=c++17 -c compile_me.cpp -o /dev/null";
pub const CROWD: usize = 64;

/// In quick mode, only the compiler's front end.
pub fn compile(lab: &Lab) -> String {
    let shortcut = if lab.settings.quick {
        " -fsyntax-only"
    } else {
        ""
    };
    format!("{COMPILE}{shortcut}")
}

/// Threads that together keep every core busy for `ms`.
pub fn busy_threads(lab: &Lab, threads: usize, ms: usize) -> Result<String> {
    lab.build("depth30.c")?;
    Ok(format!(
        "./depth30 {} {threads}",
        (ms * cores()?).div_ceil(threads)
    ))
}

/// A parallel build that starts the assembler `count` times.
pub fn short_processes(lab: &Lab, count: usize) -> Result<String> {
    fs::write(lab.path("small.s"), ".rept 500\nnop\n.endr\n")?;
    Ok(format!(
        "seq {count} | xargs -P {} -I@ as small.s -o /dev/null",
        cores()?
    ))
}

/// The Godot game of `scripts/games`: 480 frames, of which 8 load a PNG file.
pub fn godot(lab: &Lab) -> Result<String> {
    let games = Input(workspace_root().join("tests/games"));
    lab.shell(&format!(
        "cp {games}/godot/* . && python3 {games}/make_png.py > big.png"
    ))?;
    Ok("rm -f frames.log; godot3-runner --audio-driver Dummy >/dev/null 2>&1".to_owned())
}

/// One run of a workload. Times are in seconds.
pub struct Run {
    /// The workload's own times, which leave out the start and the end of the launcher.
    pub wall: f64,
    pub user_cpu: f64,
    pub launcher: Usage,
    /// From the workload's end to the launcher's.
    pub finishing: f64,
}

/// Runs a workload under `launcher`, which may be empty.
pub fn run(lab: &Lab, launcher: &str, workload: &str) -> Result<Run> {
    let script = format!(
        "set -eo pipefail\nTIMEFORMAT='%R %U'\n\
         {{ time {{ {workload}; }} 2>&3; echo $EPOCHREALTIME >&2; }} 3>&2 2>clock\n"
    );
    fs::write(lab.path("workload.sh"), script)?;
    lab.shell("rm -f clock")?;
    let launcher = lab.measure(&format!("{launcher} bash workload.sh"))?;
    let clock = lab.read("clock")?;
    let times: Vec<f64> = clock.split_whitespace().flat_map(str::parse).collect();
    let times = <[f64; 3]>::try_from(times).ok();
    let messages = lab.read("messages")?;
    let [wall, user_cpu, ended_at] =
        times.with_context(|| format!("`{workload}` failed: {messages}"))?;
    Ok(Run {
        wall,
        user_cpu,
        finishing: launcher.ended_at - ended_at,
        launcher,
    })
}
