//! The runs of two builds, and what is said about comparing them.

use super::run::Run;

/// Before and after.
pub(super) type Sides<'a> = [&'a [Run]; 2];

#[derive(Default)]
pub(super) struct Remarks {
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub(super) const SIDE_NAMES: [&str; 2] = ["before", "after"];

/// Those before, and then those after: the order of every list with an entry for each run.
pub(super) fn all_runs<'a>(sides: Sides<'a>) -> impl Iterator<Item = &'a Run> + Clone {
    sides.into_iter().flatten()
}

pub(super) fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len().max(1) as f64
}
