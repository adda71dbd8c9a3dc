//! A [`Diff`] as text, as Markdown, as JSON and as a flame graph.

pub mod flamegraph;
pub mod json;
pub mod markdown;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod words;
