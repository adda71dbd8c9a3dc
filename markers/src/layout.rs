//! The buffer that an app and its recorders share. `include/frameperf.h` follows it too.
//!
//! It is an array of little-endian 64-bit words, the same for 32-bit and 64-bit programs:
//!
//! | Word | Holds |
//! |---|---|
//! | 0 | [`MAGIC`], stored last |
//! | [`PID`], [`CREATED`] | the owner, and when it made the buffer |
//! | [`LEASE`] | the time up to which events are wanted, or 0; the only word that recorders write |
//! | [`HEAD`] | how many events were ever begun |
//! | [`NAMES`].. | a hash table: each entry is a hash and a text that ends in NUL. An id is an index plus 1 |
//! | [`RING`].. | the newest events, two words each |
//!
//! An event is `lap:8 time:56` and `lap:8 kind:4 tid:22 value:30`. Writers never wait: they
//! overwrite the oldest event. Since each word tells its lap, a reader knows a slot that is not yet
//! written, half written or overwritten, and any number of readers can follow one buffer.
//! Times are nanoseconds of `CLOCK_MONOTONIC`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The name of the memory file.
pub const FILE_NAME: &std::ffi::CStr = c"frameperf-markers";
/// A recorder sets it for a command that it launches. The app sends its buffer, with the whole value
/// as a password, to the abstract Unix socket that the first [`ADDRESS_BYTES`] name.
/// It ends in `+NS` if functions are to be timed, and their calls of so long kept as sections.
pub const INVITATION: &str = "FRAMEPERF_MARKERS";
pub const ADDRESS_BYTES: usize = 26;
/// How long an app goes on writing after it has sent its buffer, or a recorder has ended.
pub const LEASE_NS: u64 = 5_000_000_000;
/// The same after it last heard of a running recorder, which may be paused or starved.
pub const RECORDING_LEASE_NS: u64 = 60_000_000_000;

pub const MAGIC: u64 = u64::from_le_bytes(*b"FRPMARK1");
pub const PID: usize = 1;
pub const CREATED: usize = 2;
pub const LEASE: usize = 3;
/// Away from the lease, whose cache line then stays clean.
pub const HEAD: usize = 16;
pub const NAMES: usize = 32;
pub const NAME_COUNT: usize = 2048;
pub(crate) const NAME_WORDS: usize = 16;
pub const NAME_BYTES: usize = 8 * (NAME_WORDS - 1) - 1;
pub const RING: usize = NAMES + NAME_COUNT * NAME_WORDS;
pub const EVENT_COUNT: u64 = 1 << 17;
pub const WORDS: usize = RING + 2 * EVENT_COUNT as usize;
pub const BYTES: usize = 8 * WORDS;

/// Its value is the budget in nanoseconds, or 0.
pub const FRAME_BEGIN: u64 = 1;
pub const FRAME_END: u64 = 2;
/// Its value is a name's id.
pub const SECTION_BEGIN: u64 = 3;
pub const SECTION_END: u64 = 4;
/// The lease ran out, and the app stopped writing.
pub const LAPSE: u64 = 5;
/// Only in a [timing](crate::timing) buffer. The value is a function's index, and a thread writes
/// both when a call returns.
pub const CALL_BEGIN: u64 = 6;
pub const CALL_END: u64 = 7;
/// Only from the Vulkan layer. Its value tells the program's windows apart.
pub const PRESENT: u64 = 8;

/// What a section is called if its name found no room.
pub const UNNAMED: &str = "(unnamed)";

const TIME_MASK: u64 = (1 << 56) - 1;
const TID_MASK: u64 = (1 << 22) - 1;
const MAX_VALUE: u64 = (1 << 30) - 1;

/// An event as it is stored.
#[derive(Clone, Copy)]
pub struct Slot {
    pub time: u64,
    pub kind: u64,
    pub tid: u32,
    pub value: u64,
}

/// A buffer's memory, which may hold anything.
#[derive(Clone, Copy)]
pub struct Buffer<'a>(pub &'a [AtomicU64; WORDS]);

impl<'a> Buffer<'a> {
    pub fn initialize(self, pid: u32, now: u64) {
        self.0[PID].store(pid.into(), Relaxed);
        self.0[CREATED].store(now, Relaxed);
        self.0[0].store(MAGIC, Release);
    }

    pub fn word(self, index: usize) -> u64 {
        self.0[index].load(Acquire)
    }

    /// Asks for events for the next [`LEASE_NS`].
    pub fn renew_lease(self, now: u64) {
        self.0[LEASE].store(now.saturating_add(LEASE_NS), Relaxed);
    }

    #[inline]
    pub fn push(self, slot: Slot) {
        let (lap, [first, second]) = self.place(self.0[HEAD].fetch_add(1, Release));
        let what = slot.kind << 52 | u64::from(slot.tid) << 30 | slot.value.min(MAX_VALUE);
        first.store(lap | slot.time & TIME_MASK, Relaxed);
        second.store(lap | what, Release);
    }

    /// The event of that number, if its slot holds it. Its time is the one nearest to `near`.
    pub fn slot(self, index: u64, near: u64) -> Option<Slot> {
        let (lap, [first, second]) = self.place(index);
        let (what, time) = (second.load(Acquire), first.load(Relaxed));
        (what & !TIME_MASK == lap && time & !TIME_MASK == lap).then(|| Slot {
            time: near.wrapping_add_signed((time.wrapping_sub(near) << 8) as i64 >> 8),
            kind: what >> 52 & 0xf,
            tid: (what >> 30 & TID_MASK) as u32,
            value: what & MAX_VALUE,
        })
    }

    #[inline]
    fn place(self, index: u64) -> (u64, [&'a AtomicU64; 2]) {
        let at = RING + 2 * (index % EVENT_COUNT) as usize;
        let lap = ((index / EVENT_COUNT) | 0x80) << 56;
        (lap, [&self.0[at], &self.0[at + 1]])
    }

    /// The id of `text`, which is added if it is new. A full table gives an id without a name.
    pub fn intern(self, text: &[u8]) -> u32 {
        let (mut words, mut hash) = ([0; NAME_WORDS], 0xcbf2_9ce4_8422_2325_u64);
        let bytes = text.iter().take(NAME_BYTES).take_while(|&&byte| byte != 0);
        for (at, &byte) in bytes.enumerate() {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            words[1 + at / 8] |= u64::from(byte) << (at % 8 * 8);
        }
        hash |= 1 << 63;
        for step in 0..NAME_COUNT {
            let index = (hash as usize).wrapping_add(step) % NAME_COUNT;
            let entry = self.entry(index);
            let found = entry[0].compare_exchange(0, hash, AcqRel, Acquire);
            if found.is_ok() || found == Err(hash) {
                // Whoever came first may not be done, so all write the same text.
                (1..NAME_WORDS).for_each(|at| entry[at].store(words[at], Release));
                return index as u32 + 1;
            }
        }
        NAME_COUNT as u32 + 1
    }

    pub fn name(self, id: u64) -> Option<Vec<u8>> {
        let index = id.checked_sub(1).filter(|&it| it < NAME_COUNT as u64)?;
        let (hash, words) = self.entry(index as usize).split_first()?;
        let bytes = words.iter().flat_map(|it| it.load(Acquire).to_le_bytes());
        (hash.load(Acquire) != 0).then(|| bytes.take_while(|&byte| byte != 0).collect())
    }

    fn entry(self, index: usize) -> &'a [AtomicU64] {
        &self.0[NAMES + index * NAME_WORDS..][..NAME_WORDS]
    }
}
