//! Finds what holds each dex file that ART lists: a file, or memory alone.
//!
//! The kernel reports mappings of data only all together, which would flood the recording, so
//! these come from `/proc`.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use frameperf_perfdata::{BinaryKind, EmbeddedBinary, FileId, Mmap, Writer};
use frameperf_symbols::Bytes;
use frameperf_symbols::stack_maps::LoadedDex;
use rustc_hash::FxHashMap;

use super::budget::{Budget, Claim};
use super::list::{Entry, Read};
use crate::kernel::procfs;
use crate::libraries::{map_name, mapped_file};
use crate::process::image::{Contents, Image};

const LARGEST_COPY: u64 = 64 << 20;
const MOST_COPIED: u64 = 256 << 20;
const DEX_COST: u64 = 1024;

/// The magic, checksum and signature.
type Signature = [u8; 32];

pub struct Dex {
    path: Vec<u8>,
    /// Unknown unless a file holds it.
    file: FileId,
    /// Of the start of its range.
    pub file_offset: u64,
    signature: Signature,
    _claim: Claim,
}

impl Dex {
    /// The attachment by which readers know the file.
    pub fn identity(&self) -> Vec<u8> {
        let signature = self.signature.last_chunk().expect("it ends the 32 bytes");
        let path = &self.path;
        LoadedDex { signature, path }.to_bytes()
    }

    pub fn is_same_file(&self, other: &Dex) -> bool {
        let is_same_copy = self.file != FileId::Unknown || self.signature == other.signature;
        (&self.path, &self.file, self.file_offset) == (&other.path, &other.file, other.file_offset)
            && is_same_copy
    }
}

/// The mappings of data of a process, by address. Neighbours that continue a file are joined.
pub fn data_mappings(pid: u32, maps: &[u8]) -> Vec<Mmap<'_>> {
    let mut mappings: Vec<_> = procfs::mappings(pid, maps)
        .filter(|it| it.is_data)
        .collect();
    mappings.dedup_by(|next, last| {
        let continues = (last.path, &last.file) == (next.path, &next.file)
            && last.start + last.len == next.start
            && last.file_offset.wrapping_add(last.len) == next.file_offset;
        last.len += if continues { next.len } else { 0 };
        continues
    });
    mappings
}

pub fn locate(
    read: Read,
    entry: &Entry,
    mappings: &[Mmap],
    budget: &Budget,
) -> Option<(Range<u64>, Dex)> {
    let mut signature = Signature::default();
    read(entry.address, &mut signature)?;
    if !signature.starts_with(b"dex\n") && !signature.starts_with(b"cdex") {
        return None;
    }
    let after = mappings.partition_point(|it| it.start <= entry.address);
    let mmap = mappings[..after]
        .last()
        .filter(|it| entry.address - it.start < it.len)?;
    let (start, end) = (entry.address, entry.address.checked_add(entry.size)?);
    let name = map_name::without_deleted(mmap.path);
    let (range, path, file, file_offset) = if map_name::is_file(name) && name == mmap.path {
        // The bytecode of a compact dex file lies beyond the size that is listed.
        let range = mmap.start..mmap.start + mmap.len;
        (range, name.to_vec(), mmap.file.clone(), mmap.file_offset)
    } else {
        let pid = mmap.pid;
        let path = map_name::extracted_dex(name).unwrap_or_else(|| {
            format!("dexfile_in_memory_pid_{pid}_addr_{start:#x}-{end:#x}").into()
        });
        (
            start..end.min(mmap.start + mmap.len),
            path,
            FileId::Unknown,
            0,
        )
    };
    let _claim = budget.claim(DEX_COST + path.len() as u64)?;
    let dex = Dex {
        path,
        file,
        file_offset,
        signature,
        _claim,
    };
    Some((range, dex))
}

/// The dex files that samples met. Processes share them.
#[derive(Default)]
pub struct DexFiles {
    images: FxHashMap<(Vec<u8>, FileId, Option<Signature>), Arc<Image>>,
    copied: u64,
}

impl DexFiles {
    /// `mmap` tells where `dex` is mapped.
    pub fn store(
        &mut self,
        dex: &Dex,
        mmap: Mmap,
        read: Read,
        writer: &mut Writer,
    ) -> io::Result<Option<Arc<Image>>> {
        let is_copy = dex.file == FileId::Unknown;
        let key = (
            dex.path.clone(),
            dex.file.clone(),
            is_copy.then_some(dex.signature),
        );
        if let Some(image) = self.images.get(&key) {
            return Ok(Some(Arc::clone(image)));
        }
        let (bytes, file) = if is_copy {
            // Tells apart the copies that have the same name.
            let generation = self.images.len() as u64 + 1;
            let file = FileId::Inode {
                major: 0,
                minor: 0,
                inode: 0,
                generation,
            };
            (self.copy(dex, &mmap, read), file)
        } else {
            let mmap = Mmap {
                path: &dex.path,
                file: dex.file.clone(),
                ..mmap
            };
            let file = mapped_file::open(&mmap, None);
            (file.and_then(|it| Bytes::map(&it).ok()), mmap.file)
        };
        if is_copy && bytes.is_none() {
            return Ok(None);
        }
        let number = writer.add_binary(EmbeddedBinary {
            path: dex.path.clone(),
            kind: BinaryKind::Dex,
            file: file.clone(),
            ..EmbeddedBinary::default()
        })?;
        let contents = bytes.map_or(Contents::OutOfReach, |it| {
            Contents::Dex(it, OnceLock::new())
        });
        let image = Image::new(dex.path.clone(), file, number, contents);
        self.images.insert(key, Arc::clone(&image));
        Ok(Some(image))
    }

    fn copy(&mut self, dex: &Dex, mmap: &Mmap, read: Read) -> Option<Bytes> {
        if mmap.len > LARGEST_COPY.min(MOST_COPIED - self.copied) {
            return None;
        }
        self.copied += mmap.len;
        let mut bytes = vec![0; mmap.len as usize];
        read(mmap.start, &mut bytes)?;
        // Another may have taken its place since it was listed.
        bytes.starts_with(&dex.signature).then(|| bytes.into())
    }
}
