//! The vdso has no file, and a kernel has one for 64-bit processes and another for 32-bit ones.

use std::fs::File;
use std::os::unix::fs::FileExt;

use frameperf_perfdata::{FileId, Mmap};
use frameperf_symbols::Binary;

const LARGEST: u64 = 1 << 20;

/// Stands in for an inode, to keep the two apart.
pub fn identity(mmap: &Mmap) -> FileId {
    FileId::Inode {
        major: 0,
        minor: 0,
        inode: if is_64_bit(mmap) { 64 } else { 32 },
        generation: 0,
    }
}

pub fn read(mmap: &Mmap) -> Option<Binary> {
    // Our own copy is there even when the process has ended, or forbids inspection.
    if is_64_bit(mmap) == cfg!(target_pointer_width = "64") {
        return Binary::own_vdso();
    }
    let memory = File::open(format!("/proc/{}/mem", mmap.pid)).ok()?;
    let mut image = vec![0; mmap.len.min(LARGEST) as usize];
    memory.read_exact_at(&mut image, mmap.start).ok()?;
    Binary::from_bytes(image).ok()
}

fn is_64_bit(mmap: &Mmap) -> bool {
    mmap.start > u32::MAX.into()
}
