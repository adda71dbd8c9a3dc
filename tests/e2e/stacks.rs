//! `-g` gives whole and true stacks where unwinding is hard.
//!
//! These record at 1000 Hz: a recorder that is starved of CPU shortens stacks, by design.

use frameperf_testkit::{Stack, Workload, has_tools, run};

use crate::support::{Running, assert_at_least, assert_called_through, assert_fifty_thirty_twenty};

const DWARF: &str = "-e task-clock:u -f 1000 -g";

#[test]
fn a_clang_compile_has_whole_stacks() {
    if !has_tools(&["clang++"]) {
        return;
    }
    let lab = lab!();
    let mut record = lab.frameperf("record -f 1000 -g clang++ -O2 -std=c++17 -c");
    Running::start(record.arg(Workload::source("compile_me.cpp"))).finish();
    let stacks = lab.stacks();
    assert!(lab.report("").samples() >= 500);
    assert_at_least(0.99, &stacks, Stack::is_whole);
    assert_at_least(0.5, &stacks, |stack| {
        stack
            .frames
            .iter()
            .any(|frame| frame.starts_with("clang::ParseAST("))
    });
}

#[test]
fn a_stack_deeper_than_the_kernels_copy_is_joined() {
    let lab = lab!(Workload::new("recursion.c"));
    lab.record(&format!("{DWARF} ./recursion 2000"));
    let stacks = lab.stacks();
    assert_at_least(0.99, &stacks, Stack::is_whole);
    assert_called_through(&stacks, &["main", "first_caller", "descend"]);

    // The work is the same at each of 100 depths, so a join that drops or repeats frames shows.
    let depth = |stack: &Stack| {
        stack
            .frames
            .iter()
            .filter(|frame| *frame == "descend")
            .count()
    };
    assert_eq!(stacks.stacks.iter().map(depth).max(), Some(100));
    assert_at_least(0.2, &stacks, |stack| depth(stack) > 70);
}

fn check_two_callers(turn_ms: u32) {
    let lab = lab!(Workload::new("recursion.c"));
    lab.record(&format!("{DWARF} ./recursion 2000 {turn_ms}"));
    let stacks = lab.stacks().filter(|stack| stack.leaf().ends_with("_work"));
    let has_pair = |stack: &Stack, caller, work| stack.has(caller) && stack.has(work);
    assert_at_least(0.99, &stacks, |stack| {
        !has_pair(stack, "first_caller", "second_work")
            && !has_pair(stack, "second_caller", "first_work")
    });
    // Leaving every stack cut would be never wrong, and useless.
    assert_at_least(0.5, &stacks, Stack::is_whole);
}

#[test]
fn callers_that_alternate_at_each_descent_are_not_confused() {
    check_two_callers(0);
}

#[test]
fn callers_that_take_short_turns_are_not_confused() {
    check_two_callers(15);
}

#[test]
fn callers_that_take_long_turns_are_not_confused() {
    check_two_callers(150);
}

#[test]
fn debug_frame_alone_is_enough() {
    if !has_tools(&["readelf"]) {
        return;
    }
    let flags = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer";
    let lab = lab!(Workload::new("shares.c").flags(flags));
    assert!(run(&mut lab.command("readelf -SW shares")).contains(".debug_frame"));
    lab.record(&format!("{DWARF} ./shares 800"));
    assert_fifty_thirty_twenty(&lab, "");
    assert_called_through(&lab.stacks(), &["main", "fifty"]);
}

fn check_stubs(linker: &str) {
    let lab = lab!(Workload::new("stubs.c").flags(&format!("-fno-builtin -fuse-ld={linker}")));
    lab.record(&format!("{DWARF} ./stubs 1000"));
    assert_called_through(&lab.stacks_with("--dsos [vdso]"), &["main"]);
    assert_at_least(0.9, &lab.stacks_with("--dsos [vdso]"), |stack| {
        stack.has("call_vdso")
    });
    assert_called_through(&lab.stacks(), &["main", "call_plt", "labs@plt"]);
}

#[test]
fn the_vdso_and_plt_stubs_unwind() {
    check_stubs("bfd");
}

/// lld writes no unwind table for its stubs.
#[test]
fn plt_stubs_from_lld_unwind() {
    check_stubs("lld");
}

#[test]
fn a_signal_handler_unwinds_into_the_interrupted_code() {
    let lab = lab!(Workload::new("signals.c"));
    lab.record(&format!("{DWARF} ./signals 1000"));
    let in_handler = lab.stacks().filter(|stack| stack.has("handler_work"));
    assert_called_through(&in_handler, &["handler", "handler_work"]);
    assert_called_through(&in_handler, &["main", "interrupted"]);
    assert_at_least(0.99, &in_handler, |stack| stack.has("interrupted"));
}

#[test]
fn fork_rename_and_exec_are_followed() {
    let lab = lab!(Workload::new("lifecycle.c"), Workload::new("shares.c"));
    lab.record(&format!("{DWARF} ./lifecycle 200 ./shares"));
    let stacks = lab.stacks();
    for (function, thread) in [
        ("after_fork", "lifecycle"),
        ("after_rename", "renamed"),
        ("fifty", "shares"),
        ("in_parent", "lifecycle"),
    ] {
        assert_called_through(&stacks, &["main", function]);
        assert_at_least(1.0, &stacks.filter(|stack| stack.has(function)), |stack| {
            stack.thread == thread
        });
    }
    let report = lab.report("--sort pid,symbol");
    let pid_of = |function| report.row("Symbol", function).text("Pid");
    assert_eq!(pid_of("after_fork"), pid_of("work"));
    assert_ne!(pid_of("after_fork"), pid_of("in_parent"));
}

#[test]
fn libraries_that_take_turns_at_one_address_keep_their_names() {
    let plugin = |colour: &str| {
        let flags = format!("-shared -fPIC -DPLUGIN_WORK={colour}_work");
        Workload::new("plugin.c")
            .flags(&flags)
            .named(&format!("{colour}.so"))
    };
    let lab = lab!(
        plugin("red"),
        plugin("blue"),
        Workload::new("plugin_host.c").flags("-ldl")
    );
    let messages = lab.record(&format!("{DWARF} ./plugin_host 600"));
    assert!(!messages.contains("workload failed"));
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", "use_red", "plugin_run", "red_work"]);
    assert_called_through(&stacks, &["main", "use_blue", "plugin_run", "blue_work"]);
    assert_at_least(1.0, &stacks, |stack| {
        stack.has("use_red") || !stack.has("red_work")
    });
}
