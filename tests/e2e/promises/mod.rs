//! What docs/promises.md promises, where no test of a single feature holds it.

mod interrupted;
mod losses;
mod outputs;
mod saved_text;
pub mod terminal;
mod totals;
