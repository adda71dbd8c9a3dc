//! The sections that simpleperf defines: embedded symbols, and key-value pairs.

use prost::Message;
use rustc_hash::FxHashMap;

use crate::attr::Event;
use crate::bytes::{Cursor, Put, text, until_nul};
use crate::contents::{BinaryKind, Contents, EmbeddedBinary, EmbeddedSymbol, RecordStats, Segment};
use crate::event_names;
use crate::journal::Named;

const EVENT_TYPES_KEY: &str = "event_type_info";
const STATS_KEY: &str = "record_stat";

/// The older `file` section, which every version of simpleperf reads.
pub fn encode_files(binaries: &[EmbeddedBinary]) -> Vec<u8> {
    let mut out = Vec::new();
    for binary in binaries.iter().filter(|binary| !binary.symbols.is_empty()) {
        let first = binary.segments.iter().min_by_key(|segment| segment.address);
        let first = first.copied().unwrap_or_default();
        let mut entry = Vec::new();
        entry.put_c_string(&binary.path, 1);
        entry.put_u32(binary.kind as u32);
        entry.put_u64(first.address);
        entry.put_u32(binary.symbols.len() as u32);
        for symbol in &binary.symbols {
            entry.put_u64(symbol.address);
            entry.put_u32(u32::try_from(symbol.size).unwrap_or(u32::MAX));
            entry.put_c_string(&symbol.name, 1);
        }
        match binary.kind {
            BinaryKind::Dex => entry.put_u32(0), // No offsets of dex files.
            BinaryKind::Elf | BinaryKind::KernelModule => entry.put_u64(first.file_offset),
            _ => {}
        }
        out.put_u32(entry.len() as u32);
        out.append(&mut entry);
    }
    out
}

