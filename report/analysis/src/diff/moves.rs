//! Finds work that only went elsewhere.
//!
//! A function has moved if its time really fell at one site and really rose at another. A site is
//! a place (thread, section, stage of the run) or else a caller. A function's callers and callees
//! move with it, so the one that fits the move best is named, and what it explains is taken away.

use std::collections::BTreeMap;

use super::chances::share_out;
use super::change::{Change, Found};
use super::judge::Judge;
use super::matching::Matched;
use super::run::{FIRST_FRAMES, Numbering, Place, Stage};
use super::sameness::Sameness;
use super::sampling::Scope;

/// Each costs a pass over the tree.
const MOST_MOVES: usize = 50;

#[derive(Debug)]
pub struct Move {
    pub function: String,
    /// With its callees.
    pub amount: f64,
    /// In words, the largest first.
    pub from: Vec<String>,
    pub to: Vec<String>,
}

pub(super) struct Moved {
    pub moves: Vec<Move>,
    /// For each node, the part of its own change that the moves explain.
    pub shifts: Vec<f64>,
    by_place: Vec<f64>,
}

impl Moved {
    /// What the moves added to a section.
    pub fn in_section(&self, matched: &Matched, name: &str) -> f64 {
        let places = matched.places.iter().zip(&self.by_place);
        let inside = places.filter(|(place, _)| place.section.as_deref() == Some(name));
        inside.map(|(_, shift)| shift).sum()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Site {
    Place(usize),
    Caller(usize),
}

/// A function's real change at one site.
struct End {
    site: Site,
    change: Change,
    nodes: Vec<usize>,
}

struct Candidate {
    function: usize,
    /// Where it fell, and where it rose.
    ends: [Vec<End>; 2],
}

pub(super) fn find(matched: &Matched, judge: &Judge, chance: f64) -> Moved {
    let tree = &matched.tree;
    let places = tree.places();
    let by_place = |node: usize| Some(Site::Place(places[node]));
    let by_caller = |node| Some(Site::Caller(tree.function(tree.parent(node)?)?));
    let mut all = candidates(matched, judge, chance / 2.0, &by_place);
    all.extend(candidates(matched, judge, chance / 2.0, &by_caller));

    let own = tree.own_means(judge);
    let changes: Vec<f64> = own.iter().map(|[before, after]| after - before).collect();
    let mut unexplained = changes.clone();
    let mut left = tree.with_callees(unexplained.clone());
    let sameness = Sameness::new(tree);
    let mut moves = Vec::new();
    for candidate in all {
        let left_at = |ends: &[End]| -> f64 {
            (ends.iter().flat_map(|it| &it.nodes).map(|&it| left[it])).sum()
        };
        let (fall, rise) = (-left_at(&candidate.ends[0]), left_at(&candidate.ends[1]));
        let amount = fall.min(rise);
        if amount < candidate.amount() / 2.0 || moves.len() == MOST_MOVES {
            continue;
        }
        let nodes = |ends: &Vec<End>| ends.iter().flat_map(|it| &it.nodes).copied().collect();
        if sameness.shared_work(candidate.ends.each_ref().map(nodes), &left) < amount / 2.0 {
            continue;
        }
        let mut parts = vec![0.0; tree.nodes.len()];
        for (ends, whole) in candidate.ends.iter().zip([fall, rise]) {
            (ends.iter().flat_map(|it| &it.nodes)).for_each(|&it| parts[it] = amount / whole);
        }
        for node in 0..parts.len() {
            parts[node] += tree.parent(node).map_or(0.0, |parent| parts[parent]);
            unexplained[node] *= 1.0 - parts[node];
        }
        left = tree.with_callees(unexplained.clone());
        moves.push(candidate.describe(matched, amount));
    }
    moves.sort_by(|a, b| b.amount.total_cmp(&a.amount));

    let shifts: Vec<f64> = (changes
        .iter()
        .zip(unexplained)
        .map(|(all, rest)| all - rest))
    .collect();
    let mut by_place = vec![0.0; matched.places.len()];
    (places.iter().zip(&shifts)).for_each(|(&place, shift)| by_place[place] += shift);
    Moved {
        moves,
        shifts,
        by_place,
    }
}

/// The best fit first.
fn candidates(
    matched: &Matched,
    judge: &Judge,
    chance: f64,
    site_of: &dyn Fn(usize) -> Option<Site>,
) -> Vec<Candidate> {
    let mut cells = Numbering::default();
    let cell_of: Vec<Option<usize>> = (matched.outermost.iter().enumerate())
        .map(|(node, &function)| Some(cells.insert_full((function?, site_of(node)?)).0))
        .collect();
    let mut site_counts = vec![0; matched.functions.len()];
    cells.iter().for_each(|it| site_counts[it.0] += 1);
    let tested: Vec<usize> = (0..cells.len())
        .filter(|&cell| site_counts[cells[cell].0] > 1)
        .collect();
    if tested.is_empty() {
        return Vec::new();
    }
    let sums = matched.tree.gather(cells.len(), |node| cell_of[node]);
    let sums: Vec<_> = sums.chunks(judge.run_count()).collect();
    let sizes: Vec<f64> = tested.iter().map(|&it| judge.size(sums[it])).collect();

    let mut ends = BTreeMap::new();
    for (cell, chance) in tested.into_iter().zip(share_out(chance, &sizes)) {
        let (site, change) = (
            cells[cell].1,
            judge.sampled(sums[cell], Scope::WithCallees, chance),
        );
        if change.is_real() {
            let nodes = Vec::new();
            ends.insert(
                cell,
                End {
                    site,
                    change,
                    nodes,
                },
            );
        }
    }
    for (node, cell) in cell_of.iter().enumerate() {
        if let Some(end) = cell.and_then(|cell| ends.get_mut(&cell)) {
            end.nodes.push(node);
        }
    }
    let mut by_function: BTreeMap<usize, [Vec<End>; 2]> = BTreeMap::new();
    for (cell, end) in ends {
        let has_risen = usize::from(end.change.found == Found::More);
        by_function.entry(cells[cell].0).or_default()[has_risen].push(end);
    }
    let mut all: Vec<_> = (by_function.into_iter())
        .filter(|(_, ends)| ends.iter().all(|it| !it.is_empty()))
        .map(|(function, ends)| Candidate { function, ends })
        .collect();
    // In a tie the caller comes first, since parents come before their children in the tree.
    let first_node = |it: &Candidate| it.ends[0].iter().map(|end| end.nodes[0]).min();
    all.sort_by(|a, b| (b.fit().total_cmp(&a.fit())).then(first_node(a).cmp(&first_node(b))));
    all
}

impl Candidate {
    fn amount(&self) -> f64 {
        let size = |ends: &[End]| ends.iter().map(|it| it.change.difference().abs()).sum();
        f64::min(size(&self.ends[0]), size(&self.ends[1]))
    }

    /// High if much moved, and little else of the function was at those sites.
    fn fit(&self) -> f32 {
        let ends = self.ends.iter().flatten();
        let present: f64 = ends.map(|it| it.change.before + it.change.after).sum();
        // Rounded, so that the order of adding up cannot break a tie.
        (self.amount().powi(2) / present) as f32
    }

    fn describe(mut self, matched: &Matched, amount: f64) -> Move {
        let mut threads = (self.ends.iter().flatten()).filter_map(|end| match end.site {
            Site::Place(place) => Some(&matched.places[place].thread),
            Site::Caller(_) => None,
        });
        let first = threads.next();
        let names_threads = threads.any(|it| Some(it) != first);
        let [from, to] = self.ends.each_mut().map(|ends| {
            ends.sort_by(|a, b| a.change.rank(&b.change));
            let words = ends.iter().map(|end| match end.site {
                Site::Place(place) => words(&matched.places[place], names_threads),
                Site::Caller(function) => format!("caller {}", matched.functions[function].name),
            });
            words.collect()
        });
        Move {
            function: matched.functions[self.function].name.clone(),
            amount,
            from,
            to,
        }
    }
}

fn words(place: &Place, names_thread: bool) -> String {
    let section = place.section.as_ref().map(|it| format!("section {it}"));
    let stage = match place.stage {
        Stage::NoFrameYet => None,
        Stage::FirstFrames => Some(format!("the first {FIRST_FRAMES} frames")),
        Stage::LaterFrames => Some("later frames".to_owned()),
        Stage::AnyFrames => Some("frames".to_owned()),
    };
    let thread = names_thread.then(|| format!("thread {}", place.thread));
    let parts: Vec<_> = [thread, section, stage].into_iter().flatten().collect();
    match parts.is_empty() {
        true => "outside sections and frames".to_owned(),
        false => parts.join(" in "),
    }
}
