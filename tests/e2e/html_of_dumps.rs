//! `html` on dumps and traces, which have frames and no samples.

use std::fs::{self, File};

use frameperf_testkit::run;

use crate::support::dumps::{framestats, latency, trace, with_every};
use crate::support::{Fault, Flags, Lab, Played, assert_fails_in_one_line, page_facts};

fn lab_with_dumps() -> Lab {
    let lab = Lab::for_reading();
    let lengths = with_every(60, 6, 20, 46);
    let summary = "Total frames rendered: 9\nJanky frames: 0 (0.00%)\n";
    for (name, text) in [
        ("game.trace", trace(1, &lengths)),
        ("later.trace", trace(5, &lengths)),
        ("framestats", framestats(7, "a.b", 1, &lengths)),
        ("latency.txt", latency(1, &with_every(60, 16, 20, 48))),
        ("summary.txt", summary.to_owned()),
        ("prose.txt", "Dear reader,\n".to_owned()),
        ("empty.txt", String::new()),
    ] {
        fs::write(lab.path(name), text).unwrap();
    }
    Played::write(
        &lab.path("recording"),
        Flags::TraceOffCpu,
        &[Fault::Starve],
        1,
    );
    lab
}

/// How many whole seconds the page's timeline spans.
fn seconds(page: &str) -> u64 {
    let span = &page_facts(page)["span"];
    ((span[1].as_f64().unwrap() - span[0].as_f64().unwrap()) / 1e9) as u64
}

#[test]
fn a_dump_makes_the_same_page_however_it_is_named() {
    let lab = lab_with_dumps();
    for file in ["game.trace", "framestats", "latency.txt", "recording"] {
        let page = lab.output(&format!("html -o - --title game {file}"));
        assert_eq!(seconds(&page), 1, "{file}");
        assert!(
            page == lab.output(&format!("html -o - --title game -i {file}")),
            "{file}"
        );
        let mut piped = lab.frameperf("html -o - --title game -");
        let piped = run(piped.stdin(File::open(lab.path(file)).unwrap()));
        assert_eq!(page_facts(&piped)["span"], page_facts(&page)["span"]);
    }
    let output = lab.frameperf("html game.trace").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        said.contains("no clock marker") && !said.contains("sample"),
        "{said}"
    );
    let facts = page_facts(&String::from_utf8(lab.read("report.html")).unwrap());
    assert_eq!(facts["title"], "game.trace");
    assert_eq!(facts["sectionNames"][0], "update");
}

#[test]
fn several_dumps_are_joined_into_one_timeline() {
    let lab = lab_with_dumps();
    for files in [
        "-i later.trace game.trace",
        "game.trace --frame-data later.trace",
    ] {
        assert_eq!(seconds(&lab.output(&format!("html -o - {files}"))), 5);
    }
}

#[test]
fn a_dump_with_nothing_to_draw_is_refused_with_the_next_step() {
    let lab = lab_with_dumps();
    for (arguments, cause) in [
        ("summary.txt", "add `framestats` to `dumpsys gfxinfo"),
        ("prose.txt", "prose.txt: not frame data"),
        ("empty.txt", "it is empty; give the output of"),
        ("missing.txt", "missing.txt"),
        ("-i game.trace missing.txt", "cannot read missing.txt"),
        ("-i recording game.trace", "give it with --frame-data"),
        ("game.trace -o game.trace", "being read"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("html {arguments}")), cause);
    }
    assert!(!lab.path("report.html").exists());
}
