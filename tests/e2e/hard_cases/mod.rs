//! Programs, limits and places that trip recorders.

mod binaries;
mod limits;
mod names;
mod output;
mod programs;

use std::fs;
use std::process::Command;

use frameperf_testkit::{has_tools, skip};

use crate::support::{FRAMEPERF, Lab, Running, needs_root};

/// Records a shell script, and returns what the recorder said.
fn record_script(lab: &Lab, options: &str, script: &str) -> String {
    Running::start(
        lab.frameperf(&format!("record {options} sh -c"))
            .arg(script),
    )
    .finish()
}

/// A shell script that has a tmpfs of its own at `private`, and `frameperf` as `$0`.
fn with_private_tmpfs(lab: &Lab, size: &str, script: &str) -> Option<Command> {
    if !needs_root() || !has_tools(&["unshare", "mount"]) {
        return None;
    }
    fs::create_dir_all(lab.path("private")).unwrap();
    let in_namespace = |script: &str| {
        let mut command = lab.command("unshare -m sh -ec");
        let script = format!("mount -t tmpfs -o size={size} tmpfs private; {script}");
        command.args([&script, FRAMEPERF]);
        command
    };
    if !in_namespace("true").output().unwrap().status.success() {
        skip("mount namespaces");
        return None;
    }
    Some(in_namespace(script))
}

#[track_caller]
fn assert_about(measured: u64, expected: u64) {
    assert!(
        measured.abs_diff(expected) <= expected / 4,
        "{measured} samples, not about {expected}"
    );
}
