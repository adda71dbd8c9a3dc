//! Sums a function's samples by address.
//!
//! A sample counts once, at the function's innermost frame in its stack, so that the shares of a
//! recursive function add up too. Code that was inlined into the function is its own.

use std::collections::BTreeMap;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::Weight;
use frameperf_profile::{Address, Function, Id, Stack};
use rustc_hash::FxHashMap;

/// The samples of one address, or of several.
#[derive(Debug, Default, Clone)]
pub struct Share<'a> {
    pub own: Weight,
    pub calls: Weight,
    pub callees: BTreeMap<&'a str, Weight>,
}

impl Share<'_> {
    pub fn add(&mut self, other: &Self) {
        self.own += other.own;
        self.calls += other.calls;
        for (&name, &weight) in &other.callees {
            *self.callees.entry(name).or_default() += weight;
        }
    }

    pub fn total(&self) -> Weight {
        [self.own, self.calls].into_iter().sum()
    }
}

pub fn by_stack(selected: &Selected) -> FxHashMap<Id<Stack>, Weight> {
    let mut weights = FxHashMap::<_, Weight>::default();
    for sample in selected.samples() {
        *weights.entry(sample.stack).or_default() += Weight::of_sample(sample.weight, 0.0);
    }
    weights
}

pub fn by_address<'a>(
    selected: &Selected<'a>,
    functions: &[Id<Function>],
) -> BTreeMap<Address, Share<'a>> {
    let profile = selected.profile;
    let mut shares: BTreeMap<Address, Share> = BTreeMap::new();
    for (stack, weight) in by_stack(selected) {
        let mut callee = None;
        for location in profile.walk(stack).map(|it| profile.locations[it]) {
            if functions.contains(&location.function) {
                let share = shares.entry(location.address).or_default();
                match callee.map(|it| profile.functions[it].name()) {
                    Some(name) => {
                        share.calls += weight;
                        *share.callees.entry(name).or_default() += weight;
                    }
                    None => share.own += weight,
                }
                break;
            }
            if !location.is_inlined {
                callee = Some(location.function);
            }
        }
    }
    shares
}
