//! The buffer of `include/frameperf_timing.h`: a marker buffer, followed by a table of functions.
//!
//! The app knows only addresses. It times each function that it meets, until the recorder has
//! looked up the name and marks the function as ignored. So no call is missed, and no one waits.
//!
//! | Word | Holds |
//! |---|---|
//! | 4 | how long a call must take to be written to the ring, as a begin and an end |
//! | 5, 6 | how many functions are known, and whether one found no room |
//! | 8 to 10 | what the hooks cost; only the app reads these |
//! | `KEYS`.. | a hash table of addresses, whose top bit the recorder sets to ignore a function |
//! | `TALLIES`.. | eight words for each key: when it was first seen, and then its [`Tally`] |

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use crate::layout;

pub const SHORTEST: usize = 4;
const KNOWN: usize = 5;
const IS_FULL: usize = 6;
pub(crate) const FUNCTION_COUNT: usize = 1 << 16;
pub(crate) const KEYS: usize = layout::WORDS;
pub(crate) const TALLIES: usize = KEYS + FUNCTION_COUNT;
pub(crate) const TALLY_WORDS: usize = 8;
const LONGEST: usize = 5;
pub const WORDS: usize = TALLIES + FUNCTION_COUNT * TALLY_WORDS;
pub const BYTES: usize = 8 * WORDS;

const IGNORED: u64 = 1 << 63;
/// Overhead is summed in fractions of a nanosecond.
const TICKS_PER_NS: u64 = 256;

/// Where a function's longest call is kept, which each recorder sets back to 0.
pub fn longest_word(index: usize) -> usize {
    TALLIES + index * TALLY_WORDS + LONGEST
}

/// A function that the app has called.
#[derive(Clone, Copy)]
pub struct Seen {
    pub index: usize,
    pub address: u64,
    pub time: u64,
}

/// Times are nanoseconds of the calls that returned. Recursion counts once.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub calls: u64,
    pub returns: u64,
    pub elapsed: u64,
    /// The part of `elapsed` that the hooks took.
    pub overhead: u64,
    /// Without overhead.
    pub longest: u64,
    /// The calls whose overhead was over a tenth of their time.
    pub tiny_calls: u64,
}

impl Tally {
    pub fn since(self, earlier: Tally) -> Tally {
        Tally {
            calls: self.calls.saturating_sub(earlier.calls),
            returns: self.returns.saturating_sub(earlier.returns),
            elapsed: self.elapsed.saturating_sub(earlier.elapsed),
            overhead: self.overhead.saturating_sub(earlier.overhead),
            longest: self.longest,
            tiny_calls: self.tiny_calls.saturating_sub(earlier.tiny_calls),
        }
    }
}

/// A timing buffer's memory, which may hold anything.
#[derive(Clone, Copy)]
pub struct Table<'a>(pub &'a [AtomicU64; WORDS]);

impl<'a> Table<'a> {
    /// Changes when [`Table::functions`] does.
    pub fn known(self) -> u64 {
        self.0[KNOWN].load(Acquire)
    }

    pub fn is_full(self) -> bool {
        self.0[IS_FULL].load(Relaxed) != 0
    }

    pub fn functions(self) -> impl Iterator<Item = Seen> + 'a {
        (0..FUNCTION_COUNT).filter_map(move |index| {
            let address = self.0[KEYS + index].load(Acquire) & !IGNORED;
            let time = (address != 0).then(|| self.word(index, 0).load(Acquire))?;
            (time != 0).then_some(Seen {
                index,
                address,
                time,
            })
        })
    }

    pub fn set_timed(self, index: usize, is_timed: bool) {
        let key = &self.0[KEYS + index];
        match is_timed {
            true => key.fetch_and(!IGNORED, Relaxed),
            false => key.fetch_or(IGNORED, Relaxed),
        };
    }

    pub fn tally(self, index: usize) -> Tally {
        let [calls, returns, elapsed, ticks, longest, tiny_calls] =
            [1, 2, 3, 4, LONGEST, 6].map(|at| self.word(index, at).load(Acquire));
        Tally {
            calls,
            returns,
            elapsed,
            overhead: ticks / TICKS_PER_NS,
            longest,
            tiny_calls,
        }
    }

    fn word(self, index: usize, at: usize) -> &'a AtomicU64 {
        &self.0[TALLIES + index * TALLY_WORDS + at]
    }
}
