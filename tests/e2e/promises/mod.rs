//! What docs/promises.md promises, where no test of a single feature holds it.

mod inputs;
mod interrupted;
mod losses;
mod outputs;
mod privacy;
mod saved_text;
mod sources;
pub mod terminal;
mod totals;
