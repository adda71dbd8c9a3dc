//! A record's header: its type, its flags and where it ends.

pub use super::kind;
use crate::bytes::{Cursor, Put};

pub const HEADER_SIZE: usize = 8;
/// The largest multiple of 8 that the header's 16-bit size can hold.
pub const MAX_SIZE: usize = 65528;

/// The header's flags. The high bits mean different things to different records.
pub mod misc {
    pub const CPU_MODE: u16 = 7;
    /// Two bits that the kernel leaves unused.
    pub const STACK_STATUS_SHIFT: u16 = 8;
    pub const MMAP_DATA: u16 = 1 << 13;
    pub const COMM_EXEC: u16 = 1 << 13;
    pub const SWITCH_OUT: u16 = 1 << 13;
    pub const SWITCH_PREEMPTED: u16 = 1 << 14;
    pub const MMAP_BUILD_ID: u16 = 1 << 14;
    /// Samples that a BPF filter dropped on purpose.
    pub const LOST_TO_FILTER: u16 = 1 << 15;
    pub const BUILD_ID_HAS_SIZE: u16 = 1 << 15;
}

#[derive(Clone, Copy)]
pub struct RawRecord<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: &'a [u8],
}

impl<'a> RawRecord<'a> {
    /// The record at the start of `bytes`, if all of it is there.
    #[inline]
    pub fn first_of(bytes: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let (kind, mut misc) = (cursor.u32()?, cursor.u16()?);
        let mut size = u64::from(cursor.u16()?);
        if kind >= kind::FIRST_OF_SIMPLEPERF {
            size |= u64::from(std::mem::take(&mut misc)) << 16;
        }
        let body = cursor.take(size.checked_sub(HEADER_SIZE as u64)?)?;
        Some(RawRecord { kind, misc, body })
    }

    #[inline]
    pub fn size(&self) -> usize {
        HEADER_SIZE + self.body.len()
    }
}

/// Appends a record. `body` must keep it within [`MAX_SIZE`].
pub fn put_record(out: &mut Vec<u8>, kind: u32, misc: u16, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.put_u32(kind);
    out.put_u16(misc);
    out.put_u16(0);
    body(out);
    let size = (out.len() - start).next_multiple_of(8);
    debug_assert!(size <= MAX_SIZE);
    out.resize(start + size, 0);
    out[start + 6..start + 8].copy_from_slice(&(size as u16).to_le_bytes());
}
