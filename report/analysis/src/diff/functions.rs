//! Each function's change, by itself and with its callees.

use super::chances::{nested_weight, share_out};
use super::change::Change;
use super::judge::Judge;
use super::matching::Matched;
use super::sampling::Scope;
use super::sum::Sum;

#[derive(Debug)]
pub struct FunctionChange {
    pub name: String,
    /// File names, without versions and hashes.
    pub libraries: Vec<String>,
    pub own: Change,
    /// With all that it calls. `None` unless both sides have call graphs.
    pub children: Option<Change>,
}

/// `chances` are for all tests of own time, and for all with children.
/// `shifts` is the part of each node's own change that is moved work.
pub(super) fn compare(
    matched: &Matched,
    judge: &Judge,
    chances: [f64; 2],
    shifts: &[f64],
) -> Vec<FunctionChange> {
    let (tree, count, runs) = (&matched.tree, matched.functions.len(), judge.run_count());
    let children = tree.gather(count, |node| matched.outermost[node]);
    let mut own = vec![Sum::default(); count * runs];
    for (run, sums) in tree.sums.iter().enumerate() {
        for &(node, sum) in sums {
            own[tree.nodes[node as usize].label as usize * runs + run] += sum;
        }
    }
    let mut moved = vec![0.0; count];
    for (function, shift) in matched
        .outermost
        .iter()
        .zip(tree.with_callees(shifts.to_vec()))
    {
        function.inspect(|&function| moved[function] += shift);
    }

    let [own, children] = [&own, &children].map(|it| it.chunks(runs).collect::<Vec<_>>());
    let seen: Vec<usize> = (0..count)
        .filter(|&function| judge.size(children[function]) > 0.0)
        .collect();
    let sizes: Vec<f64> = seen.iter().map(|&it| judge.size(own[it])).collect();
    let whole = sizes.iter().sum();
    let nested: Vec<f64> = (seen.iter())
        .map(|&it| nested_weight(judge.size(children[it]), whole))
        .collect();
    let chances = share_out(chances[0], &sizes)
        .into_iter()
        .zip(share_out(chances[1], &nested));

    let mut changes: Vec<_> = (seen.into_iter().zip(chances))
        .map(|(index, (own_chance, children_chance))| FunctionChange {
            name: matched.functions[index].name.clone(),
            libraries: matched.functions[index].libraries.iter().cloned().collect(),
            own: judge.sampled(own[index], Scope::Own, own_chance),
            children: matched.has_stacks.then(|| {
                (judge.sampled(children[index], Scope::WithCallees, children_chance))
                    .with_move(moved[index])
            }),
        })
        .collect();
    changes.sort_by(|a, b| a.own.rank(&b.own).then_with(|| a.name.cmp(&b.name)));
    changes
}
