//! The thread that copies the Windows stacks of threads under Wine.
//!
//! While such a thread waits, reads a file or runs the graphics driver, it is on another stack,
//! which is all that the kernel copies. Its Windows stack then lies still, and can be read as
//! plain memory. Whether the thread was in a call at that moment is checked later.

use std::io;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use frameperf_unwind::WindowsCall;
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{RECORD_SAMPLE, RECORD_SWITCH, SAMPLE_THREAD};
use crate::kernel::ring::RingRecord;
use crate::kernel::sys;

const ROUND_NS: u64 = 3_000_000;
const STACK_SIZE: usize = 64 << 10;
const MOST_ROUNDS_WAITING: usize = 2;
const MOST_COPIES_WAITING: usize = 256;

pub struct WindowsStack {
    pub tid: u32,
    pub time: Range<u64>,
    /// The thread's latest, which may have returned.
    pub call: WindowsCall,
    /// From the call's stack pointer up.
    pub bytes: Vec<u8>,
}

/// By tid, where Wine saves the registers of each thread's calls.
#[derive(Clone, Default)]
pub struct WineThreads(Arc<Mutex<FxHashMap<u32, u64>>>);

impl WineThreads {
    pub fn add(&self, tid: u32, call: &WindowsCall) {
        // The calls within a callback are saved further down, and are seldom the long ones.
        self.with(|all| {
            let address = all.entry(tid).or_default();
            *address = call.address.max(*address);
        });
    }

    pub fn forget(&self, tid: u32) {
        self.with(|all| all.remove(&tid));
    }

    pub fn is_empty(&self) -> bool {
        self.with(|all| all.is_empty())
    }

    fn with<T>(&self, work: impl FnOnce(&mut FxHashMap<u32, u64>) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The threads that ran in this round. A game has dozens of others, which are left alone.
#[derive(Default)]
pub struct ActiveThreads {
    tids: FxHashSet<u32>,
    last_round: u64,
}

impl ActiveThreads {
    /// Takes any record.
    pub fn see(&mut self, record: RingRecord) {
        let ids = match record.word(0) as u32 {
            RECORD_SAMPLE => record.word(SAMPLE_THREAD),
            RECORD_SWITCH => record.word(8),
            _ => return,
        };
        self.tids.insert((ids >> 32) as u32);
    }

    /// Hands them over if the round is up, and returns the time to the next.
    pub fn send(&mut self, requests: &SyncSender<FxHashSet<u32>>, now: u64) -> Duration {
        // A poll lasts whole milliseconds, so a shorter rest could not be waited for.
        if now.saturating_sub(self.last_round) + 1_000_000 > ROUND_NS {
            self.last_round = now;
            // If the other thread is behind, these calls go without their callers.
            let _ = requests.try_send(std::mem::take(&mut self.tids));
        }
        Duration::from_nanos((self.last_round + ROUND_NS).saturating_sub(now))
    }
}

/// Returns the way in for each round's active threads, and the way out for the copies, which come
/// in time order. The thread ends when either is dropped.
pub fn start(
    threads: WineThreads,
) -> io::Result<(SyncSender<FxHashSet<u32>>, Receiver<WindowsStack>)> {
    let (request, rounds) = mpsc::sync_channel(MOST_ROUNDS_WAITING);
    let (copy, copies) = mpsc::sync_channel(MOST_COPIES_WAITING);
    let thread = std::thread::Builder::new().name("wine".into());
    thread.spawn(move || {
        sys::hurry_this_thread();
        let mut reader = Reader {
            threads,
            scratch: vec![0; STACK_SIZE],
            calls: FxHashMap::default(),
        };
        let mut found = rounds.iter().flat_map(|active| reader.round(&active));
        found.try_for_each(|it| copy.send(it).ok())
    })?;
    Ok((request, copies))
}

struct Reader {
    threads: WineThreads,
    scratch: Vec<u8>,
    /// Those of the threads that were active in the last round.
    calls: FxHashMap<u32, WindowsCall>,
}

impl Reader {
    /// Only a call that has lasted since the last round is worth a copy.
    fn round(&mut self, active: &FxHashSet<u32>) -> Vec<WindowsStack> {
        let earlier = std::mem::take(&mut self.calls);
        let places = self.threads.with(|all| {
            Vec::from_iter(active.iter().filter_map(|tid| Some((*tid, *all.get(tid)?))))
        });
        let calls = places.into_iter();
        (self.calls).extend(calls.filter_map(|(tid, at)| Some((tid, read_call(tid, at)?))));
        let copies = earlier.into_iter();
        copies
            .filter_map(|(tid, call)| self.copy(tid, call))
            .collect()
    }

    fn copy(&mut self, tid: u32, call: WindowsCall) -> Option<WindowsStack> {
        let lasts = || (read_call(tid, call.address)? == call).then_some(());
        let start = sys::monotonic_time();
        lasts()?;
        let len = sys::read_memory(tid, call.sp(), &mut self.scratch).ok()?;
        lasts()?;
        let time = start..sys::monotonic_time();
        // Untouched memory may follow the stack.
        let used = self.scratch[..len].iter().rposition(|&it| it != 0)?;
        Some(WindowsStack {
            tid,
            time,
            call,
            bytes: self.scratch[..len.min(used + 8)].to_vec(),
        })
    }
}

fn read_call(tid: u32, address: u64) -> Option<WindowsCall> {
    let mut bytes = [0; WindowsCall::SIZE];
    let len = sys::read_memory(tid, address, &mut bytes).ok()?;
    WindowsCall::read(address, &bytes[..len])
}
