//! Sorting millions of events that are out of order only nearby, as those of several CPUs are.

const SMALLEST_CHUNK: usize = 1 << 14;
/// Bounds the merging where nothing is in order.
const MOST_CHUNKS: usize = 128;

/// A stable sort. Each chunk is sorted while it is in the cache, and merged only with what it
/// overlaps, so it needs little memory besides.
pub fn sort<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let size = SMALLEST_CHUNK.max(items.len() / MOST_CHUNKS);
    for start in (0..items.len()).step_by(size) {
        let end = items.len().min(start + size);
        items[start..end].sort_by_key(&key);
        let first = key(&items[start]);
        let settled = items[..start].partition_point(|it| key(it) <= first);
        items[settled..end].sort_by_key(&key);
    }
}

#[test]
fn chunks_are_merged_as_a_stable_sort_would() {
    let scattered = |index: usize| (index.wrapping_mul(2_654_435_761) % 5000, index);
    let mut items = Vec::from_iter((0..3 * SMALLEST_CHUNK + 7).map(scattered));
    sort(&mut items, |it| it.0);
    assert!(items.is_sorted());
}
