//! arm64 tables from a real assembler, with stacks laid out here.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use frameperf_symbols::{Arch, Binary};
use frameperf_testkit::{Workload, has_tools, run};
use frameperf_unwind::{AddressSpace, Chain, ChainEnd, Joiner, Mapping, Module, Registers};

use crate::BothUnwinders;

const LOAD_BIAS: u64 = 0x7f_0000_0000;
const JIT_CODE: u64 = 0x70_0000_0000;
const SP: u64 = 0x7f_ff00_0000;
/// Where a kernel with 39-bit addresses leaves room for an authentication code.
const SIGNATURE: u64 = 0x005a_a580_0000_0000;

struct Program {
    space: AddressSpace<usize>,
    modules: [Module; 1],
}

impl Program {
    fn build() -> Option<Program> {
        Program::build_with("-pie", tempfile::tempdir().unwrap().path())
    }

    fn build_with(flags: &str, directory: &Path) -> Option<Program> {
        let workload = Workload::new("arm64_frames.c").compiler("clang");
        let path = workload
            .flags("--target=aarch64-linux-gnu -fuse-ld=lld -nostdlib")
            .flags(flags)
            .build(directory)?;
        let binary = Binary::from_bytes(std::fs::read(path).unwrap()).unwrap();
        let code = binary
            .segments()
            .iter()
            .find(|segment| segment.executable)
            .unwrap();
        let start = LOAD_BIAS + code.address;
        let mut space = AddressSpace::default();
        space.insert(Mapping {
            start,
            end: start + code.size,
            file_offset: code.file_offset,
            value: 0,
        });
        space.insert(Mapping {
            start: JIT_CODE,
            end: JIT_CODE + 4096,
            file_offset: 0,
            value: 1,
        });
        Some(Program {
            space,
            modules: [Module::new(Arc::new(binary), None)],
        })
    }

    fn at(&self, label: &str) -> u64 {
        LOAD_BIAS
            + self.modules[0]
                .binary()
                .symbols()
                .address_of(label.as_bytes())
                .unwrap()
    }

    fn chain(
        &self,
        unwinders: &mut BothUnwinders,
        pc: u64,
        set: &[(usize, u64)],
        stack: &[u64],
    ) -> Chain {
        let mut values = [0; 33];
        (values[31], values[32]) = (SP, pc);
        set.iter()
            .for_each(|&(number, value)| values[number] = value);
        let mask = Registers::perf_mask(Arch::Arm64);
        let registers = Registers::from_perf(Arch::Arm64, 2, mask, values.into_iter()).unwrap();
        let stack: Vec<u8> = stack.iter().flat_map(|word| word.to_le_bytes()).collect();
        unwinders.unwind(&self.space, &self.modules, &registers, &stack)
    }

    fn unwind(&self, pc: u64, set: &[(usize, u64)], stack: &[u64]) -> (Vec<u64>, ChainEnd) {
        let chain = self.chain(&mut BothUnwinders::new(), pc, set, stack);
        (chain.addresses().to_vec(), chain.end())
    }
}

const LABELS: [&str; 3] = ["leaf", "plain_resume", "start_resume"];

#[test]
fn signed_return_addresses_are_stripped() {
    let Some(program) = Program::build() else {
        return;
    };
    let [leaf, plain, start] = LABELS.map(|label| program.at(label));
    let signing = program.at("signing_resume");
    let found = program.unwind(
        leaf,
        &[(30, signing)],
        &[0, plain | SIGNATURE, 0, start, 0, 0],
    );
    assert_eq!(
        found,
        (
            vec![leaf, signing - 2, plain - 2, start - 2],
            ChainEnd::Whole
        )
    );
}

#[test]
fn a_register_that_quick_steps_drop_is_still_there_for_a_later_frame() {
    let Some(program) = Program::build() else {
        return;
    };
    let [leaf, plain, start] = LABELS.map(|label| program.at(label));
    let based = program.at("based_resume");
    let found = program.unwind(
        leaf,
        &[(30, plain), (20, SP + 48)],
        &[0, based, 0, 0, 0, 0, start, 0],
    );
    assert_eq!(
        found,
        (vec![leaf, plain - 2, based - 2, start - 2], ChainEnd::Whole)
    );
}

#[test]
fn a_signal_frame_leads_to_the_interrupted_leaf_and_its_link_register() {
    let Some(program) = Program::build() else {
        return;
    };
    let [leaf, _, start] = LABELS.map(|label| program.at(label));
    let signal_return = program.at("signal_return");
    let mut stack = [0; 80];
    stack[39 + 30..][..3].copy_from_slice(&[start, SP + 640, leaf]);
    let found = program.unwind(leaf, &[(30, signal_return)], &stack);
    assert_eq!(
        found,
        (vec![leaf, signal_return, leaf, start - 2], ChainEnd::Whole)
    );
}

