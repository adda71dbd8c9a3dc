//! A marker buffer that its app writes to while the recorder reads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};

use frameperf_frames::{Capture, MarkedFrame};
use frameperf_markers::layout::{self, Buffer};
use frameperf_markers::pairing::{Paired, Pairing, What};
use frameperf_markers::reader::Reader;
use frameperf_markers::timing::{self, Table};

/// In a store's index: the recorder looks at the buffer after this store.
const THEN_READ: u32 = 1 << 31;
/// A look can take in a whole ring.
const MOST_READS: usize = 4;
/// The recorder's clock. Seeds count their times from it.
const SINCE: u64 = 1 << 40;
const READ_INTERVAL_NS: u64 = 1_000_000_000;

/// All zeros between inputs. It is too large to make anew for each.
static MEMORY: LazyLock<Mutex<Vec<AtomicU64>>> =
    LazyLock::new(|| Mutex::new((0..timing::WORDS).map(|_| AtomicU64::new(0)).collect()));

/// A list of stores, each a word's index in 4 bytes and its value in 8. Returns the number of
/// frames and sections.
pub fn markers(input: &[u8]) -> usize {
    let memory = MEMORY.lock().unwrap();
    let buffer = Buffer(memory.first_chunk().unwrap());
    let stores = input.as_chunks::<12>().0.iter().map(|store| {
        let index = u32::from_le_bytes(*store.first_chunk().unwrap());
        let word = &memory[(index & !THEN_READ) as usize % timing::WORDS];
        let value = u64::from_le_bytes(*store.last_chunk().unwrap());
        (word, value, index & THEN_READ != 0)
    });

    let (mut reader, mut pairing, mut paired) = (None, Pairing::default(), Paired::default());
    let mut clock = (1..=MOST_READS as u64).map(|it| SINCE + it * READ_INTERVAL_NS);
    for (word, value, is_read) in stores.clone() {
        word.store(value, Relaxed);
        if is_read && let Some(now) = clock.next() {
            reader = reader.or_else(|| Reader::new(buffer, SINCE));
            let mut events = Vec::new();
            if let Some(reader) = &mut reader {
                reader.read(buffer, now, &mut events);
            }
            assert!(events.len() as u64 <= 2 * layout::EVENT_COUNT + 1);
            events.sort_by_key(|event| event.time);
            (events.into_iter()).for_each(|event| pairing.take(event, &mut paired));
        }
    }
    pairing.abandon(None, SINCE + READ_INTERVAL_NS, &mut paired);

    let table = Table(memory.first_chunk().unwrap());
    if table.known() != 0 {
        for seen in table.functions() {
            table.tally(seen.index).since(table.tally(0));
        }
    }
    stores.for_each(|(word, ..)| word.store(0, Relaxed));
    judge(&paired);
    paired.spans.len()
}

fn judge(paired: &Paired) {
    let mut capture = Capture::default();
    for span in &paired.spans {
        assert!(SINCE <= span.start && span.start <= span.end);
        if let What::Frame { budget } = span.what {
            capture.marked_frames.push(MarkedFrame {
                pid: 1,
                tid: span.tid,
                start: span.start,
                end: span.end,
                budget,
                is_unfinished: span.is_unfinished,
                ..MarkedFrame::default()
            });
        }
    }
    crate::frames::judge(&capture);
}
