//! Reads rules from `.ARM.exidx` and `.ARM.extab`, the exception tables of 32-bit ARM (EHABI).
//!
//! An entry is a small program that undoes a function's whole prologue. So it holds at calls, and
//! not in prologues, epilogues or the paths that skip them.

use frameperf_symbols::{ArmIndex, Binary, Section, leb128};

use crate::machine::Machine;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};

const MACHINE: &Machine = &Machine::ARM;
/// Real entries have a few opcodes; this bounds what a damaged one can build.
const LONGEST_EXPRESSION: usize = 64;

pub(crate) struct Exidx {
    index: ArmIndex,
    /// Absent from a file with no section headers, whose segments hold it instead.
    table: Option<Section>,
}

impl Exidx {
    /// `None` if no function can be unwound: linkers make an index even then.
    pub fn new(file: &Binary) -> Option<Exidx> {
        let (index, table) = (ArmIndex::of(file)?, file.section(".ARM.extab"));
        let mut actions = (0..).map_while(|entry| index.action(entry));
        let is_useful = actions.any(|it| it.1 != ArmIndex::CANNOT_UNWIND);
        is_useful.then_some(Exidx { index, table })
    }

    pub fn find(&self, binary: &Binary, address: u64) -> Option<Rule> {
        rule_of(&self.opcodes(binary, self.index.entry_at(address)?)?)
    }

    fn opcodes(&self, binary: &Binary, entry: usize) -> Option<Vec<u8>> {
        let read = |address: u64| {
            let in_table = self.table.as_ref().and_then(|table| {
                let offset = usize::try_from(address.checked_sub(table.address)?).ok()?;
                table.data.get(offset..)?.get(..4)
            });
            let bytes = in_table.or_else(|| binary.read(address, 4))?;
            Some(u32::from_le_bytes(bytes.try_into().ok()?))
        };
        let (mut address, mut word) = self.index.action(entry)?;
        if word == ArmIndex::CANNOT_UNWIND {
            return None;
        }
        let is_inline = word & ArmIndex::IS_COMPACT != 0;
        if !is_inline {
            address = ArmIndex::relative(address, word);
            word = read(address)?;
        }
        let (skipped, more_words) = match word.to_be_bytes() {
            [0x80, ..] => (1, 0),
            [0x81 | 0x82, count, ..] if !is_inline || count == 0 => (2, count),
            [0x81..=0xff, ..] => return None,
            // A personality routine's address. Those of GCC and LLVM all have this layout next.
            _ => {
                address += 4;
                word = read(address)?;
                (1, word.to_be_bytes()[0])
            }
        };
        let mut opcodes = word.to_be_bytes()[skipped..].to_vec();
        for index in 1..=u64::from(more_words) {
            opcodes.extend(read(address + 4 * index)?.to_be_bytes());
        }
        Some(opcodes)
    }
}

/// A value of the virtual stack pointer: a register, then loads through it, then an offset.
#[derive(Clone)]
struct Place {
    register: u8,
    /// The offset that is added before each load.
    loads: Vec<i32>,
    offset: i32,
}

impl Place {
    fn at(register: u8) -> Place {
        Place {
            register,
            loads: Vec::new(),
            offset: 0,
        }
    }

    fn contents(&self) -> Place {
        let loads = [&self.loads[..], &[self.offset]].concat();
        Place {
            loads,
            ..Place::at(self.register)
        }
    }

    fn expression(&self) -> Option<Box<[u8]>> {
        use gimli::{DW_OP_breg0, DW_OP_const4s, DW_OP_deref, DW_OP_plus};
        let mut code = vec![DW_OP_breg0.0 + self.register, 0];
        for (index, offset) in self.loads.iter().chain([&self.offset]).enumerate() {
            code.extend((index > 0).then_some(DW_OP_deref.0));
            code.push(DW_OP_const4s.0);
            code.extend(offset.to_le_bytes());
            code.push(DW_OP_plus.0);
        }
        (code.len() <= LONGEST_EXPRESSION).then(|| code.into())
    }
}

enum Operation {
    Advance(i32),
    /// A bit for each core register.
    Pop(u16),
    StartFrom(u8),
    Finish,
}

/// `None` for "refuse to unwind", and for spare and truncated opcodes.
fn operation(opcode: u8, rest: &mut &[u8]) -> Option<Operation> {
    use Operation::{Advance, Finish, Pop, StartFrom};
    let next = |rest: &mut &[u8]| rest.split_off_first().copied();
    let doubles = |count_less_one: u8| 8 * (i32::from(count_less_one) + 1);
    let is_low_mask = |mask: &u8| (1..16).contains(mask);
    Some(match opcode {
        0x00..=0x3f => Advance(4 * i32::from(opcode) + 4),
        0x40..=0x7f => Advance(-4 * i32::from(opcode & 0x3f) - 4),
        0x80..=0x8f => {
            Pop(Some(u16::from_be_bytes([opcode, next(rest)?]) << 4).filter(|&mask| mask != 0)?)
        }
        0x90..=0x9c | 0x9e => StartFrom(opcode & 15),
        0xa0..=0xaf => Pop(((2 << (opcode & 7)) - 1) << 4 | u16::from(opcode & 8) << 11),
        0xb0 => Finish,
        0xb1 => Pop(next(rest).filter(is_low_mask)?.into()),
        0xb2 => Advance(
            leb128::unsigned::<i32>(rest)?
                .checked_mul(4)?
                .checked_add(0x204)?,
        ),
        // The remaining ones skip registers that unwinding never needs. FSTMX stores an extra word.
        0xb3 => Advance(doubles(next(rest)? & 15) + 4),
        0xb4 => Advance(4),
        0xb5 => Advance(0),
        0xb8..=0xbf => Advance(doubles(opcode & 7) + 4),
        0xc0..=0xc5 | 0xd0..=0xd7 => Advance(doubles(opcode & 7)),
        0xc6 | 0xc8 | 0xc9 => Advance(doubles(next(rest)? & 15)),
        0xc7 => Advance(4 * next(rest).filter(is_low_mask)?.count_ones().cast_signed()),
        _ => return None,
    })
}

