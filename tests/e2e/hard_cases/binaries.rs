//! Names come from the build that ran, whatever has its path by now.

use std::fs;

use frameperf_perfdata::Recording;
use frameperf_testkit::{Workload, has_tools, run};

use super::{assert_about, record_script, with_private_tmpfs};
use crate::support::{Lab, Running, assert_at_least, assert_called_through, needs_root, two_cpus};

#[test]
fn a_program_in_another_mount_namespace_is_named_from_its_own_file() {
    let lab = lab!(Workload::new("server.c"), Workload::new("shares.c"));
    let script = "cp server private/game; exec private/game";
    let Some(command) = with_private_tmpfs(&lab, "4m", script) else {
        return;
    };
    fs::copy(lab.path("shares"), lab.path("private/game")).unwrap();
    let mut recorder = Running::start(
        lab.frameperf("record -f 1000 -g unshare")
            .args(command.get_args()),
    );
    lab.wait_for_samples(&mut recorder, &["main_work"]);
    recorder.finish();
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", "main_work"]);
    assert_eq!(stacks.weight(|stack| stack.has("work")), 0);
}

#[test]
fn a_program_replaced_while_it_runs_keeps_its_names() {
    let lab = lab!(Workload::new("server.c"), Workload::new("shares.c"));
    let mut recorder = lab.start_recording("-f 1000 -g ./server");
    recorder.first_line();
    fs::rename(lab.path("shares"), lab.path("server")).unwrap();
    lab.wait_for_samples(&mut recorder, &["main_work"]);
    recorder.finish();
    assert_called_through(&lab.stacks(), &["main", "main_work"]);
}

/// Both builds have one path and one inode, and the recorder sees only the second. It meets their
/// mappings in the order of their CPUs, not of their times.
#[test]
fn a_program_overwritten_in_place_never_gets_the_new_names() {
    let Some([low, high]) = two_cpus() else {
        return;
    };
    for (first, second) in [(low, high), (high, low)] {
        let shares = Workload::new("shares.c").flags("-Wl,--build-id=none");
        let renamed = shares.clone().flags("-Dwork=rebuilt").named("second");
        let lab = lab!(shares, renamed);
        let script = format!(
            "kill -STOP $PPID; taskset -c {first} ./shares 100; cat second >shares
            taskset -c {second} ./shares 50; kill -CONT $PPID"
        );
        let messages = record_script(&lab, "-e task-clock:u", &script);
        assert!(messages.contains("changed or out of reach"), "{messages}");
        let report = lab.report("--sort symbol");
        assert_about(report.row("Symbol", "rebuilt").samples(), 200);
    }
}

/// Makes the recording one of a machine that has another build of `library`.
fn change_build_id(lab: &Lab, library: &str) {
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let mut entries = recording.build_ids().iter();
    let entry = entries.find(|it| it.path.starts_with(library.as_bytes()));
    let id = entry.expect("a recorded build-id").build_id.clone();
    drop(recording);
    let mut bytes = lab.read("perf.data");
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(&id) {
            bytes[at] ^= 0xff;
        }
    }
    fs::write(lab.path("perf.data"), bytes).unwrap();
}

#[test]
fn another_machines_vdso_has_its_names_and_callers() {
    let lab = lab!(Workload::new("stubs.c").flags("-fno-builtin"));
    for unwinding in ["", "--no-unwind"] {
        lab.record(&format!("-e task-clock:u -g {unwinding} ./stubs 150"));
        let in_vdso = "export --format folded --dsos [vdso]";
        let at_home = lab.output(in_vdso);
        change_build_id(&lab, "[vdso]");
        assert_eq!(lab.output(in_vdso), at_home);
        let stacks = lab.stacks_with("--dsos [vdso]");
        assert_at_least(0.9, &stacks, |it| it.is_whole() && it.has("call_vdso"));
        assert_at_least(0.5, &stacks, |it| it.leaf().contains("clock_gettime"));
    }
}

#[test]
fn another_machines_kernel_never_gets_this_ones_names() {
    if !needs_root() || !has_tools(&["perf"]) {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    let perf = "perf record -o perf.data -q --no-bpf-event -e task-clock:k -F 1000";
    run(&mut lab.command(&format!("{perf} ./kernel_work 0 0 100")));
    let in_kernel = || lab.stacks_with("--dsos [kernel.kallsyms]");
    assert_at_least(0.9, &in_kernel(), |it| !it.leaf().contains("[+"));
    change_build_id(&lab, "[kernel.kallsyms]");
    assert_at_least(1.0, &in_kernel(), |it| it.leaf().contains("[+"));
}

#[test]
fn a_debug_half_names_what_the_caches_stripped_copy_unwinds() {
    if !has_tools(&["objcopy", "strip"]) {
        return;
    }
    let lab = lab!(Workload::new("shares.c").flags("-g -fomit-frame-pointer -Wl,--build-id"));
    let split = "mkdir late; objcopy --only-keep-debug shares late/half; strip shares";
    run(lab.command("sh -ec").arg(split));
    lab.record("-e task-clock:u -g --no-unwind ./shares 100");
    lab.output("cache");
    fs::remove_file(lab.path("shares")).unwrap();
    assert_eq!(lab.stacks().weight(|it| it.has("work")), 0);
    assert_called_through(&lab.stacks_with("--symdir late"), &["main", "fifty"]);
}
