//! Unwinds at every instruction of ARM programs, stepped through on an emulated arm64 kernel.
//! The calls and returns in the run give the true stack.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use frameperf_symbols::{Arch, Binary};
use frameperf_testkit::{Qemu, Workload};
use frameperf_unwind::{ChainEnd, Module, Registers};

use crate::second_opinion::confirmed_share;
use crate::trace::{Step, Trace};

const GCC_64: &str = "aarch64-linux-gnu-gcc";
const GCC_32: &str = "arm-linux-gnueabihf-gcc";
const CLANG_64: &str = "--target=aarch64-linux-gnu -fuse-ld=lld -funwind-tables";
const CLANG_32: &str = "--target=arm-linux-gnueabihf -march=armv7-a -fuse-ld=lld";
const EXIDX: &str = "-funwind-tables -g0";
const DEBUG_FRAME: &str = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables";

/// framehop does not read the tables of code with pointer authentication.
const FOR_FRAMEHOP: &[&str] = &["-mbranch-protection=none"];

/// Compiler and flags. All are linked statically.
const BUILDS: &[(&str, &[&str])] = &[
    (GCC_32, &[EXIDX, "-mthumb"]),
    (GCC_32, &[EXIDX, "-marm"]),
    (GCC_32, &[EXIDX, "-mthumb -O0"]),
    (GCC_32, &[EXIDX, "-marm -s"]),
    (GCC_32, &[DEBUG_FRAME, "-mthumb"]),
    ("clang", &[CLANG_32, EXIDX, "-mthumb -Oz -s"]),
    ("clang", &[CLANG_32, EXIDX, "-marm -fno-omit-frame-pointer"]),
    (
        "clang",
        &[CLANG_32, DEBUG_FRAME, "-mthumb -fno-omit-frame-pointer"],
    ),
    (GCC_64, FOR_FRAMEHOP),
    (GCC_64, &["-mbranch-protection=standard"]),
    (
        "clang",
        &[
            CLANG_64,
            "-mbranch-protection=pac-ret+b-key -Wl,-z,max-page-size=16384",
        ],
    ),
    ("clang", &[CLANG_64, "-fomit-frame-pointer -s"]),
];

/// A trace, and the link register at each step.
fn load(folder: &Path) -> (Trace, Vec<u64>) {
    let bytes = fs::read(folder.join("steps")).unwrap();
    let mut rest = &bytes[..];
    let mut part = || {
        let size = u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
        rest.split_off(..size as usize)
    };
    let (mut steps, mut links) = (Vec::new(), Vec::new());
    while let Some((set, stack)) = part().zip(part()) {
        let (abi, link, values): (_, _, Vec<u64>) = if set.len() == 18 * 4 {
            let words = set
                .as_chunks()
                .0
                .iter()
                .map(|word| u32::from_le_bytes(*word).into());
            let mut values: Vec<u64> = words.collect();
            // As perf has it.
            let pc = std::mem::take(&mut values[15]);
            values.resize(33, pc);
            (1, 14, values)
        } else {
            (
                2,
                30,
                set.as_chunks()
                    .0
                    .iter()
                    .map(|word| u64::from_le_bytes(*word))
                    .collect(),
            )
        };
        links.push(values[link]);
        let (fp, link) = (values[29], values[link]);
        let mask = Registers::perf_mask(Arch::Arm64);
        let registers = Registers::from_perf(Arch::Arm64, abi, mask, values.into_iter()).unwrap();
        steps.push(Step {
            registers,
            fp,
            link,
            stack: stack.to_vec(),
        });
    }
    (Trace::new(folder, steps), links)
}

