//! The change along each call path, for a flame graph.

use super::chances::{FALSE_ALARMS, nested_weight, share_out};
use super::change::{Change, Found};
use super::comparison::Diff;
use super::run::Numbering;
use super::sampling::Scope;
use super::sum::Sum;
use super::tree::Tree;

/// All samples, a thread, or a function as reached by one path; each with its callees.
#[derive(Debug)]
pub struct Path<'a> {
    pub name: &'a str,
    pub depth: usize,
    pub change: Change,
}

impl Diff {
    /// Depth first, with siblings in the order of their names. Paths under `min_share` percent of
    /// both sides together are left out. The others are a family of tests of their own.
    pub fn paths(&self, min_share: f64) -> Vec<Path<'_>> {
        let (tree, threads, shifts) = self.by_thread();
        let own = tree.own_means(&self.judge);
        let widths = tree.with_callees(own.iter().map(|it| it[0] + it[1]).collect());
        let least = (self.total.before + self.total.after) * min_share / 100.0;
        let mut kept = Vec::new();
        let mut number_of = vec![None; tree.nodes.len()];
        for node in (0..widths.len()).filter(|&it| widths[it] > 0.0 && widths[it] >= least) {
            number_of[node] = Some(kept.len());
            kept.push(node);
        }
        let sums = tree.gather(kept.len(), |node| number_of[node]);
        let sums: Vec<&[Sum]> = sums.chunks(self.judge.run_count()).collect();
        let sizes: Vec<f64> = sums.iter().map(|it| self.judge.size(it)).collect();
        let roots = kept
            .iter()
            .zip(&sizes)
            .filter(|it| tree.parent(*it.0).is_none());
        let whole = roots.map(|it| it.1).sum();
        let weights: Vec<f64> = sizes.iter().map(|&it| nested_weight(it, whole)).collect();
        let chances = share_out(FALSE_ALARMS, &weights);

        let name = |number: usize| match tree.function(kept[number]) {
            Some(function) => self.matched.functions[function].name.as_str(),
            None => threads[tree.nodes[kept[number]].label as usize],
        };
        let mut by_name: Vec<usize> = (0..kept.len()).collect();
        by_name.sort_by(|&a, &b| name(b).cmp(name(a)));
        let (mut children, mut pending) = (vec![Vec::new(); kept.len()], Vec::new());
        for number in by_name {
            match tree.parent(kept[number]).and_then(|it| number_of[it]) {
                Some(parent) => children[parent].push(number),
                None => pending.push((number, 1)),
            }
        }
        let mut paths = vec![Path {
            name: "all",
            depth: 0,
            change: self.total,
        }];
        while let Some((number, depth)) = pending.pop() {
            let change = self
                .judge
                .sampled(sums[number], Scope::Path, chances[number]);
            let mut change = change.with_move(shifts.net[kept[number]]);
            // Work that only moved to another time keeps its path, so the path's total is unchanged.
            let moved = shifts.gross[kept[number]];
            if !change.is_real() && moved > (change.before + change.after) / 2.0 {
                change.found = Found::Moved;
            }
            paths.push(Path {
                name: name(number),
                depth,
                change,
            });
            pending.extend(children[number].iter().map(|&it| (it, depth + 1)));
        }
        paths
    }

    /// The tree with a root for each thread in place of each place, and those threads.
    fn by_thread(&self) -> (Tree, Vec<&str>, Shifts) {
        let (mut tree, mut threads) = (Tree::default(), Numbering::default());
        let mut nodes: Vec<u32> = Vec::new();
        for node in &self.matched.tree.nodes {
            let label = match node.parent {
                Some(_) => node.label,
                None => {
                    threads
                        .insert_full(self.matched.places[node.label as usize].thread.as_str())
                        .0 as u32
                }
            };
            nodes.push(tree.node(node.parent.map(|it| nodes[it as usize]), label));
        }
        for sums in &self.matched.tree.sums {
            let sums = sums.iter().map(|&(node, sum)| (nodes[node as usize], sum));
            tree.sums.push(sums.collect());
        }
        let [net, gross] = [|it| it, f64::abs].map(|measure: fn(f64) -> f64| {
            let mut own = vec![0.0; tree.nodes.len()];
            for (&node, &shift) in nodes.iter().zip(&self.shifts) {
                own[node as usize] += measure(shift);
            }
            tree.with_callees(own)
        });
        (tree, threads.into_iter().collect(), Shifts { net, gross })
    }
}

/// Moved work in each node's subtree: what arrived less what left, and the two together.
struct Shifts {
    net: Vec<f64>,
    gross: Vec<f64>,
}
