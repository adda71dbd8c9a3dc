//! A loop over rows that were sorted by reference.

use frameperf_perfdata::prefetch_all;

/// Goes through items that lie scattered in memory, and fetches each some turns ahead.
pub fn scattered<'a, T>(items: &[&'a T]) -> impl Iterator<Item = &'a T> {
    const AHEAD: usize = 16;
    items.iter().enumerate().map(|(index, &item)| {
        if let Some(&soon) = items.get(index + AHEAD) {
            prefetch_all(std::slice::from_ref(soon));
        }
        item
    })
}
