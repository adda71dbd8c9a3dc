//! For tests of what the recorder can read only while the program lives.

use std::fs;
use std::process::Command;

use frameperf_import::{LoadOptions, load};
use frameperf_profile::Completeness;

use super::{Lab, Running};

/// Records a program that runs until a file `stop` exists, and lets it end once `function` shows.
pub fn record_until(lab: &Lab, mut recorder: Command, function: &str) {
    for old in ["stop", "perf.data"] {
        let _ = fs::remove_file(lab.path(old));
    }
    let mut recorder = Running::start(&mut recorder);
    lab.wait_for_samples(&mut recorder, &[function]);
    fs::write(lab.path("stop"), "").unwrap();
    recorder.finish();
}

/// Of the samples under a function whose name contains `part`, the share that is not flagged as cut.
pub fn whole_share(lab: &Lab, part: &str) -> f64 {
    let profile = load(&lab.path("perf.data"), &LoadOptions::default()).unwrap();
    let under = profile.samples.iter().filter(|sample| {
        (profile.walk(sample.stack)).any(|it| profile.function_at(it).name().contains(part))
    });
    let flags = Vec::from_iter(under.map(|it| it.completeness));
    assert!(!flags.is_empty(), "no samples under {part}");
    let whole = flags
        .iter()
        .filter(|it| matches!(it, Completeness::Whole | Completeness::Joined));
    whole.count() as f64 / flags.len() as f64
}
