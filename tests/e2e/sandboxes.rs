//! An ordinary user gets the names in files that only the recorded process can reach.
#![cfg(target_arch = "x86_64")]

use frameperf_testkit::{Workload, has_tools, run, skip};

use crate::support::{assert_at_least, assert_called_through, record_until};

const RECORD: &str = "./frameperf record -e task-clock:u -f 500 -g";
const SANDBOX: &str = "unshare --user --map-root-user --mount --pid --fork";

#[test]
fn a_debug_file_and_a_last_moments_map_are_found_in_a_sandbox() {
    let lab = lab!(Workload::new("frameless_jit.c").named("game"));
    if !has_tools(&["objcopy", "setpriv", "unshare"]) {
        return;
    }
    let trial = lab
        .unprivileged(&format!("{SANDBOX} mount -t tmpfs none /tmp"))
        .output();
    if !trial.unwrap().status.success() {
        skip("user namespaces");
        return;
    }
    run(&mut lab.command("objcopy --only-keep-debug game game.debug"));
    run(&mut lab.command("objcopy --strip-all --add-gnu-debuglink=game.debug game"));
    let mut recorder = lab.unprivileged(&format!("{RECORD} {SANDBOX} sh -c"));
    recorder.arg("mount -t tmpfs none /tmp && mv game game.debug /tmp && /tmp/game late");
    record_until(&lab, recorder, "play");
    assert_called_through(&lab.stacks(), &["main", "play", "outer", "inner"]);
}

#[test]
fn a_library_in_a_memfd_is_named_and_unwound() {
    let lab = lab!(
        Workload::new("memfd_library.c").flags("-ldl"),
        Workload::new("plugin.c")
            .flags("-shared -fPIC")
            .named("plugin.so")
    );
    if !has_tools(&["setpriv"]) {
        return;
    }
    for descriptor in ["keep", "close"] {
        let recorder =
            lab.unprivileged(&format!("{RECORD} ./memfd_library plugin.so {descriptor}"));
        record_until(&lab, recorder, "plugin_run");
        let stacks = lab.stacks();
        assert_called_through(&stacks, &["main", "plugin_run"]);
        assert_at_least(0.5, &stacks.filter(|it| it.has("plugin_run")), |it| {
            it.has("plugin_work")
        });
    }
}
