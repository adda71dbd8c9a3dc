//! Joining captures: successive dumps overlap, or leave a gap when the ring turned over.
//!
//! An hour's polls are thousands of parts, so what is known stays sorted, and a merge touches only
//! what the new part repeats or precedes.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::capture::{
    Capture, Closed, FrameStats, Gap, Layer, LeftOut, SchedEvent, Slice, Summary, TimedFunction,
};
use crate::traced::Track;

/// The rows that framestats keeps for a window, less the slot being written.
pub(crate) const FULL_RING: usize = 119;

impl Capture {
    /// Adds a later capture, in any order, to one that is empty, parsed or made by merging.
    /// Repeats are dropped and gaps are noted.
    pub fn merge(&mut self, other: Capture) {
        self.note_gaps(&other);
        self.absorb(other);
    }

    pub(crate) fn absorb(&mut self, other: Capture) {
        let (known, offered) = (self.observations(), other.observations());
        join(&mut self.gaps, other.gaps, |&gap| gap);
        join(&mut self.polls, other.polls, |&poll| poll);
        if other.refresh_period != 0 {
            self.refresh_period = other.refresh_period;
        }
        other.warnings.into_iter().for_each(|it| self.warn(it));
        join(&mut self.failures, other.failures, String::clone);
        join_by(
            &mut self.rows,
            other.rows,
            |a, b| row_key(a).cmp(&row_key(b)),
            |new, old| old.lacks_gpu_time || !new.lacks_gpu_time,
        );
        join(&mut self.left_out, other.left_out, LeftOut::key);
        join(&mut self.marked_frames, other.marked_frames, |it| {
            (it.start, it.game_loop())
        });
        join(&mut self.sched, other.sched, SchedEvent::order);
        join(
            &mut self.uninterruptible_waits,
            other.uninterruptible_waits,
            |it| (it.start, it.tid),
        );
        self.thread_names.extend(other.thread_names);
        self.process_names.extend(other.process_names);
        self.thread_pids.extend(other.thread_pids);
        join_by(
            &mut self.timeline_frames,
            other.timeline_frames,
            |a, b| (a.start, a.pid, a.token, &a.layer).cmp(&(b.start, b.pid, b.token, &b.layer)),
            |new, old| new.end >= old.end,
        );
        join(&mut self.binder_calls, other.binder_calls, |it| {
            (it.start, it.tid)
        });
        join_slices(&mut self.async_slices, other.async_slices);
        join_tracks(&mut self.tracks, other.tracks);
        // Counters only grow, so the last reading of a run holds all the others.
        join_by(
            &mut self.timed_functions,
            other.timed_functions,
            |a, b| a.run().cmp(&b.run()),
            |new, old| new.read_at > old.read_at,
        );
        join_by(
            &mut self.summaries,
            other.summaries,
            |a, b| a.run().cmp(&b.run()),
            |new, old| new.total > old.total,
        );
        join_slices(&mut self.slices, other.slices);
        for mut layer in other.layers {
            layer.presents.sort_unstable();
            layer.presents.dedup();
            layer.gaps.sort();
            match self.layers.iter_mut().find(|it| it.name == layer.name) {
                Some(known) => known.merge(layer),
                None => self.layers.push(layer),
            }
        }
        // The same dump again has no new losses either.
        if offered == 0 || self.observations() > known {
            self.lost_frames = self.lost_frames.saturating_add(other.lost_frames);
            for (pid, lost) in other.lost_rows {
                self.note_lost_rows(pid, lost);
            }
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
            let is_new = |row: &&&FrameStats| {
                (self.rows.binary_search_by_key(&row_key(row), row_key)).is_err()
            };
            let new = rows.iter().filter(is_new).count();
            *new_rows.entry(pid).or_default() += new as u64;
            let mut known = self.rows.iter().rev();
            if new == rows.len()
                && (new >= FULL_RING || rows[0].starts_full_ring)
                // A row that was unfinished in the dump before is a row in common.
                && (self.left_out.binary_search_by_key(&row_key(rows[0]), LeftOut::key)).is_err()
                && let Some(last) = known.find(|it| (it.pid, it.window) == (pid, window))
                && row_key(last) < row_key(rows[0])
            {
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
                join(&mut self.gaps, gaps, |&gap| gap);
                self.lost_frames = self.lost_frames.saturating_add(lost.unwrap_or(0));
                self.note_lost_rows(pid, lost.unwrap_or(0));
            }
        }
    }

