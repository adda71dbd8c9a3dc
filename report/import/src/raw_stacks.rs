//! Unwinds the samples that still carry registers and stack bytes.

use std::collections::VecDeque;

use frameperf_perfdata::{Attr, Sample, Stamp};
use frameperf_profile::Completeness;
use frameperf_symbols::Arch;
use frameperf_unwind::{AddressSpace, Chain, ChainEnd, Joiner, Registers, Unwinder};

use crate::chain::Addresses;
use crate::images::{ImageId, Images};
use crate::jit::Jit;

/// How long a cut chain waits for a later one to join.
const PATIENCE_NS: u64 = 300_000_000;
/// Bounds the waiting chains where time stands still, as in a file without timestamps.
const MOST_WAITING: usize = 1 << 16;

/// A sample whose chain ended with the copied stack, and may yet be joined.
pub struct Waiting {
    /// Its row among the samples.
    pub row: usize,
    pub stamp: Stamp,
    pub addresses: Addresses,
    chain: Chain,
}

pub struct RawStacks {
    arch: Option<Arch>,
    unwinder: Unwinder,
    joiner: Joiner,
    chain: Chain,
    waiting: VecDeque<Waiting>,
}

impl RawStacks {
    pub fn new(arch: Option<Arch>, trusts_frame_pointers: bool) -> Self {
        Self {
            arch,
            unwinder: Unwinder::new().trusting_frame_pointers(trusts_frame_pointers),
            joiner: Joiner::new(),
            chain: Chain::default(),
            waiting: VecDeque::new(),
        }
    }

    /// Puts the unwound chain into `addresses`.
    pub fn unwind(
        &mut self,
        attr: &Attr,
        sample: &Sample,
        space: &AddressSpace<ImageId>,
        images: &Images,
        jit: &mut Jit,
        addresses: &mut Addresses,
    ) -> ChainEnd {
        let (abi, mask) = (sample.regs_abi, attr.sample_regs_user());
        let registers = |arch| Registers::from_perf(arch, abi, mask, sample.regs.iter());
        let Some(registers) = self.arch.and_then(registers) else {
            return ChainEnd::BadFrame;
        };
        let module_of = |&image: &ImageId| images.module(image);
        let chain = &mut self.chain;
        let generated =
            |address| jit.code_at(sample.stamp, registers.arch(), space, images, address);
        (self.unwinder).unwind_through(
            space,
            module_of,
            generated,
            &registers,
            sample.stack,
            chain,
        );
        self.joiner.join(sample.stamp.tid, sample.stamp.time, chain);
        addresses.set_user_part(chain.addresses());
        chain.end()
    }

    /// Keeps the chain that was just unwound for a second try.
    pub fn hold(&mut self, row: usize, stamp: Stamp, addresses: &Addresses) {
        self.waiting.push_back(Waiting {
            row,
            stamp,
            addresses: addresses.clone(),
            chain: self.chain.clone(),
        });
    }

    pub fn take_overdue(&mut self, now: u64) -> Option<Waiting> {
        let age = now.saturating_sub(self.waiting.front()?.stamp.time);
        let is_overdue = age >= PATIENCE_NS || self.waiting.len() > MOST_WAITING;
        is_overdue.then(|| self.waiting.pop_front())?
    }

    pub fn take_where(&mut self, is_wanted: impl Fn(&Waiting) -> bool) -> VecDeque<Waiting> {
        if !self.waiting.iter().any(&is_wanted) {
            return VecDeque::new();
        }
        let taken;
        (taken, self.waiting) = self.waiting.drain(..).partition(is_wanted);
        taken
    }

    pub fn retry(&mut self, waiting: &mut Waiting) -> ChainEnd {
        let Stamp { tid, time, .. } = waiting.stamp;
        self.joiner.retry(tid, time, &mut waiting.chain);
        waiting.addresses.set_user_part(waiting.chain.addresses());
        waiting.chain.end()
    }

    pub fn forget(&mut self, tid: u32) {
        self.joiner.forget(tid);
    }
}

pub fn completeness_at(end: ChainEnd) -> Completeness {
    match end {
        ChainEnd::Whole => Completeness::Whole,
        ChainEnd::Joined => Completeness::Joined,
        _ => Completeness::Cut,
    }
}
