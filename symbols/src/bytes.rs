//! Shared, immutable bytes, so that parsed tables can keep their file alive.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::{fmt, io};

use memmap2::Mmap;

enum Storage {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

/// Part of a mapped file or of an owned buffer. Cloning copies no data.
#[derive(Clone)]
pub struct Bytes {
    storage: Arc<Storage>,
    range: Range<usize>,
}

impl Bytes {
    pub fn map(file: &File) -> io::Result<Bytes> {
        // SAFETY: the mapping is read-only and every access is bounds-checked. Another process
        // can still rewrite the file; those who hold one for long ask `Binary::is_intact` first.
        let mapping = unsafe { Mmap::map(file)? };
        Ok(Bytes {
            range: 0..mapping.len(),
            storage: Arc::new(Storage::Mapped(mapping)),
        })
    }

    /// `len` bytes from `offset`, if they are all there.
    pub fn slice(&self, offset: u64, len: u64) -> Option<Bytes> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(len.try_into().ok()?)?;
        (end <= self.range.end).then(|| Bytes {
            storage: Arc::clone(&self.storage),
            range: start..end,
        })
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(buffer: Vec<u8>) -> Bytes {
        Bytes {
            range: 0..buffer.len(),
            storage: Arc::new(Storage::Owned(buffer)),
        }
    }
}

impl Default for Bytes {
    fn default() -> Bytes {
        Vec::new().into()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let whole: &[u8] = match &*self.storage {
            Storage::Mapped(mapping) => mapping,
            Storage::Owned(buffer) => buffer,
        };
        &whole[self.range.clone()]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({} bytes)", self.range.len())
    }
}

/// `Bytes` with a reference count of their own. Threads that share one slow each other down.
#[derive(Clone, Debug)]
pub(crate) struct OwnHandle(Arc<Bytes>);

impl From<Bytes> for OwnHandle {
    fn from(bytes: Bytes) -> OwnHandle {
        OwnHandle(Arc::new(bytes))
    }
}

impl Deref for OwnHandle {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

// SAFETY: the data lies behind an `Arc` and is never changed, so moving a handle leaves it in place.
unsafe impl stable_deref_trait::StableDeref for OwnHandle {}
// SAFETY: a clone shares the same `Bytes`.
unsafe impl stable_deref_trait::CloneStableDeref for OwnHandle {}

/// Bytes of a binary, with the address at which they are loaded.
#[derive(Clone, Debug)]
pub struct Section {
    pub address: u64,
    pub data: Bytes,
}