    fn note_lost_rows(&mut self, pid: u32, lost: u64) {
        let known = self.lost_rows.entry(pid).or_default();
        *known = known.saturating_add(lost);
    }
}

impl Summary {
    /// What all readings of one run of the counters share.
    fn run(&self) -> (&str, u64, u32, &str, u64) {
        (&self.package, self.since, self.pid, &self.version, self.uid)
    }
}

impl TimedFunction {
    /// What all readings of one function in one process share.
    fn run(&self) -> (u32, u64, u64, &str, u64) {
        (
            self.pid,
            self.since,
            self.address,
            &self.library,
            self.counter,
        )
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
                other.gaps.push(Gap { start, end });
            }
            self.refresh_period = other.refresh_period;
        }
        join(&mut self.presents, other.presents, |&time| time);
        join(&mut self.gaps, other.gaps, |&gap| gap);
    }
}

pub(crate) fn row_key(row: &FrameStats) -> (u64, u64, u32, u32) {
    (row.intended_vsync, row.sync_queued, row.pid, row.window)
}

/// Keeps `items` sorted by `key`, with the latest copy of each.
fn join<T, K: Ord>(items: &mut Vec<T>, later: Vec<T>, key: impl Fn(&T) -> K) {
    join_by(items, later, |a, b| key(a).cmp(&key(b)), |_, _| true);
}

fn join_by<T>(
    items: &mut Vec<T>,
    mut later: Vec<T>,
    order: impl Fn(&T, &T) -> Ordering,
    replaces: impl Fn(&T, &T) -> bool,
) {
    later.sort_by(&order);
    if items.is_empty() {
        // A trace's tables are too large to be copied.
        later.dedup_by(|next, kept| {
            let is_repeat = order(kept, next).is_eq();
            if is_repeat && replaces(next, kept) {
                std::mem::swap(next, kept);
            }
            is_repeat
        });
        *items = later;
        return;
    }
    let (known, mut settled) = (items.len(), items.len());
    for item in later {
        // A repeat is replaced where it is: a hidden window's old rows come with every poll.
        let place = match items[known..].last() {
            Some(last) if order(last, &item).is_eq() => Ok(items.len() - 1),
            _ => items[..known].binary_search_by(|it| order(it, &item)),
        };
        match place {
            Ok(at) if replaces(&item, &items[at]) => items[at] = item,
            Ok(_) => {}
            Err(at) => {
                settled = settled.min(at);
                items.push(item);
            }
        }
    }
    items[settled..].sort_by(order);
}

fn join_tracks(tracks: &mut Vec<Track>, later: Vec<Track>) {
    for track in later {
        match tracks.binary_search_by(|it| it.key().cmp(&track.key())) {
            Ok(at) => {
                let mut readings = Vec::from_iter(tracks[at].readings());
                join(&mut readings, track.readings().collect(), |it| it.0);
                tracks[at] = track.with_readings(readings.into_iter());
            }
            Err(at) => tracks.insert(at, track),
        }
    }
}

fn join_slices(slices: &mut Vec<Slice>, later: Vec<Slice>) {
    let Some(first) = later.iter().map(|it| it.start).min() else {
        return;
    };
    let settled = slices.partition_point(|it| it.start < first);
    let mut overlap = later;
    overlap.splice(..0, slices.drain(settled..));
    overlap.sort_by_key(Slice::order);
    overlap.dedup_by(|next, kept| {
        (next.start, next.pid, next.tid, &next.name) == (kept.start, kept.pid, kept.tid, &kept.name)
            && (next.end == kept.end || next.closed() == Closed::Never)
    });
    match slices.is_empty() {
        true => *slices = overlap,
        false => slices.append(&mut overlap),
    }
}
