//! Follows Binder transactions from the caller to the server and back.
//!
//! The kernel logs each message when it is sent and when it is received, under one id. A reply has
//! an id of its own, and answers the innermost call that its thread is serving. A call that fails
//! logs no reply.

use rustc_hash::FxHashMap;

use super::order;
use crate::capture::{Capture, Closed, Slice};
use crate::traced::{BINDER_REPLY, BINDER_TRANSACTION, BinderCall};

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Call,
    OneWayCall,
    Reply,
    Received,
}

impl Transfer {
    pub fn sent(is_reply: bool, flags: u64) -> Self {
        const ONE_WAY: u64 = 1;
        match (is_reply, flags & ONE_WAY) {
            (true, _) => Transfer::Reply,
            (false, 0) => Transfer::Call,
            (false, _) => Transfer::OneWayCall,
        }
    }
}

struct Entry {
    time: u64,
    tid: u32,
    id: u32,
    transfer: Transfer,
}

#[derive(Default)]
pub struct Log(Vec<Entry>);

impl Log {
    pub fn add(&mut self, time: u64, tid: u32, id: u32, transfer: Transfer) {
        self.0.push(Entry {
            time,
            tid,
            id,
            transfer,
        });
    }

    pub(super) fn times(&mut self) -> impl Iterator<Item = &mut u64> {
        self.0.iter_mut().map(|it| &mut it.time)
    }

    /// Adds the calls and their slices. `last_marker` tells when a thread last wrote a marker.
    pub(super) fn finish(
        mut self,
        end: u64,
        last_marker: impl Fn(u32) -> u64,
        capture: &mut Capture,
    ) {
        order::sort(&mut self.0, |it| it.time);
        let mut calls = Calls::default();
        self.0.into_iter().for_each(|entry| calls.follow(entry));
        let mut add = |name: &str, tid, start, end: u64, closed: Closed| {
            capture.slices.push(Slice {
                pid: capture.thread_pids.get(&tid).copied().unwrap_or(0),
                tid,
                name: name.into(),
                start,
                end: end.max(start),
                closed: closed.into(),
            });
        };
        for call in &calls.all {
            if call.end != 0 {
                let (tid, start) = (call.tid, call.start);
                add(BINDER_TRANSACTION, tid, start, call.end, Closed::ByEnd);
            }
            if call.server_end != 0 {
                let (tid, start) = (call.server_tid, call.server_start);
                add(BINDER_REPLY, tid, start, call.server_end, Closed::ByEnd);
            }
        }
        for (&tid, parts) in &calls.parts {
            for (depth, &part) in parts.iter().enumerate() {
                let (name, start) = match part {
                    Part::Calling(call) => (BINDER_TRANSACTION, calls.all[call].start),
                    Part::Serving(call) => (BINDER_REPLY, calls.all[call].server_start),
                };
                // A caller that went on to write markers is not waiting any more: its call failed.
                let is_innermost_call = name == BINDER_TRANSACTION && depth + 1 == parts.len();
                if !is_innermost_call || last_marker(tid) <= start {
                    add(name, tid, start, end, Closed::Never);
                }
            }
        }
        capture.binder_calls = calls.all;
    }
}

/// What a thread has to do with a call, by its place in [`Calls::all`].
#[derive(Clone, Copy)]
enum Part {
    Calling(usize),
    Serving(usize),
}

enum InFlight {
    Call(usize),
    Reply,
}

#[derive(Default)]
struct Calls {
    all: Vec<BinderCall>,
    in_flight: FxHashMap<u32, InFlight>,
    /// By tid, from the outermost in. A server may call back, so the two parts alternate.
    parts: FxHashMap<u32, Vec<Part>>,
}

impl Calls {
    fn follow(&mut self, entry: Entry) {
        let parts = self.parts.entry(entry.tid).or_default();
        let is_calling = |part: &mut Part| matches!(part, Part::Calling(_));
        if entry.transfer != Transfer::Received {
            // A thread that sends is not waiting, so a call of its that is still open has failed.
            parts.pop_if(is_calling);
        }
        match entry.transfer {
            Transfer::Call | Transfer::OneWayCall => {
                let (call, is_one_way) = (self.all.len(), entry.transfer == Transfer::OneWayCall);
                self.in_flight.insert(entry.id, InFlight::Call(call));
                parts.extend((!is_one_way).then_some(Part::Calling(call)));
                self.all.push(BinderCall {
                    tid: entry.tid,
                    start: entry.time,
                    is_one_way,
                    ..BinderCall::default()
                });
            }
            Transfer::Reply => {
                self.in_flight.insert(entry.id, InFlight::Reply);
                if let Some(Part::Serving(call)) = parts.pop() {
                    self.all[call].server_end = entry.time;
                }
            }
            Transfer::Received => match self.in_flight.remove(&entry.id) {
                Some(InFlight::Call(index)) => {
                    let call = &mut self.all[index];
                    (call.server_tid, call.server_start) = (entry.tid, entry.time);
                    if !call.is_one_way {
                        // The reply to the call before was lost.
                        parts.pop_if(|part| !is_calling(part));
                        parts.push(Part::Serving(index));
                    }
                }
                Some(InFlight::Reply) => {
                    if let Some(Part::Calling(call)) = parts.pop_if(is_calling) {
                        self.all[call].end = entry.time;
                    }
                }
                None => {}
            },
        }
    }
}
