//! What `frameperf frames` prints: the findings, and then the platform's statistics.

mod apps;
mod explanation;
mod first_screen;
mod json;
mod overview;
mod processes;
mod sections;
mod startups;
mod story;
mod text;
mod timing_hint;

pub use first_screen::write as write_findings;
pub use json::write as write_json;
pub use overview::{Limits, Overview};
pub use text::write as write_text;
