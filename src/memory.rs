//! Turns a lack of memory into a message. Rust would abort, with no word of what to do.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
pub mod huge_pages;

#[cfg(not(target_os = "linux"))]
use std::alloc::System as Source;
use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

#[cfg(target_os = "linux")]
use self::huge_pages::Allocator as Source;

const MESSAGE: &[u8] =
    b"frameperf: error: out of memory; allow more (see ulimit -v and -d), or use a smaller input\n";

struct Checked;

#[global_allocator]
static ALLOCATOR: Checked = Checked;

// SAFETY: each call goes to one allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for Checked {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller makes the same promises.
        granted(unsafe { Source.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { Source.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above, and all memory came from that allocator.
        granted(unsafe { Source.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { Source.dealloc(memory, layout) }
    }
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        give_up();
    }
    memory
}

/// Allocates nothing.
#[cold]
fn give_up() -> ! {
    let _ = std::io::stderr().write_all(MESSAGE);
    std::process::exit(1)
}
