//! Every way to look at a selection. [`aggregate`] holds the numbers; the rest print them.

pub mod aggregate;
pub mod annotate;
pub mod diff;
pub mod escape;
pub mod export;
pub mod flamegraph;
pub mod folded;
pub mod html;
pub mod report;
pub mod script;
#[cfg(feature = "sqlite")]
pub mod sql;

mod annotations;
#[cfg(test)]
pub(crate) mod fixture;
mod threads;

pub use annotations::{Annotations, weighed_samples};
pub use threads::Threads;

use crate::Selected;

/// The samples for a view that has room for one event: those of the first that has any.
pub fn of_leading_event<'a>(selected: &Selected<'a>) -> Selected<'a> {
    match selected.samples().map(|sample| sample.event).min() {
        Some(event) => selected.of_event(event),
        None => selected.clone(),
    }
}
