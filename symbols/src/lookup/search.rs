//! Searches a large sorted table that is not in the CPU's cache.

/// A binary search waits for memory at every halving. This many parts are probed at once instead.
const PARTS: usize = 16;

/// As [`slice::partition_point`].
#[inline]
pub fn partition_point<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let (mut start, mut rest) = (0, items);
    while rest.len() > PARTS {
        let size = rest.len().div_ceil(PARTS);
        let lasts = rest.chunks_exact(size).map(|part| &part[size - 1]);
        let skipped = size * lasts.filter(|last| is_before(last)).count();
        start += skipped;
        rest = &rest[skipped..rest.len().min(skipped + size)];
    }
    start + rest.iter().filter(|item| is_before(item)).count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_every_boundary_in_tables_of_any_length() {
        for len in (0..300).chain([4096, 4097]) {
            let items: Vec<usize> = (0..len).collect();
            for boundary in 0..=len {
                assert_eq!(
                    super::partition_point(&items, |&it| it < boundary),
                    boundary
                );
            }
        }
    }
}
