//! Little-endian values in byte slices, with every read checked against the slice's end.

use std::fmt;

/// A view of unaligned little-endian 64-bit words.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Words<'a>(&'a [[u8; 8]]);

impl<'a> Words<'a> {
    pub const EMPTY: Words<'static> = Words(&[]);

    /// Bytes after the last whole word are left out.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Words(bytes.as_chunks().0)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<u64> {
        self.0.get(index).map(|word| u64::from_le_bytes(*word))
    }

    #[inline]
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone + use<'a> {
        self.0.iter().map(|word| u64::from_le_bytes(*word))
    }

    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.0.as_flattened()
    }
}

impl fmt::Debug for Words<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x?}", self.iter().collect::<Vec<_>>())
    }
}

/// The bytes not yet read. A read past the end gives `None`.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, len: u64) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(usize::try_from(len).ok()?)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A word that is there only if `present`; otherwise 0.
    #[inline]
    pub fn u64_if(&mut self, present: bool) -> Option<u64> {
        if present { self.u64() } else { Some(0) }
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Option<Words<'a>> {
        self.take(count.checked_mul(8)?).map(Words::new)
    }

    /// Bytes that follow their 32-bit length.
    #[inline]
    pub fn sized(&mut self) -> Option<&'a [u8]> {
        let len = self.u32()?;
        self.take(len.into())
    }

    pub fn c_string(&mut self) -> Option<&'a [u8]> {
        let len = memchr::memchr(0, self.0)?;
        self.take(len as u64 + 1).map(|bytes| &bytes[..len])
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(until_nul(bytes)).into_owned()
}

/// Appends little-endian values.
pub(crate) trait Put {
    fn put_u16(&mut self, value: u16);
    fn put_u32(&mut self, value: u32);
    fn put_u64(&mut self, value: u64);
    /// `bytes`, then zeros up to `len` in all.
    fn put_padded(&mut self, bytes: &[u8], len: usize);

    fn put_u64_if(&mut self, present: bool, value: u64) {
        if present {
            self.put_u64(value);
        }
    }

    /// A NUL-terminated string, padded to a multiple of `align` bytes.
    fn put_c_string(&mut self, bytes: &[u8], align: usize) {
        let bytes = until_nul(bytes);
        self.put_padded(bytes, (bytes.len() + 1).next_multiple_of(align));
    }
}

impl Put for Vec<u8> {
    fn put_u16(&mut self, value: u16) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u64(&mut self, value: u64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_padded(&mut self, bytes: &[u8], len: usize) {
        let end = self.len() + len;
        self.extend_from_slice(bytes);
        self.resize(end, 0);
    }
}

/// At most the first `len` bytes.
pub(crate) fn prefix(bytes: &[u8], len: usize) -> &[u8] {
    &bytes[..bytes.len().min(len)]
}
