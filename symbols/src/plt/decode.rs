//! Recognises the instructions of a PLT stub, and works out which GOT slot they load.

use crate::arch::Arch;
use crate::bytes::Section;

pub(super) struct Stub {
    pub address: u64,
    pub size: u64,
    pub slot: u64,
}

/// The instructions from some address on.
struct Cursor<'a> {
    code: &'a [u8],
    address: u64,
}

impl Cursor<'_> {
    fn skip(&mut self, len: usize) {
        self.code = self.code.get(len..).unwrap_or_default();
        self.address = self.address.wrapping_add(len as u64);
    }

    /// Steps over `bytes` if they come next.
    fn accept(&mut self, bytes: &[u8]) -> bool {
        let found = self.code.starts_with(bytes);
        if found {
            self.skip(bytes.len());
        }
        found
    }

    /// Steps over the next word if its bits under `mask` are `pattern`.
    fn word(&mut self, mask: u32, pattern: u32) -> Option<u32> {
        let word = u32::from_le_bytes(*self.code.first_chunk()?);
        (word & mask == pattern).then(|| {
            self.skip(4);
            word
        })
    }
}

type Decoder = fn(&mut Cursor) -> Option<u64>;

pub(super) fn stubs(arch: Option<Arch>, section: &Section) -> Vec<Stub> {
    let (decode, alignment, largest): (Decoder, usize, usize) = match arch {
        Some(Arch::X86_64) => (x86_64_slot, 8, 16),
        Some(Arch::Arm64) => (arm64_slot, 4, 24),
        Some(Arch::Arm) => (arm_slot, 4, 20),
        Some(Arch::X86) | None => return Vec::new(),
    };
    let mut stubs: Vec<Stub> = Vec::new();
    let mut offset = 0;
    while offset < section.data.len() {
        let code = &section.data[offset..];
        let address = section.address.wrapping_add(offset as u64);
        let mut cursor = Cursor { code, address };
        let Some(slot) = decode(&mut cursor) else {
            offset += alignment;
            continue;
        };
        if let Some(previous) = stubs.last_mut() {
            previous.size = previous.size.min(address.wrapping_sub(previous.address));
        }
        stubs.push(Stub {
            address,
            size: code.len().min(largest) as u64,
            slot,
        });
        offset += (code.len() - cursor.code.len()).next_multiple_of(alignment);
    }
    stubs
}

/// `[endbr64] [bnd] jmp *slot(%rip)`
fn x86_64_slot(cursor: &mut Cursor) -> Option<u64> {
    cursor.accept(&[0xf3, 0x0f, 0x1e, 0xfa]);
    cursor.accept(&[0xf2]);
    if !cursor.accept(&[0xff, 0x25]) {
        return None;
    }
    let distance = cursor.word(0, 0)? as i32;
    Some(cursor.address.wrapping_add_signed(distance.into()))
}

/// `[bti c]; adrp x16, page; ldr x17, [x16, offset]`
fn arm64_slot(cursor: &mut Cursor) -> Option<u64> {
    cursor.word(!0, 0xd503_245f);
    let own_page = cursor.address & !0xfff;
    let adrp = cursor.word(0x9f00_001f, 0x9000_0010)?;
    let ldr = cursor.word(0xffc0_03ff, 0xf940_0211)?;
    let pages = (((adrp >> 5) & 0x7ffff) << 2) | ((adrp >> 29) & 3);
    let pages = ((pages << 11) as i32) >> 11;
    let page = own_page.wrapping_add_signed(i64::from(pages) << 12);
    Some(page + u64::from((ldr >> 10) & 0xfff) * 8)
}

/// `[bx pc; padding]; add ip, pc, a; add ip, ip, b ...; ldr pc, [ip, c]!`
fn arm_slot(cursor: &mut Cursor) -> Option<u64> {
    const OPCODE: u32 = 0xffff_f000;
    let immediate = |word: u32| (word & 0xff).rotate_right(((word >> 8) & 0xf) * 2);
    cursor.word(0xffff, 0x4778);
    let pc = (cursor.address as u32).wrapping_add(8);
    let mut slot = pc.wrapping_add(immediate(cursor.word(OPCODE, 0xe28f_c000)?));
    while let Some(add) = cursor.word(OPCODE, 0xe28c_c000) {
        slot = slot.wrapping_add(immediate(add));
    }
    let ldr = cursor.word(OPCODE, 0xe5bc_f000)?;
    Some(slot.wrapping_add(ldr & 0xfff).into())
}
