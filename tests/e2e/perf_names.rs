//! Linux perf's files carry no symbols, so their names depend on finding the right binaries.

use std::fs;
use std::process::Stdio;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_at_least, needs_root};

/// Records `workload`, built as `program`. Its arguments ask each one used here for 200 ms of work.
fn record(workload: Workload, options: &str) -> Option<Lab> {
    if !has_tools(&["perf"]) || !needs_root() {
        return None;
    }
    let lab = Lab::new();
    lab.build(workload.named("program"))?;
    let perf = "perf record -o perf.data --no-bpf-event -m 8M -F 1000";
    run(&mut lab.command(&format!("{perf} {options} ./program 200 0 200")));
    Some(lab)
}

fn messages(lab: &Lab, arguments: &str) -> String {
    String::from_utf8(lab.frameperf(arguments).output().unwrap().stderr).unwrap()
}

fn assert_unnamed(lab: &Lab, arguments: &str) {
    let stacks = lab.stacks_with(&format!("--dsos program {arguments}"));
    assert_at_least(1.0, &stacks, |stack| stack.leaf().starts_with("program[+"));
}

#[test]
fn a_rebuilt_program_gives_the_old_names_or_none() {
    for (style, reason) in [
        ("sha1", "its build-id is"),
        ("none", "is newer than the recording"),
    ] {
        let flags = format!("-Wl,--build-id={style}");
        let Some(lab) = record(
            Workload::new("shares.c").flags(&flags),
            "-N -e task-clock:u",
        ) else {
            return;
        };
        let before = lab.output("export --format folded --dsos program");
        assert!(before.contains(";work "), "{before}");
        fs::create_dir(lab.path("kept")).unwrap();
        fs::rename(lab.path("program"), lab.path("kept/program")).unwrap();
        assert_unnamed(&lab, "");

        lab.build(Workload::new("demo.c").flags(&flags).named("program"));
        fs::create_dir(lab.path("empty")).unwrap();
        assert_unnamed(&lab, "");
        assert_unnamed(&lab, "--symdir empty");
        assert!(messages(&lab, "report").contains(reason));
        assert_eq!(
            lab.output("export --format folded --dsos program --symfs kept"),
            before
        );
    }
}

#[test]
fn perfs_cache_names_a_deleted_program() {
    let Some(lab) = record(
        Workload::new("shares.c").flags("-Wl,--build-id"),
        "-e task-clock:u",
    ) else {
        return;
    };
    fs::remove_file(lab.path("program")).unwrap();
    assert_at_least(0.9, &lab.stacks_with("--dsos program"), |stack| {
        stack.leaf() == "work"
    });
}

#[test]
fn the_running_kernel_is_named_as_perf_names_it() {
    let Some(lab) = record(
        Workload::new("kernel_work.c"),
        "-N -e task-clock --call-graph dwarf",
    ) else {
        return;
    };
    let script =
        run(&mut lab.command("perf script -i perf.data -G -F ip,sym --dsos [kernel.kallsyms]"));
    let mut theirs: Vec<_> = script
        .lines()
        .filter_map(|line| line.split_whitespace().nth(1))
        .collect();
    theirs.sort_unstable();
    let report = lab.report("--dsos [kernel.kallsyms] --sort symbol");
    assert!(report.samples() > 20 && report.samples() == theirs.len() as u64);
    for row in &report.rows {
        let name = row.text("Symbol");
        assert_eq!(
            row.samples(),
            theirs.iter().filter(|it| **it == name).count() as u64,
            "{name}"
        );
    }
    assert_at_least(0.9, &lab.stacks_with("--dsos [kernel.kallsyms]"), |stack| {
        stack.has("main")
    });
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let Some(lab) = record(Workload::new("shares.c"), "-N -e task-clock:u") else {
        return;
    };
    for reader in ["report", "flamegraph -o -", "export --format script"] {
        let (closed, pipe) = std::io::pipe().unwrap();
        drop(closed);
        let output = lab
            .frameperf(reader)
            .stdout(pipe)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !said.contains("error:"),
            "{reader}: {said}"
        );
    }
}
