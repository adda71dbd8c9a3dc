//! The records of the data section, which are also those of the kernel's ring buffers.

mod encode;
pub mod kind;
mod parse;
pub(crate) mod raw;

use crate::bytes::Words;

/// Markers in a call chain: the addresses that follow belong to this context.
pub mod context {
    pub const HYPERVISOR: u64 = -32i64 as u64;
    pub const KERNEL: u64 = -128i64 as u64;
    pub const USER: u64 = -512i64 as u64;
    /// Followed by a cookie: the user part comes in a later record. A reader never hands it out.
    pub const USER_DEFERRED: u64 = -640i64 as u64;
    pub const GUEST: u64 = -2048i64 as u64;
    pub const GUEST_KERNEL: u64 = -2176i64 as u64;
    pub const GUEST_USER: u64 = -2560i64 as u64;
    /// Every value from this one up is a marker.
    pub const MAX: u64 = -4095i64 as u64;
}

/// A mapping record and the build-id section hold no more of a build-id than this.
pub(crate) const MAX_BUILD_ID: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CpuMode {
    #[default]
    Unknown = 0,
    Kernel = 1,
    User = 2,
    /// A hypervisor or a guest.
    Other = 3,
}

/// Whether a call chain reaches its thread's entry point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StackStatus {
    /// A frame-pointer chain, or another tool's file.
    #[default]
    Unknown = 0,
    Whole = 1,
    /// Completed from another sample of the thread.
    Joined = 2,
    Cut = 3,
}

/// Who, when and where: a sample's fields, or another record's trailer. Absent fields are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub pid: u32,
    pub tid: u32,
    pub time: u64,
    pub id: u64,
    pub cpu: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample<'a> {
    pub stamp: Stamp,
    pub mode: CpuMode,
    pub ip: u64,
    pub period: u64,
    pub counters: Counters<'a>,
    /// Leaf first, with [`context`] markers.
    pub callchain: Words<'a>,
    pub raw: &'a [u8],
    /// 0 if there are no user registers, 1 for a 32-bit process, 2 for a 64-bit one.
    pub regs_abi: u64,
    pub regs: Words<'a>,
    /// The valid part of the stack copy.
    pub stack: &'a [u8],
    pub status: StackStatus,
}

/// The counters that were read with a sample. The writer does not store them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters<'a> {
    /// From the first value on; empty if the counters have no ids.
    words: Words<'a>,
    /// In words: from one value to the next, and from a value to its id.
    stride: u8,
    to_id: u8,
}

impl<'a> Counters<'a> {
    /// Each counter's id and its running total. [`crate::Recording::event_of_id`] finds the event.
    pub fn iter(self) -> impl Iterator<Item = (u64, u64)> + use<'a> {
        let starts = (0..self.words.len()).step_by(self.stride.max(1).into());
        starts.filter_map(move |at| {
            self.words
                .get(at + usize::from(self.to_id))
                .zip(self.words.get(at))
        })
    }

    pub fn is_empty(self) -> bool {
        self.words.is_empty()
    }
}

/// What tells a mapped file from another of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum FileId {
    #[default]
    Unknown,
    Inode {
        major: u32,
        minor: u32,
        inode: u64,
        generation: u64,
    },
    BuildId(Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mmap<'a> {
    pub stamp: Stamp,
    pub mode: CpuMode,
    pub pid: u32,
    pub tid: u32,
    pub start: u64,
    pub len: u64,
    pub file_offset: u64,
    pub file: FileId,
    pub prot: u32,
    pub flags: u32,
    pub is_data: bool,
    pub path: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Comm<'a> {
    pub stamp: Stamp,
    pub pid: u32,
    pub tid: u32,
    pub is_exec: bool,
    pub name: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub stamp: Stamp,
    pub pid: u32,
    pub parent_pid: u32,
    pub tid: u32,
    pub parent_tid: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switch {
    pub stamp: Stamp,
    pub is_out: bool,
    pub preempted: bool,
    /// The (pid, tid) on the other side of the switch, when a whole CPU is recorded.
    pub other: Option<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Sample(Sample<'a>),
    Mmap(Mmap<'a>),
    Comm(Comm<'a>),
    Fork(Task),
    Exit(Task),
    Switch(Switch),
    Lost {
        stamp: Stamp,
        count: u64,
    },
    Throttle {
        stamp: Stamp,
    },
    /// `body` is all that follows the header, any trailer included.
    Other {
        kind: u32,
        body: &'a [u8],
    },
}

/// Serves shared and mutable records alike.
macro_rules! stamp_in {
    ($record:expr) => {
        match $record {
            Record::Sample(Sample { stamp, .. })
            | Record::Mmap(Mmap { stamp, .. })
            | Record::Comm(Comm { stamp, .. })
            | Record::Fork(Task { stamp, .. })
            | Record::Exit(Task { stamp, .. })
            | Record::Switch(Switch { stamp, .. })
            | Record::Lost { stamp, .. }
            | Record::Throttle { stamp } => Some(stamp),
            Record::Other { .. } => None,
        }
    };
}

impl Record<'_> {
    #[inline]
    pub fn stamp(&self) -> Option<&Stamp> {
        stamp_in!(self)
    }

    /// Does nothing to a record without a stamp.
    pub fn set_time(&mut self, time: u64) {
        if let Some(stamp) = stamp_in!(self) {
            stamp.time = time;
        }
    }

    /// Makes `span`, which starts out empty, hold the record's time if it has one.
    #[inline]
    pub fn widen(&self, span: &mut std::ops::Range<u64>) {
        let time = self.time();
        if time != 0 {
            span.start = if span.end == 0 {
                time
            } else {
                span.start.min(time)
            };
            span.end = span.end.max(time.saturating_add(1));
        }
    }

    /// 0 if the record has no time.
    #[inline]
    pub fn time(&self) -> u64 {
        self.stamp().map_or(0, |stamp| stamp.time)
    }
}
