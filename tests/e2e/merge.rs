//! Several recordings as one: merged into a file, or read together.

use std::fs::{self, File};

use frameperf_frames::{ATTACHMENT, Capture, Layer, MarkedFrame};
use frameperf_import::LoadOptions;
use frameperf_perfdata::{Recording, add_attachment};
use frameperf_profile::{Tid, Time};
use frameperf_testkit::{run, shared};
use serde_json::Value;

use crate::support::{Fault, Flags, Lab, Made, Played, Report, assert_fails_in_one_line};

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

const MS: u64 = 1_000_000;

/// 200 frames of 16 ms, of which every `every`th spends 48 ms more in `culprit`.
fn game(lab: &Lab, name: &str, start: u64, (culprit, every): (&str, u64), has_markers: bool) {
    let functions = ["main", "simulate", culprit];
    let mut made = Made::new(
        &lab.path(name),
        "task-clock",
        &format!("/{name}"),
        &functions,
    );
    made.time += start;
    let (pid, tid, budget) = (Made::PID, Made::PID, 20 * MS);
    let mut capture = Capture::default();
    let mut presents = vec![made.time];
    for number in 1..=200 {
        let start = made.time;
        (0..16).for_each(|_| made.sample(tid, &[0, 1], MS));
        if number % every == 5 {
            (0..48).for_each(|_| made.sample(tid, &[0, 2], MS));
        }
        presents.push(made.time);
        let frame = MarkedFrame {
            pid,
            tid,
            start,
            end: made.time,
            budget,
            ..MarkedFrame::default()
        };
        capture.marked_frames.extend(has_markers.then_some(frame));
    }
    capture.layers.push(Layer {
        refresh_period: 16 * MS,
        presents,
        pid,
        ..Layer::default()
    });
    made.writer
        .add_attachment(ATTACHMENT, &capture.encode())
        .unwrap();
    made.finish();
}

/// Each finding's function with its count of frames, and the count of all frames.
fn causes(lab: &Lab, inputs: &str) -> (Vec<(String, usize)>, usize) {
    let json: Value =
        serde_json::from_str(&lab.output(&format!("frames --json --frame-thread game {inputs}")))
            .unwrap();
    let findings = json["findings"].as_array().unwrap().iter();
    let mut found = Vec::from_iter(findings.map(|it| {
        (
            it["function"].as_str().unwrap_or("").to_owned(),
            it["frames"].as_array().unwrap().len(),
        )
    }));
    found.sort();
    let frames = &json["frames"];
    let count = frames
        .as_array()
        .map(Vec::len)
        .or(frames.as_u64().map(|it| it as usize));
    (found, count.unwrap())
}

#[test]
fn the_causes_of_several_recordings_are_the_sum_of_their_own() {
    for (start, has_markers) in [(7, true), (9000 * MS, true), (7, false), (9000 * MS, false)] {
        let lab = Lab::new();
        game(&lab, "a", 0, ("decode", 10), has_markers);
        game(&lab, "b", start, ("inflate", 25), has_markers);
        let sum = vec![("decode".to_owned(), 20), ("inflate".to_owned(), 8)];
        assert_eq!(
            [causes(&lab, "-i a").0, causes(&lab, "-i b").0].concat(),
            sum
        );
        lab.output("merge -i b,a -o all");
        lab.output("merge -i all -o again");
        for inputs in ["-i a -i b", "-i all", "-i again"] {
            assert_eq!(
                causes(&lab, inputs),
                (sum.clone(), 400),
                "{inputs} {start} {has_markers}"
            );
        }
    }
}

#[test]
fn timed_attachments_move_with_their_samples_or_are_refused() {
    let lab = Lab::new();
    game(&lab, "a", 0, ("decode", 10), true);
    game(&lab, "b", 7, ("inflate", 25), true);
    for kind in ["kept", "sample_gaps", "switch_gaps", "cpufreq"] {
        add_attachment(lab.path("b"), kind, b"10 20 1\n").unwrap();
    }
    add_attachment(lab.path("b"), "jit", b"9 a\n14 1000 10 hot\n").unwrap();
    lab.output("merge -i a,b -o all");
    let merged = Recording::open(lab.path("all")).unwrap();
    let text = |kind| str::from_utf8(merged.attachments(kind).next().unwrap()).unwrap();
    let shift: u64 = text("runs")
        .split_whitespace()
        .nth(4)
        .unwrap()
        .parse()
        .unwrap();
    assert!(shift > 4000 * MS);
    let (start, end) = (shift + 10, shift + 20);
    for kind in ["kept", "sample_gaps", "switch_gaps"] {
        assert_eq!(text(kind), format!("{start} {end} 1\n"));
    }
    assert_eq!(text("cpufreq"), format!("{start} 20 1\n"));
    assert_eq!(text("jit"), format!("9 {start:x}\n{end:x} 1000 10 hot\n"));

    add_attachment(lab.path("b"), "thermal", b"10 90").unwrap();
    assert_fails_in_one_line(&mut lab.frameperf("merge -i a,b -o bad"), "may hold times");
    assert!(!lab.path("bad").exists());
}

#[test]
fn no_state_or_wait_runs_on_into_the_next_recording() {
    for second in [2, 100] {
        let lab = Lab::for_reading();
        Played::write(&lab.path("a"), Flags::TraceOffCpu, &[Fault::Lock], 2);
        Played::write(
            &lab.path("b"),
            Flags::TraceOffCpu,
            &[Fault::Sleep],
            second + 1,
        );
        Played::write(
            &lab.path("c"),
            Flags::TraceOffCpu,
            &[Fault::Starve],
            second + 2,
        );
        lab.output("merge -i b,c -o bc");
        lab.output("merge -i a,bc -o all");
        let totals = |names: &[&str]| {
            let read = |name| frameperf_import::read(&lab.path(name), &LoadOptions::default());
            let parts = names.iter().map(|&it| read(it).unwrap()).collect();
            let profile = frameperf_import::join(parts, &[], &Default::default()).unwrap();
            let states = profile.states().unwrap();
            let spans = (1..=3).flat_map(|tid| states.of_thread(Tid(tid), Time::ALL));
            let waits = profile
                .waits
                .all
                .iter()
                .filter_map(|it| Some(it.end? - it.leaving.time));
            (spans.map(|it| it.length()).sum::<u64>(), waits.sum::<u64>())
        };
        let own = ["a", "b", "c"].map(|it| totals(&[it]));
        let sum = own
            .into_iter()
            .reduce(|a, b| (a.0 + b.0, a.1 + b.1))
            .unwrap();
        assert_eq!([totals(&["a", "b", "c"]), totals(&["all"])], [sum; 2]);
    }
}
