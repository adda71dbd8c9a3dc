//! The binaries that recorded processes map. Each is opened once, held open, and described in
//! the recording.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use frameperf_perfdata::{
    BinaryKind, CpuMode, EmbeddedBinary, FileId, Mmap, Record, Segment, Writer,
};
use frameperf_symbols::{Binary, BuildId, is_archive_path};
use frameperf_unwind::Module;
use rustc_hash::FxHashMap;

use super::hits::Hits;
use super::image::{Archive, Contents, Image, Library};
use super::vdso;
use super::versions::{MappingTime, Versions};
use crate::kernel::procfs;
use crate::libraries::mapped_file::WriteTime;
use crate::libraries::sandboxes::Sandboxes;
use crate::libraries::symfs::Symfs;
use crate::libraries::{loaded_copy, map_name, mapped_file};

const VDSO: &[u8] = b"[vdso]";
const KERNEL: &str = "[kernel.kallsyms]";

pub struct Files {
    pub sandboxes: Sandboxes,
    symfs: Option<Symfs>,
    archives: FxHashMap<(Vec<u8>, FileId), Arc<Archive>>,
    /// By what the kernel calls them.
    opened: FxHashMap<(Vec<u8>, FileId), Versions>,
}

impl Files {
    pub fn new(symfs: Option<PathBuf>) -> Files {
        Files {
            sandboxes: Sandboxes::new(),
            symfs: symfs.map(Symfs::new),
            archives: FxHashMap::default(),
            opened: FxHashMap::default(),
        }
    }

    pub fn open(
        &mut self,
        mmap: &Mmap,
        mapped_at: Option<u64>,
        hits: &Hits,
        writer: &mut Writer,
    ) -> io::Result<Option<Arc<Image>>> {
        let mapped = map_name::without_deleted(mmap.path);
        let archive = self.archive(mmap, mapped_at);
        let in_archive = archive
            .as_ref()
            .and_then(|it| it.apk.library_at(mmap.file_offset));
        let entry_path = in_archive.as_ref().map(|(entry, _)| entry.path_in(mapped));
        let path = entry_path.as_deref().unwrap_or(mapped);
        let is_vdso = path == VDSO;
        let file_id = if is_vdso {
            vdso::identity(mmap)
        } else {
            mmap.file.clone()
        };
        let is_file = map_name::is_file(path) && !map_name::is_shared_code(mmap);
        if !is_vdso && !is_file && !map_name::is_java_cache(path) {
            return Ok(None);
        }
        let versions = self
            .opened
            .entry((path.to_vec(), file_id.clone()))
            .or_default();
        let time = MappingTime {
            stamp: mmap.stamp.time,
            monotonic: mapped_at,
        };
        if let Some(known) = versions.at(time) {
            return Ok(Some(known));
        }

        let intact_until = time.vouched_until();
        let needs_file = is_file && in_archive.is_none();
        let file = needs_file
            .then(|| self.sandboxes.open(mmap, mapped_at))
            .flatten();
        let vdso = is_vdso.then(|| vdso::read(mmap)).flatten();
        let is_unopened = needs_file && file.is_none() && versions.out_of_reach.is_none();
        let loaded = is_unopened.then(|| loaded_copy::read(mmap)).flatten();
        let is_out_of_reach =
            (needs_file || is_vdso) && file.is_none() && vdso.is_none() && loaded.is_none();
        if is_out_of_reach && versions.out_of_reach.is_some() {
            return Ok(versions.out_of_reach.clone());
        }
        let written_at = file.as_ref().map(WriteTime::of).unwrap_or_default();
        let start = in_archive.as_ref().map(|(entry, _)| entry.range.start);
        let binary = match (in_archive, file) {
            (Some((_, library)), _) => Some(library),
            (_, Some(file)) => Binary::from_file(file).ok(),
            _ => vdso.or(loaded),
        };
        if let Some(vdso) = binary.as_ref().filter(|_| is_vdso) {
            writer.add_attachment("vdso", vdso.bytes())?;
        }
        let described = describe(path, identity(&file_id, versions.count()), binary.as_ref());
        let contents = match binary {
            Some(binary) => {
                let symfs = self.symfs.as_ref();
                let debug = symfs
                    .and_then(|it| it.debug_half(&binary, path))
                    .or_else(|| self.sandboxes.debug_half(mmap.pid, &binary, path))
                    .map(Arc::new);
                Contents::Elf(Box::new(Library {
                    module: Module::new(Arc::new(binary), debug.clone()),
                    debug,
                    archive: archive.zip(start),
                }))
            }
            None if is_out_of_reach => Contents::OutOfReach,
            None if map_name::is_java_cache(path) => Contents::JavaCache,
            None => Contents::Unknown,
        };
        let file = described.file.clone();
        let image = Image::new(path.to_vec(), file, writer.add_binary(described)?, contents);
        hits.prepare(&image);
        if is_out_of_reach {
            versions.out_of_reach = Some(Arc::clone(&image));
        } else {
            versions.add(Arc::clone(&image), written_at, intact_until);
        }
        Ok(Some(image))
    }

