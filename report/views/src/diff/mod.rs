//! A [`Diff`] as text, as Markdown, as JSON, as a flame graph and as a page.

pub mod flamegraph;
pub mod json;
pub mod markdown;
pub mod page;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod words;
