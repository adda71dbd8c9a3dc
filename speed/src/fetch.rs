//! Brings memory into the CPU's cache before it is needed, so that waits overlap.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;

/// Goes through items that lie scattered in memory, and fetches each some turns ahead.
pub fn scattered<'a, T>(items: &[&'a T]) -> impl Iterator<Item = &'a T> {
    const AHEAD: usize = 16;
    items.iter().enumerate().map(|(index, &item)| {
        if let Some(&soon) = items.get(index + AHEAD) {
            prefetch_all(std::slice::from_ref(soon));
        }
        item
    })
}

/// Starts to fetch an item, and does not wait for it. Any index will do.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_at(items.as_ptr().wrapping_add(index).cast());
}

#[inline]
pub fn prefetch_all<T>(items: &[T]) {
    let start = items.as_ptr().cast::<u8>();
    let skew = start.addr() % CACHE_LINE;
    for line in 0..(skew + size_of_val(items)).div_ceil(CACHE_LINE) {
        prefetch_at(start.wrapping_add(line * CACHE_LINE));
    }
}

#[inline(always)]
fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction, which is only a hint and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the same holds for this one on arm64.
    unsafe {
        let address = address.addr();
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}
