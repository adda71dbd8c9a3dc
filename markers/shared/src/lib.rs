//! `libframeperf.so`: the calls of `frameperf.h`, for any language that can call C.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use frameperf_markers::{layout, raw};

/// Begins a frame on this thread, and ends the one before if it is still open.
// SAFETY: the prefix is ours, and `frameperf.h` keeps its functions of these names static.
#[unsafe(no_mangle)]
pub extern "C" fn frameperf_frame_begin(budget_ns: u64) {
    raw::begin_frame(budget_ns);
}

/// Ends this thread's frame.
// SAFETY: as for `frameperf_frame_begin`.
#[unsafe(no_mangle)]
pub extern "C" fn frameperf_frame_end() {
    raw::end_frame();
}

/// The id of `text`, which is copied and cut to 119 bytes. NULL reads as `(unnamed)`.
///
/// # Safety
///
/// `text` is NULL or ends in NUL.
// SAFETY: as for `frameperf_frame_begin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn frameperf_name(text: *const c_char) -> u32 {
    if text.is_null() {
        return raw::name(layout::UNNAMED.as_bytes());
    }
    // SAFETY: it is not NULL, and the caller promises the NUL.
    raw::name(unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// Begins a section on this thread. An id without a name reads as `(unnamed)`.
// SAFETY: as for `frameperf_frame_begin`.
#[unsafe(no_mangle)]
pub extern "C" fn frameperf_section_begin(name: u32) {
    raw::begin_section(name);
}

/// Ends this thread's innermost section.
// SAFETY: as for `frameperf_frame_begin`.
#[unsafe(no_mangle)]
pub extern "C" fn frameperf_section_end() {
    raw::end_section();
}
