//! The copied part of a stack: the only memory that unwinding reads.

pub(crate) struct Stack<'a> {
    /// The sampled stack pointer.
    pub start: u64,
    pub bytes: &'a [u8],
    /// The bits of a return address that are not a pointer authentication code.
    pub code_mask: u64,
    pub pointer_mask: u64,
}

impl Stack<'_> {
    /// Brings these places into the CPU's cache.
    pub fn warm(&self, addresses: impl Iterator<Item = u64>) {
        let offsets = addresses.map(|at| at.wrapping_sub(self.start) as usize);
        let offsets = offsets.filter(|&offset| offset < self.bytes.len());
        offsets.for_each(|offset| frameperf_symbols::lookup::prefetch(self.bytes, offset));
    }

    #[inline]
    pub fn read(&self, address: u64, size: u8) -> Option<u64> {
        let address = address & self.pointer_mask;
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        let rest = self.bytes.get(offset..)?;
        if size == 8 {
            return rest.first_chunk().copied().map(u64::from_le_bytes);
        }
        let mut word = [0; 8];
        let size = usize::from(size);
        word.get_mut(..size)?.copy_from_slice(rest.get(..size)?);
        Some(u64::from_le_bytes(word))
    }
}
