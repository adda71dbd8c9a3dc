//! Unwinds at every instruction of a run. The calls and returns in the run give the true stack.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use frameperf_symbols::{Arch, Binary};
use frameperf_testkit::{Workload, run};
use frameperf_unwind::{ChainEnd, Module, Registers};

use crate::second_opinion::confirmed_share;
use crate::trace::{Step, Trace, damaged};

fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().unwrap())
}

impl Trace {
    fn record(program: &Path, mode: &str) -> Trace {
        let directory = program.parent().unwrap();
        run(Command::new(program).arg(mode).current_dir(directory));
        let bytes = fs::read(directory.join("steps")).unwrap();
        let mut steps = Vec::new();
        let mut rest = &bytes[..];
        while let Some(head) = rest.split_off(..18 * 8) {
            let registers =
                Registers::from_perf(Arch::X86_64, 2, 0xff01ff, head.chunks(8).map(word)).unwrap();
            let stack = rest
                .split_off(..word(&head[17 * 8..]) as usize)
                .unwrap()
                .to_vec();
            steps.push(Step {
                registers,
                fp: word(&head[6 * 8..]),
                link: 0,
                stack,
            });
        }
        Trace::new(directory, steps)
    }

    /// Checks every step, and returns the share whose chain was cut.
    fn check(&mut self, outer_functions: &[&str]) -> f64 {
        assert!(self.steps.len() > 500);
        let first = self.unwind(0, usize::MAX);
        let names = self.names(&first);
        assert_eq!(first.end(), ChainEnd::Whole, "{names:?}");
        let mut remaining = names.iter();
        for function in outer_functions {
            assert!(
                remaining.any(|name| name.starts_with(&format!("{function}+"))),
                "{names:?}"
            );
        }

        let mut callers = first.addresses()[1..].to_vec();
        let mut cut = 0;
        for index in 1..self.steps.len() {
            let (before, now) = (&self.steps[index - 1].registers, &self.steps[index]);
            let (ip, top) = (now.registers.ip(), word(&now.stack));
            let has_pushed = now.registers.sp() == before.sp() - 8;
            if has_pushed && top != ip && (2..=7).contains(&top.wrapping_sub(before.ip())) {
                callers.insert(0, top - 1);
            } else if ip == callers[0] + 1 && now.registers.sp() == before.sp() + 8 {
                callers.remove(0);
            }
            let chain = self.unwind(index, usize::MAX);
            if chain.end() == ChainEnd::Whole {
                assert_eq!(chain.addresses()[1..], callers, "{:?}", self.names(&chain));
                self.is_whole_from_ip_and_sp(index, &chain);
            } else {
                eprintln!("{:?}: {:?}", chain.end(), self.names(&chain));
                cut += 1;
            }
        }
        f64::from(cut) / self.steps.len() as f64
    }
}

fn with_program(compiler: &str, flags: &str, test: impl FnOnce(&Path)) {
    let directory = tempfile::tempdir().unwrap();
    let workload = Workload::new("single_step.c")
        .compiler(compiler)
        .flags("-pthread")
        .flags(flags);
    if let Some(program) = workload.build(directory.path()) {
        test(&program);
    }
}

fn check_build(compiler: &str, flags: &str, most_cut: f64) {
    with_program(compiler, flags, |program| {
        for (mode, outer_functions) in [
            ("plain", &["traced", "main"][..]),
            ("signal", &["traced", "handler", "raise", "main"]),
            ("thread", &["traced", "thread"]),
        ] {
            let cut = Trace::record(program, mode).check(outer_functions);
            assert!(cut <= most_cut, "{mode}: {cut} of the chains were cut");
        }
    });
}

#[test]
fn gcc_with_lazy_binding() {
    check_build("gcc", "-Wl,-z,lazy", 0.0);
}

#[test]
fn clang_and_lld_with_lazy_binding() {
    check_build("clang", "-fuse-ld=lld -Wl,-z,lazy", 0.0);
}

#[test]
fn frame_pointers_at_a_fixed_address() {
    check_build("gcc", "-no-pie -fno-omit-frame-pointer", 0.0);
}

#[test]
fn eh_frame_without_its_header() {
    check_build("gcc", "-static -Wl,--no-eh-frame-hdr", 0.0);
}

#[test]
fn debug_frame_alone() {
    check_build(
        "gcc",
        "-g -fno-asynchronous-unwind-tables -fno-unwind-tables",
        0.0,
    );
}

#[test]
fn no_tables_at_all() {
    check_build(
        "clang",
        "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables",
        0.0,
    );
}

#[test]
fn static_musl() {
    check_build("musl-gcc", "-static -Wl,--strip-debug", 0.01);
}

#[test]
fn framehop_agrees_wherever_it_has_the_means() {
    // GCC's rule for one frame reads memory, which framehop's expressions cannot.
    for (compiler, beyond, least) in [("clang", &[][..], 1.0), ("gcc", &["realigned"], 0.3)] {
        // Nor does it track the register by which the resolver of lazy symbols finds its frame.
        with_program(compiler, "-Wl,-z,now", |program| {
            let share = confirmed_share(&mut Trace::record(program, "thread"), beyond);
            assert!(share >= least, "{compiler}: {share}");
        });
    }
}

