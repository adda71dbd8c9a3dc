//! Compresses records as `perf record -z` does.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::bytes::Put;
use crate::record::raw::{HEADER_SIZE, MAX_SIZE, kind};

/// Under zstd's largest block, so that a frame is one block.
const FRAME_SIZE: usize = 127 << 10;

/// Whole zstd frames, so that a file may end after any of them.
pub fn frames(plain: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let chunks = plain.chunks(FRAME_SIZE);
    chunks.map(|chunk| compress_to_vec(chunk, CompressionLevel::Fastest))
}

/// perf garbles a record that goes on past the end of a frame, so there is no padding either.
pub fn put_records(plain: &[u8], out: &mut Vec<u8>) {
    for frame in frames(plain) {
        for slice in frame.chunks(MAX_SIZE - HEADER_SIZE) {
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
