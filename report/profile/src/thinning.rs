//! The time of which a recording made with `--keep` holds a sample, or nothing.

use std::ops::Range;

use frameperf_frames::Time;

/// Stretches in time order, each with how many like it it stands for: 0 if it was dropped. All
/// other time was recorded whole.
#[derive(Debug, Default)]
pub struct Thinning {
    stretches: Vec<(Range<Time>, u64)>,
    /// How many samples were dropped.
    pub left_out: u64,
}

impl Thinning {
    /// From the start, end and weight of each stretch that was kept.
    pub fn of_kept(mut kept: Vec<[u64; 3]>, left_out: u64) -> Self {
        kept.sort_unstable();
        let (mut stretches, mut reached) = (Vec::new(), None);
        for [start, end, weight] in kept {
            let (start, end) = (Time(start), Time(end));
            let from = reached.unwrap_or(start);
            stretches.push((from..start, 0));
            if weight > 1 {
                stretches.push((from.max(start)..end, weight));
            }
            reached = Some(from.max(start).max(end));
        }
        stretches.retain(|it| !it.0.is_empty());
        Self {
            stretches,
            left_out,
        }
    }

    pub fn merge<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.stretches.extend_from_slice(&part.stretches);
            all.left_out = all.left_out.saturating_add(part.left_out);
        }
        all.stretches.sort_by_key(|it| it.0.start);
        all
    }

    /// Moves every stretch later.
    pub fn shift(&mut self, by: u64) {
        for (time, _) in &mut self.stretches {
            *time = time.start + by..time.end + by;
        }
    }

    /// The factor in the weight of a sample at this time.
    pub fn weight_at(&self, time: Time) -> u64 {
        let next = self.after(time).next();
        next.filter(|it| it.0.start <= time)
            .map_or(1, |it| it.1.max(1))
    }

    /// How long records go on from `time` before any are dropped.
    pub fn kept_after(&self, time: Time) -> u64 {
        let dropped = self.after(time).find(|it| it.1 == 0);
        dropped.map_or(u64::MAX, |it| it.0.start - time)
    }

    fn after(&self, time: Time) -> impl Iterator<Item = &(Range<Time>, u64)> {
        self.stretches[self.stretches.partition_point(|it| it.0.end <= time)..].iter()
    }
}

#[cfg(test)]
mod tests {
    use super::Time;

    #[test]
    fn time_between_kept_stretches_is_dropped() {
        let thinning = super::Thinning::of_kept(vec![[50, 60, 100], [10, 20, 1], [60, 70, 1]], 0);
        let at = |time| (thinning.weight_at(time), thinning.kept_after(time));
        assert_eq!([5, 15, 30].map(Time).map(at), [(1, 15), (1, 5), (1, 0)]);
        assert_eq!([50, 60].map(Time).map(at), [(100, u64::MAX), (1, u64::MAX)]);
    }
}
