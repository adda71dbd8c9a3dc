//! Whole stacks through generated code that keeps no frame pointer, and in fibers.
#![cfg(target_arch = "x86_64")]

use std::fs;
use std::process::Command;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_at_least, assert_called_through, record_until, whole_share};

const CALLS: [&str; 4] = ["main", "play", "outer", "inner"];

fn remove_map(lab: &Lab) {
    let pid = String::from_utf8(lab.read("pid")).unwrap();
    let _ = fs::remove_file(format!("/tmp/perf-{pid}.map"));
}

fn recorder(lab: &Lab, arguments: &str) -> Command {
    lab.frameperf(&format!("record -e task-clock:u -f 500 -g {arguments}"))
}

#[test]
fn no_caller_is_left_out_whoever_unwinds() {
    let lab = lab!(Workload::new("frameless_jit.c").flags("-fno-omit-frame-pointer"));
    for arguments in [
        "./frameless_jit memfd",
        "./frameless_jit broken",
        "./frameless_jit table",
        "--no-unwind ./frameless_jit memfd",
        "--no-unwind ./frameless_jit table",
    ] {
        record_until(&lab, recorder(&lab, arguments), "inner");
        remove_map(&lab);
        assert_called_through(&lab.stacks(), &CALLS);
        assert_eq!(whole_share(&lab, "inner"), 1.0, "{arguments}");
    }
}

#[test]
fn linux_perfs_stacks_are_whole_by_a_jitdump_and_cut_without_one() {
    let lab = lab!(Workload::new("frameless_jit.c").flags("-fno-omit-frame-pointer"));
    if !has_tools(&["perf"]) {
        return;
    }
    // The program runs for 20 ticks of CPU time.
    let script = "./frameless_jit $0 & while [ $(cut -d' ' -f14 /proc/$!/stat) -lt 20 ]; \
        do sleep 0.05; done; touch stop; wait; rm stop";
    let perf =
        "perf record -o perf.data -q -N -k mono -e cpu-clock:u -F 200 --call-graph dwarf sh -c";
    run(lab.command(perf).args([script, "table"]));
    assert_called_through(&lab.stacks(), &CALLS);
    assert_eq!(whole_share(&lab, "inner"), 1.0);

    // The frame pointer leads to the entry point, but past `outer` and `play`.
    run(lab.command(perf).args([script, "broken"]));
    let share = whole_share(&lab, "inner");
    remove_map(&lab);
    assert_eq!(share, 0.0);
}

#[test]
fn a_fiber_is_whole_at_its_first_function_and_a_wrong_rule_is_not() {
    let lab = lab!(Workload::new("fibers.c"));
    for unwinder in ["", "--no-unwind"] {
        lab.record(&format!("-e task-clock:u -f 500 -g {unwinder} ./fibers 60"));
        let stacks = lab.stacks().filter(|it| it.leaf() == "work");
        for first in [
            "of_makecontext",
            "over_zero",
            "over_mark",
            "over_function",
            "after_call",
        ] {
            assert_eq!(whole_share(&lab, first), 1.0, "{first}");
            let roots = usize::from(first == "after_call");
            assert_at_least(1.0, &stacks.filter(|it| it.has(first)), |it| {
                it.frames[roots..] == [first, "work"]
            });
        }
        assert!(whole_share(&lab, "misleading") < 0.5);
    }
}

#[test]
fn luajit_has_whole_stacks_in_its_helpers_and_its_traces() {
    let lab = lab!();
    if !has_tools(&["luajit"]) {
        return;
    }
    let script = "local sum = 0
        repeat for i = 1, 100000 do sum = (sum + math.floor(i / 3)) % 1000003 end until os.clock() > 0.3";
    fs::write(lab.path("spin.lua"), script).unwrap();
    for mode in ["-joff", "-jon"] {
        lab.record(&format!(
            "-e task-clock:u -f 1000 -g luajit {mode} spin.lua"
        ));
        assert_at_least(0.9, &lab.stacks(), |it| {
            it.is_whole() && it.has("lua_pcall")
        });
    }
}
