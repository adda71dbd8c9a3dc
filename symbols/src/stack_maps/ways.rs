//! The ways through a method's bytecode from one stack map to the next.
//!
//! In each round of a loop, ART checks whether to suspend. That map has the pc of the loop's head,
//! but stands at the end of the round.

use std::collections::BTreeSet;

use crate::dex::body::Operation;

/// Bounds the work for one pair of maps. A longer way would settle nothing anyway.
const LONGEST_SEARCH: usize = 4096;

/// By their indexes.
pub type Operations = BTreeSet<usize>;

pub fn is_loop_head(operations: &[Operation], index: usize) -> bool {
    operations[index].previous.iter().any(|&from| from >= index)
}

/// The operations that can throw on the ways between two, both included. `None` if there is no
/// way, and empty if an end has no witness. `heads` are the loops that have maps.
pub fn witnesses(
    operations: &[Operation],
    from: usize,
    to: usize,
    heads: &Operations,
) -> Option<Operations> {
    let throwing = |mut all: Operations| {
        all.retain(|&it| operations[it].can_throw);
        all
    };
    let mut found = throwing(ways(operations, from, to, heads)?);
    for end in [from, to] {
        let round = heads
            .contains(&end)
            .then(|| ways(operations, end, end, heads));
        let own = throwing(round.flatten().unwrap_or([end].into()));
        if own.is_empty() {
            return Some(own);
        }
        found.extend(own);
    }
    Some(found)
}

/// A way through one of the `heads` would have met its map. The exception is a loop's first round,
/// or one that ART has unrolled, so as few heads are passed as it takes.
fn ways(
    operations: &[Operation],
    from: usize,
    to: usize,
    heads: &Operations,
) -> Option<Operations> {
    let others = Operations::from_iter(heads.iter().copied().filter(|&it| it != to));
    for passes in [0, 1, 2, usize::MAX] {
        let forward = reach(from, to, &others, passes, |it| &operations[it].next)?;
        if forward.contains(&to) {
            let backward = reach(to, from, &others, passes, |it| &operations[it].previous)?;
            return Some(
                forward
                    .intersection(&backward)
                    .copied()
                    .chain([from, to])
                    .collect(),
            );
        }
    }
    None
}

/// What one step or more leads to, up to `end`, and past no more heads than `passes`.
fn reach<'a>(
    start: usize,
    end: usize,
    heads: &Operations,
    passes: usize,
    edges: impl Fn(usize) -> &'a Vec<usize>,
) -> Option<Operations> {
    let (mut reached, mut pending, mut held) = (Operations::new(), vec![start], Vec::new());
    for _ in 0..=passes {
        pending.extend(held.drain(..).filter(|&head| reached.insert(head)));
        if pending.is_empty() {
            break;
        }
        while let Some(index) = pending.pop() {
            for &other in edges(index) {
                if other == end {
                    reached.insert(other);
                } else if heads.contains(&other) {
                    held.push(other);
                } else if reached.insert(other) {
                    pending.push(other);
                }
            }
            (reached.len() <= LONGEST_SEARCH).then_some(())?;
        }
    }
    Some(reached)
}
