//! Lets a report's large tables lie in huge pages, which Linux mostly gives only on request.
//!
//! Those tables take hundreds of megabytes and are read at random. In small pages, filling them
//! faults every 4 KB, and most look-ups also miss the CPU's cache of page addresses.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

const HUGE_PAGE: usize = 2 << 20;
const SMALLEST_PAGE: usize = 4096;

static WANTS_HUGE_PAGES: AtomicBool = AtomicBool::new(false);

/// Not for the recorder, which counts on buffers that take memory only as far as they are used.
pub fn enable() {
    WANTS_HUGE_PAGES.store(true, Ordering::Relaxed);
}

/// Gives each large block a mapping of its own, and leaves the rest to the system's allocator.
pub(super) struct Allocator;

/// The length of a large block's mapping. The kernel aligns those that are whole huge pages long.
fn mapped_len(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE && align <= SMALLEST_PAGE).then(|| size.next_multiple_of(HUGE_PAGE))
}

fn map_zeroed(len: usize) -> *mut u8 {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping, at a place of the kernel's choice, touches no other memory.
    let block = unsafe { libc::mmap(ptr::null_mut(), len, access, kind, -1, 0) };
    if block != libc::MAP_FAILED && WANTS_HUGE_PAGES.load(Ordering::Relaxed) {
        // SAFETY: this advice changes no contents, and a refusal only costs time.
        unsafe { libc::madvise(block, len, libc::MADV_HUGEPAGE) };
    }
    or_null(block)
}

fn or_null(block: *mut libc::c_void) -> *mut u8 {
    match block {
        libc::MAP_FAILED => ptr::null_mut(),
        block => block.cast(),
    }
}

// SAFETY: a block's layout alone says who owns it, so each goes back to where it came from.
// A mapping is zeroed, aligned to a page, and at least as long as its block.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match mapped_len(layout.size(), layout.align()) {
            Some(len) => map_zeroed(len),
            // SAFETY: the caller's promises are passed on.
            None => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match mapped_len(layout.size(), layout.align()) {
            Some(len) => map_zeroed(len),
            // SAFETY: the caller's promises are passed on.
            None => unsafe { System.alloc_zeroed(layout) },
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped_len(layout.size(), layout.align()) {
            // SAFETY: this is the block's whole mapping, which the caller no longer uses.
            Some(len) => _ = unsafe { libc::munmap(block.cast(), len) },
            // SAFETY: the system's allocator made this block, with this layout.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let align = layout.align();
        match (mapped_len(layout.size(), align), mapped_len(size, align)) {
            // SAFETY: the system's allocator made this block, with this layout.
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (Some(old), Some(new)) => {
                // SAFETY: this is the block's whole mapping. It stays as it is on failure.
                or_null(unsafe { libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE) })
            }
            // SAFETY: the caller vouches for the new size. Both blocks hold the bytes that are
            // copied, and they do not overlap.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, align));
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_bytes_as_it_grows_and_shrinks() {
        enable();
        let pattern: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(HUGE_PAGE / 50);
        let mut block = Vec::new();
        let sizes = [9, HUGE_PAGE - 1, HUGE_PAGE, HUGE_PAGE + 1, 5 * HUGE_PAGE];
        for size in sizes {
            block.reserve_exact(size - block.len());
            block.extend_from_slice(&pattern[block.len()..size]);
            assert!(block == pattern[..size]);
        }
        for size in sizes.into_iter().rev() {
            block.truncate(size);
            block.shrink_to_fit();
            assert!(block == pattern[..size]);
        }
        assert!(vec![0_u64; HUGE_PAGE].iter().all(|&word| word == 0));
        assert!(map_zeroed(usize::MAX / 2).is_null());
    }
}
