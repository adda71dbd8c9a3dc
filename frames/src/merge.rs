//! Joining captures: successive dumps overlap, or leave a gap when the ring turned over.

use std::collections::BTreeMap;

use crate::{Capture, Closed, FrameStats, Gap, Layer, Summary, TimedFunction};

/// The rows that framestats keeps for a window, less the slot being written.
const FULL_RING: usize = 119;

#[derive(Clone, Copy)]
enum Known {
    InAnyOrder,
    Sorted,
}

impl Known {
    /// Takes out the items that `later` ones may repeat or precede, and adds those to them.
    fn overlap<T, K: Ord>(
        self,
        items: &mut Vec<T>,
        later: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Vec<T> {
        let settled = match (self, later.iter().map(&key).min()) {
            (Known::InAnyOrder, _) => 0,
            (Known::Sorted, Some(first)) => items.partition_point(|it| key(it) < first),
            (Known::Sorted, None) => items.len(),
        };
        items.drain(settled..).chain(later).collect()
    }
}

impl Capture {
    /// Adds a later capture. Repeats are dropped and gaps are noted.
    pub fn merge(&mut self, other: Capture) {
        self.add(other, Known::InAnyOrder);
    }

    /// The same as merging each of `parts` in turn, in time that does not grow with their square.
    pub fn merged(parts: impl IntoIterator<Item = Capture>) -> Capture {
        let mut all = Capture::default();
        (parts.into_iter()).for_each(|part| all.add(part, Known::Sorted));
        all
    }

    fn add(&mut self, other: Capture, order: Known) {
        let (known, offered) = (self.observations(), other.observations());
        self.note_gaps(&other);
        self.gaps.extend(other.gaps);
        self.gaps.sort();
        self.gaps.dedup();
        if other.refresh_period != 0 {
            self.refresh_period = other.refresh_period;
        }
        other.warnings.into_iter().for_each(|it| self.warn(it));
        join(&mut self.rows, other.rows, order, row_key);
        join(&mut self.marked_frames, other.marked_frames, order, |it| {
            (it.start, it.pid, it.tid)
        });
        join(&mut self.sched, other.sched, order, |it| {
            (it.time, it.kind, it.tid, it.waker)
        });
        self.thread_names.extend(other.thread_names);
        // Counters only grow, so a function's last reading holds all the others.
        self.timed_functions.extend(other.timed_functions);
        let run = |it: &TimedFunction| (it.pid, it.since, it.address, it.library.clone());
        (self.timed_functions).sort_by_cached_key(|it| (run(it), u64::MAX - it.read_at));
        (self.timed_functions).dedup_by_key(|it| run(it));
        let mut slices = order.overlap(&mut self.slices, other.slices, |it| it.start);
        // Parents come before their children, and a whole copy before an unfinished one.
        slices.sort_by_key(|it| (it.start, it.pid, it.tid, u64::MAX - it.end));
        slices.dedup_by(|next, kept| {
            (next.start, next.tid, &next.name) == (kept.start, kept.tid, &kept.name)
                && (next.end == kept.end || next.closed() == Closed::Never)
        });
        self.slices.append(&mut slices);
        for layer in other.layers {
            match self.layers.iter_mut().find(|it| it.name == layer.name) {
                Some(known) => known.merge(layer),
                None => self.layers.push(layer),
            }
        }
        // Counters only grow, so the largest reading of a run holds all the others.
        self.summaries.extend(other.summaries);
        self.summaries
            .sort_by(|a, b| a.run().cmp(&b.run()).then(b.total.cmp(&a.total)));
        self.summaries
            .dedup_by(|next, kept| next.run() == kept.run());
        // The same dump again has no new losses either.
        if offered == 0 || self.observations() > known {
            self.lost_frames = self.lost_frames.saturating_add(other.lost_frames);
            self.overflowed_markers =
                (self.overflowed_markers).saturating_add(other.overflowed_markers);
            self.unbalanced_sections =
                (self.unbalanced_sections).saturating_add(other.unbalanced_sections);
        }
    }

