//! The thread that empties the rings into a bounded pool of batches.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::batch::{Batch, Gap, RECORD_LOST, RECORD_SAMPLE, SAMPLE_ID, SAMPLE_THREAD, time_of};
use super::blocked::{BlockedThreads, Thread};
use super::gaps::GapFinder;
use super::shedding::Shedder;
use super::snapshots::{self, Answer};
use super::windows_stacks::{self, ActiveThreads, WindowsStack, WineThreads};
use crate::kernel::ring::{Ring, RingRecord};
use crate::kernel::rings::CpuRings;
use crate::kernel::sources::{Source, Sources};
use crate::kernel::sys::{self, Poller};

/// Short enough that a mapped file is opened while its process lives.
const BATCH_INTERVAL: Duration = Duration::from_millis(25);
const BATCH_SIZE: usize = 512 << 10;
const SPARE_BATCHES: usize = 4;
/// With this much waiting, the rate is lowered; then stacks are shortened; then samples are
/// dropped; then everything is.
const SHED_ABOVE: usize = 16 << 20;
const SHORTEN_ABOVE: usize = 24 << 20;
const DROP_SAMPLES_ABOVE: usize = 32 << 20;
const DROP_ALL_ABOVE: usize = 36 << 20;
const SHORT_STACK: usize = 2048;

const LOST_COUNT: usize = 16;

#[derive(Default)]
struct Shared {
    /// Bytes of the batches that were sent and not yet given back.
    waiting: AtomicUsize,
    spare: Mutex<Vec<Batch>>,
    is_stopping: AtomicBool,
    is_hurried: AtomicBool,
    /// A wake-up costs as much as unwinding a few samples, so it is spared where the rings last.
    wakes_for_samples: AtomicBool,
    /// Set once the stacks of blocked threads are wanted.
    snapshots: OnceLock<SyncSender<Vec<Thread>>>,
    /// Set once a program runs under Wine.
    windows_stacks: OnceLock<SyncSender<FxHashSet<u32>>>,
}

pub struct Drain {
    shared: Arc<Shared>,
    batches: Receiver<Batch>,
    /// Writing to it or closing it wakes the thread.
    wake: Option<PipeWriter>,
}

impl Drain {
    /// `time_to_fill` is the least time in which a sample ring fills, if that is known.
    pub fn start(
        rings: Vec<CpuRings>,
        sources: Sources,
        shedder: Shedder,
        counted_events: usize,
        time_to_fill: Option<Duration>,
    ) -> io::Result<Drain> {
        let (woken, wake) = io::pipe()?;
        let (sender, batches) = mpsc::channel();
        let fills_soon = time_to_fill.is_none_or(|time| time < BATCH_INTERVAL * 12 / 5);
        let shared = Arc::new(Shared {
            wakes_for_samples: fills_soon.into(),
            ..Shared::default()
        });
        let copier = Copier {
            shared: Arc::clone(&shared),
            sender,
            sources,
            shedder,
            counted_events,
            batch: Batch::default(),
            blocked: BlockedThreads::default(),
            active: ActiveThreads::default(),
        };
        let thread = std::thread::Builder::new().name("drain".into());
        thread.spawn(move || copier.run(rings, &woken))?;
        Ok(Drain {
            shared,
            batches,
            wake: Some(wake),
        })
    }

    /// Waits for the next batch, which comes within moments even if it is empty. `None` once the
    /// last one after [`Drain::stop`] was taken.
    pub fn next(&self) -> Option<Batch> {
        self.batches.recv().ok()
    }

    pub fn give_back(&self, mut batch: Batch) {
        self.shared
            .waiting
            .fetch_sub(batch.memory(), Ordering::Relaxed);
        batch.clear();
        if let Ok(mut spare) = self.shared.spare.lock()
            && spare.len() < SPARE_BATCHES
        {
            spare.push(batch);
        }
    }

    /// To be called before events without a highest rate are enabled.
    pub fn expect_bursts(&self) {
        self.shared.wakes_for_samples.store(true, Ordering::Release);
        self.wake();
    }

