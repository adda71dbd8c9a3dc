//! Compares the one-pass sums with reading every stack, on random recursive stacks.

use std::collections::{BTreeMap, BTreeSet};

use frameperf_fixture::Fixture;

use super::*;
use crate::select::Selected;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// The events of each path that leaves a row.
type Paths<'a> = BTreeMap<Vec<&'a str>, u64>;

#[derive(Debug, Default, PartialEq)]
struct Summary<'a> {
    total: u64,
    is_duplicate: bool,
    paths: Paths<'a>,
}

fn random_stacks(mut state: u64) -> Vec<(Vec<&'static str>, u64)> {
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut stacks = Vec::new();
    let mut stack = Vec::new();
    for _ in 0..=below(8) {
        stack.truncate(below(stack.len() + 1));
        for _ in 0..=below(4) {
            stack.push(NAMES[below(NAMES.len())]);
        }
        stacks.push((stack.clone(), 1 + below(9) as u64));
    }
    stacks
}

fn by_reading<'a>(
    stacks: &[(Vec<&'a str>, u64)],
    direction: Direction,
) -> BTreeMap<&'a str, Summary<'a>> {
    let mut rows: BTreeMap<_, Summary> = BTreeMap::new();
    let mut predecessors: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (mut stack, weight) in stacks.iter().cloned() {
        if direction == Direction::Callers {
            stack.reverse();
        }
        let mut previous = None;
        for first in (0..stack.len()).filter(|&i| !stack[..i].contains(&stack[i])) {
            let row = rows.entry(stack[first]).or_default();
            row.total += weight;
            for last in first + 1..stack.len() {
                *row.paths
                    .entry(stack[first + 1..=last].to_vec())
                    .or_default() += weight;
                let known = predecessors.entry(stack[first]).or_default();
                known.extend(previous);
                row.is_duplicate = known.len() == 1;
            }
            previous = Some(stack[first]);
        }
    }
    rows
}

fn by_tree(fixture: &Fixture, direction: Direction) -> BTreeMap<&str, Summary<'_>> {
    let profile = &fixture.profile;
    let keys = LabelKeys {
        symbol: true,
        ..LabelKeys::default()
    };
    let labels = Labels::new(profile, &keys);
    let name = |label| profile.function_at(labels.location(label)).name();
    let samples = (0..profile.samples.len()).map(|index| (index, None));
    let tree = CallTree::with_moments(
        &Selected::all(profile),
        samples,
        &labels,
        Grouping::default(),
        Depth::Whole,
    );
    let mut explorer = Explorer::new(&tree, &labels, direction, 0);
    let summarise = |row: Row| {
        let mut paths = Paths::new();
        let mut pending = vec![(Vec::new(), explorer.open_row(&row))];
        while let Some((path, fork)) = pending.pop() {
            for branch in fork.branches {
                let path = [&path[..], &[name(branch.label)]].concat();
                paths.insert(path.clone(), branch.weight.events);
                pending.push((path, explorer.open(&branch)));
            }
        }
        let summary = Summary {
            total: row.total.events,
            is_duplicate: row.is_duplicate(),
            paths,
        };
        (name(row.label), summary)
    };
    rows(&tree, &labels, Some(direction))
        .into_iter()
        .map(summarise)
        .collect()
}

#[test]
fn rows_and_trees_agree_with_reading_every_stack() {
    for seed in 0..2000 {
        let stacks = random_stacks(seed);
        let mut fixture = Fixture::new();
        for (frames, weight) in &stacks {
            fixture.add_frames(frames, *weight);
        }
        for direction in [Direction::Callees, Direction::Callers] {
            let expected = by_reading(&stacks, direction);
            assert_eq!(
                by_tree(&fixture, direction),
                expected,
                "{direction:?} {stacks:?}"
            );
        }
    }
}

#[test]
fn a_table_without_a_tree_has_the_same_rows() {
    let mut fixture = Fixture::new();
    for (frames, weight) in (0..50).flat_map(random_stacks) {
        fixture.add_frames(&frames, weight);
    }
    let profile = &mut fixture.profile;
    let distinct = profile.samples.len();
    for index in 0..100_000 {
        let mut sample = profile.samples.get(index * 7 % distinct);
        // One group is large enough to be summed in parts.
        sample.cpu = [1, 2].get(index % 10).copied().unwrap_or(0);
        profile.samples.push(sample);
    }
    let keys = LabelKeys {
        symbol: true,
        ..LabelKeys::default()
    };
    let labels = Labels::new(profile, &keys);
    let grouping = Grouping {
        cpu: true,
        ..Grouping::default()
    };
    for depth in [Depth::Whole, Depth::LeafOnly] {
        let [flat, by_tree] = [None, Some(Direction::Callees)].map(|direction| {
            let samples = (0..profile.samples.len()).map(|index| (index, None));
            let (tree, mut rows) = tabulate(
                &Selected::all(profile),
                samples,
                &labels,
                grouping,
                depth,
                direction,
            );
            assert_eq!(tree.nodes.is_empty(), direction.is_none());
            rows.sort_by_key(|row| (row.group, row.label));
            let rows = rows.iter().map(|it| (it.group, it.label, it.own, it.total));
            let groups = tree.groups.iter().map(|it| (it.cpu, it.total));
            (tree.total, Vec::from_iter(groups), Vec::from_iter(rows))
        });
        assert_eq!((flat.1.len(), flat.2.len()), (3, 3 * NAMES.len()));
        assert_eq!(flat, by_tree);
    }
}
