//! Sends each event to the buffer while a recorder holds the lease, and else to ATrace.

mod atrace;
mod process;

use std::sync::atomic::Ordering::Relaxed;

use crate::layout::{self, Buffer, Slot};

#[cold]
pub fn intern(text: &[u8]) -> u32 {
    process::buffer().map_or(u32::MAX, |buffer| buffer.intern(text))
}

#[inline]
pub fn begin_frame(budget: u64) {
    let is_taken = write(layout::FRAME_BEGIN, budget);
    if let Some(atrace) = atrace::get() {
        atrace.begin_frame(budget, is_taken);
    }
}

#[inline]
pub fn end_frame() {
    write(layout::FRAME_END, 0);
    if let Some(atrace) = atrace::get() {
        atrace.end_frame();
    }
}

#[inline]
pub fn begin_section(id: u32, text: &str) {
    let is_taken = write(layout::SECTION_BEGIN, id.into());
    if let Some(atrace) = atrace::get() {
        atrace.begin_section(|| text, is_taken);
    }
}

/// For a caller that has not kept the name's text, which only ATrace needs.
#[inline]
pub fn begin_section_by_id(id: u32) {
    let is_taken = write(layout::SECTION_BEGIN, id.into());
    if let Some(atrace) = atrace::get() {
        let text = || process::buffer()?.name(id.into());
        atrace.begin_section(
            || text().unwrap_or_else(|| layout::UNNAMED.into()),
            is_taken,
        );
    }
}

#[inline]
pub fn end_section() {
    write(layout::SECTION_END, 0);
    if let Some(atrace) = atrace::get() {
        atrace.end_section();
    }
}

/// Returns whether a recorder takes the event.
#[inline]
fn write(kind: u64, value: u64) -> bool {
    process::buffer().is_some_and(|buffer| {
        let lease = buffer.0[layout::LEASE].load(Relaxed);
        lease != 0 && write_leased(buffer, lease, kind, value)
    })
}

fn write_leased(buffer: Buffer, lease: u64, kind: u64, value: u64) -> bool {
    let time = process::now();
    let end_lease = || buffer.0[layout::LEASE].compare_exchange(lease, 0, Relaxed, Relaxed);
    let has_lapsed = time > lease && end_lease().is_ok();
    buffer.push(Slot {
        time,
        kind: if has_lapsed { layout::LAPSE } else { kind },
        tid: process::tid(),
        value,
    });
    !has_lapsed
}
