//! The entries of an APK, JAR or app bundle. Android runs stored entries straight from the archive.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use rawzip::{CompressionMethod, ZipArchive};

use crate::binary::Binary;
use crate::bytes::Bytes;
use crate::error::Error;
use crate::file::open_regular;

/// Joins an archive's path to the name of one of its entries.
pub const ENTRY_SEPARATOR: &str = "!/";
/// Bounds the memory that one compressed entry can claim.
const LARGEST_INFLATED: u64 = 2 << 30;

#[derive(Clone, Debug)]
pub struct ApkEntry {
    pub name: Vec<u8>,
    /// Where its bytes lie in the archive.
    pub range: Range<u64>,
    method: CompressionMethod,
    size: u64,
    crc: u32,
}

impl ApkEntry {
    pub fn is_stored(&self) -> bool {
        self.method == CompressionMethod::STORE
    }

    /// The path by which recordings know this entry: `base.apk!/lib/x86/libgame.so`.
    pub fn path_in(&self, archive: &[u8]) -> Vec<u8> {
        [archive, ENTRY_SEPARATOR.as_bytes(), &self.name].concat()
    }
}

pub struct Apk {
    data: Bytes,
    entries: Vec<ApkEntry>,
}

impl Apk {
    pub fn from_file(file: &File) -> Result<Apk, Error> {
        Apk::from_bytes(Bytes::map(file)?)
    }

    pub fn from_bytes(data: Bytes) -> Result<Apk, Error> {
        let archive = ZipArchive::from_slice(&*data).map_err(damaged)?;
        let mut entries = Vec::new();
        for record in archive.entries() {
            let record = record.map_err(damaged)?;
            // Android too reads the rest of an archive that has a broken entry.
            let Ok(entry) = archive.get_entry(record.wayfinder()) else {
                continue;
            };
            let (start, end) = entry.compressed_data_range();
            entries.push(ApkEntry {
                name: record.file_path().as_ref().to_vec(),
                range: start..end,
                method: record.compression_method(),
                size: record.uncompressed_size_hint(),
                crc: record.crc32(),
            });
        }
        Ok(Apk { data, entries })
    }

    pub fn entries(&self) -> &[ApkEntry] {
        &self.entries
    }

    /// The library that a mapping of the archive at `file_offset` shows. Subtract the start of
    /// the entry's range to get offsets in the library.
    pub fn library_at(&self, file_offset: u64) -> Option<(&ApkEntry, Binary)> {
        let mut stored = self.entries.iter().filter(|entry| entry.is_stored());
        let entry = stored.find(|entry| entry.range.contains(&file_offset))?;
        Some((entry, Binary::from_shared(self.read(entry).ok()?).ok()?))
    }

    /// A stored entry is not copied.
    pub fn read(&self, entry: &ApkEntry) -> Result<Bytes, Error> {
        let Range { start, end } = entry.range;
        let packed = self.data.slice(start, end.saturating_sub(start));
        let packed = packed.ok_or_else(|| damaged("an entry is cut short"))?;
        if entry.is_stored() {
            return Ok(packed);
        }
        if entry.method != CompressionMethod::DEFLATE || entry.size > LARGEST_INFLATED {
            return Err(damaged("an entry is too large, or is not deflated"));
        }
        let mut bytes = Vec::new();
        let inflater = flate2::bufread::DeflateDecoder::new(&*packed);
        inflater.take(entry.size).read_to_end(&mut bytes)?;
        if crc32fast::hash(&bytes) != entry.crc {
            return Err(damaged("an entry fails its checksum"));
        }
        Ok(bytes.into())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    let text = format!("damaged or unsupported zip archive: {cause}");
    io::Error::new(ErrorKind::InvalidData, text).into()
}

/// Splits `base.apk!/lib/x86/libgame.so` into the archive and the entry.
pub fn split_apk_path(path: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memmem::find_iter(path, ENTRY_SEPARATOR)
        .map(|at| (&path[..at], &path[at + ENTRY_SEPARATOR.len()..]))
        .find(|(archive, _)| is_archive_path(archive))
}

pub fn is_archive_path(path: &[u8]) -> bool {
    has_extension(path, &["apk", "aab", "aar", "jar", "zip"])
}

pub(crate) fn has_extension(path: &[u8], extensions: &[&str]) -> bool {
    memchr::memrchr(b'.', path).is_some_and(|dot| {
        let is_same = |it: &&str| path[dot + 1..].eq_ignore_ascii_case(it.as_bytes());
        extensions.iter().any(is_same)
    })
}

pub(crate) fn map_file(path: &Path) -> Result<Bytes, Error> {
    let file = open_regular(path)?;
    crate::inputs::note(path);
    // Also the files of /proc, which cannot be mapped.
    if file.metadata()?.len() == 0 {
        return Ok(Bytes::default());
    }
    Ok(Bytes::map(&file)?)
}

/// The contents of the entry `name` of the archive in `data`.
pub(crate) fn read_entry(data: Bytes, name: &[u8]) -> Result<Bytes, Error> {
    let apk = Apk::from_bytes(data)?;
    let entry = apk.entries.iter().find(|entry| entry.name == name);
    apk.read(entry.ok_or(io::Error::from(ErrorKind::NotFound))?)
}