#[test]
fn an_inferred_step_counts_only_if_it_lands_after_a_call() {
    let Some(program) = Program::build() else {
        return;
    };
    let [leaf, _, start] = LABELS.map(|label| program.at(label));
    let bare = program.at("without_table_resume");
    let found = program.unwind(leaf, &[(30, bare)], &[0, 0, 0, start]);
    assert_eq!(found, (vec![leaf, bare - 2, start - 2], ChainEnd::Whole));
    let found = program.unwind(leaf, &[(30, bare)], &[0, 0, 0, start + 4]);
    assert_eq!(found, (vec![leaf, bare - 2], ChainEnd::NoUnwindInfo));
}

#[test]
fn frame_pointers_through_generated_code_never_make_a_chain_whole() {
    let Some(program) = Program::build() else {
        return;
    };
    let [_, plain, start] = LABELS.map(|label| program.at(label));
    let found = program.unwind(JIT_CODE, &[(29, SP)], &[0, plain, 0, start, 0, 0]);
    assert_eq!(
        found,
        (vec![JIT_CODE, plain - 2, start - 2], ChainEnd::NoUnwindInfo)
    );
    let found = program.unwind(JIT_CODE, &[(29, SP)], &[0, plain, 0, 1234, 0, 0]);
    assert_eq!(found, (vec![JIT_CODE], ChainEnd::NoUnwindInfo));
}

#[test]
fn each_interpreted_frame_adds_its_dex_pc_whatever_the_tags() {
    const TAG: u64 = 0xb4 << 56;
    let Some(program) = Program::build() else {
        return;
    };
    let [leaf, plain, start] = LABELS.map(|label| program.at(label));
    let interpreter = program.at("interpreter_resume");
    let frame = |at: u64, dex_pc, link| [(SP + at) | TAG, dex_pc, SP + at + 40, link];
    let stack = [
        [0, interpreter, 0, 0],
        frame(32, 0x2000 | TAG, interpreter),
        frame(64, 0, start),
    ]
    .concat();
    let (mut unwinders, mut joiner) = (BothUnwinders::new(), Joiner::new());
    // The later rounds find their rules cached. The last is joined.
    for (dex_pc, words) in [(0x1000, 12), (0x1000, 12), (0x1000, 8)] {
        let set = [
            (30, plain),
            (22, dex_pc),
            (25, (SP + 40) | TAG),
            (31, SP | TAG),
        ];
        let mut chain = program.chain(&mut unwinders, leaf, &set, &stack[..words]);
        joiner.join(1, 0, &mut chain);
        let call = interpreter - 2;
        assert_eq!(
            chain.addresses(),
            [leaf, plain - 2, call, dex_pc, call, 0x2000, start - 2]
        );
        assert_eq!(chain.end() == ChainEnd::Joined, words == 8);
    }
    let set = [(30, plain), (22, 0x1004), (25, SP + 40)];
    assert_eq!(
        program
            .chain(&mut unwinders, leaf, &set, &stack)
            .addresses()[3],
        0x1004
    );
}

#[test]
fn bionic_starts_a_thread_without_saying_so_in_a_table() {
    let directory = tempfile::tempdir().unwrap();
    let Some(program) = Program::build_with("-static", directory.path()) else {
        return;
    };
    let (leaf, thread) = (program.at("leaf"), program.at("__start_thread"));
    assert_eq!(
        program.unwind(leaf, &[(30, thread + 4)], &[]),
        (vec![leaf, thread + 2], ChainEnd::Whole)
    );
}

#[test]
fn tables_are_found_apart_from_the_code() {
    let directory = tempfile::tempdir().unwrap();
    let Some(mut program) = Program::build_with("-pie -DDEBUG_FRAME", directory.path())
        .filter(|_| has_tools(&["llvm-objcopy", "xz"]))
    else {
        return;
    };
    let [leaf, plain, start] = LABELS.map(|label| program.at(label));
    let script = "llvm-objcopy --only-keep-debug arm64_frames debug && xz -k debug
        llvm-objcopy --strip-all arm64_frames code
        llvm-objcopy --add-section .gnu_debugdata=debug.xz code packed";
    run(Command::new("sh")
        .args(["-ec", script])
        .current_dir(&directory));
    let open = |name| Arc::new(Binary::open(&directory.path().join(name)).unwrap());
    for (module, end) in [
        (Module::new(open("code"), None), ChainEnd::NoUnwindInfo),
        (
            Module::new(open("code"), Some(open("debug"))),
            ChainEnd::Whole,
        ),
        (Module::new(open("packed"), None), ChainEnd::Whole),
    ] {
        program.modules = [module];
        assert_eq!(
            program.unwind(leaf, &[(30, plain)], &[0, start, 0, 0]).1,
            end
        );
    }

    // As a JIT symfile, whose addresses are not moved and whose mapping's offset means nothing.
    program.modules = [Module::absolute(open("debug"))];
    let [leaf, plain] = [leaf, plain].map(|address| address - LOAD_BIAS);
    program.space.insert(Mapping {
        start: leaf,
        end: plain + 4,
        file_offset: 12345,
        value: 0,
    });
    let found = program.unwind(leaf, &[(30, plain)], &[0, plain, 0, 0]);
    assert_eq!(
        found,
        (vec![leaf, plain - 2, plain - 2], ChainEnd::StackEnded)
    );
}
