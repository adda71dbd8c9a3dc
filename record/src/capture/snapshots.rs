//! The thread that copies the stacks of blocked threads, for a user whose waits the kernel will
//! not sample.
//!
//! `/proc` gives a blocked thread's stack and instruction pointers, and its stack is plain memory.
//! Neither stops nor signals the thread. Both may block their reader, so the drain only asks.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::blocked::{TRIES_IN_A_BURST, Thread};
use crate::kernel::procfs::{self, Place};
use crate::kernel::sys;

/// Older requests are of waits that have probably ended.
const MOST_ROUNDS_WAITING: usize = 4;
const MOST_ANSWERS_WAITING: usize = 512;
/// Lets a thread in a burst of waits, whose CPU the reader may have taken, get to its next.
const PAUSE: Duration = Duration::from_micros(10);

pub struct Snapshot {
    pub pid: u32,
    pub tid: u32,
    /// It holds only if the thread was in one wait for all of this time.
    pub time: Range<u64>,
    pub place: Place,
    /// From the stack pointer up.
    pub stack: Vec<u8>,
}

pub enum Answer {
    Taken(Snapshot),
    /// Comes once for a process, which is then left alone.
    Refused(u32, io::Error),
}

/// Returns the way in for requests, and the way out for the answers, which come in time order.
/// The thread ends when either is dropped.
pub fn start(stack_size: usize) -> io::Result<(SyncSender<Vec<Thread>>, Receiver<Answer>)> {
    let (request, requests) = mpsc::sync_channel::<Vec<Thread>>(MOST_ROUNDS_WAITING);
    let (answer, answers) = mpsc::sync_channel(MOST_ANSWERS_WAITING);
    let thread = std::thread::Builder::new().name("snapshots".into());
    thread.spawn(move || {
        sys::hurry_this_thread();
        let mut reader = Reader {
            scratch: vec![0; stack_size],
            refused: FxHashSet::default(),
        };
        let mut found = requests.iter().flatten().flat_map(|it| reader.answers(it));
        found.try_for_each(|it| answer.send(it))
    })?;
    Ok((request, answers))
}

struct Reader {
    scratch: Vec<u8>,
    refused: FxHashSet<u32>,
}

impl Reader {
    fn answers(&mut self, thread: Thread) -> Vec<Answer> {
        if self.refused.contains(&thread.pid) {
            return Vec::new();
        }
        match self.take_all(thread) {
            Ok(snapshots) => snapshots.into_iter().map(Answer::Taken).collect(),
            // An exiting thread's files belong to root, and then vanish.
            Err(error) if is_refusal(&error) && procfs::has_memory(thread.pid, thread.tid) => {
                self.refused.insert(thread.pid);
                vec![Answer::Refused(thread.pid, error)]
            }
            Err(_) => Vec::new(),
        }
    }

    fn take_all(&mut self, thread: Thread) -> io::Result<Vec<Snapshot>> {
        // Opened first, since the shorter the rest takes, the shorter a wait it fits into.
        let file = File::open(format!("/proc/{}/task/{}/syscall", thread.pid, thread.tid))?;
        let mut snapshots = Vec::from_iter(self.take(thread, &file)?);
        for _ in (1..TRIES_IN_A_BURST).filter(|_| thread.is_in_burst) {
            std::thread::sleep(PAUSE);
            snapshots.extend(self.take(thread, &file)?);
        }
        Ok(snapshots)
    }

    /// `None` if the thread is not blocked.
    fn take(
        &mut self,
        Thread { pid, tid, .. }: Thread,
        file: &File,
    ) -> io::Result<Option<Snapshot>> {
        let start = sys::monotonic_time();
        let Some(place) = procfs::blocked_at(file)? else {
            return Ok(None);
        };
        // By the thread's own id, since the main thread may have ended.
        let len = sys::read_memory(tid, place.sp, &mut self.scratch)?;
        Ok(Some(Snapshot {
            pid,
            tid,
            time: start..sys::monotonic_time(),
            place,
            stack: self.scratch[..len].to_vec(),
        }))
    }
}

/// By the system's rules, or by a kernel that lacks the file or the call.
fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{NotFound, PermissionDenied, Unsupported};
    matches!(error.kind(), PermissionDenied | NotFound | Unsupported)
}