/// How many steps gave a cut chain. A whole one must be true.
fn count_cuts(trace: &mut Trace, links: &[u64]) -> usize {
    assert!(trace.steps.len() > 1000);
    let first = trace.unwind(0, usize::MAX);
    assert_eq!(first.end(), ChainEnd::Whole, "{:?}", trace.names(&first));
    // With the stack pointer at the call, where that was seen. The run's returns check the others.
    let mut callers: Vec<_> = first.addresses()[1..]
        .iter()
        .rev()
        .map(|&at| (at, None))
        .collect();
    let outermost = callers.len();
    let mut cuts = 0;
    for (index, &link) in links.iter().enumerate().skip(1) {
        let (before, now) = (
            trace.steps[index - 1].registers.ip(),
            &trace.steps[index].registers,
        );
        let is_next = |address: u64| [2, 4].contains(&(address & !1).wrapping_sub(before));
        let &(caller, sp) = callers.last().unwrap();
        // A signal handler and its trampoline return to the very address of the frame.
        let has_returned = match sp {
            Some(sp) => (now.ip(), now.sp()) == ((caller + 2) & !1, sp),
            None => [caller & !1, (caller + 2) & !1].contains(&now.ip()) && !is_next(now.ip()),
        };
        if has_returned {
            callers.pop();
        } else if is_next(link) && !is_next(now.ip()) {
            callers.push((link - 2, Some(now.sp())));
        }
        let chain = trace.unwind(index, usize::MAX);
        let expected = callers.iter().rev().map(|(address, _)| address);
        if chain.end() == ChainEnd::Whole {
            assert!(
                chain.addresses()[1..].iter().eq(expected),
                "{:x?}",
                chain.addresses()
            );
            trace.is_whole_from_ip_and_sp(index, &chain);
        } else {
            eprintln!(
                "{:?} at {:x}: {:?}",
                chain.end(),
                chain.addresses()[0],
                trace.names(&chain)
            );
            cuts += 1;
        }
    }
    // Two handlers, their trampolines and the two places that they interrupted have returned.
    assert!(callers.len() + 5 <= outermost);
    cuts
}

fn assert_damage_is_harmless(trace: &mut Trace) {
    let original = Arc::clone(trace.modules[0].binary());
    let mut cut = 0;
    for (round, name) in (1..60).zip([".ARM.exidx", ".ARM.extab", ".text"].iter().cycle()) {
        let damaged = crate::trace::damaged(&original, name, round);
        trace.modules[0] = Module::new(Arc::new(Binary::from_bytes(damaged).unwrap()), None);
        let steps = (0..trace.steps.len()).step_by(23);
        cut += steps
            .filter(|&step| trace.unwind(step, usize::MAX).end() != ChainEnd::Whole)
            .count();
    }
    assert!(cut > 0);
}

#[test]
fn every_instruction_has_its_true_stack() {
    let build_folder = std::env::current_exe()
        .unwrap()
        .parent()
        .unwrap()
        .to_owned();
    let Some(qemu) = Qemu::find(&build_folder) else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    let build = |(index, (compiler, flags)): (usize, &(&str, &[&str]))| {
        let folder = root.join(index.to_string());
        fs::create_dir(&folder).unwrap();
        let workload = Workload::new("traced.c").compiler(compiler);
        workload
            .flags("-static")
            .flags(&flags.join(" "))
            .build(&folder)?;
        Some(folder)
    };
    let tracer = Workload::new("tracer.c").compiler(GCC_64).flags("-static");
    let folders: Option<Vec<PathBuf>> = BUILDS.iter().enumerate().map(build).collect();
    let (Some(folders), Some(_)) = (folders, tracer.build(root)) else {
        return;
    };
    qemu.run(
        root,
        "for build in */; do (cd $build && ../tracer ./traced); done",
    );

    let mut faulty = Vec::new();
    for (folder, build) in folders.iter().zip(BUILDS) {
        let (mut trace, links) = load(folder);
        eprintln!("{build:?}: {} steps", links.len());
        let cuts = count_cuts(&mut trace, &links);
        // With no symbols, ARM and Thumb are told apart by their looks, and code that has no table
        // cannot be followed from its start. Up to 3% of these steps are cut.
        let is_guessing =
            build.1.iter().any(|flags| flags.ends_with(" -s")) && !build.1.contains(&CLANG_64);
        let most_cuts = if is_guessing { links.len() / 25 } else { 0 };
        eprintln!("    {cuts} cut");
        if build.1 == FOR_FRAMEHOP {
            // It knows no signal frames. Their trampoline is in the vdso, which has no names here.
            // PLT stubs have no table.
            let share = confirmed_share(&mut trace, &["", "@plt"]);
            assert!(share > 0.3, "framehop confirms {share} of the callers");
        }
        faulty.extend((cuts > most_cuts).then_some((build, cuts)));
    }
    assert_eq!(faulty, []);

    assert_damage_is_harmless(&mut load(&folders[0]).0);
}
