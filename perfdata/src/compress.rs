//! Compresses records as `perf record -z` does.

use crate::bytes::Put;
use crate::record::raw::{HEADER_SIZE, MAX_SIZE, kind};
use crate::zstd::{FRAME_SIZE, Packer};

/// A frame goes on after each slice of this size, unless it happens to end there.
pub const LARGEST_SLICE: usize = MAX_SIZE - HEADER_SIZE;

/// Whole zstd frames, so that a file may end after any of them.
pub fn frames(packer: &mut Packer, plain: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    plain.chunks(FRAME_SIZE).map(|chunk| packer.frame(chunk))
}

/// perf garbles a record that goes on past the end of a frame, so there is no padding either.
pub fn put_records(packer: &mut Packer, plain: &[u8], out: &mut Vec<u8>) {
    for frame in frames(packer, plain) {
        for slice in frame.chunks(LARGEST_SLICE) {
            out.put_u32(kind::COMPRESSED);
            out.put_u16(0);
            out.put_u16((HEADER_SIZE + slice.len()) as u16);
            out.extend_from_slice(slice);
        }
    }
}

/// The feature section, from which perf learns how much room one record's contents need.
pub fn section(ratio: u32) -> Vec<u8> {
    let (version, zstd, level, room) = (0, 1, 1, 2 * FRAME_SIZE as u32);
    let fields = [version, zstd, level, ratio, room];
    fields.map(u32::to_le_bytes).concat()
}
