//! Walks a stack from the sampled frame to the thread's first.
//!
//! The quick stepper takes the frames that it can, and the full stepper the rest. The quick one
//! drops all but three registers, so if a later rule needs another, the walk starts again without it.
//!
//! Of a blocked thread only the stack and instruction pointers are known. Where a rule then needs
//! the frame pointer before any frame has saved it, it is worked out from the instructions.

use frameperf_symbols::Arch;

use crate::chain::{Chain, ChainEnd, MOST_FRAMES, StackFrame};
use crate::code::{Code, address_mask};
use crate::expression::evaluate;
use crate::failure::Failure;
use crate::generated::Generated;
use crate::luajit::LuaJit;
use crate::machine::into_call;
use crate::module::Module;
use crate::registers::Registers;
use crate::rule::FrameKind;
use crate::rule_cache::RuleCache;
use crate::space::{AddressSpace, Mapping};
use crate::stack::Stack;
use crate::tableless::{self, Step};
use crate::v8::V8;
use crate::{fibers, stepper, stubs};

/// A rule that reads further than this above the stack pointer is taken to be wrong.
const LARGEST_FRAME: u64 = 64 << 20;

/// Holds the caches, so keep one for all samples and processes.
#[derive(Default)]
pub struct Unwinder {
    rules: RuleCache,
    luajit: LuaJit,
    v8: V8,
    shuns_quick_steps: bool,
    trusts_frame_pointers: bool,
}

impl Unwinder {
    pub fn new() -> Unwinder {
        Unwinder::default()
    }

    /// Gives the same chains with the full stepper alone, as a check on the quick one.
    pub fn without_quick_steps() -> Unwinder {
        Unwinder {
            shuns_quick_steps: true,
            ..Unwinder::default()
        }
    }

    /// If generated code is known to keep frame pointers, its frames are not searched for callers
    /// that those pass over.
    pub fn trusting_frame_pointers(self, trusts_frame_pointers: bool) -> Unwinder {
        Unwinder {
            trusts_frame_pointers,
            ..self
        }
    }

    /// Fills `chain`. `stack` holds the bytes from the stack pointer up. `module_of` gives the
    /// module of a mapping, or `None` for code whose file is not at hand.
    pub fn unwind<'m, T>(
        &mut self,
        space: &'m AddressSpace<T>,
        module_of: impl FnMut(&'m T) -> Option<&'m Module>,
        registers: &Registers,
        stack: &[u8],
        chain: &mut Chain,
    ) {
        self.unwind_through(space, module_of, |_| Generated::No, registers, stack, chain);
    }

    /// The same for a process that may generate code. `generated` is asked about the addresses in
    /// mappings that have no module.
    pub fn unwind_through<'m, T>(
        &mut self,
        space: &'m AddressSpace<T>,
        mut module_of: impl FnMut(&'m T) -> Option<&'m Module>,
        mut generated: impl FnMut(u64) -> Generated,
        registers: &Registers,
        stack: &[u8],
        chain: &mut Chain,
    ) {
        let arch = registers.arch();
        let stack = Stack {
            start: registers.sp(),
            bytes: stack,
            code_mask: address_mask(arch, space),
            pointer_mask: registers.machine().pointer_mask,
        };
        let mut find = |address| {
            let &Mapping {
                start,
                end,
                file_offset,
                ref value,
            } = space.find(address)?;
            let value = module_of(value).filter(|module| module.binary().arch() == Some(arch));
            Some(Mapping {
                start,
                end,
                file_offset,
                value,
            })
        };
        // A walk waits for memory at each frame in turn. Most frames lie where the last sample
        // had them, so their return addresses can be fetched all at once.
        stack.warm(chain.frames().map(|frame| frame.sp.wrapping_sub(8)));
        let mut code = Code::new(&mut find, &mut generated);
        let mut walk = self.walk(&mut code, registers, &stack, !self.shuns_quick_steps, chain);
        if walk.lacked_register && !self.shuns_quick_steps {
            walk = self.walk(&mut code, registers, &stack, false, chain);
        }
        let certain_frames = walk.certain_frames.unwrap_or(chain.len());
        if walk.end != ChainEnd::Whole
            && let Some(len) = fibers::entry(&mut code, &stack, chain, &walk.trail, certain_frames)
        {
            chain.truncate(len);
            chain.end = ChainEnd::Whole;
            return;
        }
        chain.end = match walk.end {
            end if walk.certain_frames.is_none() => end,
            end @ (ChainEnd::Whole | ChainEnd::StackEnded) if walk.is_trusted => end,
            ChainEnd::Whole => ChainEnd::NoUnwindInfo,
            // Frame pointers that do not lead to the entry point were probably none.
            _ => {
                chain.truncate(certain_frames);
                ChainEnd::NoUnwindInfo
            }
        };
    }

