//! Which of SurfaceFlinger's layers shows an app's drawing.

use std::cmp::Reverse;

/// Layers that carry an app's name and never a buffer of its own.
const CONTAINERS: [&str; 10] = [
    "Background for",
    "Bounds for",
    "ActivityRecord",
    "AppWindowToken",
    "WindowToken",
    "Task=",
    "Splash Screen",
    "SnapshotStartingWindow",
    "animation-leash",
    "Dim Layer",
];

/// The candidates in the output of `dumpsys SurfaceFlinger --list`, best first: surface views
/// before windows, and the newest of each kind first.
pub fn layers_of(list_output: &str, package: &str) -> Vec<String> {
    let mut names: Vec<&str> = list_output.lines().map(name_in).collect();
    // Up to Android 6 a surface view does not say whose it is.
    names.retain(|name| *name == "SurfaceView" || mentions(name, package));
    names.retain(|name| !CONTAINERS.iter().any(|it| name.contains(it)));
    names.sort_by_key(|&name| {
        let id = name.rsplit_once('#').map(|it| it.1.parse().unwrap_or(0u64));
        let kind = (name.contains("SurfaceView"), name.contains("(BLAST)"));
        Reverse((kind, !name.contains(' '), id, name))
    });
    names.dedup();
    names.into_iter().map(str::to_owned).collect()
}

/// From Android 15 a line is `RequestedLayerState{NAME#ID parentId=…}`.
fn name_in(line: &str) -> &str {
    let line = line.trim();
    let Some(state) = line.strip_prefix("RequestedLayerState{") else {
        return line;
    };
    let state = state.strip_suffix('}').unwrap_or(state);
    let id = state.rfind('#').unwrap_or(state.len());
    &state[..state[id..].find(' ').map_or(state.len(), |end| id + end)]
}

fn mentions(name: &str, package: &str) -> bool {
    let mut words = name.split(|it: char| !it.is_alphanumeric() && !"._".contains(it));
    words.any(|word| word == package)
}