    /// From now on, has up to `stack_size` bytes copied from the stacks of blocked threads.
    pub fn take_snapshots(&self, stack_size: usize) -> io::Result<Receiver<Answer>> {
        let (requests, answers) = snapshots::start(stack_size)?;
        self.shared.snapshots.get_or_init(|| requests);
        self.wake();
        Ok(answers)
    }

    /// From now on, has the Windows stacks of `threads` copied during their longer calls.
    pub fn copy_windows_stacks(&self, threads: WineThreads) -> io::Result<Receiver<WindowsStack>> {
        let (requests, copies) = windows_stacks::start(threads)?;
        self.shared.windows_stacks.get_or_init(|| requests);
        self.wake();
        Ok(copies)
    }

    /// While hurried, a batch comes every millisecond.
    pub fn set_hurried(&self, is_hurried: bool) {
        if !self.shared.is_hurried.swap(is_hurried, Ordering::AcqRel) && is_hurried {
            self.wake();
        }
    }

    fn wake(&self) {
        // If this fails, the thread has ended or wakes by itself.
        let _ = self.wake.as_ref().map(|mut pipe| pipe.write_all(&[0]));
    }

    /// Has the rings read one last time.
    pub fn stop(&mut self) {
        self.shared.is_stopping.store(true, Ordering::Release);
        self.wake = None;
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Copier {
    shared: Arc<Shared>,
    sender: Sender<Batch>,
    sources: Sources,
    shedder: Shedder,
    counted_events: usize,
    batch: Batch,
    blocked: BlockedThreads,
    active: ActiveThreads,
}

impl Copier {
    fn run(mut self, mut rings: Vec<CpuRings>, mut woken: &PipeReader) {
        sys::hurry_this_thread();
        let mut pollers = [false, true].map(|wakes_for_samples| {
            let descriptors = rings.iter().flat_map(|it| {
                let samples = wakes_for_samples.then(|| it.samples.as_fd());
                samples.into_iter().chain([it.side.as_fd()])
            });
            Poller::new([woken.as_fd()].into_iter().chain(descriptors))
        });
        let mut sent_at = sys::monotonic_time();
        let mut finders = vec![<[GapFinder; 2]>::default(); rings.len()];
        loop {
            let is_last = self.shared.is_stopping.load(Ordering::Acquire);
            let now = sys::monotonic_time();
            // Samples first: then the mappings that each one needs are in the same batch at the latest.
            for (it, [finder, _]) in rings.iter_mut().zip(&mut finders) {
                self.read(&mut it.samples, it.cpu, false, finder);
            }
            for (it, [_, finder]) in rings.iter_mut().zip(&mut finders) {
                self.read(&mut it.side, it.cpu, true, finder);
            }
            let is_behind = self.shared.waiting.load(Ordering::Relaxed) > SHED_ABOVE;
            self.shedder.adapt(now, is_behind);
            let requests = self.shared.windows_stacks.get();
            let next_copies = requests.map(|it| self.active.send(it, sys::monotonic_time()));
            let next_round = self
                .ask_for_snapshots()
                .into_iter()
                .chain(next_copies)
                .min();
            let interval = match self.shared.is_hurried.load(Ordering::Acquire) {
                true => Duration::ZERO,
                false => BATCH_INTERVAL,
            };
            let age = Duration::from_nanos(now - sent_at);
            if is_last || age >= interval || self.batch.bytes.len() >= BATCH_SIZE {
                self.send(now);
                sent_at = now;
            }
            if is_last {
                return;
            }
            let waited = Duration::from_nanos(now - sent_at);
            let wakes_for_samples = self.shared.wakes_for_samples.load(Ordering::Acquire);
            let poller = &mut pollers[usize::from(wakes_for_samples)];
            let next_batch = interval.saturating_sub(waited) + Duration::from_millis(1);
            poller.wait(next_round.map_or(next_batch, |it| it.min(next_batch)));
            if poller.is_first_ready() {
                // The byte has done its work by waking us.
                let _ = woken.read(&mut [0]);
            }
        }
    }

    /// Returns how soon to do so again, if snapshots are wanted.
    fn ask_for_snapshots(&mut self) -> Option<Duration> {
        let (requests, now) = (self.shared.snapshots.get()?, sys::monotonic_time());
        // A poll lasts whole milliseconds, so a shorter rest could not be waited for.
        if self.blocked.time_to_next_round(now) < Duration::from_millis(1) {
            let chosen = self.blocked.choose(now);
            if !chosen.is_empty() {
                // If the other thread is far behind, these waits go without their stacks.
                let _ = requests.try_send(chosen);
            }
        }
        Some(self.blocked.time_to_next_round(now))
    }

    fn read(&mut self, ring: &mut Ring, cpu: u32, is_in_side_ring: bool, finder: &mut GapFinder) {
        let note = |batch: &mut Batch, time: Option<Range<u64>>, finder: &GapFinder| {
            if let Some(time) = time {
                batch.push_gap(Gap {
                    time,
                    cpu,
                    is_in_side_ring,
                    hides_switches: finder.has_switches,
                });
            }
        };
        let follows_waits = self.shared.snapshots.get().is_some();
        let follows_wine = self.shared.windows_stacks.get().is_some();
        ring.drain(|record| {
            if follows_wine {
                self.active.see(record);
            }
            if follows_waits {
                self.blocked.see(record);
            }
            let is_kept = self.take(record, is_in_side_ring);
            note(&mut self.batch, finder.see(record, is_kept), finder);
        });
        let last_gap = finder.end_read(ring.size(), sys::monotonic_time);
        note(&mut self.batch, last_gap, finder);
    }

    /// Returns false if the record is lost.
    fn take(&mut self, record: RingRecord, is_side_ring: bool) -> bool {
        let waiting = self.shared.waiting.load(Ordering::Relaxed) + self.batch.bytes.len();
        let kind = record.word(0) as u32;
        let mut source = (kind == RECORD_SAMPLE).then(|| self.sources.get(record.word(SAMPLE_ID)));
        if let Some(Some(first @ (Source::Event(0) | Source::Sparse))) = &mut source {
            let (is_sparse, pid) = (*first == Source::Sparse, record.word(SAMPLE_THREAD) as u32);
            if !self.shedder.counts(is_sparse, pid, time_of(record)) {
                return true;
            }
            self.batch.losses.sparse += u64::from(is_sparse);
            *first = Source::Event(0);
        }
        let most_waiting = match is_side_ring {
            true => DROP_ALL_ABOVE,
            false => DROP_SAMPLES_ABOVE,
        };
        let losses = &mut self.batch.losses;
        match source {
            _ if kind == RECORD_LOST && is_side_ring => {
                losses.side_records += record.word(LOST_COUNT);
            }
            _ if kind == RECORD_LOST => losses.in_kernel += record.word(LOST_COUNT),
            Some(Some(Source::Event(event) | Source::WholeCpuWakeUps(event)))
                if waiting <= most_waiting =>
            {
                let limit = match waiting > SHORTEN_ABOVE {
                    true => SHORT_STACK,
                    false => usize::MAX,
                };
                let attr = self.sources.attr(event);
                self.batch.push_sample(record, event as u16, attr, limit);
                return true;
            }
            Some(Some(Source::Breakpoint)) if waiting <= DROP_ALL_ABOVE => {
                self.batch.push_hit(record);
                return true;
            }
            Some(Some(Source::Event(event))) if event >= self.counted_events => {}
            Some(_) if !is_side_ring => losses.dropped += 1,
            None if waiting <= DROP_ALL_ABOVE => {
                self.batch.push_side_record(record);
                return true;
            }
            _ => losses.side_records += 1,
        }
        false
    }

    fn send(&mut self, drained_at: u64) {
        // Under pressure, a batch a quarter full would waste the pool.
        let is_pressed = self.shared.waiting.load(Ordering::Relaxed) > SHORTEN_ABOVE / 2;
        if is_pressed {
            self.batch.bytes.shrink_to_fit();
        }
        let spare = self
            .shared
            .spare
            .lock()
            .ok()
            .and_then(|mut spare| spare.pop());
        let mut batch = std::mem::replace(&mut self.batch, spare.unwrap_or_default());
        batch.drained_at = drained_at;
        batch.drained_in = sys::monotonic_time() - drained_at;
        self.shared
            .waiting
            .fetch_add(batch.memory(), Ordering::Relaxed);
        // Without a receiver the recorder is ending, and has asked us to stop.
        let _ = self.sender.send(batch);
    }
}
