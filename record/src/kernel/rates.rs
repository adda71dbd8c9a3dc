//! Switches all threads between the rate that was asked for and a lower one.
//!
//! The kernel does not pass a new period on to the events that threads have inherited, but it does
//! pass on enabling and disabling. So each thread has a second event, which is usually off.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use frameperf_perfdata::{Attr, AttrFlag, sample_type};

use super::perf_event::PerfEvent;

/// A sample at the lower rate weighs so many of the others.
pub const THINNING: u64 = 4;
/// Below this, a frame has too few samples.
const LOWEST_HERTZ: u64 = 500;

/// The second event, for one whose samples fill a ring within moments.
pub fn sparse_twin(attr: &Attr) -> Option<Attr> {
    let hertz = attr.sample_period() / THINNING;
    let is_heavy = attr.flag(AttrFlag::Freq) && attr.samples(sample_type::STACK_USER);
    (is_heavy && hertz >= LOWEST_HERTZ).then(|| {
        let mut twin = attr.clone();
        twin.set_sample_period(hertz);
        twin
    })
}

#[derive(Default)]
struct Events {
    dense: Vec<Arc<PerfEvent>>,
    sparse: Vec<Arc<PerfEvent>>,
    is_sparse: bool,
}

/// Clones share their events.
#[derive(Clone, Default)]
pub struct Rates(Arc<Mutex<Events>>);

impl Rates {
    pub fn add(&self, event: &Arc<PerfEvent>, is_sparse: bool) {
        let mut events = self.lock();
        match is_sparse {
            true => events.sparse.push(Arc::clone(event)),
            false => events.dense.push(Arc::clone(event)),
        }
    }

    pub fn has_choice(&self) -> bool {
        !self.lock().sparse.is_empty()
    }

    /// Both rates run while `between` does, so that no moment goes unsampled.
    pub fn choose<T>(&self, is_sparse: bool, between: impl FnOnce() -> T) -> T {
        let mut events = self.lock();
        events.is_sparse = is_sparse;
        events.apply(between)
    }

    /// For events that were enabled since, by us or by an exec.
    pub fn restate(&self) {
        let events = self.lock();
        if events.is_sparse {
            events.apply(|| ());
        }
    }

    /// From now on, nothing is enabled here.
    pub fn stop(&self) {
        *self.lock() = Events::default();
    }

    fn lock(&self) -> MutexGuard<'_, Events> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Events {
    fn apply<T>(&self, between: impl FnOnce() -> T) -> T {
        let (on, off) = match self.is_sparse {
            true => (&self.sparse, &self.dense),
            false => (&self.dense, &self.sparse),
        };
        // Twice, since a thread born during the first pass can inherit the old setting. These fail
        // only for a thread that has ended.
        (on.iter().chain(on)).for_each(|it| _ = it.set_enabled(true));
        let outcome = between();
        off.iter().for_each(|it| _ = it.set_enabled(false));
        outcome
    }
}
