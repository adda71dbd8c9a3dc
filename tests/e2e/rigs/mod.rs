//! The heavy tests, which only `scripts/test --rigs` runs.

mod art;
mod java_timing;
mod runtimes;
mod wine;
