//! Real programs with planted slow frames. On a loaded machine other frames are late too, and
//! those must get no culprit.

use frameperf_analysis::{Culprit, Selected};
use frameperf_frames::Rules;
use frameperf_import::{LoadOptions, join, read};
use frameperf_testkit::Workload;

use crate::support::Lab;

/// Checks that `expected` is blamed for the frames in planted.txt, and nothing else for any.
fn check(lab: &Lab, dumps: &[&str], expected: &str) {
    let list = String::from_utf8(lab.read("planted.txt")).unwrap();
    let planted: Vec<u32> = list.lines().map(|line| line.parse().unwrap()).collect();
    let part = read(&lab.path("perf.data"), &LoadOptions::default()).unwrap();
    let dumps: Vec<_> = dumps.iter().map(|name| lab.path(name)).collect();
    let profile = join(vec![part], &dumps, &Rules::at(60.0)).unwrap();
    let selected = Selected::all(&profile);
    let findings = selected.findings();
    let names = |culprits: &[Culprit]| -> Vec<&str> {
        culprits
            .iter()
            .map(|it| profile.functions[it.function].name())
            .collect()
    };
    let (mut right, mut starved, mut wrong) = (0, 0, Vec::new());
    for frame in &findings.late_frames {
        let (named, is_planted) = (names(&frame.culprits), planted.contains(&frame.number));
        starved += usize::from(!is_planted);
        if is_planted && named == [expected] {
            right += 1;
        } else if !named.is_empty() {
            wrong.push((frame.number, named));
        }
    }
    println!(
        "{right} of {} right, {starved} others late, {:?}",
        planted.len(),
        findings.frame_threads
    );
    assert!(wrong.is_empty(), "{wrong:?}");
    assert!(
        right * 100 >= planted.len() * 95,
        "{right} of {}",
        planted.len()
    );
    let of_run = if planted.is_empty() {
        &[][..]
    } else {
        &[expected]
    };
    assert_eq!(names(&findings.culprits), of_run);
}

#[test]
fn the_demos_slow_function_is_blamed_and_its_hot_one_is_not() {
    let lab = lab!(Workload::new("demo.c"));
    for frames in ["400 4", "120 0"] {
        lab.run_undisturbed(&lab.frameperf(&format!(
            "record -e task-clock:u -f 2000 -g ./demo {frames} planted.txt"
        )));
        check(&lab, &[], "decode_texture");
    }
}

#[test]
fn a_pipeline_is_understood_from_its_present_times() {
    let lab = lab!(Workload::new("pipeline.c"));
    for frames in ["120 0", "700 7"] {
        // A starved pipeline changes its queue's depth, and one lag no longer fits all frames.
        lab.run_undisturbed(&lab.frameperf(&format!(
            "record -e task-clock:u -f 2000 -g ./pipeline {frames} latency.txt planted.txt"
        )));
        check(&lab, &["latency.txt"], "build_navmesh");
    }
    let text = lab.output("frames --frame-data latency.txt --fps 60");
    assert!(text.contains("  build_navmesh [Thread-2]"), "{text}");
    assert!(
        text.contains("frames ahead (inferred)") && !text.contains("Thread-4"),
        "{text}"
    );
    println!("{text}");
    let share = |frames: &str| {
        let stacks = lab.stacks_with(&format!(
            "--frame-data latency.txt --fps 60 --frames {frames}"
        ));
        stacks.share(|stack| stack.has("build_navmesh"))
    };
    assert!(share("janky") > 2.0 * share("smooth"));

    lab.record("-e task-clock:u -f 2000 -g ./pipeline 10 0 other.txt planted.txt");
    let output = lab
        .frameperf("report --frame-data latency.txt")
        .output()
        .unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(error.contains("s before the first sample"), "{error}");
}
