//! Brings a record into the CPU's cache before it is needed, so that waits overlap.

const CACHE_LINE: usize = 64;
const NEAREST_CACHE: i32 = 0;

/// Starts to fetch all of `items`, and does not wait for them.
#[inline]
pub fn prefetch_all<T>(items: &[T]) {
    let start = items.as_ptr().cast::<u8>();
    let skew = start.addr() % CACHE_LINE;
    for line in 0..(skew + size_of_val(items)).div_ceil(CACHE_LINE) {
        branches::prefetch_read_data::<u8, NEAREST_CACHE>(start.wrapping_add(line * CACHE_LINE));
    }
}
