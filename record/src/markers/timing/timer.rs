//! Follows one buffer of timed functions.

use std::collections::{HashMap, HashSet};

use frameperf_frames::{Capture, Closed, Slice, TimedFunction};
use frameperf_markers::reader::{Event, Mark, Reader};
use frameperf_markers::timing::{self, Seen, Tally};
use frameperf_markers::{java, layout};

use super::choice::Timing;
use super::code::Code;
use crate::kernel::sys;
use crate::libraries::Function;
use crate::markers::memory::Memory;

/// Totals are stored this often, so that a recorder that dies loses little.
const STORE_INTERVAL_NS: u64 = 250_000_000;

struct Timed {
    seen: Seen,
    function: Function,
    stored: Tally,
}

pub struct Timer {
    pub memory: Memory,
    reader: Reader,
    since: u64,
    /// What was counted for earlier recorders.
    earlier: HashMap<usize, Tally>,
    decided: HashSet<usize>,
    timed: HashMap<usize, Timed>,
    /// The table's and the code's counts of changes, when we last had caught up with them.
    known: (u64, usize),
    /// Of functions that may not be decided yet.
    events: Vec<Event>,
    /// By thread: a call's begin, which its end follows at once.
    begins: HashMap<u32, (usize, u64)>,
    next_store: u64,
    has_given_choice: bool,
}

impl Timer {
    pub fn new(memory: Memory, reader: Reader, since: u64) -> Timer {
        let is_older = memory.buffer().word(layout::CREATED) < since;
        let mut earlier = HashMap::new();
        if let Some(table) = memory.table().filter(|_| is_older) {
            earlier.extend(
                table
                    .functions()
                    .map(|it| (it.index, table.tally(it.index))),
            );
        }
        Timer {
            memory,
            reader,
            since,
            earlier,
            decided: HashSet::new(),
            timed: HashMap::new(),
            known: (0, 0),
            events: Vec::new(),
            begins: HashMap::new(),
            next_store: 0,
            has_given_choice: false,
        }
    }

    /// Asks the app to go on timing, and decides on the functions that it met by the time `up_to`.
    pub fn steer(&mut self, pid: u32, up_to: u64, code: &mut Code, timing: &mut Timing) {
        if !std::mem::replace(&mut self.has_given_choice, true) {
            self.give_choice(timing);
        }
        self.memory.hold_lease(sys::monotonic_time());
        self.memory.refresh_events();
        let mirror = self.memory.mirror.as_ref();
        let Some(table) = self.memory.table() else {
            return;
        };
        timing.has_seen_hooks = true;
        timing.has_seen_java |= mirror.is_some();
        if table.is_full() {
            let warning = "too many functions ran to time them all; instrument fewer files";
            timing.warnings.insert(warning.into());
        }
        // Methods have no addresses that other code could take over.
        let known = (table.known(), mirror.map_or(code.changes(), |_| 0));
        if known == self.known {
            return;
        }
        self.memory.refresh_table();
        let mut has_caught_up = true;
        for seen in table.functions() {
            // Until then, the record of its mapping may still be on its way.
            has_caught_up &= seen.time <= up_to;
            if seen.time > up_to || !self.decided.insert(seen.index) {
                continue;
            }
            let found = match mirror {
                Some(mirror) => mirror.method_name(seen.address).map(java_method),
                None => timing.name_function(code, pid, seen),
            };
            let function = found.filter(|it| timing.includes(it));
            table.set_timed(seen.index, function.is_some());
            if let Some(function) = function {
                if self.earlier.contains_key(&seen.index) {
                    self.memory.store(timing::longest_word(seen.index), 0);
                }
                let stored = Tally::default();
                let timed = Timed {
                    seen,
                    function,
                    stored,
                };
                self.timed.insert(seen.index, timed);
            }
        }
        if known.1 != self.known.1 {
            self.timed.retain(|&index, it| {
                let is_replaced = code.is_replaced(it.seen.address, it.seen.time);
                if is_replaced {
                    table.set_timed(index, false);
                    timing.warnings.insert(format!(
                        "other code was loaded in the place of {}, so calls of both are missing; \
                         keep the library loaded",
                        it.function.library
                    ));
                }
                !is_replaced
            });
        }
        if has_caught_up {
            self.known = known;
        }
    }

    fn give_choice(&self, timing: &Timing) {
        self.memory.store(timing::SHORTEST, timing.shortest_section);
        if let Some(mirror) = &self.memory.mirror {
            let mut patterns = timing.joined_patterns.clone().into_bytes();
            patterns.truncate(java::PATTERN_BYTES);
            patterns.push(0);
            mirror.send(java::PATTERNS, &patterns);
            self.memory.store(java::CHOICE, self.since);
        }
    }

    /// Adds the long calls that ended by the time `up_to`. `our_tid` translates the app's ids.
    pub fn read_calls(
        &mut self,
        pid: u32,
        up_to: u64,
        our_tid: impl Fn(u32) -> u32,
        capture: &mut Capture,
    ) {
        let now = sys::monotonic_time();
        (self.reader).read(self.memory.buffer(), now, &mut self.events);
        // A time that lies far ahead must not hold up the others without bound.
        let least = self
            .events
            .len()
            .saturating_sub(layout::EVENT_COUNT as usize);
        let due = self.events.iter().take_while(|it| it.time <= up_to).count();
        for Event { time, tid, mark } in self.events.drain(..due.max(least)) {
            match mark {
                Mark::CallBegin(index) => {
                    self.begins.insert(tid, (index, time));
                }
                Mark::CallEnd(index) => {
                    let begin = self.begins.remove(&tid).filter(|it| it.0 == index);
                    let call = begin.zip(self.timed.get(&index));
                    capture.slices.extend(call.map(|((_, start), timed)| Slice {
                        pid,
                        tid: our_tid(tid),
                        name: timed.function.name.as_str().into(),
                        start,
                        end: time.max(start),
                        closed: Closed::ByReturn.into(),
                    }));
                }
                Mark::Lost(count) => {
                    self.begins.clear();
                    capture.overflowed_markers = capture.overflowed_markers.saturating_add(count);
                }
                _ => {}
            }
        }
    }

    /// Adds the totals that have changed, if they are due or this is the last chance.
    pub fn read_totals(&mut self, pid: u32, is_last: bool, capture: &mut Capture) {
        let now = sys::monotonic_time();
        let is_due = is_last || now >= self.next_store;
        let Some(table) = self.memory.table().filter(|_| is_due) else {
            return;
        };
        self.next_store = now + STORE_INTERVAL_NS;
        self.memory.refresh_table();
        let is_java = self.memory.mirror.is_some();
        for (index, timed) in &mut self.timed {
            let earlier = self.earlier.get(index).copied().unwrap_or_default();
            let tally = table.tally(*index).since(earlier);
            if std::mem::replace(&mut timed.stored, tally) != tally {
                capture.timed_functions.push(TimedFunction {
                    pid,
                    since: timed.seen.time.max(self.since),
                    name: timed.function.name.clone(),
                    library: timed.function.library.clone(),
                    address: timed.function.address,
                    counter: u64::from(is_java) * (self.memory.file_id << 16 | *index as u64),
                    read_at: now,
                    calls: tally.calls,
                    returns: tally.returns,
                    elapsed: tally.elapsed,
                    overhead: tally.overhead,
                    longest: tally.longest,
                    tiny_calls: tally.tiny_calls,
                });
            }
        }
    }
}

fn java_method(name: String) -> Function {
    Function {
        symbol: name.clone(),
        name,
        library: java::LIBRARY.into(),
        address: 0,
    }
}