/// The stack runs from Linux code through Windows code, and into Linux code again.
#[cfg(feature = "windows")]
fn check_windows(compile: &str) {
    with_program("gcc", "-O2", |program| {
        for optimisation in ["-O0", "-O2", "-Os -fno-omit-frame-pointer"] {
            let mut words = compile.split(' ').chain(optimisation.split(' '));
            let mut build = Command::new(words.next().unwrap());
            build.args(words).arg(Workload::source("windows_frames.c"));
            run(build.arg("-o").arg(program.with_file_name("frames.dll")));
            let cut = Trace::record(program, "windows").check(&["trace_windows", "main"]);
            assert_eq!(cut, 0.0, "{optimisation}");
        }
    });
}

#[test]
#[cfg(feature = "windows")]
fn windows_code_from_clang() {
    if frameperf_testkit::has_tools(&["clang", "lld-link"]) {
        check_windows(
            "clang --target=x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib -mno-stack-arg-probe -shared -Wl,-entry:enter",
        );
    }
}

#[cfg(feature = "windows")]
mod rigs {
    #[test]
    fn wine_code_from_mingw() {
        if frameperf_testkit::has_tools(&["x86_64-w64-mingw32-gcc"]) {
            super::check_windows(
                "x86_64-w64-mingw32-gcc -nostdlib -mno-stack-arg-probe -shared -Wl,-e,enter",
            );
        }
    }
}

#[test]
fn a_short_copy_gives_the_start_of_the_chain_and_garbage_is_never_whole() {
    with_program("gcc", "-O2", |program| {
        let mut trace = Trace::record(program, "signal");
        for index in (0..trace.steps.len()).step_by(7) {
            let whole = trace.unwind(index, usize::MAX);
            let short = trace.unwind(index, index % 1000);
            assert_eq!(short.end(), ChainEnd::StackEnded);
            assert!(whole.addresses().starts_with(short.addresses()));
            trace.steps[index].stack.fill(index as u8);
            assert_ne!(trace.unwind(index, usize::MAX).end(), ChainEnd::Whole);
        }
    });
}

#[test]
fn an_unknown_frame_pointer_is_worked_out_unless_the_frame_varies() {
    for (compiler, flags) in [
        ("gcc", "-O0"),
        ("gcc", "-fno-omit-frame-pointer"),
        ("clang", "-fno-omit-frame-pointer"),
    ] {
        with_program(compiler, flags, |program| {
            let mut trace = Trace::record(program, "plain");
            let (mut fixed, mut varying) = (Vec::new(), Vec::new());
            for step in 0..trace.steps.len() {
                let truth = trace.unwind(step, usize::MAX);
                let is_whole = trace.is_whole_from_ip_and_sp(step, &truth);
                match trace.names(&truth)[0].split('+').next() {
                    Some("traced" | "toggle_tracing") => fixed.push(is_whole),
                    Some("realigned") => varying.push(is_whole),
                    _ => {}
                }
            }
            assert!(fixed.len() > 3 && !fixed.contains(&false), "{fixed:?}");
            assert!(varying.contains(&false));
        });
    }
}

#[test]
fn a_thread_is_whole_from_its_first_instruction() {
    with_program("gcc", "-O2", |program| {
        let mut trace = Trace::record(program, "clone");
        // The new task inherits the trap flag, and its steps are the only ones saved.
        assert!(trace.steps.len() > 5);
        for step in 0..trace.steps.len() {
            assert_eq!(
                trace.unwind(step, usize::MAX).end(),
                ChainEnd::Whole,
                "step {step}"
            );
        }
        assert_eq!(trace.unwind(0, usize::MAX).addresses().len(), 1);
    });
}

#[test]
fn damaged_tables_and_code_cause_no_panic() {
    with_program("gcc", "-static -Wl,--eh-frame-hdr", |program| {
        let mut trace = Trace::record(program, "signal");
        let original = Arc::clone(trace.modules[0].binary());
        let mut ends = std::collections::HashSet::new();
        for (round, name) in (1..60).zip([".eh_frame", ".eh_frame_hdr", ".text"].iter().cycle()) {
            let mut bytes = damaged(&original, name, round);
            if *name == ".text" {
                // With no table, the damaged code is all there is to go by.
                let table = original.section(".eh_frame").unwrap().data;
                bytes[table.as_ptr().addr() - original.bytes().as_ptr().addr()..][..table.len()]
                    .fill(0);
            }
            trace.modules[0] = Module::new(Arc::new(Binary::from_bytes(bytes).unwrap()), None);
            ends.extend(
                (0..trace.steps.len())
                    .step_by(11)
                    .map(|step| trace.unwind(step, usize::MAX).end()),
            );
        }
        assert!(
            ends.contains(&ChainEnd::NoUnwindInfo) && ends.len() > 2,
            "{ends:?}"
        );
    });
}
