//! Slices of one kind, to be found by thread and time.

use crate::capture::Slice;

/// In order of thread and start. Of slices that nest, only the outermost is kept.
#[derive(Default)]
pub struct ByThread<'a>(Vec<&'a Slice>);

impl<'a> ByThread<'a> {
    pub fn new(mut slices: Vec<&'a Slice>) -> Self {
        slices.sort_by_key(|it| (it.tid, it.start, u64::MAX - it.end));
        slices.dedup_by(|next, kept| next.tid == kept.tid && next.start < kept.end);
        Self(slices)
    }

    pub fn all(&self) -> &[&'a Slice] {
        &self.0
    }

    pub fn threads(&self) -> impl Iterator<Item = &[&'a Slice]> {
        self.0.chunk_by(|a, b| a.tid == b.tid)
    }

    pub fn has_thread(&self, tid: u32) -> bool {
        self.0.binary_search_by_key(&tid, |it| it.tid).is_ok()
    }

    /// The place in [`Self::all`] of the slice that a thread was in at some time.
    pub fn around(&self, tid: u32, time: u64) -> Option<usize> {
        let after = (self.0).partition_point(|it| (it.tid, it.start) <= (tid, time));
        let place = after.checked_sub(1)?;
        (self.0[place].tid == tid && time <= self.0[place].end).then_some(place)
    }

    /// Those that began during `outer`, on its thread.
    pub fn inside(&self, outer: &Slice) -> &[&'a Slice] {
        let first = (self.0).partition_point(|it| (it.tid, it.start) < (outer.tid, outer.start));
        let rest = &self.0[first..];
        &rest[..rest.partition_point(|it| it.tid == outer.tid && it.start <= outer.end)]
    }
}
