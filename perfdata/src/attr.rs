//! An event's settings: the kernel's `perf_event_attr`, in a form that any host can use.

use std::fmt;

use crate::bytes::prefix;

/// The fields that a sample holds (`PERF_SAMPLE_*`).
pub mod sample_type {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const WEIGHT: u64 = 1 << 14;
    pub const DATA_SRC: u64 = 1 << 15;
    pub const IDENTIFIER: u64 = 1 << 16;
    pub const TRANSACTION: u64 = 1 << 17;
    pub const REGS_INTR: u64 = 1 << 18;
    pub const PHYS_ADDR: u64 = 1 << 19;
    pub const AUX: u64 = 1 << 20;
    pub const CGROUP: u64 = 1 << 21;
    pub const DATA_PAGE_SIZE: u64 = 1 << 22;
    pub const CODE_PAGE_SIZE: u64 = 1 << 23;
    pub const WEIGHT_STRUCT: u64 = 1 << 24;
}

/// The layout of a counter's value (`PERF_FORMAT_*`).
pub mod read_format {
    pub const TOTAL_TIME_ENABLED: u64 = 1 << 0;
    pub const TOTAL_TIME_RUNNING: u64 = 1 << 1;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

/// The one-bit settings, by their bit number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrFlag {
    Disabled = 0,
    Inherit = 1,
    Pinned = 2,
    Exclusive = 3,
    ExcludeUser = 4,
    ExcludeKernel = 5,
    ExcludeHv = 6,
    ExcludeIdle = 7,
    Mmap = 8,
    Comm = 9,
    Freq = 10,
    InheritStat = 11,
    EnableOnExec = 12,
    Task = 13,
    Watermark = 14,
    MmapData = 17,
    SampleIdAll = 18,
    ExcludeHost = 19,
    ExcludeGuest = 20,
    ExcludeCallchainKernel = 21,
    ExcludeCallchainUser = 22,
    Mmap2 = 23,
    CommExec = 24,
    UseClockid = 25,
    ContextSwitch = 26,
    WriteBackward = 27,
    Namespaces = 28,
    Ksymbol = 29,
    BpfEvent = 30,
    AuxOutput = 31,
    Cgroup = 32,
    TextPoke = 33,
    BuildId = 34,
    InheritThread = 35,
    RemoveOnExec = 36,
}

/// One thing that was sampled. Records name it by one of its `ids`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// With its `:u` or `:k`.
    pub name: String,
    pub attr: Attr,
    pub ids: Vec<u64>,
}

/// A `perf_event_attr` as 128 little-endian bytes, the largest that perf 6.1 reads.
#[derive(Clone, PartialEq, Eq)]
pub struct Attr([u8; Attr::SIZE]);

macro_rules! field {
    ($get:ident, $set:ident, $type:ty, $offset:literal) => {
        #[inline]
        pub fn $get(&self) -> $type {
            <$type>::from_le_bytes(self.bytes_at($offset))
        }

        pub fn $set(&mut self, value: $type) {
            self.0[$offset..][..size_of::<$type>()].copy_from_slice(&value.to_le_bytes());
        }
    };
}

impl Attr {
    pub const SIZE: usize = 128;

    /// Takes an attr of any size: missing fields are zero, and later ones are dropped.
    pub fn from_bytes(bytes: &[u8]) -> Attr {
        let bytes = prefix(bytes, Attr::SIZE);
        let mut attr = Attr([0; Attr::SIZE]);
        attr.0[..bytes.len()].copy_from_slice(bytes);
        attr.0[4..8].copy_from_slice(&(Attr::SIZE as u32).to_le_bytes());
        attr
    }

    pub fn as_bytes(&self) -> &[u8; Attr::SIZE] {
        &self.0
    }

    field!(kind, set_kind, u32, 0);
    field!(config, set_config, u64, 8);
    field!(sample_period, set_sample_period, u64, 16);
    field!(sample_type, set_sample_type, u64, 24);
    field!(read_format, set_read_format, u64, 32);
    field!(flags, set_flags, u64, 40);
    field!(wakeup_watermark, set_wakeup_watermark, u32, 48);
    field!(breakpoint_type, set_breakpoint_type, u32, 52);
    field!(config1, set_config1, u64, 56);
    field!(config2, set_config2, u64, 64);
    field!(branch_sample_type, set_branch_sample_type, u64, 72);
    field!(sample_regs_user, set_sample_regs_user, u64, 80);
    field!(sample_stack_user, set_sample_stack_user, u32, 88);
    field!(clockid, set_clockid, i32, 92);
    field!(sample_max_stack, set_sample_max_stack, u16, 108);

    #[inline]
    pub fn flag(&self, flag: AttrFlag) -> bool {
        self.flags() & (1 << flag as u32) != 0
    }

    pub fn set_flag(&mut self, flag: AttrFlag, on: bool) {
        let others = self.flags() & !(1 << flag as u32);
        self.set_flags(others | u64::from(on) << flag as u32);
    }

    /// Whether samples hold any of these [`sample_type`] fields.
    #[inline]
    pub fn samples(&self, fields: u64) -> bool {
        self.sample_type() & fields != 0
    }

    #[inline]
    fn bytes_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        let mut bytes = [0; N];
        bytes.copy_from_slice(&self.0[offset..offset + N]);
        bytes
    }
}

/// Which word of a record's body holds its event's id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct IdPosition {
    pub in_sample: usize,
    /// In other records, if they have a trailer. The last word is 1.
    pub from_end: Option<usize>,
}

impl IdPosition {
    /// Several events can share a file only if they agree on this.
    pub fn common_to(events: &[Event]) -> Option<IdPosition> {
        let mut positions = events.iter().map(|event| IdPosition::of(&event.attr));
        let first = positions.next()??;
        positions.all(|it| it == Some(first)).then_some(first)
    }

    fn of(attr: &Attr) -> Option<IdPosition> {
        use sample_type::{ADDR, CPU, ID, IDENTIFIER, IP, STREAM_ID, TID, TIME};
        let count = |fields: u64| (attr.sample_type() & fields).count_ones() as usize;
        let (in_sample, from_end) = if attr.samples(IDENTIFIER) {
            (0, 1)
        } else if attr.samples(ID) {
            (count(IP | TID | TIME | ADDR), 1 + count(STREAM_ID | CPU))
        } else {
            return None;
        };
        Some(IdPosition {
            in_sample,
            from_end: attr.flag(AttrFlag::SampleIdAll).then_some(from_end),
        })
    }
}

impl Default for Attr {
    fn default() -> Attr {
        Attr::from_bytes(&[])
    }
}

impl fmt::Debug for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_frequency = self.flag(AttrFlag::Freq);
        let rate = if is_frequency { "frequency" } else { "period" };
        write!(f, "type {}, config {:#x}, ", self.kind(), self.config())?;
        write!(f, "{rate} {}, ", self.sample_period())?;
        write!(f, "sample_type {:#x}, ", self.sample_type())?;
        write!(f, "read_format {:#x}, ", self.read_format())?;
        write!(f, "flags {:#x}, ", self.flags())?;
        write!(f, "sample_regs_user {:#x}, ", self.sample_regs_user())?;
        write!(f, "sample_stack_user {}, ", self.sample_stack_user())?;
        write!(f, "clockid {}", self.clockid())
    }
}