    /// The APK that `mmap` shows a part of, if it does.
    fn archive(&mut self, mmap: &Mmap, mapped_at: Option<u64>) -> Option<Arc<Archive>> {
        let path = Some(map_name::without_deleted(mmap.path)).filter(|it| is_archive_path(it))?;
        let key = (path.to_vec(), mmap.file.clone());
        if let Some(known) = self.archives.get(&key).filter(|it| it.is_intact()) {
            return known
                .written_at
                .precedes(mapped_at)
                .then(|| Arc::clone(known));
        }
        let archive = Arc::new(Archive::new(mapped_file::open(mmap, mapped_at)?)?);
        self.archives.insert(key, Arc::clone(&archive));
        Some(archive)
    }

    /// Stops using the files that were overwritten.
    pub fn check(&self) {
        let latest = self.opened.values().filter_map(Versions::latest);
        // The others are mapped nowhere, and are looked at when they are mapped again.
        for image in latest.filter(|image| Arc::strong_count(image) > 1) {
            image.is_intact();
        }
    }
}

/// Tells the versions of a file apart, for want of build-ids.
fn identity(mapped: &FileId, version: usize) -> FileId {
    let mut file = mapped.clone();
    if let FileId::Inode { generation, .. } = &mut file {
        *generation ^= (version as u64) << 32;
    }
    file
}

fn describe(path: &[u8], file: FileId, binary: Option<&Binary>) -> EmbeddedBinary {
    let mut described = EmbeddedBinary {
        path: path.to_vec(),
        file,
        ..EmbeddedBinary::default()
    };
    let Some(binary) = binary else {
        return described;
    };
    described.kind = BinaryKind::Elf;
    match binary.build_id() {
        Some(id) => {
            described.build_id = id.as_bytes().to_vec();
            described.file = FileId::BuildId(described.build_id.clone());
        }
        None => described.fingerprint = binary.fingerprint(),
    }
    let code = binary
        .segments()
        .iter()
        .filter(|segment| segment.executable);
    described.segments.extend(code.map(|segment| Segment {
        file_offset: segment.file_offset,
        address: segment.address,
        size: segment.size,
    }));
    described
}

/// Writes one mapping for the kernel and its modules, and returns their number in the recording.
pub fn announce_kernel(writer: &mut Writer) -> io::Result<usize> {
    let build_id = BuildId::of_running_kernel().map(|id| id.as_bytes().to_vec());
    let (symbol, start) = procfs::kernel_start().unwrap_or_default();
    // The symbol and its address let a reader undo the kernel's random placement.
    let path = format!("{KERNEL}{symbol}");
    let mmap = Mmap {
        mode: CpuMode::Kernel,
        pid: u32::MAX,
        start,
        len: u64::MAX - start,
        file_offset: start,
        prot: (libc::PROT_READ | libc::PROT_EXEC) as u32,
        path: path.as_bytes(),
        ..Mmap::default()
    };
    writer.write(0, &Record::Mmap(mmap))?;
    writer.add_binary(EmbeddedBinary {
        path: KERNEL.into(),
        kind: BinaryKind::Kernel,
        build_id: build_id.unwrap_or_default(),
        ..EmbeddedBinary::default()
    })
}
