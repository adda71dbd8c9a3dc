//! The binaries of a merged recording: one for each build, or for each input if the build is
//! not known.

use rustc_hash::FxHashMap;

use super::checks::KERNEL_PATH;
use crate::bytes::prefix;
use crate::contents::{BinaryKind, Dialect, EmbeddedBinary};
use crate::reader::Recording;
use crate::record::{FileId, MAX_BUILD_ID, Mmap};

type Key = (Vec<u8>, FileId);

#[derive(Default)]
pub struct Binaries {
    rows: Vec<EmbeddedBinary>,
    indexes: FxHashMap<Key, usize>,
    /// The new identities of the present input's files.
    renamed: FxHashMap<Key, FileId>,
    input: usize,
}

impl Binaries {
    pub fn begin(&mut self, number: usize, input: &Recording) {
        self.input = number;
        self.renamed.clear();
        // In our own files, that table only repeats the binaries.
        let listed = input
            .build_ids()
            .iter()
            .filter(|_| input.dialect() != Dialect::Frameperf);
        let mut listed: FxHashMap<_, _> = listed.map(|it| (&it.path, it)).collect();
        for binary in input.binaries() {
            let mut binary = binary.clone();
            if let Some(entry) = listed.remove(&binary.path) {
                binary.build_id.clone_from(&entry.build_id);
            }
            self.add(binary);
        }
        for entry in input
            .build_ids()
            .iter()
            .filter(|it| listed.contains_key(&it.path))
        {
            self.add(bare(&entry.path, &entry.build_id, entry.is_kernel));
        }
    }

    /// Gives a mapping of the present input its binary's new identity.
    pub fn identify(&mut self, mmap: &mut Mmap) {
        if mmap.path.starts_with(KERNEL_PATH) {
            return;
        }
        let find = |file: &FileId| self.renamed.get(&(mmap.path.to_vec(), file.clone()));
        let by_path =
            || find(&FileId::Unknown).filter(|_| !matches!(mmap.file, FileId::BuildId(_)));
        let known = find(&mmap.file).or_else(by_path).cloned();
        mmap.file = known.unwrap_or_else(|| self.private(&mmap.file));
    }

    pub fn finish(mut self) -> Vec<EmbeddedBinary> {
        self.rows.iter_mut().for_each(EmbeddedBinary::sort_symbols);
        self.rows
    }

    fn add(&mut self, mut binary: EmbeddedBinary) {
        let file = if binary.kind == BinaryKind::Kernel {
            FileId::Unknown
        } else if binary.build_id.is_empty() {
            self.private(&binary.file)
        } else {
            FileId::BuildId(prefix(&binary.build_id, MAX_BUILD_ID).to_vec())
        };
        let old = std::mem::replace(&mut binary.file, file.clone());
        self.renamed
            .insert((binary.path.clone(), old), file.clone());
        let index = *self
            .indexes
            .entry((binary.path.clone(), file))
            .or_insert(self.rows.len());
        match self.rows.get_mut(index) {
            Some(kept) if kept.symbols.is_empty() && kept.unnamed_functions.is_empty() => {
                *kept = binary;
            }
            Some(kept) => {
                kept.symbols.append(&mut binary.symbols);
                (kept.unnamed_functions).append(&mut binary.unnamed_functions);
            }
            None => self.rows.push(binary),
        }
    }

    /// An identity that no other input has, unless it is a build-id.
    fn private(&self, file: &FileId) -> FileId {
        let (major, minor, inode, generation) = match *file {
            FileId::BuildId(_) => return file.clone(),
            FileId::Unknown => (0, 0, 0, 0),
            FileId::Inode {
                major,
                minor,
                inode,
                generation,
            } => (major, minor, inode, generation),
        };
        // The kernel's generations have 32 bits. Multiplying keeps apart the inputs of an
        // earlier merge.
        let mark = (generation >> 32)
            .wrapping_mul(1021)
            .wrapping_add(self.input as u64 + 1);
        let generation = mark << 32 | generation & u64::from(u32::MAX);
        FileId::Inode {
            major,
            minor,
            inode,
            generation,
        }
    }
}

fn bare(path: &[u8], build_id: &[u8], is_kernel: bool) -> EmbeddedBinary {
    EmbeddedBinary {
        path: path.to_vec(),
        kind: match is_kernel {
            true if path == KERNEL_PATH => BinaryKind::Kernel,
            true => BinaryKind::KernelModule,
            false => BinaryKind::Elf,
        },
        build_id: build_id.to_vec(),
        ..EmbeddedBinary::default()
    }
}
