//! The main text outputs, word for word. `UPDATE_EXPECT=1` rewrites the files in `golden/`.

use expect_test::expect_file;

use crate::support::{Fault, Flags, Lab, Played};

fn check(lab: &Lab, file: &str, arguments: &str) {
    expect_file![format!("golden/{file}")].assert_eq(&lab.output(arguments));
}

#[test]
fn a_game_with_three_faults_reads_as_it_did() {
    let lab = Lab::for_reading();
    let faults = [Fault::Busy, Fault::Lock, Fault::Starve];
    Played::write(&lab.path("perf.data"), Flags::TraceOffCpu, &faults, 2);
    check(&lab, "frames.txt", "frames");
    check(&lab, "report.txt", "report");
    check(
        &lab,
        "report-trees.txt",
        "report -g --sort symbol --trace-offcpu on-cpu",
    );
    check(
        &lab,
        "report-one-frame.txt",
        "report --frames 30 --sort symbol",
    );
    check(&lab, "folded.txt", "export --format folded");
    Played::write(&lab.path("before.data"), Flags::TraceOffCpu, &[], 100);
    check(&lab, "diff.txt", "diff before.data perf.data");
}

#[test]
fn the_stored_sample_reads_as_it_did() {
    let lab = Lab::with_sample();
    check(&lab, "sample-frames.txt", "frames");
    check(&lab, "sample-report.txt", "report --children");
}
