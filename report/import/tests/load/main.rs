//! Loads recordings that the tests write record by record.

mod listings;
mod names;
mod script;
mod selection;
mod stacks;
