//! The journal: what would be lost with the feature sections if the recorder were killed.
//!
//! perf stops at a record type that it does not know, but it and simpleperf both ignore a payload
//! in FINISHED_ROUND. An entry is a protobuf message, in as many such records as it needs.

use prost::Message;

use crate::bytes::{Cursor, Put, prefix};
use crate::contents::{
    BinaryKind, EmbeddedBinary, EmbeddedSymbol, Host, RecordStats, Segment, Tracepoint,
};
use crate::error::Fault;
use crate::record::raw::{HEADER_SIZE, MAX_SIZE, RawRecord, kind, put_record};
use crate::record::{FileId, MAX_BUILD_ID};

const MAGIC: [u8; 4] = *b"FPRF";
/// Rises only when a reader that skips unknown entries and fields would be misled.
const VERSION: u8 = 2;
/// Enough for all but a compressed recording.
const PLAIN_VERSION: u8 = 1;
const FIRST_PIECE: u8 = 1;
const LAST_PIECE: u8 = 2;
const MAX_PIECE: usize = MAX_SIZE - HEADER_SIZE - 8;

#[derive(Clone, PartialEq, Message)]
struct Envelope {
    #[prost(oneof = "Entry", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10")]
    entry: Option<Entry>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Entry {
    #[prost(message, tag = "1")]
    Start(Start),
    #[prost(message, tag = "2")]
    Meta(Named),
    #[prost(message, tag = "3")]
    Host(Host),
    #[prost(message, tag = "4")]
    Binary(Binary),
    #[prost(message, tag = "5")]
    Symbols(Symbols),
    #[prost(message, tag = "6")]
    Stats(RecordStats),
    #[prost(message, tag = "7")]
    Attachment(Named),
    #[prost(message, tag = "8")]
    Tracepoint(Tracepoint),
    /// The last record of the data, so that half-written features are not taken for records.
    #[prost(message, tag = "9")]
    End(()),
    /// The records of other entries, as zstd frames. Symbols would outweigh compressed samples.
    #[prost(bytes, tag = "10")]
    Compressed(Vec<u8>),
}

#[derive(Clone, PartialEq, Message)]
pub struct Start {
    #[prost(string, repeated, tag = "1")]
    pub event_names: Vec<String>,
    #[prost(bool, tag = "2")]
    pub callers_moved_into_call: bool,
    /// The events' true types, which the header's table lacks for tracepoints until the end.
    #[prost(uint32, repeated, tag = "3")]
    pub event_kinds: Vec<u32>,
    #[prost(bool, tag = "4")]
    pub is_compressed: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "vec", tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Binary {
    /// What `Symbols` entries call it. Explicit, so that a damaged entry cannot shift the rest.
    #[prost(uint64, tag = "1")]
    pub number: u64,
    #[prost(bytes = "vec", tag = "2")]
    path: Vec<u8>,
    #[prost(uint32, tag = "3")]
    kind: u32,
    #[prost(bytes = "vec", tag = "4")]
    build_id: Vec<u8>,
    #[prost(fixed64, tag = "5")]
    fingerprint: u64,
    #[prost(message, repeated, tag = "6")]
    segments: Vec<Segment>,
    #[prost(message, repeated, tag = "7")]
    symbols: Vec<EmbeddedSymbol>,
    #[prost(bytes = "vec", tag = "8")]
    mapped_build_id: Vec<u8>,
    /// Major, minor, inode and generation.
    #[prost(uint64, repeated, tag = "9")]
    mapped_inode: Vec<u64>,
    #[prost(message, repeated, tag = "10")]
    unnamed_functions: Vec<EmbeddedSymbol>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Symbols {
    #[prost(uint64, tag = "1")]
    pub binary: u64,
    #[prost(message, repeated, tag = "2")]
    pub symbols: Vec<EmbeddedSymbol>,
    #[prost(message, repeated, tag = "3")]
    pub unnamed_functions: Vec<EmbeddedSymbol>,
}

impl Binary {
    pub fn new(number: usize, binary: EmbeddedBinary) -> Binary {
        let (mapped_build_id, mapped_inode) = match binary.file {
            FileId::Unknown => (vec![], vec![]),
            // Cut as in a mapping record, so that the two stay equal.
            FileId::BuildId(id) => (prefix(&id, MAX_BUILD_ID).to_vec(), vec![]),
            FileId::Inode {
                major,
                minor,
                inode,
                generation,
            } => (vec![], vec![major.into(), minor.into(), inode, generation]),
        };
        Binary {
            number: number as u64,
            path: binary.path,
            kind: binary.kind as u32,
            build_id: binary.build_id,
            fingerprint: binary.fingerprint,
            segments: binary.segments,
            symbols: binary.symbols,
            mapped_build_id,
            mapped_inode,
            unnamed_functions: binary.unnamed_functions,
        }
    }
}

impl From<Binary> for EmbeddedBinary {
    fn from(binary: Binary) -> EmbeddedBinary {
        let file = match binary.mapped_inode[..] {
            [major, minor, inode, generation] => FileId::Inode {
                major: major as u32,
                minor: minor as u32,
                inode,
                generation,
            },
            _ if binary.mapped_build_id.is_empty() => FileId::Unknown,
            _ => FileId::BuildId(binary.mapped_build_id),
        };
        EmbeddedBinary {
            path: binary.path,
            kind: BinaryKind::from_number(binary.kind),
            file,
            build_id: binary.build_id,
            fingerprint: binary.fingerprint,
            segments: binary.segments,
            symbols: binary.symbols,
            unnamed_functions: binary.unnamed_functions,
        }
    }
}

impl Entry {
    /// Appends the entry's records, back to back.
    pub fn put(self, out: &mut Vec<u8>) {
        let version = match &self {
            Entry::Start(start) if start.is_compressed => VERSION,
            _ => PLAIN_VERSION,
        };
        let bytes = Envelope { entry: Some(self) }.encode_to_vec();
        let count = bytes.len().div_ceil(MAX_PIECE);
        for (index, piece) in bytes.chunks(MAX_PIECE).enumerate() {
            let first = if index == 0 { FIRST_PIECE } else { 0 };
            let last = if index + 1 == count { LAST_PIECE } else { 0 };
            put_record(out, kind::FINISHED_ROUND, 0, |out| {
                out.extend_from_slice(&MAGIC);
                out.extend_from_slice(&[version, first | last]);
                out.put_u16(piece.len() as u16);
                out.extend_from_slice(piece);
            });
        }
    }
}

#[inline]
pub fn is_piece(raw: RawRecord) -> bool {
    raw.kind == kind::FINISHED_ROUND && raw.body.starts_with(&MAGIC)
}

/// Puts entries together from their pieces.
#[derive(Default)]
pub struct Assembler {
    /// The entry that has begun and not yet ended.
    open: Option<Vec<u8>>,
    pub saw_damage: bool,
}

impl Assembler {
    /// The entry with which `records` begin: `None` if damaged, `Some(None)` if of an unknown kind.
    pub fn first_of<'a>(records: impl Iterator<Item = RawRecord<'a>>) -> Option<Option<Entry>> {
        let mut assembler = Assembler::default();
        for raw in records.take_while(|&raw| is_piece(raw)) {
            let entry = assembler.feed(raw).ok()?;
            if assembler.open.is_none() {
                return (!assembler.saw_damage).then_some(entry);
            }
        }
        None
    }

    /// Takes any record. Returns the entry that it completes, if that is of a known kind.
    #[inline]
    pub fn feed(&mut self, raw: RawRecord) -> Result<Option<Entry>, Fault> {
        if !is_piece(raw) {
            self.saw_damage |= self.open.take().is_some();
            return Ok(None);
        }
        let mut body = Cursor(&raw.body[MAGIC.len()..]);
        let [version, flags] = body.array().unwrap_or_default();
        if version > VERSION {
            return Err(Fault::Unsupported {
                what: "it was made by a newer frameperf",
                remedy: "update this one",
            });
        }
        let entry = self.add_piece(flags, body);
        self.saw_damage |= entry.is_none();
        Ok(entry.flatten())
    }

    fn add_piece(&mut self, flags: u8, mut body: Cursor) -> Option<Option<Entry>> {
        let mut open = self.open.take();
        if flags & FIRST_PIECE != 0 {
            self.saw_damage |= open.replace(Vec::new()).is_some();
        }
        let mut bytes = open?;
        let len = body.u16()?;
        bytes.extend_from_slice(body.take(len.into())?);
        if flags & LAST_PIECE == 0 {
            self.open = Some(bytes);
            return Some(None);
        }
        Some(Envelope::decode(&bytes[..]).ok()?.entry)
    }
}
