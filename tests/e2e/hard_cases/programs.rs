//! Programs that start, end or keep their stacks in unusual ways.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

use frameperf_perfdata::{Record, Recording, context};
use frameperf_testkit::{Workload, has_tools, run};

use super::record_script;
use crate::support::{
    Running, VIEWS, assert_at_least, assert_called_through, needs_root, whole_share,
};

#[test]
fn a_recording_without_samples_suits_every_view() {
    let lab = lab!();
    let messages = lab.record("-g -c 1000000000 true");
    assert!(messages.contains("nothing was sampled"), "{messages}");
    assert!(lab.output("report -g").contains("Samples: 0"));
    assert_eq!(lab.output("export --format folded"), "");
    assert_eq!(lab.output("export --format script"), "");
    for view in VIEWS {
        let told = lab.messages(view);
        assert!(told.contains("no samples"), "{view}: {told}");
    }
}

#[test]
fn so_does_one_with_a_single_sample() {
    let lab = lab!();
    let mut made = lab.make_recording(&["main"]);
    made.sample(1, &[0], 1000);
    made.finish();
    for view in VIEWS {
        let told = lab.messages(view);
        assert!(told.contains("1 sample"), "{view}: {told}");
    }
}

#[test]
fn a_failed_command_leaves_its_recording_and_its_status() {
    let lab = lab!(Workload::new("shares.c"));
    for (end, message, status) in [
        ("exit 3", "exited with status 3", 3),
        ("ulimit -c 0; kill -ABRT $$", "SIGABRT", 134),
        ("kill -KILL $$", "SIGKILL", 137),
    ] {
        let script = format!("./shares 50; {end}");
        let messages = record_script(&lab, "-g", &script);
        assert!(messages.contains(message), "{messages}");
        assert_called_through(&lab.stacks(), &["main", "fifty"]);
        let mut passing_on = lab.frameperf("record --use-cmd-exit-code sh -c");
        let output = passing_on.arg(end).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
    }
}

#[test]
fn an_attached_recording_ends_with_its_target_while_a_child_works_on() {
    let lab = lab!(Workload::new("shares.c"));
    // The child works without a rest, until the folder is gone at the latest.
    let script = "while [ ! -e go ]; do ./shares 5; done; (while [ -e go ]; do :; done) &";
    let parent = Running::start(lab.command("sh -c").arg(script));
    let mut recorder = lab.start_recording(&format!("-g -p {}", parent.pid()));
    lab.wait_for_samples(&mut recorder, &["work"]);
    fs::write(lab.path("go"), "").unwrap();
    parent.finish();
    recorder.finish();
    assert_called_through(&lab.stacks(), &["main", "fifty"]);
}

#[test]
fn samples_late_in_exec_have_no_frame_of_the_old_program() {
    if !needs_root() {
        return;
    }
    let lab = lab!();
    for call_graph in ["-g", "-g --no-unwind", "--call-graph fp"] {
        record_script(&lab, call_graph, "for i in $(seq 300); do /bin/true; done");
        let mut code: HashMap<u32, Vec<Range<u64>>> = HashMap::new();
        let (mut kernel_only, mut unmapped) = (0, 0);
        let recording = Recording::open(lab.path("perf.data")).unwrap();
        let visit = |_, record: &Record| match record {
            Record::Comm(comm) if comm.is_exec => drop(code.insert(comm.pid, Vec::new())),
            Record::Mmap(it) => (code.get_mut(&it.pid).into_iter())
                .for_each(|code| code.push(it.start..it.start + it.len)),
            Record::Sample(it) if code.contains_key(&it.stamp.pid) => {
                let mut user = it.callchain.iter().skip_while(|&at| at != context::USER);
                match user.nth(1) {
                    Some(ip) if code[&it.stamp.pid].iter().any(|at| at.contains(&ip)) => {}
                    Some(_) => unmapped += 1,
                    None => kernel_only += u32::from(it.regs_abi == 0),
                }
            }
            _ => {}
        };
        recording.read(visit).unwrap();
        assert_eq!(unmapped, 0, "{call_graph}");
        assert!(kernel_only > 0, "{call_graph}: no sample late in exec");
    }
}

#[test]
fn a_goroutines_stack_is_named_and_whole_also_when_stripped() {
    if !has_tools(&["go"]) {
        return;
    }
    let lab = lab!();
    let source = "package main
        func main() {
            sum := 0
            for step := 0; step < 3e8; step++ { sum += step * step ^ sum }
            println(sum)
        }";
    fs::write(lab.path("sum.go"), source).unwrap();
    for linker_flags in ["-ldflags=", "-ldflags=-s -w"] {
        run(lab.command("go build").args([linker_flags, "sum.go"]));
        lab.record("-g ./sum");
        let calls = ["runtime.main", "main.main"];
        assert_at_least(0.8, &lab.stacks(), |stack| stack.has_calls(&calls));
        assert!(whole_share(&lab, "main.main") > 0.95, "{linker_flags}");
        let hottest = lab.report("--sort srcline").rows.remove(0);
        assert!(hottest.text("Source Line").ends_with("sum.go:4"));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_unwinds() {
    let lab = lab!(Workload::new("bare_x86.c").flags("-m32 -static -nostdlib"));
    lab.record("-g ./bare_x86");
    assert_called_through(&lab.stacks(), &["_start", "caller", "work"]);
}
