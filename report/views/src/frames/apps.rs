//! The apps of a framestats dump, each judged by itself.

use std::cmp::Reverse;

use frameperf_analysis::Selected;
use frameperf_frames::{Rules, Source, Timeline};

pub struct App {
    /// Empty for rows that came without a heading.
    pub package: String,
    pub timeline: Timeline,
}

impl App {
    /// The app with the most janky frames first. Empty unless framestats gave the frames.
    pub fn all(scope: &Selected, rules: &Rules) -> Vec<App> {
        let capture = &scope.profile.capture;
        if scope.profile.timeline.source != Source::Framestats {
            return Vec::new();
        }
        let mut drawing = capture.apps();
        drawing.retain(|_, rows| !rows.is_empty());
        let app = |&package: &&str| App {
            package: package.to_owned(),
            // A single app's frames also have what a trace adds to its rows.
            timeline: match drawing.len() {
                1 => scope.profile.timeline.clone(),
                _ => Timeline::new(&capture.of_app(package), rules),
            },
        };
        let mut apps: Vec<App> = drawing.keys().map(app).collect();
        apps.sort_by_cached_key(|app| {
            Reverse(app.timeline.statistics_of(|it| scope.counts(it)).janky)
        });
        apps
    }
}
