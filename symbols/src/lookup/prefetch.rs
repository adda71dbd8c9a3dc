//! Brings an item into the CPU's cache before it is needed, so that waits overlap.

const NEAREST_CACHE: i32 = 0;

/// Starts to fetch an item, and does not wait for it. Any index will do.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    branches::prefetch_read_data::<T, NEAREST_CACHE>(items.as_ptr().wrapping_add(index));
}
