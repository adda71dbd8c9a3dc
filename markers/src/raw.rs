//! The calls of `frameperf.h`, for bindings to languages that cannot hold a guard. The caller ends
//! each frame and section, on the thread that began it.

pub use crate::writer::{
    begin_frame, begin_section_by_id as begin_section, end_frame, end_section,
};

/// The id of `text`, which is cut to 119 bytes and need not be UTF-8.
pub fn name(text: &[u8]) -> u32 {
    crate::writer::intern(text)
}
