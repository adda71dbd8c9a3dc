//! What `frameperf frames` prints: the findings, and then the platform's statistics.

mod apps;
mod explanation;
mod json;
mod overview;
mod sections;
mod text;

pub use json::write as write_json;
pub use overview::{Limits, Overview};
pub use text::write as write_text;
