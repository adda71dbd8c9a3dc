//! What an x86 instruction does to the stack and frame pointers, in 64-bit or in 32-bit code.

use frameperf_symbols::Arch;

use super::instruction::{Effect, Flow, Instruction};
use super::x86_length::{Parts, split};
use crate::machine::Machine;

/// Stands for every register but those two.
const OTHER: u8 = 0;

pub(super) fn decode(code: &[u8], arch: Arch) -> Option<Instruction> {
    let parts = split(code, arch.is_64_bit())?;
    Some(Instruction {
        len: parts.len,
        flow: flow(&parts),
        effects: effects(&parts, Machine::of(arch)),
    })
}

pub(super) fn call_len(code: &[u8], arch: Arch) -> Option<u64> {
    split(code, arch.is_64_bit())
        .filter(|parts| flow(parts) == Flow::Call)
        .map(|parts| parts.len)
}

/// 32-bit code calls the next instruction to learn its own address.
fn pushes_own_address(parts: &Parts) -> bool {
    (parts.opcode, parts.immediate, parts.is_64_bit) == (0xe8, 0, false)
}

/// The middle field of the ModRM byte, where it extends the opcode.
fn extension(parts: &Parts) -> u8 {
    parts.modrm.unwrap_or(0) >> 3 & 7
}

fn flow(parts: &Parts) -> Flow {
    const JUMP_THROUGH_GOT: Option<u8> = Some(0x25);
    let distance = parts.immediate.wrapping_add_unsigned(parts.len);
    match (parts.opcode, extension(parts)) {
        _ if pushes_own_address(parts) => Flow::Next,
        (0xc2 | 0xc3, _) => Flow::Return,
        (0xff, _) if parts.modrm == JUMP_THROUGH_GOT => Flow::Return,
        (0xe8, _) | (0xff, 2) => Flow::Call,
        (0xe9 | 0xeb, _) => Flow::Jump(distance),
        (0x70..=0x7f | 0xe0..=0xe3 | 0x0f80..=0x0f8f, _) => Flow::Branch(distance),
        (0xff, 3..=5 | 7) => Flow::Unknown,
        _ => Flow::Next,
    }
}

fn effects(parts: &Parts, machine: &Machine) -> Vec<Effect> {
    let (sp, fp, word) = (machine.sp, machine.fp, i64::from(machine.word_size));
    let register = |field: u8, rex_bit: u8| match (field & 7, parts.rex & rex_bit) {
        (4, 0) => sp,
        (5, 0) => fp,
        _ => OTHER,
    };
    let add = |to, from, offset| match from {
        OTHER => Effect::Clobber(to),
        _ => Effect::Add { to, from, offset },
    };
    let push = |number| vec![add(sp, sp, -word), Effect::Store(number, 0)];
    let modrm = parts.modrm.unwrap_or(0);
    let (in_opcode, reg, rm) = (
        register(parts.opcode as u8, 1),
        register(modrm >> 3, 4),
        register(modrm, 1),
    );
    let (is_direct, is_wide) = (modrm >> 6 == 3, parts.is_wide);
    let is_stack_slot = is_wide && parts.rex & 3 == 0 && parts.sib == Some(0x24);
    let effect = match (parts.opcode, extension(parts)) {
        (0x50..=0x57, _) => return push(in_opcode),
        _ if pushes_own_address(parts) => return push(OTHER),
        (0x68 | 0x6a | 0x9c, _) | (0xff, 6) => return push(OTHER),
        (0x58..=0x5f, _) => return vec![add(sp, sp, word), Effect::Load(in_opcode, -word)],
        (0xc9, _) => return vec![add(sp, fp, word), Effect::Load(fp, -word)],
        (0x8f, _) if is_direct => return vec![add(sp, sp, word), Effect::Load(rm, -word)],
        (0x40..=0x4f | 0xb8..=0xbf, _) => Effect::Clobber(in_opcode),
        (0x8f | 0x9d, _) => add(sp, sp, word),
        (0x81 | 0x83, 0) if is_direct && is_wide => add(rm, rm, parts.immediate),
        (0x81 | 0x83, 5) if is_direct && is_wide => add(rm, rm, -parts.immediate),
        (0x89, _) if is_direct && is_wide => add(rm, reg, 0),
        (0x8b, _) if is_direct && is_wide => add(reg, rm, 0),
        (0x89, _) if is_stack_slot && reg == fp => Effect::Store(fp, parts.displacement),
        (0x8b, _) if is_stack_slot && reg == fp => Effect::Load(fp, parts.displacement),
        (0x8d, _) if is_wide && parts.rex & 2 == 0 && parts.sib.is_none_or(|sib| sib == 0x24) => {
            let is_ip_relative = modrm & 0xc7 == 0x05;
            add(
                reg,
                if is_ip_relative { OTHER } else { rm },
                parts.displacement,
            )
        }
        (0x81 | 0x83, 7) | (0x39 | 0x3b, _) => return Vec::new(),
        (opcode @ 0x00..=0x3f, _) if opcode & 7 == 1 && is_direct => Effect::Clobber(rm),
        (opcode @ 0x00..=0x3f, _) if opcode & 7 == 3 => Effect::Clobber(reg),
        (0x81 | 0x83 | 0x89 | 0xc7, _) if is_direct => Effect::Clobber(rm),
        (0x8b | 0x8d | 0x0f40..=0x0f4f, _) => Effect::Clobber(reg),
        (0x87, _) if is_direct => return vec![Effect::Clobber(reg), Effect::Clobber(rm)],
        (0x87, _) => Effect::Clobber(reg),
        _ => return Vec::new(),
    };
    vec![effect]
}
