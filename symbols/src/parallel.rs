//! Spreads work over the cores. No result depends on how many there are, or on a thread starting.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Each thread has tables of its own, and they all share one path to memory.
const MOST_THREADS: usize = 8;
/// As much as a main thread has, since demangling recurses deeply.
const STACK_SIZE: usize = 8 << 20;

/// Not rayon's global pool, which panics if a thread cannot start, and would have to be set up by
/// every command. `None` if the caller is to work alone.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = Some(thread_count()).filter(|&count| count > 1)?;
    let pool = ThreadPoolBuilder::new().num_threads(threads);
    pool.stack_size(STACK_SIZE).build().ok()
});

pub fn thread_count() -> usize {
    thread::available_parallelism().map_or(1, |it| it.get().min(MOST_THREADS))
}

/// Has another core start on what will be needed later. Without one, that waits until it is needed.
pub fn ahead(work: impl FnOnce() + Send + 'static) {
    if let Some(pool) = &*POOL {
        pool.spawn(work);
    }
}

/// The result of `work` on each item, in order. A `scratch` is made only when all are in use.
pub fn map<T: Sync, S: Send, R: Send>(
    items: &[T],
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    // rayon's `map_init` would make one for each piece of the work, and they can be large.
    let spares = Mutex::new(Vec::new());
    let spares = || spares.lock().unwrap_or_else(PoisonError::into_inner);
    let work_on = |item| {
        let spare = spares().pop();
        let mut own = spare.unwrap_or_else(&scratch);
        let result = work(&mut own, item);
        spares().push(own);
        result
    };
    if items.len() > 1
        && let Some(pool) = &*POOL
    {
        // Items are few and of unequal cost, so any of them may go to another thread.
        return pool.install(|| items.par_iter().with_max_len(1).map(work_on).collect());
    }
    items.iter().map(work_on).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        for len in [0, 1, 2, 100_000] {
            let items: Vec<u64> = (0..len).collect();
            let doubled = super::map(&items, || (), |(), item| 2 * item);
            assert!(doubled.into_iter().eq((0..len).map(|item| 2 * item)));
        }
    }

    #[test]
    fn there_is_no_more_scratch_than_threads() {
        let made = std::sync::Mutex::new(0);
        super::map(&[(); 10_000], || *made.lock().unwrap() += 1, |(), ()| ());
        assert!((1..=super::thread_count()).contains(&made.into_inner().unwrap()));
    }
}
