//! Finds the libraries that have symbols on one side only. Function by function, all of such a
//! library would look new or gone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::aliases::Aliases;
use super::run::Run;
use super::sides::{Remarks, SIDE_NAMES, Sides};

/// The part of a library's samples that must have lost their names. It is low since a stripped
/// library keeps the names that it exports.
const LOST_NAMES: f64 = 0.1;
/// Fewer samples do not show that names are missing.
const ENOUGH_SAMPLES: f64 = 20.0;

/// One side's samples in one library.
#[derive(Default)]
struct Samples<'a> {
    all: f64,
    unnamed: f64,
    by_name: FxHashMap<&'a str, f64>,
}

pub(super) fn named_on_one_side<'a>(
    sides: Sides<'a>,
    aliases: &'a Aliases,
    remarks: &mut Remarks,
) -> BTreeSet<&'a str> {
    let [before, after] = sides.map(|runs| by_library(runs, aliases));
    let mut whole = BTreeSet::new();
    for (&library, before) in &before {
        let Some(after) = after.get(library) else {
            continue;
        };
        let pairs = [(before, after), (after, before)];
        if let Some(side) = pairs
            .iter()
            .position(|(it, other)| it.lacks_names_of(other))
        {
            let [before, after] = [before, after].map(|it| 100.0 - 100.0 * it.unnamed / it.all);
            remarks.warnings.push(format!(
                "{library} is compared as a whole, since {before:.0}% of its samples have names before \
                 and {after:.0}% after; pass the folder of an unstripped copy to --{}-symdir",
                SIDE_NAMES[side]
            ));
            whole.insert(library);
        }
    }
    whole
}

impl Samples<'_> {
    /// More unnamed samples may be a real change. They mean missing symbols if the other side has
    /// about as many samples in functions that this side never names.
    fn lacks_names_of(&self, other: &Self) -> bool {
        let surplus = self.unnamed / self.all - other.unnamed / other.all;
        let unseen = (other.by_name.iter()).filter(|it| !self.by_name.contains_key(it.0));
        let unseen: f64 = unseen.map(|it| it.1).sum();
        surplus > LOST_NAMES
            && unseen / other.all > surplus / 2.0
            && unseen.min(self.unnamed) >= ENOUGH_SAMPLES
    }
}

fn by_library<'a>(runs: &'a [Run], aliases: &'a Aliases) -> BTreeMap<&'a str, Samples<'a>> {
    let mut libraries: BTreeMap<_, Samples> = BTreeMap::new();
    for run in runs {
        let mut counts = vec![0.0; run.codes.len()];
        let mean_weight = (run.selected_amount() / run.samples as f64).max(1.0);
        for cell in &run.cells {
            counts[run.stacks[cell.stack as usize].1 as usize] += cell.sum.amount / mean_weight;
        }
        for (code, count) in run.codes.iter().zip(counts) {
            let samples = libraries.entry(aliases.library(code)).or_default();
            samples.all += count;
            match &code.name {
                Some(name) => *samples.by_name.entry(name).or_default() += count,
                None => samples.unnamed += count,
            }
        }
    }
    libraries
}
