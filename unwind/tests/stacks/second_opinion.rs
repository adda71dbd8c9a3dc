//! framehop as an independent check of our stepper: another reader of the same ELF tables.

use std::collections::BTreeSet;

use framehop::aarch64::{CacheAarch64, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Unwinder};
use frameperf_symbols::{Arch, Binary, Bytes};
use frameperf_unwind::{Mapping, into_call};

use crate::trace::{Step, Trace};

/// Asserts that framehop finds our callers at every step, up to any function that is `beyond` it.
/// Returns the share of our callers that it confirmed.
pub fn confirmed_share(trace: &mut Trace, beyond: &[&str]) -> f64 {
    let (mut x86_64, mut arm64) = (UnwinderX86_64::new(), UnwinderAarch64::new());
    for mapping in trace.space.iter() {
        if let Some(module) = trace.modules.get(mapping.value) {
            x86_64.add_module(describe(module.binary(), mapping));
            arm64.add_module(describe(module.binary(), mapping));
        }
    }
    let (mut callers, mut confirmed) = (0, 0);
    let mut disputed = BTreeSet::new();
    for index in 0..trace.steps.len() {
        let ours = trace.unwind(index, usize::MAX);
        let step = &trace.steps[index];
        let (ip, sp) = (step.registers.ip(), step.registers.sp());
        // A new cache for each stack, since framehop's does not tell a return address from the leaf.
        let theirs = match step.registers.arch() {
            Arch::X86_64 => {
                let registers = UnwindRegsX86_64::new(ip, sp, step.fp);
                walk(&x86_64, registers, &mut CacheX86_64::new(), step)
            }
            _ => {
                let registers = UnwindRegsAarch64::new(step.link, sp, step.fp);
                walk(&arm64, registers, &mut CacheAarch64::new(), step)
            }
        };
        let pairs = ours.addresses().iter().zip(&theirs);
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let names = trace.names(&ours);
        let is_beyond = |name: &String| {
            let function = name.split('+').next().unwrap();
            beyond.contains(&&function[function.find('@').unwrap_or(0)..])
        };
        // They differ at a signal's trampoline already, since framehop takes it for a call.
        if shared < names.len() && !names[..=shared].iter().any(is_beyond) {
            disputed.insert(names[..=shared].to_vec());
        }
        callers += names.len() - 1;
        confirmed += shared - 1;
    }
    assert!(
        disputed.is_empty(),
        "framehop differs at the ends of {disputed:?}"
    );
    confirmed as f64 / callers as f64
}

fn describe(binary: &Binary, mapping: &Mapping<usize>) -> framehop::Module<Bytes> {
    let code = binary.segments().iter().find(|it| it.executable).unwrap();
    let running = (mapping.start + code.file_offset) - mapping.file_offset;
    let [table, header] = [".eh_frame", ".eh_frame_hdr"].map(|name| binary.section(name));
    let extent = |it: &frameperf_symbols::Section| it.address..it.address + it.data.len() as u64;
    let sections = ExplicitModuleSectionInfo {
        eh_frame_svma: table.as_ref().map(extent),
        eh_frame: table.map(|it| it.data),
        eh_frame_hdr_svma: header.as_ref().map(extent),
        eh_frame_hdr: header.map(|it| it.data),
        ..ExplicitModuleSectionInfo::default()
    };
    let extent = mapping.start..mapping.end;
    framehop::Module::new(String::new(), extent, running - code.address, sections)
}

/// In the form of our chains.
fn walk<U: Unwinder>(
    unwinder: &U,
    registers: U::UnwindRegs,
    cache: &mut U::Cache,
    step: &Step,
) -> Vec<u64> {
    let mut read = |address: u64| {
        let offset = address.checked_sub(step.registers.sp()).ok_or(())?;
        let word = step
            .stack
            .get(offset as usize..)
            .and_then(<[u8]>::first_chunk);
        word.copied().map(u64::from_le_bytes).ok_or(())
    };
    let mut frames = unwinder.iter_frames(step.registers.ip(), registers, cache, &mut read);
    let frames = std::iter::from_fn(|| frames.next().ok()?).take(100);
    let addresses = frames.map(|frame| match frame.is_return_address() {
        true => into_call(step.registers.arch(), frame.address()),
        false => frame.address(),
    });
    addresses.collect()
}
