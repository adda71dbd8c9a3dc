//! A method's instructions: where each begins, which can follow it, and what it calls.

use super::{Dex, DexMethod, field, half, word};

const PACKED_SWITCH_TABLE: usize = 0x100;
const SPARSE_SWITCH_TABLE: usize = 0x200;
const ARRAY_DATA: usize = 0x300;
/// Far more than ART compiles. Bounds what switches that share a table can claim.
const MOST_EDGES: usize = 1 << 18;

pub struct Operation {
    pub pc: u32,
    /// Indexes of operations. Exceptions are left out.
    pub next: Vec<usize>,
    pub previous: Vec<usize>,
    pub can_throw: bool,
    /// The index of the method that it invokes.
    pub invoked: Option<usize>,
}

pub struct Body {
    pub registers: usize,
    pub operations: Vec<Operation>,
}

impl Body {
    /// `None` if it is damaged.
    pub fn of(data: &[u8], method: &DexMethod) -> Option<Body> {
        let start = usize::try_from(method.offset).ok()?;
        let code = data.get(start..)?.get(..method.size.try_into().ok()?)?;
        Some(Body {
            registers: Dex::of(data, method)?.registers(start)?,
            operations: operations(code)?,
        })
    }

    pub fn index_at(&self, pc: u32) -> Option<usize> {
        self.operations.binary_search_by_key(&pc, |it| it.pc).ok()
    }
}

/// The name and the descriptor of the method with this index, in the file of `neighbour`.
pub fn name_and_descriptor(
    data: &[u8],
    neighbour: &DexMethod,
    index: usize,
) -> Option<(Vec<u8>, String)> {
    let dex = Dex::of(data, neighbour)?;
    let name = dex.string(word(dex.row(field::METHODS, index, 8)?, 4)?)?;
    Some((name.to_vec(), dex.descriptor(index)?))
}

impl Dex<'_> {
    /// `start` is that of the instructions.
    fn registers(&self, start: usize) -> Option<usize> {
        if !self.is_compact {
            return half(self.data, start.checked_sub(16)?);
        }
        let item = start.checked_sub(4)?;
        let (sizes, flags) = (half(self.data, item)?, half(self.data, item + 2)?);
        // The arguments count apart. What does not fit stands before the item and its long size.
        let mut registers = (sizes >> 12) + (sizes >> 8 & 15);
        let before = item.checked_sub(if flags & 1 << 4 != 0 { 4 } else { 0 })?;
        for extra in 1..=(flags & 3).count_ones() as usize {
            registers += half(self.data, before.checked_sub(2 * extra)?)?;
        }
        Some(registers)
    }
}

pub fn operations(code: &[u8]) -> Option<Vec<Operation>> {
    let (mut all, mut edges, mut pc) = (Vec::new(), Vec::new(), 0);
    while let Some(rest) = code.get(2 * pc..).filter(|it| !it.is_empty()) {
        let (opcode, width) = (rest[0], width(rest)?);
        let is_table = opcode == 0 && width > 1;
        // The returns, `throw` and the `goto`s.
        if !is_table && !matches!(opcode, 0x0e..=0x11 | 0x73 | 0x27..=0x2a) {
            edges.push((all.len(), pc + width));
        }
        for jump in jumps(code, pc)? {
            edges.push((all.len(), pc.checked_add_signed(jump as isize)?));
        }
        (edges.len() <= MOST_EDGES).then_some(())?;
        all.push(Operation {
            pc: pc.try_into().ok()?,
            next: Vec::new(),
            previous: Vec::new(),
            can_throw: can_throw(opcode),
            invoked: half(rest, 2).filter(|_| matches!(opcode, 0x6e..=0x72 | 0x74..=0x78)),
        });
        pc = pc.checked_add(width).filter(|&it| it <= code.len() / 2)?;
    }
    // A last instruction that cannot return, or that is only padding, leads to the end.
    for (from, to) in edges.into_iter().filter(|edge| edge.1 != pc) {
        let to = all.binary_search_by_key(&to, |it| it.pc as usize).ok()?;
        all[from].next.push(to);
        all[to].previous.push(from);
    }
    Some(all)
}

/// Loading a string is left out: R8 need not keep a position for that.
fn can_throw(opcode: u8) -> bool {
    let divides = matches!(
        opcode,
        0x93 | 0x94 | 0x9e | 0x9f | 0xb3 | 0xb4 | 0xbe | 0xbf
    ) || matches!(opcode, 0xd3 | 0xd4 | 0xdb | 0xdc);
    divides || matches!(opcode, 0x1c..=0x27 | 0x44..=0x72 | 0x74..=0x78 | 0xe3..=0xf2 | 0xfa..)
}

/// How far the instruction at `pc` may branch.
fn jumps(code: &[u8], pc: usize) -> Option<Vec<i32>> {
    let rest = &code[2 * pc..];
    let long = |bytes, at| Some(word(bytes, at)? as i32);
    Some(match rest[0] {
        0x28 => vec![(*rest.get(1)? as i8).into()],
        0x29 | 0x32..=0x3d => vec![(half(rest, 2)? as i16).into()],
        0x2a => vec![long(rest, 2)?],
        0x2b | 0x2c => {
            let table = pc.checked_add_signed(long(rest, 2)? as isize)?;
            let table = code.get(table.checked_mul(2)?..)?;
            let cases = half(table, 2)?;
            let first = match half(table, 0)? {
                PACKED_SWITCH_TABLE => 8,
                SPARSE_SWITCH_TABLE => 4 + 4 * cases,
                _ => return None,
            };
            let targets = (0..cases).map(|case| long(table, first + 4 * case));
            targets.collect::<Option<_>>()?
        }
        _ => Vec::new(),
    })
}

/// In units of 16 bits. Those from 0xe3 to 0xf2 are the quickened ones of Android 11 and earlier.
fn width(instruction: &[u8]) -> Option<usize> {
    Some(match (half(instruction, 0)?, instruction[0]) {
        (PACKED_SWITCH_TABLE, _) => 4 + 2 * half(instruction, 2)?,
        (SPARSE_SWITCH_TABLE, _) => 2 + 4 * half(instruction, 2)?,
        (ARRAY_DATA, _) => {
            let bytes = half(instruction, 2)?.checked_mul(word(instruction, 4)?)?;
            4 + bytes.div_ceil(2)
        }
        (_, 0x18) => 5,
        (_, 0xfa | 0xfb) => 4,
        (_, 0x03 | 0x06 | 0x09 | 0x14 | 0x17 | 0x1b | 0x24..=0x26 | 0x2a..=0x2c) => 3,
        (_, 0x6e..=0x72 | 0x74..=0x78 | 0xe9 | 0xea | 0xfc | 0xfd) => 3,
        (_, 0x02 | 0x05 | 0x08 | 0x13 | 0x15 | 0x16 | 0x19 | 0x1a | 0x1c | 0x1f | 0x20) => 2,
        (_, 0x22 | 0x23 | 0x29 | 0x2d..=0x3d | 0x44..=0x6d | 0x90..=0xaf) => 2,
        (_, 0xd0..=0xe8 | 0xeb..=0xf2 | 0xfe | 0xff) => 2,
        _ => 1,
    })
}
