//! Turns records that are compressed, split or spread over several files into one plain run.

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::walk::Walk;
use crate::bytes::Cursor;
use crate::error::Fault;
use crate::record::raw::{RawRecord, kind};

/// Copies of idle stacks shrink by a few hundred times; zstd itself allows 32,000.
const MAX_RATIO: u64 = 2000;
const ALWAYS_ALLOWED: u64 = 64 << 20;
const NEVER_ALLOWED: u64 = 8 << 30;
/// An empty last block, and room for a checksum. perf never ends its frame, and the decoder
/// holds back a window of output until the frame ends.
const FRAME_END: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

const TOO_LARGE: Fault = Fault::Unsupported {
    what: "its compressed records grow too large for memory",
    remedy: "record again without -z, or for a shorter time",
};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const NOT_ZSTD: Fault = Fault::Unsupported {
    what: "its records are compressed by something other than zstd, or are damaged",
    remedy: "record again without -z",
};

pub fn is_packed(kind: u32) -> bool {
    matches!(kind, kind::COMPRESSED | kind::COMPRESSED2 | kind::SPLIT)
}

#[derive(Default)]
pub struct Unpacked {
    /// Whole records only.
    pub bytes: Vec<u8>,
    pub saw_damage: bool,
}

impl Unpacked {
    /// Adds one file's records. Its compressed slices form one stream, whose records take the
    /// place of the first slice.
    pub fn add(&mut self, records: &[u8]) -> Result<(), Fault> {
        let (mut stream, mut first_slice) = (Vec::new(), records.len());
        for (offset, raw) in Walk::over(records) {
            if let Some(slice) = compressed_slice(raw) {
                stream.extend_from_slice(slice);
                first_slice = first_slice.min(offset);
            }
        }
        if stream.first_chunk().is_some_and(|it| *it != ZSTD_MAGIC) {
            return Err(NOT_ZSTD);
        }
        let (before, after) = records.split_at(first_slice);
        let (plain, is_sound) = decompress(&stream, &mut Room::of(&stream))?;
        self.saw_damage |= !is_sound;
        [before, &plain, after]
            .into_iter()
            .try_for_each(|run| self.add_plain(run))
    }

    fn add_plain(&mut self, records: &[u8]) -> Result<(), Fault> {
        self.bytes.try_reserve(records.len()).or(Err(TOO_LARGE))?;
        let mut pieces = Vec::new();
        let mut walk = Walk::over(records);
        while let Some((offset, raw)) = walk.next() {
            match raw.kind {
                kind::COMPRESSED | kind::COMPRESSED2 => {
                    self.saw_damage |= compressed_slice(raw).is_none();
                }
                kind::SPLIT => pieces.extend_from_slice(raw.body),
                kind::SPLIT_END => {
                    let mut joined = Walk::over(&pieces);
                    self.saw_damage |= joined.next().is_none();
                    self.bytes.extend_from_slice(&pieces[..joined.offset()]);
                    pieces.clear();
                }
                _ => self
                    .bytes
                    .extend_from_slice(&records[offset..walk.offset()]),
            }
        }
        self.saw_damage |= walk.bytes_left() > 0 || !pieces.is_empty();
        Ok(())
    }
}

fn compressed_slice(raw: RawRecord<'_>) -> Option<&[u8]> {
    let mut body = Cursor(raw.body);
    match raw.kind {
        kind::COMPRESSED => Some(raw.body),
        kind::COMPRESSED2 => body.u64().and_then(|len| body.take(len)),
        _ => None,
    }
}

/// How much the compressed parts of some bytes may still unpack to, all together.
pub struct Room(u64);

impl Room {
    pub fn of(packed: &[u8]) -> Room {
        Room((packed.len() as u64 * MAX_RATIO).clamp(ALWAYS_ALLOWED, NEVER_ALLOWED))
    }

    /// For contents that are never all in memory.
    pub fn in_pieces(packed: &[u8]) -> Room {
        Room((packed.len() as u64 * MAX_RATIO).max(ALWAYS_ALLOWED))
    }

    pub fn take(&mut self, bytes: usize) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(bytes as u64).ok_or(TOO_LARGE)?;
        Ok(())
    }
}

/// Gives all that comes before the first fault, and whether there was none.
pub fn decompress(mut stream: &[u8], room: &mut Room) -> Result<(Vec<u8>, bool), Fault> {
    let (mut plain, mut decoder) = (Vec::new(), FrameDecoder::new());
    let mut is_sound = true;
    while is_sound && !stream.is_empty() {
        is_sound = decoder.reset(&mut stream).is_ok();
        while is_sound && !decoder.is_finished() {
            let one_block = || BlockDecodingStrategy::UptoBlocks(1);
            let has_more = !stream.is_empty();
            if has_more {
                is_sound = decoder.decode_blocks(&mut stream, one_block()).is_ok();
            }
            if !has_more || !is_sound {
                is_sound &= decoder.decode_blocks(&FRAME_END[..], one_block()).is_ok();
            }
            let more = decoder.can_collect();
            room.take(more)?;
            plain.try_reserve(more).or(Err(TOO_LARGE))?;
            is_sound &= decoder.collect_to_writer(&mut plain).is_ok();
        }
    }
    Ok((plain, is_sound))
}