fn rule_of(mut opcodes: &[u8]) -> Option<Rule> {
    let mut vsp = Place::at(MACHINE.sp);
    let mut slots: [Option<Place>; 16] = Default::default();
    let mut pops_sp = false;
    while let Some(&opcode) = opcodes.split_off_first() {
        match operation(opcode, &mut opcodes)? {
            Operation::Advance(size) => vsp.offset = vsp.offset.checked_add(size)?,
            Operation::Pop(mask) => {
                for number in (0..16).filter(|number| mask >> number & 1 == 1) {
                    slots[number] = Some(vsp.clone());
                    vsp.offset = vsp.offset.checked_add(4)?;
                }
                if let Some(slot) = slots[usize::from(MACHINE.sp)].take() {
                    vsp = slot.contents();
                    pops_sp = true;
                }
            }
            Operation::StartFrom(number) => {
                let slot = slots[usize::from(number)].as_ref();
                vsp = slot.map_or(Place::at(number), Place::contents);
            }
            Operation::Finish => break,
        }
    }

    let mut rule = Rule::bare(MACHINE, 0);
    rule.cfa = match vsp.loads.is_empty() {
        true => Cfa::Register {
            number: vsp.register,
            offset: vsp.offset.into(),
        },
        false => Cfa::Expression(vsp.expression()?),
    };
    for (number, slot) in (0..).zip(&slots) {
        let Some(slot) = slot else { continue };
        let recovery = match (slot.register, &slot.loads) == (vsp.register, &vsp.loads) {
            true => Recovery::AtCfa(i64::from(slot.offset) - i64::from(vsp.offset)),
            false => Recovery::AtExpression(slot.expression()?),
        };
        rule.recoveries.push((number, recovery));
    }
    if rule.recovery(MACHINE.ip).is_some() {
        rule.return_column = MACHINE.ip;
        if pops_sp && rule.recoveries.len() == 15 {
            rule.kind = FrameKind::Signal;
        }
    }
    Some(rule)
}

#[cfg(test)]
mod tests {
    use frameperf_symbols::Arch;

    use super::*;
    use crate::stack::Stack;
    use crate::{Registers, stepper};

    /// The caller's sp and pc, where register n holds 0x1000 + 16n, sp is 0x1000, and each word of
    /// the stack holds its own address plus 0x100.
    fn run(opcodes: &[u8]) -> Option<(u64, u64)> {
        let values = (0..16).map(|number| 0x1000 + if number == 13 { 0 } else { 16 * number });
        let mut registers = Registers::from_perf(Arch::Arm, 1, 0xffff, values)?;
        let words = (0x1100u32..0x2000).step_by(4);
        let stack = Stack {
            start: 0x1000,
            bytes: &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>(),
            code_mask: u64::MAX,
            pointer_mask: MACHINE.pointer_mask,
        };
        stepper::step(&rule_of(opcodes)?, false, &mut registers, &stack).ok()?;
        Some((registers.sp(), registers.ip()))
    }

    #[test]
    fn each_opcode_moves_the_stack_pointer_by_its_size() {
        let sizes: [(&[u8], u64); 16] = [
            (&[0x00], 4),
            (&[0x3f, 0x41], 248),
            (&[0x80, 0x0f], 16),
            (&[0xa2], 12),
            (&[0xb0, 0x3f], 0),
            (&[0xb1, 0x0a], 8),
            (&[0xb2, 0x81, 0x01], 0x204 + 4 * 129),
            (&[0xb3, 0x12], 28),
            (&[0xb4, 0xb5], 4),
            (&[0xb9], 20),
            (&[0xc1], 16),
            (&[0xc6, 0x21], 16),
            (&[0xc7, 0x07], 12),
            (&[0xc8, 0x03], 32),
            (&[0xc9, 0x87], 64),
            (&[0xd7], 64),
        ];
        for (opcodes, size) in sizes {
            assert_eq!(run(opcodes), Some((0x1000 + size, 0x10e0)), "{opcodes:x?}");
        }
    }

    #[test]
    fn the_stack_pointer_can_come_from_a_register_or_from_the_stack() {
        // From r7; pop r4 and lr.
        assert_eq!(run(&[0x97, 0xa8]), Some((0x1078, 0x1174)));
        // Pop r4; from r4; pop pc.
        assert_eq!(run(&[0xa0, 0x94, 0x88, 0x00]), Some((0x1104, 0x1200)));
        // Pop sp and lr.
        assert_eq!(run(&[0x86, 0x00]), Some((0x1100, 0x1104)));
    }

    #[test]
    fn bad_opcodes_give_no_rule() {
        let spare: [&[u8]; 8] = [
            &[0x80, 0],
            &[0x9d],
            &[0x9f],
            &[0xb1, 0x10],
            &[0xb6],
            &[0xca],
            &[0xd8],
            &[0xc9],
        ];
        let huge = [0xb2, 0xff, 0xff, 0xff, 0x7f].repeat(3);
        let nested = [0x82, 0x00].repeat(500);
        for opcodes in spare.into_iter().chain([&huge[..], &nested, &[0xb2; 9]]) {
            assert_eq!(rule_of(opcodes), None, "{opcodes:x?}");
        }
    }
}
