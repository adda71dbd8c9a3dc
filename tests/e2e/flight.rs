//! `record --keep janky`.

use frameperf_analysis::Selected;
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;
use frameperf_testkit::Workload;

use crate::support::{Lab, assert_fifty_thirty_twenty, needs_root};

fn play(lab: &Lab, flags: &str, demo: &str) -> (usize, Profile) {
    let arguments = format!("record -e task-clock:u -g {flags} ./demo {demo}");
    lab.run_undisturbed(&lab.frameperf(&arguments));
    let profile = frameperf_import::load(&lab.path("perf.data"), &LoadOptions::default()).unwrap();
    (lab.read("perf.data").len(), profile)
}

#[test]
fn a_tenth_of_the_file_has_the_same_culprit() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("demo.c"));
    let [whole, kept] = ["", "--keep janky"].map(|flags| {
        let (size, profile) = play(&lab, flags, "700 100");
        assert_eq!(profile.timeline.frames.len(), 700);
        let selected = Selected::all(&profile);
        let findings = selected.findings();
        let top = findings.culprits[0];
        println!(
            "{size} bytes, {} janky, {top:?}",
            findings.late_frames.len()
        );
        assert_eq!(profile.functions[top.function].name(), "decode_texture");
        assert_eq!(top.frames, 7);
        let is_selection = profile.warnings.iter().any(|it| it.contains("a selection"));
        assert_eq!(is_selection, !flags.is_empty());
        let total: u64 = profile.samples.iter().map(|it| it.weight).sum();
        (
            size,
            top.excess_ms,
            total as f64,
            findings.late_frames.len(),
        )
    });
    // A frame that the machine made late is rightly kept too.
    assert!(kept.0 * 7 / kept.3 * 10 <= whole.0, "{kept:?} of {whole:?}");
    assert!(
        (kept.1 / whole.1 - 1.0).abs() < 0.15,
        "{kept:?} of {whole:?}"
    );
    // The last round of the baseline is partial, and counts for all of a round or none.
    assert!(
        (kept.2 / whole.2 - 1.0).abs() < 0.25,
        "{kept:?} of {whole:?}"
    );
}

#[test]
fn a_program_without_markers_is_kept_whole_with_a_warning() {
    let lab = lab!(Workload::new("shares.c"));
    let said = lab.record("-g --keep janky ./shares 600");
    assert!(said.contains("no frames were seen"), "{said}");
    assert_fifty_thirty_twenty(&lab, "");
}