    fn walk(
        &mut self,
        code: &mut Code,
        registers: &Registers,
        stack: &Stack,
        takes_quick_steps: bool,
        chain: &mut Chain,
    ) -> Walk {
        let mut registers = registers.clone();
        let is_arm = registers.arch() == Arch::Arm;
        let is_partial = registers.get(registers.machine().fp).is_none();
        let mut is_interrupted = true;
        // Whether the last step was made with no table, or with one of 32-bit ARM's loose ones.
        let mut needs_check = false;
        let mut certain_frames = None;
        let (mut meets_generated_code, mut may_lack_caller) = (false, false);
        // Frames before this one are not all callers: one was interrupted, or is bytecode.
        let mut first_plain_caller = 1;
        let mut guessed_steps = 0;
        let mut lacked_register = false;
        chain.truncate(0);
        let end = loop {
            if chain.len() >= MOST_FRAMES {
                break ChainEnd::TooDeep;
            }
            let (ip, sp) = (registers.ip(), registers.sp());
            let address = if is_interrupted {
                ip
            } else {
                into_call(registers.arch(), ip)
            };
            let place = code.locate(address);
            let (module, file_offset) = place.unwrap_or((None, 0));
            let kernel_rule;
            let mut found = match module {
                Some(module) => self.rules.find(module, file_offset, is_interrupted),
                None => {
                    let size = place.map(|_| code.last_mapping_size());
                    kernel_rule = stubs::kernel_rule(&registers, is_interrupted, size, stack);
                    kernel_rule.as_ref().map(|rule| (rule, None))
                }
            };
            if found.is_some_and(|(rule, _)| LuaJit::is_interpreter(rule))
                && (self.luajit).step_in_interpreter(code, is_interrupted, &mut registers, stack)
            {
                chain.push(StackFrame { address, sp });
                (is_interrupted, needs_check) = (false, false);
                continue;
            }
            if let Some((_, Some(quick))) = found
                && takes_quick_steps
                && !needs_check
                && quick.step(&mut registers, stack).is_some()
            {
                chain.push(StackFrame { address, sp });
                is_interrupted = false;
                continue;
            }
            if place.is_none() && found.is_none() {
                // A return address that leads nowhere is more likely wrong than a frame.
                if is_interrupted {
                    chain.push(StackFrame { address, sp });
                }
                break ChainEnd::Unmapped;
            }
            let kind = found.map(|(rule, _)| rule.kind);
            if needs_check
                && kind != Some(FrameKind::Signal)
                && module.is_some_and(|module| !module.is_in_call(file_offset))
            {
                break ChainEnd::NoUnwindInfo;
            }
            needs_check = match kind {
                None | Some(FrameKind::Inferred) => true,
                Some(FrameKind::Signal) => false,
                Some(_) => is_arm,
            };
            guessed_steps |= u64::from(needs_check) << ((chain.len() + 1) % 64);
            // V8's built-in functions have no tables, and their instructions can mislead.
            found.take_if(|(rule, _)| {
                rule.kind == FrameKind::Inferred
                    && tableless::goes_astray(code, rule, is_interrupted, &registers, stack)
            });
            let Some((rule, _)) = found else {
                let caller_in = module.filter(|_| !is_interrupted);
                let script = caller_in
                    .and_then(|it| self.v8.function_in(it, file_offset, &registers, stack));
                chain.push(StackFrame {
                    address: script.unwrap_or(address),
                    sp,
                });
                let generated = match module {
                    None => code.generated(address),
                    Some(_) => Generated::No,
                };
                let is_generated = !matches!(generated, Generated::No);
                meets_generated_code |= is_generated || script.is_some();
                let frame = tableless::Frame {
                    address,
                    is_interrupted,
                    keeps_frame_pointer: is_generated && self.trusts_frame_pointers,
                    generated,
                };
                let callee = registers.clone();
                match frame.step(code, &mut self.luajit, &mut registers, stack) {
                    Step::Exact => needs_check = false,
                    Step::ByFramePointer { is_doubtful } => {
                        certain_frames.get_or_insert(chain.len());
                        may_lack_caller |= is_doubtful || (module.is_none() && !is_generated);
                    }
                    Step::Failed(Some(Failure::UnknownRegister)) if is_partial => {
                        break ChainEnd::StackEnded;
                    }
                    Step::Failed(failure) => {
                        lacked_register = failure == Some(Failure::UnknownRegister);
                        break match failure.map(|failure| end_of(failure, sp)) {
                            Some(ChainEnd::StackEnded) => ChainEnd::StackEnded,
                            _ => ChainEnd::NoUnwindInfo,
                        };
                    }
                }
                if is_generated {
                    self.v8.learn(address, &callee, &registers, stack);
                }
                is_interrupted = false;
                continue;
            };
            // No call precedes the code that a signal handler returns to.
            let address = if rule.kind == FrameKind::Signal {
                ip
            } else {
                address
            };
            chain.push(StackFrame { address, sp });
            if rule.is_entry(&registers) {
                break ChainEnd::Whole;
            }
            if let Some(code) = rule.dex_pc() {
                match evaluate(code, None, &registers, stack) {
                    Ok(0) => {}
                    Ok(_) if chain.len() == MOST_FRAMES => break ChainEnd::TooDeep,
                    Ok(dex_pc) => chain.push(StackFrame {
                        address: dex_pc & stack.pointer_mask,
                        sp,
                    }),
                    // To go on would leave out a Java method.
                    Err(failure) => {
                        lacked_register = failure == Failure::UnknownRegister;
                        break end_of(failure, sp);
                    }
                }
            }
            let is_signal = rule.kind == FrameKind::Signal;
            if is_signal || rule.dex_pc().is_some() {
                first_plain_caller = chain.len() + 1;
            }
            let mut stepped = stepper::step(rule, is_interrupted, &mut registers, stack);
            if stepped == Err(Failure::UnknownRegister)
                && is_partial
                && let Some(module) = module
                && let Some((base, height)) =
                    self.rules.frame_base(module, file_offset, is_interrupted)
                && registers.get(base).is_none()
                && let Some((rule, _)) = self.rules.find(module, file_offset, is_interrupted)
            {
                registers.set(base, Some(sp.wrapping_add(height)));
                stepped = stepper::step(rule, is_interrupted, &mut registers, stack);
                needs_check = true;
            }
            if let Err(failure) = stepped {
                lacked_register = failure == Failure::UnknownRegister;
                // As with a short copy, the frames so far are sound, and a join may go on from them.
                if lacked_register && is_partial {
                    break ChainEnd::StackEnded;
                }
                break end_of(failure, sp);
            }
            is_interrupted = is_signal;
        };
        Walk {
            end,
            certain_frames,
            is_trusted: meets_generated_code && !may_lack_caller,
            lacked_register,
            trail: fibers::Trail {
                last: registers,
                first_plain_caller,
                guessed_steps,
            },
        }
    }
}

struct Walk {
    end: ChainEnd,
    /// How many frames came before the first step by frame pointer, if there was one.
    certain_frames: Option<usize>,
    /// Whether a runtime with generated code explains such steps, and none passed over a caller.
    is_trusted: bool,
    lacked_register: bool,
    trail: fibers::Trail,
}

fn end_of(failure: Failure, sp: u64) -> ChainEnd {
    match failure {
        Failure::NotCopied(at) if at.wrapping_sub(sp) < LARGEST_FRAME => ChainEnd::StackEnded,
        _ => ChainEnd::BadFrame,
    }
}
