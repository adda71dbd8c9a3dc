//! Which frames `frames` counts under `--time`, `--section` and `--exclude-section`.

use std::fs;

use serde_json::Value;

use crate::support::Lab;
use crate::support::dumps::{latency, trace, with_every};

fn json(lab: &Lab, arguments: &str) -> Value {
    let output = (lab
        .frameperf(&format!("frames --json {arguments}"))
        .output())
    .unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Ten frames of 60 ms, each with a section `load N`, and a second later 60 with two hitches.
fn write_loading_and_play(lab: &Lab) {
    let loading = trace(5000, &[60; 10]);
    let numbered = (loading.split_inclusive("update").zip(0..))
        .map(|(part, id)| part.replace("update", &format!("load {id}")));
    let play = trace(5001, &with_every(60, 6, 25, 30));
    fs::write(lab.path("trace"), String::from_iter(numbered) + &play).unwrap();
}

#[test]
fn the_counts_are_of_the_selected_frames() {
    let lab = Lab::for_reading();
    write_loading_and_play(&lab);
    for (selection, total, janky, longest) in [
        ("", 70, 12, 60.0),
        ("--time 0.9,", 60, 2, 30.0),
        ("--time ,0.1", 1, 1, 60.0),
        ("--section load", 10, 10, 60.0),
        ("--section update", 60, 2, 30.0),
        ("--exclude-section load", 60, 2, 30.0),
        ("--exclude-section load --time ,1.5", 30, 1, 30.0),
    ] {
        let found = json(&lab, &format!("trace {selection}"));
        let listed = |key: &str| found[key].as_array().unwrap().len();
        assert_eq!(found["total"], total, "{selection}");
        assert_eq!(found["janky"], janky, "{selection}");
        assert_eq!(found["exact_percentiles_ms"]["99"], longest, "{selection}");
        let expected = (total, usize::min(janky, 10));
        assert_eq!((listed("frames"), listed("worst_frames")), expected);
    }
    let none = json(&lab, "trace --section load --exclude-section load");
    assert_eq!((&none["total"], &none["janky"]), (&0.into(), &Value::Null));
}

#[test]
fn limits_hold_for_the_selected_frames() {
    let lab = Lab::for_reading();
    write_loading_and_play(&lab);
    for (selection, status) in [
        ("", 3),
        ("--section load", 3),
        ("--section update", 0),
        ("--exclude-section load", 0),
        ("--exclude-section typo", 1),
    ] {
        let arguments = format!("frames trace --fail-above longest=50ms {selection}");
        let output = lab.frameperf(&arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}

#[test]
fn sections_that_differ_by_an_id_are_one_row() {
    let lab = Lab::for_reading();
    write_loading_and_play(&lab);
    let load = &json(&lab, "trace")["sections"][0];
    assert_eq!(
        (&load["name"], &load["calls"]),
        (&"load".into(), &10.into())
    );
    assert_eq!(load["total_ms"], 600.0);
}

#[test]
fn the_text_has_exact_figures_and_tells_a_pause() {
    let lab = Lab::for_reading();
    fs::write(lab.path("dump"), latency(1, &with_every(100, 16, 60, 916))).unwrap();
    let output = lab.frameperf("frames dump").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for line in [
        "Janky frames: 1 (1.00%)",
        "99th percentile: 900ms",
        "Exact frame times: p50 16.00ms, p90 16.00ms, p95 16.00ms, p99 916.00ms",
        "Frame rate: 40.0 fps, 1% low 1.1 fps",
        "916.00ms    16.00ms  pause",
        "1 pause of half a second or more counts as janky",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
}

#[test]
fn a_frame_thread_may_be_named_with_wildcards() {
    let lab = Lab::for_reading();
    write_loading_and_play(&lab);
    for (name, status) in [
        ("ga*", 0),
        ("*m?@1", 0),
        ("ga", 1),
        ("g.*", 1),
        ("game?", 1),
    ] {
        let arguments = format!("frames trace --frame-thread {name}");
        let output = lab.frameperf(&arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}
