//! Kernel samples whose user registers belong to a program that is gone.
//!
//! `execve` replaces a thread's memory long before its registers, and a dying thread is sampled
//! after its process is forgotten. Such a thread has no user stack, like a kernel thread.

use frameperf_perfdata::{CpuMode, Sample, Words, context};
use rustc_hash::FxHashMap;

use super::system::Space;

/// The ids that the kernel gives a thread that its parent has already collected.
const REAPED: u32 = u32::MAX;

#[derive(Default)]
pub struct FormerPrograms {
    /// Threads whose new program was not yet seen to run, and where the old one stopped, if known.
    in_exec: FxHashMap<u32, Option<u64>>,
}

impl FormerPrograms {
    pub fn exec(&mut self, tid: u32) {
        self.in_exec.insert(tid, None);
    }

    pub fn forget(&mut self, tid: u32) {
        self.in_exec.remove(&tid);
    }

    /// Whether `user_ip`, where the sample's thread entered the kernel, is in a program that is gone.
    pub fn owns(&mut self, sample: &Sample, user_ip: u64, space: &Space) -> bool {
        let (tid, in_kernel) = (sample.stamp.tid, sample.mode == CpuMode::Kernel);
        if tid == REAPED {
            return in_kernel;
        }
        let Some(old_ip) = self.in_exec.get_mut(&tid) else {
            return false;
        };
        // Without address randomisation the new program can be mapped over the old address.
        let is_old = in_kernel && (space.find(user_ip).is_none() || *old_ip == Some(user_ip));
        if is_old {
            *old_ip = Some(user_ip);
        } else {
            self.forget(tid);
        }
        is_old
    }
}

pub fn kernel_part(sample: Sample) -> Sample {
    let chain = sample.callchain;
    let words = chain.iter().take_while(|&it| it != context::USER).count();
    Sample {
        callchain: Words::new(&chain.as_bytes()[..words * size_of::<u64>()]),
        regs_abi: 0,
        regs: Words::EMPTY,
        stack: &[],
        ..sample
    }
}
