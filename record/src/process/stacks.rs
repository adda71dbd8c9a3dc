//! Gives each sample the call chain that the file stores: the kernel's part, then the process's,
//! with every caller moved into its call.

use frameperf_perfdata::{Attr, Sample, StackStatus, Stamp, context, sample_type};
use frameperf_symbols::Arch;
use frameperf_unwind::{Chain, ChainEnd, Joiner, Registers, Unwinder, into_call};

use super::jit::{Asker, Jit};
use super::system::Space;
use crate::capture::{Snapshot, WindowsStack};
use crate::kernel::procfs::Place;
use crate::kernel::{settings, sys};
use crate::plan::LARGEST_STACK_COPY;

const DEFAULT_MAX_STACK: usize = 127;

pub struct StackOptions {
    pub arch: Arch,
    pub unwind: bool,
    pub join: bool,
    pub trusts_frame_pointers: bool,
}

#[derive(Default)]
pub struct Stack {
    pub words: Vec<u64>,
    pub status: StackStatus,
    /// The process's part, while a later sample may still complete it.
    pub joinable: Option<Chain>,
}

pub struct Stacks {
    options: StackOptions,
    /// The kernel walks no more frames than this.
    max_stack: usize,
    unwinder: Unwinder,
    joiner: Joiner,
    chain: Chain,
    /// The process and page of the last [`Stacks::fill_hole`].
    last_hole: (u32, u64),
}

impl Stacks {
    pub fn new(options: StackOptions) -> Stacks {
        let max_stack = settings::read("perf_event_max_stack").and_then(|it| it.try_into().ok());
        Stacks {
            unwinder: Unwinder::new().trusting_frame_pointers(options.trusts_frame_pointers),
            options,
            max_stack: max_stack.unwrap_or(DEFAULT_MAX_STACK),
            joiner: Joiner::new(),
            chain: Chain::default(),
            last_hole: (0, 0),
        }
    }

    pub fn keeps_raw(&self) -> bool {
        !self.options.unwind
    }

    pub fn of(
        &mut self,
        attr: &Attr,
        sample: &Sample,
        space: &Space,
        jit: &mut Jit,
        is_shortened: bool,
    ) -> Stack {
        let mut stack = self.kernel_walked(sample);
        if !attr.samples(sample_type::STACK_USER) {
            end_at_wild_caller(&mut stack, space);
            return stack;
        }
        let Stamp { pid, time, .. } = sample.stamp;
        if !self.options.unwind {
            // Only a walk shows which generated code the reader will need.
            if let Some(registers) = self
                .registers(attr, sample)
                .filter(|_| jit.has_compiler(pid))
            {
                self.unwind(pid, time, &registers, sample.stack, space, jit);
            }
            return stack;
        }
        let Some(registers) = self.registers(attr, sample) else {
            // A kernel thread has no more than its kernel part.
            let is_whole = sample.regs_abi == 0 && stack.status != StackStatus::Cut;
            stack.status = if is_whole {
                StackStatus::Whole
            } else {
                StackStatus::Cut
            };
            return stack;
        };
        self.unwind(pid, time, &registers, sample.stack, space, jit);
        if self.chain.end() == ChainEnd::StackEnded && !is_shortened {
            self.fill_hole(attr, sample, registers.sp());
        }
        stack.words.push(context::USER);
        self.join_onto(stack, sample.stamp.tid, sample.stamp.time)
    }

    /// The process's part alone, without a context marker.
    pub fn of_snapshot(&mut self, snapshot: &Snapshot, space: &Space, jit: &mut Jit) -> Stack {
        let Place { ip, sp } = snapshot.place;
        if snapshot.stack.is_empty() {
            return Stack {
                words: vec![ip],
                ..Stack::default()
            };
        }
        // The program may be a 32-bit one.
        let module = space.find(ip).and_then(|it| it.value.as_ref()?.module());
        let arch = module.and_then(|it| it.binary().arch());
        let registers = Registers::from_ip_and_sp(arch.unwrap_or(self.options.arch), ip, sp);
        let (pid, time) = (snapshot.pid, snapshot.time.end);
        self.unwind(pid, time, &registers, &snapshot.stack, space, jit);
        self.join_onto(Stack::default(), snapshot.tid, snapshot.time.end)
    }

    fn unwind(
        &mut self,
        pid: u32,
        time: u64,
        registers: &Registers,
        copy: &[u8],
        space: &Space,
        jit: &mut Jit,
    ) {
        let asker = Asker {
            pid,
            time,
            arch: registers.arch(),
            space,
        };
        self.unwinder.unwind_through(
            space,
            |image| image.as_ref()?.module(),
            |address| jit.code_at(&asker, address),
            registers,
            copy,
            &mut self.chain,
        );
    }

