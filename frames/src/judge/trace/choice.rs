//! Whose frames count, in a trace of the whole system.

use std::collections::BTreeSet;

use super::app::App;
use crate::capture::Capture;
use crate::ids::Pid;
use crate::timeline::{Rules, Startup, StartupKind};

/// The place of the first app by these tests, each of which decides only a tie of those before:
/// the user wants it, the other sources' frames are its own, it was sampled, it starts up, and it
/// draws most.
pub fn choose(
    apps: &[App],
    startups: &[Startup],
    capture: &Capture,
    rules: &Rules,
) -> Option<usize> {
    let rows = capture.rows.iter().map(|it| it.pid);
    let layers = capture.layers.iter().map(|it| it.pid);
    let marked = capture.marked_frames.iter().map(|it| it.pid);
    let recorded = BTreeSet::from_iter(rows.chain(layers).chain(marked));
    let samples = |app: &App| rules.samples.get(&Pid(app.pid)).copied().unwrap_or(0);
    let most_samples = apps.iter().map(samples).max()?;
    let started = startups.iter().filter(|it| !is_return_home(it));
    let started = BTreeSet::from_iter(started.filter_map(|it| it.pid));
    (0..apps.len()).rev().max_by_key(|&place| {
        let app = &apps[place];
        (
            rules.wants(Pid(app.pid), app.name),
            recorded.contains(&app.pid),
            // Where the whole system was sampled, every process has a few samples.
            samples(app) >= most_samples.div_ceil(2),
            started.contains(&Pid(app.pid)),
            app.frames.len(),
        )
    })
}

/// Leaving the traced app brings the launcher back, which Android also calls a start-up.
fn is_return_home(startup: &Startup) -> bool {
    let package = &startup.package;
    startup.kind != Some(StartupKind::Cold)
        && (package.contains("launcher") || package.ends_with(".home"))
}
