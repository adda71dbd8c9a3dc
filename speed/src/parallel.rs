//! Spreads work over the cores. No result depends on how many there are, or on a thread starting.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Each thread has tables of its own, and they all share one path to memory.
const MOST_THREADS: usize = 8;
/// As much as a main thread has, since demangling recurses deeply.
const STACK_SIZE: usize = 8 << 20;

pub fn thread_count() -> usize {
    thread::available_parallelism().map_or(1, |it| it.get().min(MOST_THREADS))
}

/// The result of `work` on each item, in order. Each thread makes one `scratch` for all its items.
pub fn map<T: Sync, S, R: Send>(
    items: &[T],
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let (mut results, mut own) = (Vec::new(), None);
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return results;
            };
            results.push((index, work(own.get_or_insert_with(&scratch), item)));
        }
    };
    let threads = match items.len() {
        0 | 1 => 1,
        len => thread_count().min(len),
    };
    let mut results = thread::scope(|scope| {
        let start = |_| {
            thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, take_turns)
                .ok()
        };
        let helpers: Vec<_> = (1..threads).map_while(start).collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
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
}
