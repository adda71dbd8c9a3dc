//! Copies what a Java program writes to its buffer into memory of our own.
//!
//! That buffer is a plain file. If we mapped it, the program could kill us by shrinking it.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use frameperf_markers::java;
use frameperf_markers::layout::{self, Buffer, EVENT_COUNT};

/// A longer name of a method is cut.
const NAME_BYTES: usize = 1024;

pub struct Mirror {
    file: File,
    /// The events before this one are copied, or were overwritten.
    next_event: u64,
    names: u64,
}

impl Mirror {
    pub fn new(file: File) -> Mirror {
        Mirror {
            file,
            next_event: 0,
            names: 0,
        }
    }

    /// Brings the header, the names and the ring up to date.
    pub fn pull_events(&mut self, buffer: Buffer) {
        self.pull(buffer.0, 0..layout::NAMES);
        let (head, names) = (buffer.word(layout::HEAD), buffer.word(java::NAMES_USED));
        if std::mem::replace(&mut self.names, names) != names {
            self.pull(buffer.0, java::name_words(names));
        }
        let first = (self.next_event).clamp(head.saturating_sub(EVENT_COUNT), head);
        let start = 2 * (first % EVENT_COUNT) as usize;
        let end = start + 2 * (head - first) as usize;
        let ring = 2 * EVENT_COUNT as usize;
        for part in [start..end.min(ring), 0..end.saturating_sub(ring)] {
            self.pull(buffer.0, layout::RING + part.start..layout::RING + part.end);
        }
        // An event that is begun but not written yet must be copied again.
        let unwritten = (first..head).find(|&index| buffer.slot(index, 0).is_none());
        self.next_event = unwritten.unwrap_or(head);
    }

    /// Words that the file has lost stay as they were.
    pub fn pull(&self, copy: &[AtomicU64], words: Range<usize>) {
        let mut bytes = vec![0; 8 * words.len()];
        if (self.file.read_exact_at(&mut bytes, 8 * words.start as u64)).is_ok() {
            for (word, bytes) in copy[words].iter().zip(bytes.as_chunks().0) {
                word.store(u64::from_le_bytes(*bytes), Relaxed);
            }
        }
    }

    /// Writes to the program's buffer, from that word on.
    pub fn send(&self, word: usize, bytes: &[u8]) {
        // The program has reserved the room. If it has undone that, it only stays unrecorded.
        let _ = self.file.write_all_at(bytes, 8 * word as u64);
    }

    pub fn method_name(&self, offset: u64) -> Option<String> {
        let mut bytes = [0; NAME_BYTES];
        let len = self.file.read_at(&mut bytes, offset).ok()?;
        let name = bytes[..len].split(|&byte| byte == 0).next()?;
        (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use frameperf_markers::layout::Slot;
    use frameperf_markers::reader::{Mark, Reader};

    use super::*;

    fn words() -> Box<[AtomicU64; layout::WORDS]> {
        let words = Vec::from_iter((0..layout::WORDS).map(|_| AtomicU64::new(0)));
        words.into_boxed_slice().try_into().unwrap()
    }

    /// A program's buffer, and what a recorder reads of it through a file.
    struct Pair {
        theirs: Box<[AtomicU64; layout::WORDS]>,
        ours: Box<[AtomicU64; layout::WORDS]>,
        mirror: Mirror,
        reader: Reader,
    }

    impl Pair {
        fn new() -> Pair {
            let theirs = words();
            Buffer(&theirs).initialize(1, 1);
            Pair {
                reader: Reader::new(Buffer(&theirs), 0).unwrap(),
                mirror: Mirror::new(tempfile::tempfile().unwrap()),
                ours: words(),
                theirs,
            }
        }

        fn begin_frames(&self, budgets: Range<u64>) {
            for value in budgets {
                Buffer(&self.theirs).push(Slot {
                    time: 5,
                    kind: layout::FRAME_BEGIN,
                    tid: 1,
                    value,
                });
            }
        }

        fn read(&mut self) -> Vec<Mark> {
            let bytes = (self.theirs.iter()).flat_map(|it| it.load(Relaxed).to_le_bytes());
            self.mirror.send(0, &Vec::from_iter(bytes));
            self.read_file()
        }

        fn read_file(&mut self) -> Vec<Mark> {
            let mut events = Vec::new();
            self.mirror.pull_events(Buffer(&self.ours));
            self.reader.read(Buffer(&self.ours), 9, &mut events);
            events.into_iter().map(|it| it.mark).collect()
        }
    }

    fn frames(budgets: Range<u64>) -> Vec<Mark> {
        budgets.map(|budget| Mark::FrameBegin { budget }).collect()
    }

    #[test]
    fn events_arrive_once_across_the_end_of_the_ring() {
        let mut pair = Pair::new();
        for budgets in [0..EVENT_COUNT - 2, 0..5, 0..0] {
            pair.begin_frames(budgets.clone());
            assert!(pair.read() == frames(budgets));
        }
        pair.begin_frames(0..EVENT_COUNT + 3);
        let marks = pair.read();
        assert!(marks[0] == Mark::Lost(3) && marks[1..] == frames(3..EVENT_COUNT + 3));
    }

    #[test]
    fn an_event_that_is_written_late_still_arrives() {
        let mut pair = Pair::new();
        pair.begin_frames(0..3);
        let second = pair.theirs[layout::RING + 3].swap(0, Relaxed);
        assert_eq!(pair.read(), [frames(0..1), frames(2..3)].concat());
        pair.theirs[layout::RING + 3].store(second, Relaxed);
        assert_eq!(pair.read(), frames(1..2));
    }

    #[test]
    fn wild_counts_and_a_shrunken_file_yield_no_frames() {
        let mut pair = Pair::new();
        for count in [u64::MAX, 0, 1 << 40, 7] {
            pair.theirs[layout::HEAD].store(count, Relaxed);
            pair.theirs[java::NAMES_USED].store(count, Relaxed);
            assert!(pair.read().iter().all(|it| matches!(it, Mark::Lost(_))));
        }
        pair.mirror.file.set_len(3).unwrap();
        assert_eq!(pair.read_file(), []);
        assert_eq!(pair.mirror.method_name(u64::MAX), None);
    }
}
