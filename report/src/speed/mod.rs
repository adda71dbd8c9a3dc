//! What the loops over millions of frames share. They wait for memory more than they compute.

mod pair_map;
pub mod parallel;

pub use pair_map::PairMap;

/// Goes through items that lie scattered in memory, and fetches each some turns ahead.
pub fn scattered<'a, T>(items: &[&'a T]) -> impl Iterator<Item = &'a T> {
    const AHEAD: usize = 16;
    const CACHE_LINE: usize = 64;
    items.iter().enumerate().map(|(index, &item)| {
        if let Some(&soon) = items.get(index + AHEAD) {
            let start = std::ptr::from_ref(soon).cast::<u8>();
            for line in 0..=size_of::<T>().div_ceil(CACHE_LINE) {
                prefetch_at(start.wrapping_add(line * CACHE_LINE));
            }
        }
        item
    })
}

/// Starts to bring an item into the CPU's cache, and does not wait for it. Any index will do.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_at(items.as_ptr().wrapping_add(index).cast());
}

#[inline(always)]
fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 CPU has this instruction, which is only a hint and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
