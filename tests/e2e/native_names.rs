//! Native code whose symbols or unwind tables are missing, or mislead.

use std::fs;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_at_least, whole_share};

/// The name that a function of `program` gets once it has lost its symbol.
fn by_offset(lab: &Lab, program: &str, function: &str) -> String {
    let symbols = run(&mut lab.command(&format!("nm {program}")));
    let ending = format!(" {function}");
    let line = symbols.lines().find(|it| it.ends_with(&ending)).unwrap();
    format!("{program}[+{}]", line[..16].trim_start_matches('0'))
}

#[test]
fn a_stripped_function_is_one_row_unless_addresses_are_asked_for() {
    let lab = lab!(Workload::new("shares.c"));
    if !has_tools(&["nm", "strip", "perf"]) {
        return;
    }
    let calls = ["fifty", "work"].map(|it| by_offset(&lab, "shares", it));
    let calls = calls.each_ref().map(String::as_str);
    run(&mut lab.command("strip shares"));
    let assert_is_grouped = || {
        assert_at_least(0.9, &lab.stacks(), |it| it.has(calls[1]));
        assert_at_least(0.3, &lab.stacks(), |it| it.has_calls(&calls));
    };
    run(&mut lab.command(
        "perf record -o perf.data -q -N -e cpu-clock:u -F 500 --call-graph dwarf ./shares 400",
    ));
    assert_is_grouped();

    // Our own recording needs no binary for it.
    lab.record("-e task-clock:u -g ./shares 400");
    fs::remove_file(lab.path("shares")).unwrap();
    assert_is_grouped();
    let apart = lab.stacks_with("--show-ip");
    assert_eq!(apart.weight(|it| it.has(calls[0])), 0);
}

#[test]
fn a_finding_in_stripped_code_has_its_function_and_a_named_caller() {
    let lab = lab!(Workload::new("demo.c"));
    if !has_tools(&["nm", "objcopy"]) {
        return;
    }
    let planted = by_offset(&lab, "demo", "decode_texture");
    run(&mut lab.command("objcopy --strip-all --keep-symbol=main demo"));
    lab.run_undisturbed(&lab.frameperf("record -g ./demo 120 15"));
    let frames = lab.frames();
    let mut findings = frames["findings"].as_array().unwrap().iter();
    let busy = findings.find(|it| it["cause"] == "busy").unwrap();
    assert_eq!(busy["function"], planted, "{busy}");
    assert_eq!(busy["caller"], "main");
}

#[test]
fn folded_functions_are_named_together() {
    let workload = Workload::new("folded.c").flags("-ffunction-sections -fuse-ld=lld");
    let lab = lab!(
        workload.clone().named("apart"),
        workload.flags("-Wl,--icf=all")
    );
    for (program, name) in [("apart", "mix"), ("folded", "idle_twin or mix")] {
        lab.record(&format!("-e task-clock:u -g ./{program} 200"));
        assert_at_least(0.9, &lab.stacks(), |it| it.has_calls(&["main", name]));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn assembly_with_an_empty_unwind_entry_has_its_callers() {
    let workload = Workload::new("empty_entry.c").flags("-static -nostdlib -fno-pie");
    let lab = lab!(
        workload.clone().named("x86-64"),
        workload.flags("-m32").named("x86")
    );
    for program in ["x86-64", "x86"] {
        lab.record(&format!("-e task-clock:u -g ./{program}"));
        assert_at_least(0.9, &lab.stacks(), |it| {
            it.frames == ["_start", "play", "copy"]
        });
        assert_eq!(whole_share(&lab, "copy"), 1.0, "{program}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_return_that_the_unwind_entry_leaves_out_has_its_callers() {
    let lab = lab!(Workload::new("no_epilogue.c").flags("-static -nostdlib -fno-pie"));
    lab.record("-e task-clock:u -g ./no_epilogue");
    assert_at_least(0.99, &lab.stacks(), |it| {
        !it.has("step") || it.frames == ["_start", "play", "step"]
    });
    assert_eq!(whole_share(&lab, "step"), 1.0);
}
