//! The thread that empties the rings into a bounded pool of batches.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use frameperf_perfdata::Attr;
use rustc_hash::FxHashMap;

use super::batch::{Batch, SAMPLE_ID};
use super::gaps::GapFinder;
use crate::kernel::counters::Source;
use crate::kernel::ring::{Ring, RingRecord};
use crate::kernel::rings::CpuRings;
use crate::kernel::sys::{self, Poller};

/// Short enough that a mapped file is opened while its process lives.
const BATCH_INTERVAL: Duration = Duration::from_millis(25);
const BATCH_SIZE: usize = 512 << 10;
const SPARE_BATCHES: usize = 4;
/// With this much waiting, stacks are shortened; then samples are dropped; then everything is.
const SHORTEN_ABOVE: usize = 24 << 20;
const DROP_SAMPLES_ABOVE: usize = 32 << 20;
const DROP_ALL_ABOVE: usize = 36 << 20;
const SHORT_STACK: usize = 2048;

pub(super) const RECORD_LOST: u32 = 2;
pub(super) const RECORD_SAMPLE: u32 = 9;
const LOST_COUNT: usize = 16;

#[derive(Default)]
struct Shared {
    /// Bytes of the batches that were sent and not yet given back.
    waiting: AtomicUsize,
    spare: Mutex<Vec<Batch>>,
    is_stopping: AtomicBool,
    /// To replace the thread's own, once it meets an id that it does not know.
    newer_sources: Mutex<Option<FxHashMap<u64, Source>>>,
}

pub struct Drain {
    shared: Arc<Shared>,
    batches: Receiver<Batch>,
    /// Closing it wakes the thread.
    wake: Option<PipeWriter>,
}

impl Drain {
    /// `attrs` are those of the sampled events. `time_to_fill` is the least time in which a
    /// sample ring fills, if that is known.
    pub fn start(
        rings: Vec<CpuRings>,
        sources: FxHashMap<u64, Source>,
        attrs: Vec<Attr>,
        time_to_fill: Option<Duration>,
    ) -> io::Result<Drain> {
        let (woken, wake) = io::pipe()?;
        let (sender, batches) = mpsc::channel();
        let shared = Arc::<Shared>::default();
        let copier = Copier {
            shared: Arc::clone(&shared),
            sender,
            sources,
            attrs,
            // A wake-up costs as much as unwinding a few samples.
            wakes_for_samples: time_to_fill.is_none_or(|time| time < BATCH_INTERVAL * 12 / 5),
            batch: Batch::default(),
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

    /// To be called before further events are enabled.
    pub fn set_sources(&self, sources: FxHashMap<u64, Source>) {
        if let Ok(mut newer) = self.shared.newer_sources.lock() {
            *newer = Some(sources);
        }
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
    sources: FxHashMap<u64, Source>,
    attrs: Vec<Attr>,
    wakes_for_samples: bool,
    batch: Batch,
}

impl Copier {
    fn run(mut self, mut rings: Vec<CpuRings>, woken: &PipeReader) {
        sys::hurry_this_thread();
        let descriptors = rings.iter().flat_map(|it| {
            let samples = self.wakes_for_samples.then(|| it.samples.as_fd());
            samples.into_iter().chain([it.side.as_fd()])
        });
        let mut poller = Poller::new(descriptors.chain([woken.as_fd()]));
        let mut sent_at = sys::monotonic_time();
        let mut finders = vec![<[GapFinder; 2]>::default(); rings.len()];
        loop {
            let is_last = self.shared.is_stopping.load(Ordering::Acquire);
            let now = sys::monotonic_time();
            // Samples first: then the mappings that each one needs are in the same batch at the latest.
            for is_side in [false, true] {
                for (it, finders) in rings.iter_mut().zip(&mut finders) {
                    let ring = if is_side {
                        &mut it.side
                    } else {
                        &mut it.samples
                    };
                    let finder = &mut finders[usize::from(is_side)];
                    self.read(ring, it.cpu, is_side, finder);
                    let last_gap = finder.finish(now).filter(|_| is_last);
                    (self.batch.switch_gaps).extend(last_gap.map(|gap| (gap, it.cpu)));
                }
            }
            let age = Duration::from_nanos(now - sent_at);
            if is_last || age >= BATCH_INTERVAL || self.batch.bytes.len() >= BATCH_SIZE {
                self.send(now);
                sent_at = now;
            }
            if is_last {
                return;
            }
            let waited = Duration::from_nanos(now - sent_at);
            poller.wait(BATCH_INTERVAL.saturating_sub(waited) + Duration::from_millis(1));
        }
    }

    fn read(&mut self, ring: &mut Ring, cpu: u32, is_side: bool, finder: &mut GapFinder) {
        ring.drain(|record| {
            let entries = self.batch.entries.len();
            self.take(record, is_side);
            let gap = finder.see(record, self.batch.entries.len() > entries);
            self.batch.switch_gaps.extend(gap.map(|gap| (gap, cpu)));
        });
        finder.end_read(ring.size());
    }

    fn take(&mut self, record: RingRecord, is_side_ring: bool) {
        let waiting = self.shared.waiting.load(Ordering::Relaxed) + self.batch.bytes.len();
        let is_sample = record.word(0) as u32 == RECORD_SAMPLE;
        let source = is_sample
            .then(|| self.source(record.word(SAMPLE_ID)))
            .flatten();
        let losses = &mut self.batch.losses;
        match record.word(0) as u32 {
            RECORD_LOST if is_side_ring => losses.side_records += record.word(LOST_COUNT),
            RECORD_LOST => losses.in_kernel += record.word(LOST_COUNT),
            RECORD_SAMPLE => match source {
                Some(Source::Event(event) | Source::WholeCpuWakeUps(event))
                    if waiting <= DROP_SAMPLES_ABOVE =>
                {
                    let limit = if waiting > SHORTEN_ABOVE {
                        SHORT_STACK
                    } else {
                        usize::MAX
                    };
                    self.batch
                        .push_sample(record, event as u16, &self.attrs[event], limit);
                }
                _ => losses.dropped += 1,
            },
            _ if waiting > DROP_ALL_ABOVE => losses.side_records += 1,
            _ => self.batch.push_side_record(record),
        }
    }

    fn source(&mut self, id: u64) -> Option<Source> {
        self.sources.get(&id).copied().or_else(|| {
            self.sources = self.shared.newer_sources.lock().ok()?.take()?;
            self.sources.get(&id).copied()
        })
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
