//! How the buffers of `frameperf.jar` differ from [`layout`] and [`timing`].
//!
//! Java cannot make a memfd, so a buffer is a deleted file. Each thread has its own tally of each
//! method, and these are handed out in order. The program knows its methods' names, so it chooses
//! among them itself, by the patterns that the recorder gives it.
//!
//! | Word | Holds |
//! |---|---|
//! | [`CHOICE`] | a number that the recorder changes after it has written its patterns |
//! | [`NAMES_USED`] | how many names of sections there are; they fill their table in order |
//! | [`PATTERNS`].. | in a timing buffer: the patterns, with commas between them and NUL at the end |
//! | a key | the offset of a method's name, which ends in NUL and follows the buffer in its file |

use std::ops::Range;

use crate::{layout, timing};

/// How the file's name begins.
pub const FILE_PREFIX: &[u8] = b"frameperf-markers-";
/// Has the patterns for a command that is launched, which must not miss its first calls.
pub const FIRST_CHOICE: &str = "FRAMEPERF_TIME_FUNCTIONS";
/// What stands for a timed method's library.
pub const LIBRARY: &str = "[Java]";

pub const CHOICE: usize = 7;
/// After the head, so that one read from the start yields the names of all events that it counts.
pub const NAMES_USED: usize = 17;
pub const PATTERNS: usize = layout::NAMES;
pub const PATTERN_BYTES: usize = 8 * (layout::RING - PATTERNS) - 1;

/// The words of the first `count` names.
pub fn name_words(count: u64) -> Range<usize> {
    let count = count.min(layout::NAME_COUNT as u64) as usize;
    layout::NAMES..layout::NAMES + count * layout::NAME_WORDS
}

/// The words of the first `count` keys, and those of their tallies.
pub fn table_words(count: u64) -> [Range<usize>; 2] {
    let count = count.min(timing::FUNCTION_COUNT as u64) as usize;
    [
        timing::KEYS..timing::KEYS + count,
        timing::TALLIES..timing::TALLIES + count * timing::TALLY_WORDS,
    ]
}
