//! Several recordings as one: merged into a file, or read together.

use std::fs::{self, File};

use frameperf_testkit::{run, shared};

use crate::support::{Lab, Report, assert_fails_in_one_line};

#[test]
fn merged_and_jointly_read_recordings_add_up() {
    let Some(folder) = shared("recordings") else {
        return;
    };
    let lab = Lab::new();
    for (from, to) in [
        ("perf_merge1", "a"),
        ("perf_merge2", "b"),
        ("perf_with_two_event_types", "c"),
    ] {
        fs::copy(folder.join(format!("{from}.data")), lab.path(to)).unwrap();
    }
    let samples = |inputs: &str| {
        lab.report(&format!("{inputs} --sort symbol --no-show-ip"))
            .samples_by("Symbol")
    };
    let mut sum = samples("-i a");
    for (symbol, count) in samples("-i b") {
        *sum.entry(symbol).or_default() += count;
    }
    assert!(sum.len() > 1);
    lab.output("merge -i a,b -o all");
    assert_eq!(samples("-i all"), sum);
    assert_eq!(samples("-i a -i b"), sum);
    // The made-up addresses of this kernel must join the same samples as its real ones.
    let rows = |inputs: &str| lab.report(&format!("{inputs} --sort symbol")).rows.len();
    assert_eq!(rows("-i a -i b"), rows("-i all"));

    let input = File::open(lab.path("all")).unwrap();
    let piped = run(lab.frameperf("report --csv -n -i -").stdin(input));
    assert_eq!(
        Report::parse_all(&piped)[0].samples(),
        sum.values().sum::<u64>()
    );

    let before = lab.read("b");
    for command in ["merge -i a,b -o ./b", "report -i a -i b -o b"] {
        assert_fails_in_one_line(&mut lab.frameperf(command), "being read");
    }
    assert_eq!(lab.read("b"), before);
    assert_fails_in_one_line(&mut lab.frameperf("merge -i a,c -o bad"), "events");
    assert!(!lab.path("bad").exists());
}