    /// Completes the chain that was just unwound, if it can, and appends it to `stack`.
    fn join_onto(&mut self, mut stack: Stack, tid: u32, time: u64) -> Stack {
        let chain = &mut self.chain;
        if self.options.join {
            self.joiner.join(tid, time, chain);
        }
        stack.words.extend(chain.addresses());
        stack.status = status_of(chain.end());
        if self.options.join && chain.end() == ChainEnd::StackEnded {
            stack.joinable = Some(chain.clone());
        }
        stack
    }

    /// The callers of the Windows code that made the copy's call, if they reach the entry point.
    pub fn windows_callers(&mut self, copy: &WindowsStack, space: &Space) -> Option<Vec<u64>> {
        let (registers, chain) = (copy.call.registers(), &mut self.chain);
        (self.unwinder).unwind(
            space,
            |it| it.as_ref()?.module(),
            &registers,
            &copy.bytes,
            chain,
        );
        (self.chain.end() == ChainEnd::Whole).then(|| self.chain.addresses()[1..].to_vec())
    }

    /// Tries again to complete a stack, from the thread's samples since.
    pub fn join_late(&mut self, stamp: &Stamp, stack: &mut Stack) {
        let Some(mut chain) = stack.joinable.take() else {
            return;
        };
        stack
            .words
            .truncate(stack.words.len() - chain.addresses().len());
        self.joiner.retry(stamp.tid, stamp.time, &mut chain);
        stack.words.extend(chain.addresses());
        stack.status = status_of(chain.end());
    }

    pub fn forget(&mut self, tid: u32) {
        self.joiner.forget(tid);
    }

    /// Where the sample's thread last was in user code, if the sample tells.
    pub fn user_ip(&self, attr: &Attr, sample: &Sample) -> Option<u64> {
        let mut user_part = sample
            .callchain
            .iter()
            .skip_while(|&it| it != context::USER);
        (user_part.nth(1)).or_else(|| Some(self.registers(attr, sample)?.ip()))
    }

    fn registers(&self, attr: &Attr, sample: &Sample) -> Option<Registers> {
        let (abi, mask) = (sample.regs_abi, attr.sample_regs_user());
        Registers::from_perf(self.options.arch, abi, mask, sample.regs.iter())
    }

    /// The part of the chain that came with the sample.
    fn kernel_walked(&self, sample: &Sample) -> Stack {
        let mut words =
            Vec::with_capacity(sample.callchain.len() + self.chain.addresses().len() + 8);
        let mut frames = 0;
        // The first address of each context is where it was interrupted.
        let mut is_return_address = false;
        for word in sample.callchain.iter() {
            let is_address = word < context::MAX;
            let is_caller = is_address && is_return_address && word != 0;
            words.push(if is_caller {
                into_call(self.options.arch, word)
            } else {
                word
            });
            is_return_address = is_address;
            frames += usize::from(is_address);
        }
        let is_cut = frames > 0 && frames >= self.max_stack;
        Stack {
            words,
            status: if is_cut {
                StackStatus::Cut
            } else {
                StackStatus::Unknown
            },
            joinable: None,
        }
    }

    /// The kernel's copy ends at a page that the thread never touched, as inside a large local
    /// array. Reading such pages once maps the shared zero page there, and later copies pass.
    fn fill_hole(&mut self, attr: &Attr, sample: &Sample, sp: u64) {
        const SMALLEST_PAGE: u64 = 4096;
        // The kernel shortens a full copy by the room that the other fields take.
        let full = attr.sample_stack_user().min(LARGEST_STACK_COPY - 2048);
        let end = sp.wrapping_add(sample.stack.len() as u64);
        let hole = (sample.stamp.pid, end);
        let is_hole = sample.stack.len() < full as usize && end.is_multiple_of(SMALLEST_PAGE);
        if is_hole && std::mem::replace(&mut self.last_hole, hole) != hole {
            // On the stack, this would be probed page by page for every sample.
            let mut scratch = vec![0; LARGEST_STACK_COPY as usize];
            // Where we may not read, joining is left to do its best.
            let _ = sys::read_memory(hole.0, end, &mut scratch);
        }
    }
}

/// Where code keeps no frame pointer, the kernel's walk goes on through data. Readers end a stack
/// at a caller that lies in no mapping, so the recorder must not count it as sound.
fn end_at_wild_caller(stack: &mut Stack, space: &Space) {
    let Some(marker) = stack.words.iter().position(|&it| it == context::USER) else {
        return;
    };
    let mut latest = 0..0;
    for (index, &address) in stack.words.iter().enumerate().skip(marker + 2) {
        if latest.contains(&address) {
            continue;
        }
        let Some(mapping) = space.find(address) else {
            stack.words.truncate(index);
            stack.status = StackStatus::Cut;
            return;
        };
        latest = mapping.start..mapping.end;
    }
}

fn status_of(end: ChainEnd) -> StackStatus {
    match end {
        ChainEnd::Whole => StackStatus::Whole,
        ChainEnd::Joined => StackStatus::Joined,
        _ => StackStatus::Cut,
    }
}
