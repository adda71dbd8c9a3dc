//! The cross-built recorders on a real arm64 kernel, and their files reported on this machine.
//!
//! One test, because the cases share one boot. It names each case that fails.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use frameperf_testkit::{Qemu, Stack, Workload, run};

use crate::support::{
    FRAME_POINTERS, FRAMEPERF, Lab, assert_at_least, assert_called_through,
    assert_fifty_thirty_twenty,
};

const ARM64_GCC: &str = "aarch64-linux-gnu-gcc";
const ARM32_GCC: &str = "arm-linux-gnueabihf-gcc";
const NO_FRAME_POINTERS: &str = "-fomit-frame-pointer -funwind-tables";

/// Name, compiler and flags.
const BUILDS: &[(&str, &str, &[&str])] = &[
    ("arm64", ARM64_GCC, &[NO_FRAME_POINTERS]),
    (
        "pac",
        ARM64_GCC,
        &[
            FRAME_POINTERS,
            "-mbranch-protection=pac-ret+leaf",
            "-mno-omit-leaf-frame-pointer",
        ],
    ),
    ("arm", ARM32_GCC, &[NO_FRAME_POINTERS, "-marm"]),
    ("thumb", ARM32_GCC, &[NO_FRAME_POINTERS, "-mthumb"]),
    // The NDK's compiler and linker.
    (
        "clang",
        "clang",
        &[
            NO_FRAME_POINTERS,
            "--target=armv7a-linux-gnueabihf -mthumb -fuse-ld=lld",
        ],
    ),
];

/// How to record, and which program.
const CASES: &[(&str, &str)] = &[
    ("frameperf-record -g", "shares_arm64"),
    ("frameperf-record -g", "mixed_arm64"),
    ("frameperf-record -g", "shares_pac"),
    ("frameperf-record -g", "mixed_pac"),
    ("frameperf-record -g", "shares_arm"),
    ("frameperf-record -g", "mixed_arm"),
    ("frameperf-record -g", "shares_thumb"),
    ("frameperf-record -g", "mixed_thumb"),
    ("frameperf-record -g", "shares_clang"),
    ("frameperf-record -g", "mixed_clang"),
    ("frameperf-record --call-graph fp", "shares_pac"),
    ("frameperf-record -g --no-unwind", "mixed_pac"),
    ("frameperf-record -g --no-unwind", "mixed_thumb"),
    ("frameperf-record-armv7 -g", "shares_thumb"),
    ("frameperf-record-armv7 -g", "mixed_arm"),
];

#[test]
fn stacks_are_whole_and_shares_true_under_qemu() {
    let Some(qemu) = Qemu::find(Path::new(FRAMEPERF)) else {
        return;
    };
    let lab = Lab::new();
    if build_workloads(&lab).is_none() {
        return;
    }

    // Without this CPU feature, the instructions that sign return addresses do nothing.
    let mut commands = "grep -qw paca /proc/cpuinfo\n".to_owned();
    for (index, (recorder, program)) in CASES.iter().enumerate() {
        commands +=
            &format!("{recorder} -e task-clock:u -f 2000 -o {index}.data ./{program} 300\n");
    }
    qemu.run(&lab.path(""), &commands);

    let fails = |&(index, (recorder, program)): &(usize, &(&str, &str))| {
        eprintln!("{recorder} {program}");
        fs::copy(lab.path(&format!("{index}.data")), lab.path("perf.data")).unwrap();
        catch_unwind(AssertUnwindSafe(|| check_recording(&lab, program))).is_err()
    };
    let failed: Vec<_> = CASES.iter().enumerate().filter(fails).collect();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

fn build_workloads(lab: &Lab) -> Option<()> {
    for &(build, compiler, flags) in BUILDS {
        for source in ["shares", "mixed"] {
            let name = format!("{source}_{build}");
            let workload = Workload::new(&format!("{source}.c")).compiler(compiler);
            lab.build(
                workload
                    .flags("-static")
                    .flags(&flags.join(" "))
                    .named(&name),
            )?;
            if compiler != ARM64_GCC {
                // Leaves only the EHABI tables, as in a shipped game.
                let strip = "arm-linux-gnueabihf-objcopy --strip-debug -R .eh_frame";
                run(lab.command(strip).arg(&name));
            }
        }
    }
    Some(())
}

fn check_recording(lab: &Lab, program: &str) {
    let stacks = lab.stacks();
    let samples = lab.report("").samples();
    let whole = 100.0 * stacks.share(Stack::is_whole);
    eprintln!("    {whole:.2}% of {samples} stacks are whole");
    assert!(samples >= 400);
    assert_at_least(0.99, &stacks, Stack::is_whole);
    if program.starts_with("shares") {
        return assert_fifty_thirty_twenty(lab, "");
    }

    // A stack can reach its root and still have lost or gained a frame on the way.
    let recursion = [&["work"][..], &["recurse"; 20], &["deepest"]].concat();
    assert_called_through(&stacks, &recursion);
    assert_called_through(&stacks, &["handler", "handler_work"]);
    for (function, caller) in [("compare", "use_libc"), ("handler_work", "work")] {
        let hits = stacks.filter(|stack| stack.has(function));
        assert_at_least(0.97, &hits, |stack| stack.has(caller));
    }
    for root in ["main", "second_thread"] {
        let share = stacks.share(|stack| stack.has_calls(&[root, "work"]));
        assert!(share > 0.4, "{root} has {share} of the samples, not half");
    }
}
