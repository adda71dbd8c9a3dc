//! Reads numbers of variable length, as dex files, method traces and the tables of Go and ARM have them.

use gimli::leb128::read;
use gimli::{EndianSlice, LittleEndian};

/// Takes one off the front of `bytes`. `None` if it is cut short or does not fit.
pub fn unsigned<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Option<T> {
    take(bytes, read::unsigned)?.try_into().ok()
}

pub fn signed(bytes: &mut &[u8]) -> Option<i64> {
    take(bytes, read::signed)
}

fn take<'a, T>(
    bytes: &mut &'a [u8],
    read: impl Fn(&mut EndianSlice<'a, LittleEndian>) -> gimli::Result<T>,
) -> Option<T> {
    let mut reader = EndianSlice::new(bytes, LittleEndian);
    let value = read(&mut reader).ok()?;
    *bytes = reader.slice();
    Some(value)
}
