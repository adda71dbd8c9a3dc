//! Linux perf's files carry no symbols, so their names depend on finding the right binaries.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::SystemTime;

use frameperf_perfdata::{Record, Recording};
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_at_least, assert_fails_in_one_line, needs_root};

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

/// Like [`record`], but through a pipe, which leaves no build-ids.
fn record_piped(workload: Workload, options: &str) -> Option<Lab> {
    if !has_tools(&["perf"]) || !needs_root() {
        return None;
    }
    let lab = Lab::new();
    lab.build(workload.named("program"))?;
    let perf = format!("perf record -o - --no-bpf-event -F 1000 {options} ./program 200 0 200");
    run(lab.command("sh -c").arg(format!("{perf} | cat >perf.data")));
    Some(lab)
}

#[test]
fn an_older_file_at_the_same_path_lends_no_names() {
    let Some(lab) = record_piped(Workload::new("shares.c"), "-e task-clock:u") else {
        return;
    };
    let folded = "export --format folded --dsos program";
    let before = lab.output(folded);
    assert!(before.contains(";work "), "{before}");
    lab.output("cache -o kept");

    // As on another machine: another inode, and no telling date.
    fs::rename(lab.path("program"), lab.path("moved")).unwrap();
    lab.build(Workload::new("demo.c").named("program"));
    let other = File::open(lab.path("program")).unwrap();
    other.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_unnamed(&lab, "");
    for command in ["report", "cache -o refused"] {
        assert!(messages(&lab, command).contains("program is another file than in the recording"));
    }
    assert_unnamed(&lab, "--symfs refused");

    fs::rename(lab.path("kept"), lab.path("binary_cache")).unwrap();
    assert_eq!(lab.output(folded), before);
}

#[test]
fn a_pipe_from_this_machine_has_kernel_names_and_another_hosts_has_none() {
    let Some(lab) = record_piped(Workload::new("kernel_work.c"), "-e task-clock") else {
        return;
    };
    let kernel = || lab.stacks_with("--dsos [kernel.kallsyms]");
    assert_at_least(0.9, &kernel(), |stack| !stack.leaf().contains("[+"));

    let mut bytes = lab.read("perf.data");
    let name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    // The feature's number, the padded length of its string, and the string.
    let stored = [
        &[3, 0, 0, 0, 0, 0, 0, 0, 64, 0, 0, 0],
        name.trim().as_bytes(),
    ]
    .concat();
    let at = bytes.windows(stored.len()).position(|it| it == stored);
    bytes[at.unwrap() + stored.len() - 1] ^= 1;
    fs::write(lab.path("perf.data"), bytes).unwrap();
    assert_at_least(1.0, &kernel(), |stack| stack.leaf().contains("[+"));
}

#[test]
fn a_32_bit_process_takes_no_names_from_the_64_bit_vdso() {
    let Some(lab) = record_piped(Workload::new("shares.c"), "-e task-clock:u") else {
        return;
    };
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let (mut vdso, mut ips) = (0, Vec::new());
    let note = |_, record: &Record| match record {
        Record::Mmap(mmap) if mmap.path == b"[vdso]" => vdso = mmap.start,
        Record::Sample(sample) => ips.push(sample.ip),
        _ => {}
    };
    recording.read(note).unwrap();

    // Moves the vdso to where only a 32-bit process has it, and a sample into it.
    let mut bytes = lab.read("perf.data");
    for (old, new) in [(vdso, 0xf7f0_0000_u64), (ips[ips.len() / 2], 0xf7f0_0900)] {
        let at = bytes.windows(8).position(|it| it == old.to_le_bytes());
        bytes[at.unwrap()..][..8].copy_from_slice(&new.to_le_bytes());
    }
    fs::write(lab.path("moved.data"), bytes).unwrap();
    let stacks = lab.output("export --format folded -i moved.data");
    assert!(stacks.contains(";[vdso32][+900] "), "{stacks}");
}

#[test]
fn one_build_id_for_two_files_at_a_path_gets_a_warning() {
    if !has_tools(&["perf"]) || !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("shares.c").named("program"));
    let twice = "./program 50; cp program new; mv new program; ./program 50";
    for (options, is_doubted) in [("", true), ("--buildid-mmap", false)] {
        let perf = format!("perf record -o perf.data -N --no-bpf-event -e task-clock:u {options}");
        run(lab.command(&perf).args(["sh", "-c", twice]));
        let said = messages(&lab, "report");
        assert_eq!(
            said.contains("program stood for 2 files"),
            is_doubted,
            "{said}"
        );
    }
}

#[test]
fn fields_that_perf_left_out_are_not_taken_for_zero() {
    let options = "-N -e task-clock:u --no-timestamp";
    let Some(lab) = record(Workload::new("shares.c"), options) else {
        return;
    };
    for (arguments, remedy) in [
        ("--cpu 0", "--sample-cpu"),
        ("--sort cpu", "--sample-cpu"),
        ("--time 0,1", "-T"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("report {arguments}")), remedy);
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
