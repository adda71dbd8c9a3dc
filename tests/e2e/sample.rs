//! Files that frameperf 0.1 wrote must open whole in every later version. Never record them again.

use std::fs;

use frameperf_perfdata::{Progress, Recording};
use frameperf_testkit::{has_tools, run};
use serde_json::{Value, json};

use crate::support::Lab;

/// Each recording with its samples in `simulate` and in `decode_texture`.
const RECORDINGS: [(&str, u64, u64); 2] = [("plain.data", 149, 114), ("compressed.data", 151, 114)];
const PERIOD: u64 = 1_000_000;

#[test]
fn every_stack_is_there_without_the_cache_and_without_a_warning() {
    let lab = Lab::with_sample();
    fs::remove_dir_all(lab.path("binary_cache")).unwrap();
    for (file, simulate, decode) in RECORDINGS {
        let line = format!("export --format folded -i {file}");
        let output = lab.frameperf(&line).output().unwrap();
        let root = "game;_start;play;draw_frame";
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!(
                "{root};decode_texture {}\n{root};simulate {}\n",
                decode * PERIOD,
                simulate * PERIOD
            )
        );
        let said = String::from_utf8_lossy(&output.stderr);
        let summary = format!("frameperf: {} samples, 0 lost", simulate + decode);
        assert!(said.starts_with(&summary), "{said}");
        assert_eq!(said.lines().count(), 1, "{said}");
    }
}

#[test]
fn frames_sections_and_thread_states_are_the_planted_ones() {
    let lab = Lab::with_sample();
    for (file, ..) in RECORDINGS {
        let text = lab.output(&format!("frames --json -i {file}"));
        let found: Value = serde_json::from_str(&text).unwrap();
        let pairs = |list: &str, key: &str, value: &str| -> Value {
            let items = found[list].as_array().unwrap().iter();
            items.map(|it| json!([it[key], it[value]])).collect()
        };
        assert_eq!(
            (&found["total"], &found["warnings"]),
            (&json!(60), &json!([]))
        );
        assert_eq!(
            pairs("sections", "name", "calls"),
            json!([["load", 6], ["physics", 60]])
        );
        let verdicts = ["blocked", "busy"];
        let planted = (1..=6).map(|it| json!([10 * it, verdicts[it % 2]]));
        assert_eq!(
            pairs("frame_verdicts", "number", "verdict"),
            planted.collect::<Value>()
        );
        assert_eq!(found["culprits"][0]["function"], "decode_texture");
    }
}

#[test]
fn the_cache_gives_source_lines_and_is_up_to_date() {
    let lab = Lab::with_sample();
    let said = lab.frameperf("cache").output().unwrap().stderr;
    let said = String::from_utf8_lossy(&said);
    assert!(
        said.contains("0 copied, 1 up to date, 0 not found"),
        "{said}"
    );
    for (file, ..) in RECORDINGS {
        let lines = lab.output(&format!("report --sort srcline -i {file}"));
        assert!(
            lines.contains("workload.h:38") && !lines.contains("??"),
            "{lines}"
        );
    }
    fs::remove_dir_all(lab.path("binary_cache")).unwrap();
    assert!(lab.output("report --sort srcline").contains("??:0"));
}

#[test]
fn linux_perf_counts_the_same_samples() {
    if !has_tools(&["perf"]) {
        return;
    }
    let lab = Lab::with_sample();
    for (file, simulate, decode) in RECORDINGS {
        let samples = run(&mut lab.command(&format!("perf script -G -F ip -i {file}")));
        assert_eq!(samples.lines().count() as u64, simulate + decode);
    }
}

/// The bars of `report` and `merge` are drawn to these lengths.
#[test]
fn loading_is_one_pass_and_merging_two_for_each_input() {
    let lab = Lab::with_sample();
    let options = frameperf_import::LoadOptions::default();
    frameperf_import::load(&lab.path("perf.data"), &options).unwrap();
    assert_eq!(options.progress.passes(), 1.0);

    let progress = Progress::default();
    let open = |file| Recording::open(lab.path(file)).unwrap();
    let inputs = RECORDINGS.map(|(file, ..)| open(file).watched_by(&progress));
    frameperf_import::merge_files(&inputs, tempfile::tempfile().unwrap()).unwrap();
    assert_eq!(progress.passes(), 4.0);
}
