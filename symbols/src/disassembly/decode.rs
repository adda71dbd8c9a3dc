//! Decodes bytes of one encoding with capstone.

use capstone::arch::{arm, arm64, x86};
use capstone::prelude::*;
use capstone::{Insn, InsnGroupType};

use super::instruction::Instruction;
use super::regions::Encoding;

pub(super) fn all(encoding: Encoding, start: u64, bytes: &[u8]) -> CsResult<Vec<Instruction>> {
    let engine = engine(encoding)?;
    let mut instructions = Vec::new();
    let mut offset = 0;
    while offset < bytes.len() {
        if let Some(engine) = &engine {
            // One pass over many, since Thumb's `it` changes the meaning of those that follow.
            let mut run = engine.disasm_iter(&bytes[offset..], start + offset as u64)?;
            while let Some(decoded) = run.next() {
                offset += decoded.len();
                instructions.push(describe(engine, &decoded));
            }
        }
        if offset < bytes.len() {
            let raw = raw(encoding, start + offset as u64, &bytes[offset..]);
            offset += usize::from(raw.size);
            instructions.push(raw);
        }
    }
    Ok(instructions)
}

fn engine(encoding: Encoding) -> CsResult<Option<Capstone>> {
    let x86 = |mode| Capstone::new().x86().mode(mode).detail(true).build();
    let arm = |mode| {
        let builder = Capstone::new().arm().mode(mode).detail(true);
        (builder.extra_mode([arm::ArchExtraMode::V8].into_iter())).build()
    };
    let engine = match encoding {
        Encoding::X86_64 => x86(x86::ArchMode::Mode64),
        Encoding::X86 => x86(x86::ArchMode::Mode32),
        Encoding::Arm => arm(arm::ArchMode::Arm),
        Encoding::Thumb => arm(arm::ArchMode::Thumb),
        Encoding::Arm64 => {
            let builder = Capstone::new().arm64().mode(arm64::ArchMode::Arm);
            builder.detail(true).build()
        }
        Encoding::Data => return Ok(None),
    };
    engine.map(Some)
}

fn describe(engine: &Capstone, decoded: &Insn) -> Instruction {
    let mnemonic = decoded.mnemonic().unwrap_or_default();
    let operands = decoded.op_str().unwrap_or_default();
    let is_branch = engine.insn_detail(decoded).is_ok_and(|detail| {
        let mut groups = detail.groups().iter();
        groups.any(|group| u32::from(group.0) == InsnGroupType::CS_GRP_BRANCH_RELATIVE)
    });
    Instruction {
        address: decoded.address(),
        size: decoded.len() as u8,
        text: format!("{mnemonic:<7} {operands}").trim_end().to_owned(),
        target: last_number(operands).filter(|_| is_branch),
    }
}

/// On every architecture, a branch's last operand is printed as the address that it goes to.
fn last_number(operands: &str) -> Option<u64> {
    let last = operands.rsplit(", ").next()?.trim_start_matches('#');
    u64::from_str_radix(last.trim_start_matches("0x"), 16).ok()
}

/// A constant; or what capstone does not know, in a size that keeps the next instruction in step.
fn raw(encoding: Encoding, address: u64, bytes: &[u8]) -> Instruction {
    let wanted = match (encoding, bytes) {
        (Encoding::X86_64 | Encoding::X86, _) => 1,
        (Encoding::Thumb, [_, 0xe8..=0xff, ..]) => 4,
        (Encoding::Thumb, _) => 2,
        _ => 1 << address.trailing_zeros().min(2),
    };
    let (directive, size) = match bytes.len().min(wanted) {
        4 => (".word", 4),
        2 | 3 => (".short", 2),
        _ => (".byte", 1),
    };
    let digits = bytes[..size].iter().rev().map(|byte| format!("{byte:02x}"));
    let remark = match encoding {
        Encoding::Data => "",
        _ => " (not decoded)",
    };
    Instruction {
        address,
        size: size as u8,
        text: format!("{directive:<7} 0x{}{remark}", digits.collect::<String>()),
        target: None,
    }
}
