//! Names for generated code, from real Node.js and from a program that reuses an address.

use std::fs;

use frameperf_testkit::{Folded, Workload, has_tools, run};

use crate::support::{Lab, assert_at_least};

const SCRIPT: &str = "
    function leaf(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
    function caller() { return leaf(200000) + 1; }
    require('fs').writeFileSync('pid', String(process.pid));
    while (process.cpuUsage().user < 400000) caller();
";
const PERF: &str = "perf record -o perf.data -q -N -e cpu-clock:u -F 1000";

/// Deletes what the recorded process wrote.
fn remove_jit_files(lab: &Lab) {
    let pid = String::from_utf8(lab.read("pid")).unwrap();
    let _ = fs::remove_file(format!("/tmp/perf-{pid}.map"));
    let _ = fs::remove_file(lab.path(&format!("jit-{pid}.dump")));
}

#[track_caller]
fn assert_names_the_script(stacks: &Folded) {
    assert_at_least(0.3, stacks, |stack| {
        let at = |name| stack.frames.iter().position(|it| it.contains(name));
        let calls = [at("node::Start"), at("caller "), at("leaf ")];
        calls[0].is_some() && calls.is_sorted()
    });
}

#[test]
fn node_has_named_stacks_in_our_recordings_and_perfs() {
    if !has_tools(&["node", "perf"]) {
        return;
    }
    let lab = Lab::new();
    fs::write(lab.path("hot.js"), SCRIPT).unwrap();
    for flag in ["--perf-basic-prof", "--perf-prof"] {
        let node =
            format!("node {flag} --no-turbo-inlining --interpreted-frames-native-stack hot.js");
        lab.record(&format!("-f 500 --call-graph fp -- {node}"));
        remove_jit_files(&lab);
        assert_names_the_script(&lab.stacks());

        run(&mut lab.command(&format!("{PERF} -k mono -g -- {node}")));
        let stacks = lab.stacks();
        remove_jit_files(&lab);
        assert_names_the_script(&stacks);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_reused_address_is_named_by_time_or_not_at_all() {
    let lab = lab!(Workload::new("jit.c"));
    lab.record("-f 1000 -- ./jit dump");
    let stacks = lab.stacks();
    assert_at_least(0.6, &stacks, |stack| stack.leaf() == "second");
    assert_at_least(0.1, &stacks, |stack| stack.leaf() == "first");

    lab.record("-f 1000 -- ./jit map");
    remove_jit_files(&lab);
    assert_at_least(0.8, &lab.stacks(), |it| it.leaf().starts_with("[JIT][+"));
    let report = lab.frameperf("report").output().unwrap();
    assert!(String::from_utf8_lossy(&report.stderr).contains("reused addresses"));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_map_older_than_its_process_names_nothing() {
    let lab = lab!(Workload::new("jit.c"));
    if !has_tools(&["perf"]) {
        return;
    }
    let is_unnamed =
        |stacks: &Folded| stacks.total() > 0 && stacks.weight(|it| it.has("first")) == 0;
    lab.record("-f 1000 -- ./jit stale");
    let ours = lab.stacks();
    remove_jit_files(&lab);
    run(&mut lab.command(&format!("{PERF} -- ./jit stale")));
    let (perfs, vouched) = (lab.stacks(), lab.stacks_with("--symfs /"));
    remove_jit_files(&lab);
    assert!(is_unnamed(&ours) && is_unnamed(&perfs));
    assert_at_least(0.8, &vouched, |stack| stack.leaf() == "first");
}
