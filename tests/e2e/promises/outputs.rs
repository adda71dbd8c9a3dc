//! No run destroys what an earlier one made, and only its owner reads a recording.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{FRAMEPERF, Lab, VIEWS, assert_fails_in_one_line};

/// A `perf.data` of which every view is over a kilobyte.
fn lab_with_recording() -> Lab {
    let lab = Lab::new();
    let name = "long".repeat(500);
    let mut made = lab.make_recording(&["main", &name]);
    (0..200).for_each(|number| made.sample(1, &[0, 1], 1000 + number * number));
    made.finish();
    lab
}

/// `frameperf` after a line of shell.
pub fn after(lab: &Lab, line: &str, arguments: &str) -> Command {
    let mut command = lab.command("sh -c");
    command.args([&format!(r#"{line}; exec "$0" "$@""#), FRAMEPERF]);
    command.args(arguments.split(' '));
    command
}

fn files(lab: &Lab) -> Vec<String> {
    let entries = fs::read_dir(lab.path("")).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn an_earlier_output_survives_a_full_disk_and_a_missing_input() {
    let lab = lab_with_recording();
    fs::write(lab.path("out"), "earlier").unwrap();
    for command in VIEWS.iter().chain(&["dump", "merge -i perf.data"]) {
        let mut missing = lab.frameperf(&format!("{command} -i gone.data -o out"));
        // A limit on file size fails a write midway, as a full disk does.
        let mut full = after(
            &lab,
            "trap '' XFSZ; ulimit -f 0",
            &format!("{command} -o out"),
        );
        for failing in [&mut missing, &mut full] {
            assert_eq!(
                failing.output().unwrap().status.code(),
                Some(1),
                "{failing:?}"
            );
            assert_eq!(lab.read("out"), b"earlier", "{failing:?}");
            assert_eq!(files(&lab), ["out", "perf.data"], "{failing:?}");
        }
    }
}

#[test]
fn earlier_counts_stay_until_there_are_new_ones() {
    let lab = lab!();
    let earlier = "earlier\n".repeat(1000);
    fs::write(lab.path("out"), &earlier).unwrap();
    assert_fails_in_one_line(&mut lab.frameperf("stat -o out no-such"), "no-such");
    assert!(lab.read("out") == earlier.as_bytes());
    lab.output("stat -e page-faults:u -o out true");
    assert!(lab.read("out").ends_with(b" seconds.\n"));
}

#[test]
fn no_other_result_is_written_over_a_recording() {
    let lab = lab_with_recording();
    let recording = lab.read("perf.data");
    fs::write(lab.path("rare.data"), &recording).unwrap();
    let views = VIEWS.iter().map(|view| format!("{view} -o rare.data"));
    for command in views.chain(["dump -o rare.data", "stat -o rare.data true"].map(String::from)) {
        assert_fails_in_one_line(&mut lab.frameperf(&command), "is a recording");
        assert!(lab.read("rare.data") == recording, "{command}");
    }
}

#[test]
fn merge_keeps_an_earlier_recording_unless_that_would_replace_an_input() {
    let lab = lab_with_recording();
    let earlier = lab.read("perf.data");
    fs::write(lab.path("all"), &earlier).unwrap();
    lab.output("merge -i perf.data -o all");
    assert_eq!(lab.report("-i all").samples(), 200);
    assert!(lab.read("all.old") == earlier);
    assert_fails_in_one_line(&mut lab.frameperf("merge -i all.old -o all"), "being read");
    assert!(lab.read("all.old") == earlier);
}

#[test]
fn a_recording_is_readable_by_its_owner_only() {
    let lab = lab_with_recording();
    for command in ["record -o out true", "merge -i perf.data -o out"] {
        fs::write(lab.path("out"), "earlier").unwrap();
        fs::set_permissions(lab.path("out"), fs::Permissions::from_mode(0o666)).unwrap();
        frameperf_testkit::run(&mut after(&lab, "umask 0", command));
        assert_eq!(lab.mode("out"), 0o600, "{command}");
    }
}
