//! Splits an x86-64 instruction into its parts. AVX and other rare encodings are refused.

pub(super) struct Parts {
    pub len: u64,
    pub rex: u8,
    /// With `0x0f00` added for the two-byte opcodes.
    pub opcode: u16,
    pub modrm: Option<u8>,
    pub sib: Option<u8>,
    pub displacement: i64,
    pub immediate: i64,
}

pub(super) fn split(code: &[u8]) -> Option<Parts> {
    let is_prefix = |byte: &&u8| {
        matches!(
            byte,
            0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3
        )
    };
    let (prefixes, rest) = code.split_at(code.iter().take_while(is_prefix).count());
    let mut input = Input(rest);
    let (rex, first) = match input.byte()? {
        rex @ 0x40..=0x4f => (rex, input.byte()?),
        first => (0, first),
    };
    let opcode = match first {
        0x0f => 0x0f00 | u16::from(input.byte()?),
        _ => first.into(),
    };
    let is_wide = rex & 8 != 0;
    let word = if prefixes.contains(&0x66) && !is_wide {
        2
    } else {
        4
    };
    let (has_modrm, mut immediate_size) = match opcode {
        0x00..=0x3f => match opcode & 7 {
            0..=3 => (true, 0),
            4 => (false, 1),
            5 => (false, word),
            _ => return None,
        },
        0xb8..=0xbf if is_wide => (false, 8),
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
        rex,
        opcode,
        modrm,
        sib,
        displacement,
        immediate,
    })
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
