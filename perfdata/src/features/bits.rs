//! The bit of each feature section in the header.

pub const TRACING_DATA: u8 = 1;
pub const BUILD_ID: u8 = 2;
pub const HOSTNAME: u8 = 3;
pub const OS_RELEASE: u8 = 4;
pub const ARCH: u8 = 6;
pub const CPU_COUNT: u8 = 7;
pub const CMDLINE: u8 = 11;
pub const EVENT_DESC: u8 = 12;
pub const DIR_FORMAT: u8 = 24;
pub const COMPRESSED: u8 = 27;
pub const FILE: u8 = 128;
pub const META_INFO: u8 = 129;
pub const DEBUG_UNWIND: u8 = 130;
pub const DEBUG_UNWIND_FILE: u8 = 131;
pub const FILE2: u8 = 132;
pub const INIT_MAP: u8 = 134;
/// Ours: the file offset of each journal entry.
pub const JOURNAL_INDEX: u8 = 200;
