//! Splits an x86 instruction into its parts. Rare encodings are refused.

/// Stands for the opcodes of three bytes and those of AVX, none of which moves the stack pointer.
const VECTOR: u16 = 0x0f38;

pub(super) struct Parts {
    pub len: u64,
    pub is_64_bit: bool,
    /// Whether its operands are as wide as a pointer.
    pub is_wide: bool,
    pub rex: u8,
    /// With `0x0f00` added for the two-byte opcodes.
    pub opcode: u16,
    pub modrm: Option<u8>,
    pub sib: Option<u8>,
    pub displacement: i64,
    pub immediate: i64,
}

pub(super) fn split(code: &[u8], is_64_bit: bool) -> Option<Parts> {
    let is_prefix = |byte: &&u8| {
        matches!(
            byte,
            0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3
        )
    };
    let (prefixes, rest) = code.split_at(code.iter().take_while(is_prefix).count());
    let mut input = Input(rest);
    let (rex, first) = match input.byte()? {
        rex @ 0x40..=0x4f if is_64_bit => (rex, input.byte()?),
        first => (0, first),
    };
    let opcode = match first {
        0x0f => 0x0f00 | u16::from(input.byte()?),
        0x62 | 0xc4 | 0xc5 => vector_opcode(first, &mut input, is_64_bit)?,
        _ => first.into(),
    };
    if matches!((first, opcode), (0x0f, 0x0f38 | 0x0f3a)) {
        input.byte()?;
    }
    // That prefix gives 32-bit code the addressing of 16-bit code.
    if !is_64_bit && prefixes.contains(&0x67) {
        return None;
    }
    let is_short = prefixes.contains(&0x66) && rex & 8 == 0;
    let is_wide = if is_64_bit { rex & 8 != 0 } else { !is_short };
    let word = if is_short { 2 } else { 4 };
    let (has_modrm, mut immediate_size) = match opcode {
        0x00..=0x3f => match opcode & 7 {
            0..=3 => (true, 0),
            4 => (false, 1),
            5 => (false, word),
            _ => return None,
        },
        0xa0..=0xa3 | 0xb8..=0xbf if is_64_bit && is_wide => (false, 8),
        0xa0..=0xa3 if !is_64_bit => (false, 4),
        0xc2 => (false, 2),
        0x40..=0x4f if !is_64_bit => (false, 0),
        0x0f77 => (false, 0),
        0x0f0d | VECTOR => (true, 0),
        0x0f3a => (true, 1),
        0x8f if input.0.first()? & 0x38 == 0 => (true, 0),
        0x68 | 0xa9 | 0xb8..=0xbf => (false, word),
        0xe8 | 0xe9 | 0x0f80..=0x0f8f => (false, 4),
        0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xe0..=0xe3 | 0xeb => (false, 1),
        0x50..=0x5f | 0x90..=0x99 | 0x9b..=0x9f | 0xa4..=0xa7 | 0xaa..=0xaf => (false, 0),
        0xc3 | 0xc9 | 0xf5 | 0xf8..=0xfd | 0x0f05 | 0x0f31 | 0x0fa2 | 0x0fc8..=0x0fcf => (false, 0),
        0x69 | 0x81 | 0xc7 => (true, word),
        0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
        0x0f70..=0x0f73 | 0x0fa4 | 0x0fac | 0x0fba | 0x0fc2 | 0x0fc4..=0x0fc6 => (true, 1),
        0x63 | 0x84..=0x8e | 0xd0..=0xd3 | 0xd8..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff => (true, 0),
        0x0f10..=0x0f1f | 0x0f28..=0x0f2f | 0x0f40..=0x0f6f | 0x0f74..=0x0f76 | 0x0f7c..=0x0f7f => {
            (true, 0)
        }
        0x0f90..=0x0f9f | 0x0fa3 | 0x0fa5 | 0x0fab | 0x0fad..=0x0fb8 | 0x0fbb..=0x0fc1 => (true, 0),
        0x0fc3 | 0x0fc7 | 0x0fd0..=0x0ffe => (true, 0),
        _ => return None,
    };
    let (mut modrm, mut sib, mut displacement) = (None, None, 0);
    if has_modrm {
        let byte = *modrm.insert(input.byte()?);
        let (mode, mut base) = (byte >> 6, byte & 7);
        if mode != 3 && base == 4 {
            base = *sib.insert(input.byte()?) & 7;
        }
        displacement = input.signed(match (mode, base) {
            (0, 5) | (2, _) => 4,
            (1, _) => 1,
            _ => 0,
        })?;
        // `test` alone of its group has an immediate.
        match (opcode, byte >> 3 & 7) {
            (0xf6, 0 | 1) => immediate_size = 1,
            (0xf7, 0 | 1) => immediate_size = word,
            _ => {}
        }
    }
    let immediate = input.signed(immediate_size)?;
    let len = (code.len() - input.0.len()) as u64;
    Some(Parts {
        len,
        is_64_bit,
        is_wide,
        rex,
        opcode,
        modrm,
        sib,
        displacement,
        immediate,
    })
}

/// Reads a VEX or EVEX prefix and its opcode. Gives an older opcode that has the same operands.
fn vector_opcode(first: u8, input: &mut Input, is_64_bit: bool) -> Option<u16> {
    let second = input.byte().filter(|it| is_64_bit || it >> 6 == 3)?;
    let (map, more) = match first {
        0xc5 => (1, 0),
        0xc4 => (second & 0x1f, 1),
        _ => (second & 7, 2),
    };
    input.0.split_off(..more)?;
    match (map, input.byte()?) {
        (1, 0x77) => Some(0x0f77),
        (1, 0x70..=0x73 | 0xc2 | 0xc4..=0xc6) | (3, _) => Some(0x0f3a),
        (1 | 2, _) => Some(VECTOR),
        _ => None,
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn signed(&mut self, size: usize) -> Option<i64> {
        let Some((&highest, lower)) = self.0.split_off(..size)?.split_last() else {
            return Some(0);
        };
        let append = |value: i64, &byte: &u8| value << 8 | i64::from(byte);
        Some(lower.iter().rfold(i64::from(highest as i8), append))
    }
}
