//! Versions 4 and 5, for one clock and for two: packets with names, and blocks of differences.
//!
//! ART has written three layouts under these numbers. The two here have the same packets:
//!
//! | Its header | A record |
//! |---|---|
//! | ends with zeros | method and action, nanoseconds, CPU time |
//! | has the rate of the CPU's counter | ticks and action, CPU time, an entry's method |
//!
//! The oldest counted microseconds, in other packets. A file is read only if every block fits.

use rustc_hash::FxHashMap;

use frameperf_symbols::leb128;

use super::trace::{ACTION_BITS, Clocks, Cursor, Record, Trace};

const HEADER_LENGTH: usize = 32;
const NANOSECONDS_KEY: &str = "\nelapsed-time-nsec=";
pub const NEXT_STEP: &str = "record it with `am profile start` and no --profiler-output-version";

struct Block<'a> {
    thread: u16,
    records: u64,
    bytes: Cursor<'a>,
}

/// The CPU's counter.
#[derive(Clone, Copy)]
struct Counter {
    start: u64,
    per_second: u64,
}

struct Reader<'a> {
    trace: &'a mut Trace,
    has_two_clocks: bool,
    counter: Option<Counter>,
    /// Records hold small numbers in place of thread ids and of the addresses of methods.
    threads: FxHashMap<u32, u16>,
    methods: FxHashMap<u64, u32>,
    /// For each thread, the calls that have not ended.
    open: FxHashMap<u16, Vec<u32>>,
}

/// `file` begins with the header.
pub fn read(trace: &mut Trace, file: &[u8], version: u16) -> Result<(), String> {
    let mut rest = Cursor(file);
    let header = rest.bytes(HEADER_LENGTH).ok_or("its header is cut")?;
    let [start, first_tick, per_second] =
        [6, 14, 22].map(|at| Cursor(&header[at..]).number(8).unwrap_or(0));
    trace.start = start / 1000;
    let mut reader = Reader {
        trace,
        has_two_clocks: version == 5,
        counter: (per_second > 0).then_some(Counter {
            start: first_tick,
            per_second,
        }),
        threads: FxHashMap::default(),
        methods: FxHashMap::default(),
        open: FxHashMap::default(),
    };
    let mut blocks = Vec::new();
    let summary = reader.packets(rest, &mut blocks);
    let unknown =
        || format!("it is of version {version}, in a layout that is not known; {NEXT_STEP}");
    match &summary {
        Some(text) if text.contains(NANOSECONDS_KEY) => reader.trace.read_text(text),
        Some(_) => return Err(unknown()),
        None if reader.counter.is_some() && reader.has_two_clocks => reader.trace.is_cut = true,
        None => {
            return Err(format!(
                "it is of version {version}, and is cut or in a layout that is not known; pull it \
                 again after `am profile stop`, or {NEXT_STEP}"
            ));
        }
    }
    match (reader.has_two_clocks, reader.trace.clocks) {
        (true, Clocks::Both | Clocks::Unknown) => reader.trace.clocks = Clocks::Both,
        (false, Clocks::Wall | Clocks::ThreadCpu) => {}
        _ => return Err(unknown()),
    }
    (blocks.into_iter().try_for_each(|it| reader.block(it))).ok_or_else(unknown)
}

impl Reader<'_> {
    /// Takes in the names, and returns the summary if the packets lead to it.
    fn packets<'f>(&mut self, mut rest: Cursor<'f>, blocks: &mut Vec<Block<'f>>) -> Option<String> {
        loop {
            match rest.number(1)? {
                0 => {
                    let id = rest.number(4)? as u32;
                    let (thread, name) = (self.thread(id)?, rest.text(2)?);
                    self.trace.threads.insert(thread, (id, name));
                }
                1 => {
                    let method = self.method(rest.number(8)?)?;
                    self.trace
                        .add_method(&format!("{method:x}\t{}", rest.text(2)?));
                }
                2 => {
                    let thread = self.thread(rest.number(4)? as u32)?;
                    let (records, size) = (rest.number(3)?, rest.number(4)?);
                    let bytes = Cursor(rest.bytes(size as usize)?);
                    blocks.push(Block {
                        thread,
                        records,
                        bytes,
                    });
                }
                3 => return rest.text(2),
                _ => return None,
            }
        }
    }

    fn thread(&mut self, id: u32) -> Option<u16> {
        let next = self.threads.len().try_into().ok()?;
        let thread = *self.threads.entry(id).or_insert(next);
        (self.trace.threads.entry(thread)).or_insert_with(|| (id, "unknown".to_owned()));
        Some(thread)
    }

    fn method(&mut self, address: u64) -> Option<u32> {
        let next = self.methods.len().try_into().ok()?;
        Some(*self.methods.entry(address).or_insert(next))
    }

    /// `None` unless its records fill it exactly.
    fn block(&mut self, mut block: Block) -> Option<()> {
        let (mut time, mut cpu_time, mut address) = (0, 0, 0);
        let mut next = |sum: &mut u64, is_signed| {
            *sum = match is_signed {
                true => sum.wrapping_add_signed(leb128::signed(&mut block.bytes.0)?),
                false => sum.wrapping_add(leb128::unsigned(&mut block.bytes.0)?),
            };
            Some(*sum)
        };
        for _ in 0..block.records {
            let has_counter = self.counter.is_some();
            let first = next(if has_counter { &mut time } else { &mut address }, true)?;
            let action = Some(first & u64::from(ACTION_BITS)).filter(|&it| it != 3)?;
            let nanoseconds = match self.counter {
                None => next(&mut time, false)?,
                Some(_) if self.trace.clocks == Clocks::ThreadCpu => first >> 2,
                Some(counter) => counter.nanoseconds_at(first >> 2)?,
            };
            let on_cpu = match self.has_two_clocks {
                true => next(&mut cpu_time, false)?,
                false => nanoseconds,
            };
            let method = if !has_counter {
                self.method(first - action)?
            } else if action == 0 {
                let method = self.method(next(&mut address, true)?)?;
                self.open.entry(block.thread).or_default().push(method);
                method
            } else {
                // Nothing names a call that began before the trace.
                let open = self.open.get_mut(&block.thread).and_then(Vec::pop);
                open.or_else(|| self.method(0))?
            };
            self.trace.records.push(Record {
                thread: block.thread,
                method,
                is_entry: action == 0,
                times: [on_cpu, nanoseconds].map(|it| (it / 1000) as u32),
            });
        }
        block.bytes.0.is_empty().then_some(())
    }
}

impl Counter {
    /// Since the start. Records lack the counter's two highest bits.
    fn nanoseconds_at(self, tick: u64) -> Option<u64> {
        let ticks = u128::from(tick.checked_sub(self.start & u64::MAX >> 2)?);
        (ticks * 1_000_000_000 / u128::from(self.per_second))
            .try_into()
            .ok()
    }
}
