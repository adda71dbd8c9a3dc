//! Sums samples straight into rows, for a table that needs no tree.
//!
//! A walk up one stack waits for memory at every turn, so many stacks are walked in step, and
//! their waits overlap. Parts of the samples are summed on all cores.

use std::hint::select_unpredictable;

use frameperf_profile::{Id, Location, Stack};
use frameperf_symbols::lookup::prefetch;
use frameperf_symbols::parallel;

use super::groups::{Depth, Grouping, buckets};
use super::labels::{Label, Labels};
use super::rows::{Direction, Row, rows};
use super::tree::CallTree;
use super::weight::Weight;
use crate::select::Selected;

/// A group of no more samples is not split.
const SMALLEST_PART: usize = 1 << 16;
/// How many stacks are walked in step.
const LANES: usize = u32::BITS as usize;
/// In place of the lane of a stack that has no more frames.
const ENDED: u32 = u32::MAX;

/// As [`CallTree::with_moments`] and then [`rows`], but faster without a direction or moments:
/// the tree then has its groups and no nodes.
pub fn tabulate(
    selected: &Selected,
    samples: impl Iterator<Item = (usize, Option<f64>)>,
    labels: &Labels,
    grouping: Grouping,
    depth: Depth,
    direction: Option<Direction>,
) -> (CallTree, Vec<Row>) {
    let buckets = buckets(selected, samples, grouping);
    if direction.is_some() || buckets.iter().any(|it| !it.excesses.is_empty()) {
        let tree = CallTree::grow(selected, buckets, labels, depth, None);
        let rows = rows(&tree, labels, direction);
        return (tree, rows);
    }

    // Each part's sums are kept until the end, so there are no more parts than the cores need.
    let samples: usize = buckets.iter().map(|it| it.samples.len()).sum();
    let part_size = SMALLEST_PART.max(samples.div_ceil(parallel::thread_count()));
    let parts: Vec<_> = (buckets.iter().enumerate())
        .flat_map(|(group, it)| it.samples.chunks(part_size).map(move |part| (group, part)))
        .collect();
    let sums = parallel::map(
        &parts,
        || Counter::new(selected, labels, depth),
        |counter, (_, samples)| counter.count(samples),
    );

    let mut tree = CallTree::default();
    tree.groups = buckets.iter().map(|it| it.group.clone()).collect();
    let mut rows: Vec<Row> = Vec::new();
    let mut places = vec![usize::MAX; labels.count()];
    for (&(group, _), sums) in parts.iter().zip(sums) {
        for (label, own, total) in sums {
            let place = &mut places[label.index()];
            if rows.get(*place).is_none_or(|row| row.group != group) {
                *place = rows.len();
                rows.push(Row::new(group, label));
            }
            rows[*place].own += own.into();
            rows[*place].total += total.into();
            tree.groups[group].total += own.into();
        }
    }
    tree.total = tree.groups.iter().map(|group| group.total).sum();
    (tree, rows)
}

#[derive(Default, Clone, Copy)]
struct Count {
    events: u64,
    samples: u64,
}

impl Count {
    #[inline]
    fn add_if(&mut self, counts: bool, events: u64) {
        let events = select_unpredictable(counts, events, 0);
        self.events = self.events.saturating_add(events);
        self.samples += u64::from(counts);
    }
}

impl From<Count> for Weight {
    fn from(Count { events, samples }: Count) -> Self {
        Self {
            events,
            samples,
            ..Self::default()
        }
    }
}

#[derive(Default, Clone, Copy)]
struct Total {
    count: Count,
    /// The last batch of stacks to reach this label, from 1, and a bit for each of them that did.
    batch: u32,
    lanes: u32,
}

struct Counter<'a> {
    selected: &'a Selected<'a>,
    labels: &'a Labels,
    depth: Depth,
    // By label, and blank between parts.
    own: Vec<Count>,
    totals: Vec<Total>,
    /// The frames of the batch at hand, each with its stack's lane. The leaves come first.
    frames: Vec<(Id<Location>, u32)>,
}

impl<'a> Counter<'a> {
    fn new(selected: &'a Selected<'a>, labels: &'a Labels, depth: Depth) -> Self {
        Self {
            selected,
            labels,
            depth,
            own: vec![Count::default(); labels.count()],
            totals: vec![Total::default(); labels.count()],
            frames: Vec::new(),
        }
    }

    /// The labels that these samples reach, each with its own count and its total.
    fn count(&mut self, samples: &[u32]) -> Vec<(Id<Label>, Count, Count)> {
        let mut reached = Vec::new();
        let mut frames = Vec::new();
        for (batch, samples) in (1..).zip(samples.chunks(LANES)) {
            let weights = self.climb(samples);
            // A pass of its own, so that no look-up waits for another.
            frames.clear();
            frames.extend((self.frames.iter()).map(|&(location, lane)| {
                let label = self.labels.of(location);
                prefetch(&self.totals, label.index());
                (label, lane)
            }));
            for (&(leaf, _), &events) in frames.iter().zip(&weights[..samples.len()]) {
                self.own[leaf.index()].add_if(true, events);
            }
            let totals = &mut self.totals[..];
            for &(label, lane) in &frames {
                let total = &mut totals[label.index()];
                if total.batch == 0 {
                    reached.push(label);
                }
                let seen = select_unpredictable(total.batch == batch, total.lanes, 0);
                (total.count).add_if(seen >> lane & 1 == 0, weights[lane as usize % LANES]);
                (total.batch, total.lanes) = (batch, seen | 1 << lane);
            }
        }
        let take = |label: Id<Label>| {
            let own = std::mem::take(&mut self.own[label.index()]);
            let total = std::mem::take(&mut self.totals[label.index()]);
            (label, own, total.count)
        };
        reached.into_iter().map(take).collect()
    }

    /// Fills `frames`, and returns the weight of each lane.
    fn climb(&mut self, samples: &[u32]) -> [u64; LANES] {
        let stacks = &self.selected.profile.stacks;
        let mut weights = [0; LANES];
        let mut climbing = [(Id::new(0), 0); LANES];
        for (lane, &index) in samples.iter().enumerate() {
            let sample = self.selected.sample(index as usize);
            stacks.prefetch(sample.stack);
            (weights[lane], climbing[lane]) = (sample.weight, (sample.stack, lane as u32));
        }
        self.frames.clear();
        let mut count = samples.len();
        while count > 0 {
            let mut has_ended = false;
            let step = |(stack, lane): &mut (Id<Stack>, u32)| {
                let Stack { parent, location } = stacks[*stack];
                let frame = (location, *lane);
                match parent {
                    Some(parent) => *stack = parent,
                    None => (*lane, has_ended) = (ENDED, true),
                }
                stacks.prefetch(*stack);
                frame
            };
            self.frames.extend(climbing[..count].iter_mut().map(step));
            if self.depth == Depth::LeafOnly {
                break;
            }
            if has_ended {
                for at in 0..std::mem::take(&mut count) {
                    climbing[count] = climbing[at];
                    count += usize::from(climbing[at].1 != ENDED);
                }
            }
        }
        weights
    }
}
