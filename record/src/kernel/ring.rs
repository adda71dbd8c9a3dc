//! A ring buffer that the kernel fills with records.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use super::perf_event::PerfEvent;
use super::sys;

/// Offsets in `perf_event_mmap_page`.
const HEAD: usize = 1024;
const TAIL: usize = 1032;
const HEADER_SIZE: usize = 8;

pub struct Ring {
    owner: PerfEvent,
    memory: MmapRaw,
    /// The records follow one control page.
    data_offset: usize,
}

impl Ring {
    /// `size` is a power of two, and at least a page.
    pub fn map(owner: PerfEvent, size: usize) -> io::Result<Ring> {
        let data_offset = sys::page_size();
        let mut options = MmapOptions::new();
        let memory = (options.len(data_offset + size)).map_raw(owner.as_fd().as_raw_fd())?;
        Ok(Ring {
            owner,
            memory,
            data_offset,
        })
    }

    pub fn size(&self) -> usize {
        self.memory.len() - self.data_offset
    }

    /// Hands over every record that is there now, giving each one's room back at once.
    pub fn drain(&mut self, mut take: impl FnMut(RingRecord)) {
        let mut tail = self.control(TAIL).load(Ordering::Relaxed);
        let head = tail + unread_bytes(self.control(HEAD).load(Ordering::Acquire), tail);
        while tail < head {
            let header = self.bytes(tail, HEADER_SIZE).word(0);
            let len = (header >> 48).min(head - tail);
            if len < HEADER_SIZE as u64 {
                // No way to find the next record. Never seen, but it must not hang us.
                tail = head;
            } else {
                take(self.bytes(tail, len as usize));
                tail += len;
            }
            self.control(TAIL).store(tail, Ordering::Release);
        }
    }

    fn control(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned, lies in the control page, and is only accessed atomically.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }

    fn bytes(&self, position: u64, len: usize) -> RingRecord<'_> {
        let start = (position % self.size() as u64) as usize;
        let len = len.min(self.size());
        let before_wrap = len.min(self.size() - start);
        // SAFETY: both parts lie in the data pages. They are between the tail and the head, where
        // the kernel does not write until `drain` moves the tail, after their last use.
        unsafe {
            let data = self.memory.as_ptr().add(self.data_offset);
            RingRecord {
                first: std::slice::from_raw_parts(data.add(start), before_wrap),
                second: std::slice::from_raw_parts(data, len - before_wrap),
            }
        }
    }
}

/// A 32-bit kernel's head wraps at 4 GB, which dwarf samples can reach in 16 seconds. It then also
/// reads only the low half of the tail. No ring is that large, so the low halves always suffice.
fn unread_bytes(head: u64, tail: u64) -> u64 {
    (head as u32).wrapping_sub(tail as u32).into()
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.owner.as_fd()
    }
}

/// A record in place: in two parts if it wraps around the ring's end.
#[derive(Clone, Copy)]
pub struct RingRecord<'a> {
    pub first: &'a [u8],
    pub second: &'a [u8],
}

impl RingRecord<'_> {
    pub fn len(&self) -> usize {
        self.first.len() + self.second.len()
    }

    /// The word at a multiple of 8, which never straddles the wrap; 0 past the end.
    pub fn word(&self, offset: usize) -> u64 {
        let rest = match offset.checked_sub(self.first.len()) {
            Some(offset) => self.second.get(offset..),
            None => self.first.get(offset..),
        };
        let bytes = rest.and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u64::from_ne_bytes(*bytes))
    }

    pub fn append_to(&self, out: &mut Vec<u8>, range: Range<usize>) {
        let wrap = self.first.len();
        out.extend_from_slice(&self.first[range.start.min(wrap)..range.end.min(wrap)]);
        out.extend_from_slice(
            &self.second[range.start.max(wrap) - wrap..range.end.max(wrap) - wrap],
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn unread_bytes_are_counted_across_4_gb() {
        let tail = (1 << 32) - 16;
        assert_eq!(super::unread_bytes(tail, tail), 0);
        assert_eq!(super::unread_bytes(tail + 40, tail), 40);
        assert_eq!(super::unread_bytes(24, tail), 40);
    }
}
