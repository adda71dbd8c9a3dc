//! Unpacks our own compressed records a piece at a time, since an hour of them would fill memory.

use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use super::unpack::Room;
use super::walk::Walk;
use crate::compress::LARGEST_SLICE;
use crate::error::Fault;
use crate::record::raw::{MAX_SIZE, kind};
use crate::zstd::{FRAME_SIZE, Unpacker};

/// A piece ends once it has this much. It then still fits a core's own cache.
const PIECE_SIZE: usize = 2 * FRAME_SIZE;
const MOST_PIECES_WAITING: usize = 16;
/// Less is unpacked before a thread would have started.
const LEAST_FOR_A_THREAD: usize = 256 << 10;

/// Whole records, in the order in which they were written.
pub struct Piece {
    buffer: Box<[u8]>,
    len: usize,
    /// How far the file has been read.
    pub file_offset: usize,
}

impl Piece {
    fn new() -> Piece {
        Piece {
            buffer: vec![0; PIECE_SIZE + FRAME_SIZE].into(),
            len: 0,
            file_offset: 0,
        }
    }

    pub fn records(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    fn append(&mut self, bytes: &[u8]) -> Option<()> {
        (self.buffer[self.len..].get_mut(..bytes.len())?).copy_from_slice(bytes);
        self.len += bytes.len();
        Some(())
    }
}

/// Visits the records at `data`, up to the first damage. Returns whether there was none.
pub fn read(file: &[u8], data: Range<usize>, mut visit: impl FnMut(&Piece)) -> Result<bool, Fault> {
    let source = || Source::new(file, data.clone());
    let in_parallel = thread::scope(|scope| {
        let (send, unpacked) = mpsc::sync_channel(MOST_PIECES_WAITING);
        let (give_back, spare) = mpsc::channel();
        let unpack = move || {
            source().each(|piece| {
                // Only a panic drops the receiver, and the scope passes that on.
                _ = send.send(piece);
                spare.try_recv().unwrap_or_else(|_| Piece::new())
            })
        };
        (data.len() >= LEAST_FOR_A_THREAD).then_some(())?;
        let worker = thread::Builder::new().spawn_scoped(scope, unpack).ok()?;
        for piece in unpacked {
            visit(&piece);
            _ = give_back.send(piece);
        }
        Some(
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    in_parallel.unwrap_or_else(|| {
        source().each(|piece| {
            visit(&piece);
            piece
        })
    })
}

struct Source<'a> {
    file: &'a [u8],
    walk: Walk<'a>,
    unpacker: Unpacker,
    room: Room,
    /// The slices so far of a frame that is too large for one record.
    slices: Vec<u8>,
    /// The start of a record that goes on in the next frame.
    begun: Vec<u8>,
}

impl<'a> Source<'a> {
    fn new(file: &'a [u8], data: Range<usize>) -> Self {
        Source {
            file,
            room: Room::in_pieces(file),
            walk: Walk::new(file, data),
            unpacker: Unpacker::default(),
            slices: Vec::new(),
            begun: Vec::new(),
        }
    }

    /// `take` trades each full piece for one that may be written over.
    fn each(mut self, mut take: impl FnMut(Piece) -> Piece) -> Result<bool, Fault> {
        let mut piece = Piece::new();
        let mut is_sound = true;
        loop {
            let next = self.walk.next();
            let slice = next.filter(|it| it.1.kind == kind::COMPRESSED);
            let slice = slice.map_or(&[][..], |it| it.1.body);
            self.slices.extend_from_slice(slice);
            if slice.len() == LARGEST_SLICE {
                continue;
            }
            let slices = std::mem::take(&mut self.slices);
            let mut frames = &slices[..];
            while is_sound && !frames.is_empty() {
                piece = self.with_room(piece, &mut take);
                let free = &mut piece.buffer[piece.len..][..FRAME_SIZE];
                let size = self.unpacker.frame(&mut frames, free);
                self.room.take(size.unwrap_or(0))?;
                piece.len += size.unwrap_or(0);
                is_sound = size.is_some() && self.begun.len() <= MAX_SIZE;
            }
            let Some((offset, raw)) = next.filter(|_| is_sound) else {
                break;
            };
            if raw.kind != kind::COMPRESSED {
                piece = self.with_room(piece, &mut take);
                is_sound = piece
                    .append(&self.file[offset..self.walk.offset()])
                    .is_some();
            }
        }
        self.cut_after_last_record(&mut piece);
        take(piece);
        Ok(is_sound && self.begun.is_empty() && self.walk.bytes_left() == 0)
    }

    /// Returns a piece with room for another frame.
    fn with_room(&mut self, mut piece: Piece, take: &mut impl FnMut(Piece) -> Piece) -> Piece {
        if piece.len <= PIECE_SIZE {
            return piece;
        }
        self.cut_after_last_record(&mut piece);
        let mut next = take(piece);
        next.len = 0;
        // More than that is no record, and ends the reading.
        next.append(&self.begun[..self.begun.len().min(MAX_SIZE)]);
        next
    }

    fn cut_after_last_record(&mut self, piece: &mut Piece) {
        let mut walk = Walk::over(piece.records());
        walk.by_ref().for_each(drop);
        let end = walk.offset();
        self.begun.clear();
        self.begun.extend_from_slice(&piece.records()[end..]);
        (piece.len, piece.file_offset) = (end, self.walk.offset());
    }
}
