//! The versions and processors that no ART at hand has. `tests/e2e/real_art.rs` has real methods.

use super::code_info::{Callee, StackMap};
use super::ways::{Operations, witnesses};
use super::*;
use crate::arch::Arch;
use crate::dex::body::operations;

const NONE: u32 = u32::MAX;

/// One byte for each bit.
#[derive(Default)]
struct Packer(Vec<u8>);

impl Packer {
    fn bits(&mut self, value: u32, count: u32) {
        self.0
            .extend((0..count).map(|bit| (value >> bit & 1) as u8));
    }

    fn numbers(&mut self, numbers: &[u32]) {
        for &number in numbers {
            self.bits(if number < 12 { number } else { 13 }, 4);
        }
        for &number in numbers.iter().filter(|&&it| it >= 12) {
            self.bits(number, 16);
        }
    }

    fn table(&mut self, rows: &[&[u32]]) {
        let widths = vec![32; rows[0].len()];
        self.numbers(&[&[rows.len() as u32], &widths[..]].concat());
        for cell in rows.concat() {
            self.bits(cell.wrapping_add(1), 32);
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
        self.0.chunks(8).map(byte).collect()
    }
}

/// Of 64 bytes of code, with a table of calls that it shares. Returns its start too.
fn code_info(version: u16) -> (Vec<u8>, usize) {
    let mut packer = Packer::default();
    packer.table(&[&[0, 7, 0, NONE, NONE, 0], &[NONE, 9, NONE, 0x7f, 0x1000, 0]]);
    packer.0.resize(packer.0.len().next_multiple_of(8), 0);
    let start = packer.0.len() / 8;
    let flags = 0b1000_0001_1101;
    match version {
        183 => packer.numbers(&[1, 4, 0x4000, 0, 21, flags]),
        _ => packer.numbers(&[1, 64, 4, 0x4000, 0, 21, flags]),
    }
    packer.table(&[
        &[NONE, 2, 3, NONE, 0, NONE, NONE, NONE],
        &[NONE, 16, 300, NONE, 0, 0, NONE, NONE],
        &[0, 5, 40, NONE, 0, NONE, NONE, NONE],
    ]);
    packer.table(&[&[5]]);
    packer.numbers(&[packer.0.len() as u32]);
    packer.table(&[&[77, NONE, NONE][..if version < 210 { 1 } else { 3 }]]);
    (packer.bytes(), start)
}

fn map(offset: u64, pc: u32) -> StackMap {
    StackMap {
        offset,
        is_handler: false,
        pc,
        inlined: Vec::new(),
    }
}

#[test]
fn each_known_layout_gives_the_same_maps() {
    let inlined = vec![(Callee::Index(77), 7), (Callee::Address(0x7f_0000_1000), 9)];
    let expected = [
        map(8, 3),
        StackMap {
            inlined,
            ..map(64, 300)
        },
        StackMap {
            is_handler: true,
            ..map(20, 40)
        },
    ];
    for version in [183, 199, 225, 275] {
        let (bytes, start) = code_info(version);
        let parse = |bytes, size| CodeInfo::parse(OatVersion(version), bytes, start, size);
        let info = parse(&bytes, 64).unwrap();
        assert_eq!((info.registers, info.end), (21, bytes.len()));
        assert_eq!(info.stack_maps(Arch::Arm64, 64).unwrap(), expected);
        assert_eq!(info.stack_maps(Arch::Arm64, 60), None);
        assert_eq!(parse(&bytes, 60).is_some(), version == 183);
        assert!((0..bytes.len()).all(|end| parse(&bytes[..end], 64).is_none()));
    }
}

#[test]
fn a_header_must_be_of_a_known_version_and_of_its_method() {
    for (version, header, expected) in [
        (183, 0x8000_0040_0000_0500_u64, Some(0x500)),
        (183, 0x0000_0044_0000_0500, None),
        (199, 0xc000_0500_1234_5678, Some(0x500)),
        (259, 0x0000_0500_1234_5678, Some(0x500)),
        (170, 0x0000_0040_0000_0500, None),
        (276, 0x0000_0500_1234_5678, None),
    ] {
        let distance = OatVersion(version).distance_to_info(header.to_le_bytes(), 64);
        assert_eq!(distance, expected, "{version}");
    }
}

#[cfg(feature = "disassembly")]
#[test]
fn checks_on_arm64_count_where_they_branch() {
    use super::machine_flow::{MachineFlow, Neighbours};

    let code = [
        0xf940_0c1e_u32, // ldr lr, [x0, #24]
        0xd63f_03c0,     // blr lr: a call
        0x6b02_003f,     // head: cmp w1, w2
        0x5400_0122,     // b.hs bounds
        0x1100_0421,     // add w1, w1, #1
        0x7100_243f,     // cmp w1, #9
        0x5400_0080,     // b.eq out
        0x7940_0270,     // ldrh w16, [x19]
        0x34ff_ff50,     // cbz w16, head
        0x1400_0005,     // b suspend
        0xd503_201f,     // out: nop
        0xd65f_03c0,     // ret
        0xf940_0a7e,     // bounds: ldr lr, [x19, #16]
        0xd63f_03c0,     // blr lr
        0x9400_0400,     // suspend: bl, to a stub
        0x17ff_fff3,     // b head
    ];
    let code = code.map(u32::to_le_bytes).concat();
    let maps = [map(0x08, 0), map(0x38, 5), map(0x3c, 3)];
    let flow = MachineFlow::of(Arch::Arm64, &code, &maps).unwrap();
    for (offset, expected) in [
        (0x06, Neighbours::Call(0)),
        (0x08, Neighbours::Between(vec![0, 2], vec![1])),
        (0x0c, Neighbours::Own(1)),
        (0x10, Neighbours::Between(vec![1], vec![2])),
        (0x20, Neighbours::Own(2)),
        (0x28, Neighbours::Between(vec![1], vec![])),
        (0x38, Neighbours::Own(2)),
    ] {
        assert_eq!(flow.around(offset), Some(expected), "{offset:#x}");
    }
    assert!(MachineFlow::of(Arch::Arm64, &code, &[map(0x0a, 0)]).is_none());
    // Of Thumb code only the calls are known.
    let flow = MachineFlow::of(Arch::Arm, &code, &maps).unwrap();
    assert_eq!(
        [4, 6].map(|it| flow.around(it)),
        [None, Some(Neighbours::Own(0))]
    );
}

#[test]
fn only_instructions_that_can_throw_are_witnesses() {
    let code: [&[u16]; 10] = [
        &[0x0060, 0],    // 0: sget
        &[0x0038, 5],    // 1: if-eqz, to 4
        &[0x0044, 0],    // 2: aget
        &[0xfc28],       // 3: goto 1
        &[0x0038, 4],    // 4: if-eqz, to 7
        &[0x00b0],       // 5: add-int/2addr
        &[0xfd28],       // 6: goto 4
        &[0x0071, 0, 0], // 7: invoke-static
        &[0x0067, 0],    // 8: sput
        &[0x000e],       // 9: return-void
    ];
    let code = Vec::from_iter(code.concat().into_iter().flat_map(u16::to_le_bytes));
    let operations = operations(&code).unwrap();
    let heads = Operations::from([1, 4]);
    for (from, to, expected) in [
        (0, 1, Some(&[0, 2][..])),
        (1, 1, Some(&[2])),
        (2, 2, Some(&[2])),
        (7, 8, Some(&[7, 8])),
        // A loop of plain arithmetic seems to be part of whatever stands before it.
        (4, 4, Some(&[])),
        (4, 7, Some(&[])),
        (7, 0, None),
    ] {
        let found = witnesses(&operations, from, to, &heads).map(Vec::from_iter);
        assert_eq!(found.as_deref(), expected, "{from} to {to}");
    }
}