    fn observations(&self) -> usize {
        let presents: usize = self.layers.iter().map(|it| it.presents.len()).sum();
        self.rows.len() + self.slices.len() + self.marked_frames.len() + presents
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A full ring that shares no row with what came before has turned over, unless the process's
    /// frame counter grew by no more than the new rows.
    fn note_gaps(&mut self, later: &Capture) {
        let mut windows: BTreeMap<_, Vec<&FrameStats>> = BTreeMap::new();
        for row in &later.rows {
            windows.entry((row.pid, row.window)).or_default().push(row);
        }
        let mut new_rows: BTreeMap<u32, u64> = BTreeMap::new();
        let mut gaps: BTreeMap<u32, Vec<Gap>> = BTreeMap::new();
        for ((pid, window), rows) in windows {
            let mut known = self.rows.iter().rev();
            let last = known.find(|it| (it.pid, it.window) == (pid, window));
            let is_new = |row: &&&FrameStats| last.is_none_or(|it| row_key(row) > row_key(it));
            let new = rows.iter().filter(is_new).count();
            *new_rows.entry(pid).or_default() += new as u64;
            if let Some(last) = last.filter(|_| new == rows.len() && new >= FULL_RING) {
                let (start, end) = (last.completed, rows[0].intended_vsync);
                gaps.entry(pid).or_default().push(Gap { start, end });
            }
        }
        for (pid, gaps) in gaps {
            let drawn = later
                .summaries
                .iter()
                .find(|it| it.pid == pid)
                .and_then(|now| {
                    let before = self.summaries.iter().find(|it| it.run() == now.run())?;
                    now.total.checked_sub(before.total)
                });
            let lost = drawn.map(|drawn| drawn.saturating_sub(new_rows[&pid]));
            if lost != Some(0) {
                self.gaps.extend(gaps);
                self.lost_frames = self.lost_frames.saturating_add(lost.unwrap_or(0));
            }
        }
    }
}

impl Summary {
    /// What all readings of one run of the counters share.
    fn run(&self) -> (&str, u64, u32, &str, u64) {
        (&self.package, self.since, self.pid, &self.version, self.uid)
    }
}

impl Layer {
    fn merge(&mut self, mut other: Layer) {
        if other.presents.is_empty() {
            return;
        }
        self.pid = self.pid.max(other.pid);
        if self.presents.is_empty() || other.presents.first() < self.presents.first() {
            other.pid = self.pid;
            std::mem::swap(self, &mut other);
        }
        if let (Some(&start), Some(&end)) = (self.presents.last(), other.presents.first()) {
            // With no present in common, nothing shows that the screen stood still between them.
            if start < end && end - start > self.refresh_period.saturating_mul(3) / 2 {
                self.gaps.push(Gap { start, end });
            }
            self.refresh_period = other.refresh_period;
        }
        join(
            &mut self.presents,
            other.presents,
            Known::InAnyOrder,
            |&time| time,
        );
        self.gaps.extend(other.gaps);
        self.gaps.sort();
        self.gaps.dedup();
    }
}

fn row_key(row: &FrameStats) -> (u64, u64, u32, u32) {
    (row.intended_vsync, row.sync_queued, row.pid, row.window)
}

/// Sorts by `key`, and keeps the latest copy of each.
fn join<T, K: Ord>(items: &mut Vec<T>, later: Vec<T>, order: Known, key: impl Fn(&T) -> K) {
    let mut overlap = order.overlap(items, later, &key);
    overlap.sort_by_key(&key);
    overlap.dedup_by(|next, kept| {
        let is_repeat = key(next) == key(kept);
        if is_repeat {
            std::mem::swap(next, kept);
        }
        is_repeat
    });
    items.append(&mut overlap);
}