fn stat_fields(stats: &mut RecordStats) -> [(&'static str, &mut u64); 5] {
    [
        ("sample_record_count", &mut stats.samples),
        ("kernelspace_lost_records", &mut stats.lost_in_kernel),
        ("userspace_lost_samples", &mut stats.dropped_by_recorder),
        ("userspace_lost_non_samples", &mut stats.lost_side_records),
        (
            "userspace_truncated_stack_samples",
            &mut stats.shortened_stacks,
        ),
    ]
}

pub fn encode_meta_info(events: &[Event], contents: &Contents) -> Vec<u8> {
    let mut meta = contents.meta.clone();
    let types: Vec<_> = events.iter().map(event_type_line).collect();
    meta.insert(EVENT_TYPES_KEY.to_owned(), types.join("\n"));
    if let Some(mut stats) = contents.stats {
        let fields = stat_fields(&mut stats).map(|(name, value)| format!("{name}={value}"));
        meta.insert(STATS_KEY.to_owned(), fields.join(","));
    }
    let mut out = Vec::new();
    for (key, value) in &meta {
        let pair = [key, value].map(|string| until_nul(string.as_bytes()));
        // simpleperf rejects a file with an empty key or value.
        if pair.iter().all(|string| !string.is_empty()) {
            pair.iter().for_each(|string| out.put_c_string(string, 1));
        }
    }
    out
}

/// simpleperf adds the `:u` or `:k` itself, from the attr.
fn event_type_line(event: &Event) -> String {
    let name = match event.name.rsplit_once(':') {
        Some((name, "u" | "k" | "uk" | "ku")) => name,
        _ => &event.name,
    };
    let name = name.replace([',', '\n'], "_");
    format!("{name},{},{}", event.attr.kind(), event.attr.config())
}

/// An entry of the `file2` section.
#[derive(Message)]
struct FileEntry {
    #[prost(bytes = "vec", tag = "1")]
    path: Vec<u8>,
    #[prost(uint32, tag = "2")]
    kind: u32,
    #[prost(uint64, tag = "3")]
    first_address: u64,
    #[prost(message, repeated, tag = "4")]
    symbols: Vec<EmbeddedSymbol>,
    #[prost(message, optional, tag = "5")]
    dex: Option<DexOffsets>,
    #[prost(message, optional, tag = "6")]
    elf_offset: Option<Offset>,
    #[prost(message, optional, tag = "7")]
    module_offset: Option<Offset>,
}

#[derive(Message)]
struct DexOffsets {
    #[prost(uint64, repeated, tag = "1")]
    values: Vec<u64>,
}

/// Where the first address lies in an ELF file, or in a kernel module's memory.
#[derive(Message)]
struct Offset {
    #[prost(uint64, tag = "1")]
    value: u64,
}

impl From<FileEntry> for EmbeddedBinary {
    fn from(entry: FileEntry) -> EmbeddedBinary {
        let kind = BinaryKind::from_number(entry.kind);
        let offset = entry.elf_offset.or(entry.module_offset);
        let segment = (offset.is_some() || kind == BinaryKind::Elf).then(|| Segment {
            file_offset: offset.map_or(Segment::UNKNOWN_OFFSET, |offset| offset.value),
            address: entry.first_address,
            size: u64::MAX,
        });
        EmbeddedBinary {
            path: entry.path,
            kind,
            segments: segment.into_iter().collect(),
            symbols: entry.symbols,
            ..EmbeddedBinary::default()
        }
    }
}

fn decode_entries(
    section: &[u8],
    contents: &mut Contents,
    decode: impl Fn(&[u8]) -> Option<FileEntry>,
) -> Option<()> {
    let mut cursor = Cursor(section);
    while !cursor.0.is_empty() {
        let mut entry = decode(cursor.sized()?)?;
        if let Some(offsets) = entry.dex.take() {
            contents
                .dex_offsets
                .insert(entry.path.clone(), offsets.values);
        }
        contents.binaries.push(entry.into());
    }
    Some(())
}

pub fn decode_files(section: &[u8], contents: &mut Contents) -> Option<()> {
    decode_entries(section, contents, |bytes| {
        let mut cursor = Cursor(bytes);
        let mut entry = FileEntry {
            path: cursor.c_string()?.to_vec(),
            kind: cursor.u32()?,
            first_address: cursor.u64()?,
            ..FileEntry::default()
        };
        for _ in 0..cursor.u32()? {
            entry.symbols.push(EmbeddedSymbol {
                address: cursor.u64()?,
                size: cursor.u32()?.into(),
                name: cursor.c_string()?.to_vec(),
            });
        }
        if let BinaryKind::Elf | BinaryKind::KernelModule = BinaryKind::from_number(entry.kind) {
            entry.elf_offset = cursor.u64().map(|value| Offset { value });
        }
        if entry.kind == BinaryKind::Dex as u32 {
            let count = cursor.u32()?;
            let values = cursor.words(count.into())?.iter().collect();
            entry.dex = Some(DexOffsets { values });
        }
        Some(entry)
    })
}

pub fn decode_files2(section: &[u8], contents: &mut Contents) -> Option<()> {
    decode_entries(section, contents, |bytes| FileEntry::decode(bytes).ok())
}

/// The `debug_unwind` section.
#[derive(Message)]
struct DebugFiles {
    #[prost(message, repeated, tag = "1")]
    files: Vec<DebugFile>,
}

#[derive(Message)]
struct DebugFile {
    #[prost(bytes = "vec", tag = "1")]
    path: Vec<u8>,
    #[prost(uint64, tag = "2")]
    size: u64,
}

/// Copies of binaries, which become attachments of the kind `file:PATH`.
pub fn decode_debug_files(list: &[u8], bytes: &[u8], attachments: &mut Vec<Named>) -> Option<()> {
    let mut bytes = Cursor(bytes);
    for file in DebugFiles::decode(list).ok()?.files {
        attachments.push(Named {
            name: format!("file:{}", text(&file.path)),
            value: bytes.take(file.size)?.to_vec(),
        });
    }
    Some(())
}

/// Also names the events, and takes the recorder's totals.
pub fn decode_meta_info(
    section: &[u8],
    contents: &mut Contents,
    events: &mut [Event],
) -> Option<()> {
    let mut cursor = Cursor(section);
    while !cursor.0.is_empty() {
        let (key, value) = (text(cursor.c_string()?), text(cursor.c_string()?));
        match key.as_str() {
            EVENT_TYPES_KEY => name_events(&value, events),
            STATS_KEY => contents.stats = Some(parse_stats(&value)),
            _ => {}
        }
        contents.meta.insert(key, value);
    }
    Some(())
}

fn name_events(lines: &str, events: &mut [Event]) {
    let types = lines.lines().filter_map(|line| {
        let (rest, config) = line.rsplit_once(',')?;
        let (name, kind) = rest.rsplit_once(',')?;
        Some(((kind.parse().ok()?, config.parse().ok()?), name))
    });
    let names: FxHashMap<(u32, u64), &str> = types.collect();
    for event in events.iter_mut().filter(|event| event.name.is_empty()) {
        let name = names.get(&(event.attr.kind(), event.attr.config()));
        event.name = event_names::describe(&event.attr, name.copied());
    }
}

fn parse_stats(pairs: &str) -> RecordStats {
    let mut stats = RecordStats::default();
    for (name, field) in stat_fields(&mut stats) {
        let mut pairs = pairs.split(',').filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|(key, _)| *key == name);
        *field = value.and_then(|(_, it)| it.parse().ok()).unwrap_or(0);
    }
    stats
}
