//! What the id in a record stands for. Events are opened while other threads read their records,
//! so all of them share one table.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use frameperf_perfdata::Attr;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The sampled event with this index.
    Event(usize),
    /// The first sampled event at its lower rate.
    Sparse,
    /// An event that reports mappings, names, forks and exits, and takes no samples.
    Side,
    /// An event that only reports its thread's switches.
    Switches,
    /// An event that only reports the switches of a whole CPU.
    WholeCpu,
    /// A whole CPU's wake-ups, laid out as the sampled event with this index.
    WholeCpuWakeUps(usize),
    Breakpoint,
}

#[derive(Default)]
struct Table {
    sources: FxHashMap<u64, Source>,
    attrs: Vec<Attr>,
}

/// A handle to the table. Each remembers what it has looked up, so that a record takes no lock.
#[derive(Default)]
pub struct Sources {
    shared: Arc<Mutex<Table>>,
    known: Table,
}

impl Sources {
    pub fn share(&self) -> Sources {
        Sources {
            shared: Arc::clone(&self.shared),
            known: Table::default(),
        }
    }

    /// To be called before the event is enabled.
    pub fn insert(&self, id: u64, source: Source) {
        lock(&self.shared).sources.insert(id, source);
    }

    /// Sets how the kernel lays out the sampled events. The list only ever grows.
    pub fn set_attrs(&self, attrs: Vec<Attr>) {
        lock(&self.shared).attrs = attrs;
    }

    pub fn get(&mut self, id: u64) -> Option<Source> {
        self.known.sources.get(&id).copied().or_else(|| {
            let source = *lock(&self.shared).sources.get(&id)?;
            self.known.sources.insert(id, source);
            Some(source)
        })
    }

    /// That of the first event also lays out the side records.
    pub fn attr(&mut self, event: usize) -> &Attr {
        if event >= self.known.attrs.len() {
            self.known.attrs.clone_from(&lock(&self.shared).attrs);
        }
        &self.known.attrs[event]
    }
}

fn lock(table: &Mutex<Table>) -> MutexGuard<'_, Table> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}
