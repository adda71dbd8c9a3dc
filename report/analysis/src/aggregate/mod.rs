//! The numbers behind the views, free of any output format.
//!
//! [`Labels`] says which locations count as the same frame, and [`Grouping`] which samples belong
//! together. A [`CallTree`] merges the distinct stacks by both. [`rows`] sums it into a table in
//! one pass, and an [`Explorer`] opens callers or callees one level at a time, so that a branch
//! that nobody looks at costs nothing. [`tabulate`] skips the tree where only the table is wanted.

mod branches;
mod flat;
mod front;
mod groups;
mod labels;
mod merger;
mod names;
mod rows;
mod tree;
mod weight;

#[cfg(test)]
mod tests;

pub use branches::{Branch, Explorer, Fork};
pub use flat::tabulate;
pub use groups::{Depth, Group, Grouping};
pub use labels::{Label, LabelKeys, Labels};
pub use rows::{Direction, Row, rows};
pub use tree::{CallTree, Node};
pub use weight::{Moments, Weight, percent, share_interval, threshold};
