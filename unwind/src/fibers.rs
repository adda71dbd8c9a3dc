//! Tells the start of a fiber from a walk that went wrong.
//!
//! Nothing called a fiber's first function. Whoever made its stack planted a return address: zero,
//! a well-known mark, or code that ends the fiber and follows no call. A wrong rule finds
//! such values too, but then the true return address lies a little further up. So a fiber starts
//! only where none does.

use frameperf_symbols::Arch;

use crate::chain::{Chain, StackFrame};
use crate::code::{Code, Landing};
use crate::machine::{into_call, out_of_call};
use crate::registers::Registers;
use crate::stack::Stack;

/// Past a planted address, a walk stumbles on for a few frames at most.
const MOST_FALSE_FRAMES: usize = 3;
/// How far up the search goes, in words. The next fiber's frames may lie not much further.
const REACH: u64 = 64;
/// The same above the sampled function, whose rule no earlier step has borne out.
const REACH_FROM_LEAF: u64 = 1024;
/// Any other value that is no address is taken for damage.
const MARKS: [u64; 2] = [0xdead_dead_dead_dead, 0xdead_beef];
/// `mov %rbx,%rsp; mov (%rsp),%rdi`, with which glibc ends a fiber of `makecontext`.
const START_CONTEXT: &[u8] = b"\x48\x89\xdc\x48\x8b\x3c\x24";

/// What a walk leaves besides its chain.
pub(crate) struct Trail {
    /// Of the frame at which it ended, which may not be in the chain.
    pub last: Registers,
    /// From this frame on, each was reached through a return address.
    pub first_plain_caller: usize,
    /// Bit N mod 64 is set if no table gave the step to frame N.
    pub guessed_steps: u64,
}

/// How many frames of `chain` are a fiber's, if it reached a fiber's first function.
/// Rules gave the first `certain_frames`.
pub(crate) fn entry(
    code: &mut Code,
    stack: &Stack,
    chain: &Chain,
    trail: &Trail,
    certain_frames: usize,
) -> Option<usize> {
    let arch = trail.last.arch();
    // Elsewhere, not every call is recognised.
    if !matches!(arch, Arch::X86_64 | Arch::Arm64) {
        return None;
    }
    let last = StackFrame {
        address: into_call(arch, trail.last.ip()),
        sp: trail.last.sp(),
    };
    let newest = chain.frames().next_back()?;
    let is_beyond = certain_frames == chain.len() && last.sp > newest.sp;
    let certain = chain.frames().take(certain_frames);
    let frames = certain.chain(is_beyond.then_some(last));
    let first = (certain_frames.saturating_sub(MOST_FALSE_FRAMES)).max(trail.first_plain_caller);
    let mut steps = frames.clone().zip(frames.skip(1)).zip(1..).skip(first - 1);
    let stray = steps.find(|((_, caller), _)| {
        code.landing(arch, out_of_call(arch, caller.address)) == Landing::Stray
    });
    let Some(((callee, planted), len)) = stray else {
        // The fiber's first code may be a few instructions with no table, which call and then trap.
        let root = chain.frames().nth(certain_frames.checked_sub(1)?)?;
        let is_root = arch == Arch::X86_64
            && certain_frames > trail.first_plain_caller
            && code_after(code, root).is_some_and(has_trap)
            && is_top(code, stack, arch, root.sp, REACH);
        return is_root.then_some(certain_frames);
    };
    if trail.guessed_steps >> (len % 64) & 1 == 1 {
        return None;
    }
    let is_aligned = planted.sp % 16 == 0 || planted.sp.wrapping_sub(callee.sp) % 16 == 0;
    let following = code_after(code, planted);
    let is_certain = planted.address == 0 && len > 1 && is_aligned
        || following.is_some_and(|it| memchr::memmem::find(it, START_CONTEXT).is_some());
    let is_planted = following.is_some()
        || planted.address == 0 && len > 1
        || (MARKS.iter()).any(|it| into_call(arch, it & stack.code_mask) == planted.address);
    let reach = if len == 1 { REACH_FROM_LEAF } else { REACH };
    (is_certain || is_planted && is_top(code, stack, arch, planted.sp, reach)).then_some(len)
}

/// The first bytes to which a frame in a binary is returned.
fn code_after<'m>(code: &mut Code<'_, 'm>, frame: StackFrame) -> Option<&'m [u8]> {
    let (module, offset) = code.locate(frame.address)?;
    let binary = module?.binary();
    let next = out_of_call(binary.arch()?, binary.address_of_offset(offset)?);
    (1..=12).rev().find_map(|len| binary.read(next, len))
}

/// `ud2`, `hlt` or `int3`: at once, or after a call and perhaps the clearing of its argument.
fn has_trap(code: &[u8]) -> bool {
    let rest = match code {
        [0x48, 0x31, 0xff, 0xe8, _, _, _, _, rest @ ..]
        | [0x31, 0xff, 0xe8, _, _, _, _, rest @ ..]
        | [0xe8, _, _, _, _, rest @ ..]
        | rest => rest,
    };
    matches!(rest, [0x0f, 0x0b, ..] | [0xf4 | 0xcc, ..])
}

/// Whether `sp` is in the copy, and no return address lies within `reach` words above it.
fn is_top(code: &mut Code, stack: &Stack, arch: Arch, sp: u64, reach: u64) -> bool {
    let mut words = (0..reach).map_while(|index| stack.read(sp.wrapping_add(8 * index), 8));
    sp.wrapping_sub(stack.start) <= stack.bytes.len() as u64
        && words.all(|word| code.landing(arch, word & stack.code_mask) == Landing::Stray)
}
