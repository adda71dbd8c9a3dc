//! The page leads from the findings to a frame's path, with the figures of the terminal.

use std::fs;

use serde_json::json;

use super::steps::{played, take};
use crate::support::dumps::{trace, with_every};
use crate::support::{Fault, Lab};

const LOCK: &str = "waiting for worker (inferred), busy in rebuild_navmesh";
const MS: u64 = 1_000_000;

fn exported(lab: &Lab, flags: &str) -> u64 {
    let folded = lab.stacks_with(flags);
    folded.weight(|_| true)
}

#[test]
fn idle_waits_are_one_switch_away() {
    let lab = played(&[Fault::Lock]);
    // 60 frames of 6 ms, and three in which the game waits for 30 ms of the worker's.
    let at_work = (60 * 6 + 3 * 2 * 30) * MS;
    assert_eq!(exported(&lab, "--trace-offcpu late-frames"), at_work);
    let all = exported(&lab, "--trace-offcpu mixed-on-off-cpu");
    let hottest = json!(["step_physics", "rebuild_navmesh", "query_navmesh"]);
    take(
        &lab,
        &[
            (
                "open",
                json!({ "causes": [LOCK], "events": at_work, "hottest": hottest }),
            ),
            (
                "find #flames culprit",
                json!({ "result": { "name": "rebuild_navmesh" } }),
            ),
            (
                "click #idle",
                json!({ "events": all, "flags": "--trace-offcpu mixed-on-off-cpu" }),
            ),
            (
                "open #time=0.155,0.165&tids=1",
                json!({ "events": 10 * MS, "hottest": ["query_navmesh"] }),
            ),
            (
                "open #time=0.007,0.012",
                json!({ "events": 0, "empty": ["…Show idle waits"] }),
            ),
            (
                "click #no-flames button",
                json!({ "events": 5 * MS, "hottest": ["wait_for_vsync"] }),
            ),
        ],
    );
}

#[test]
fn a_frame_shows_its_late_time_and_its_path_on_a_small_screen() {
    let (yes, found) = (json!({ "result": true }), json!({ "result": {} }));
    take(
        &played(&[Fault::Lock, Fault::Stall, Fault::Busy]),
        &[
            ("size 1366x657", json!({})),
            ("find #lanes path", json!({ "result": null })),
            (
                "press n",
                json!({ "heading": ["Frame 10janky"], "bar": ["6.0 ms on time", "30.0 ms blocked"] }),
            ),
            (
                "find #lanes path",
                json!({ "result": { "name": "worker" } }),
            ),
            ("find #lanes wake-up", found),
            ("sees #lanes", yes.clone()),
            (
                "pick #flames culprit",
                json!({ "function": ["rebuild_navmesh"], "causes": [LOCK] }),
            ),
            ("sees #findings .time-bar", yes.clone()),
            ("sees #findings .cause", yes),
            (
                "press n",
                json!({ "bar": ["6.0 ms on time", "163 ms not explained", "23.9 ms busy"] }),
            ),
            ("find #lanes wake-up", json!({ "result": null })),
            (
                "texts #findings .table > :nth-child(even)",
                json!({ "result": ["…step_physics", "…decode_texture", "game runs"] }),
            ),
        ],
    );
}

#[test]
fn a_finding_selects_its_frames_and_a_thread_shows_what_it_did_meanwhile() {
    let lab = played(&[Fault::Lock, Fault::Starve]);
    let rival = exported(&lab, "--trace-offcpu late-frames --frames 30 --tids 3");
    take(
        &lab,
        &[
            (
                "click .finding",
                json!({ "chosen": [LOCK], "events": 2 * (6 + 2 * 30) * MS }),
            ),
            (
                "find #flames culprit",
                json!({ "result": { "name": "rebuild_navmesh" } }),
            ),
            (
                "press n n",
                json!({ "heading": ["Frame 50janky"], "chosen": [LOCK] }),
            ),
            (
                "open #frames=10&tids=2",
                json!({ "heading": ["Frame 10 · Thread workerjanky"], "hottest": ["rebuild_navmesh"] }),
            ),
            (
                "open #frames=30&tids=3",
                json!({ "hottest": ["compress_replay"], "events": rival }),
            ),
            ("open #tids=3", json!({ "heading": ["Thread rival"] })),
        ],
    );
    assert_eq!(rival, 36 * MS);
}

#[test]
fn a_section_that_grew_is_marked_and_a_finding_shows_its_lines() {
    let lab = Lab::with_sample();
    lab.output("html");
    let grown = "load";
    take(
        &lab,
        &[
            ("find #lanes grown", json!({ "result": null })),
            ("open #frames=10", json!({ "grown": [grown] })),
            ("find #lanes grown", json!({ "result": { "name": grown } })),
            (
                "click .finding",
                json!({ "chosen": ["busy in decode_texture"], "flags": "--frames 10" }),
            ),
            ("texts .opened .clip", json!({ "result": ["bare_game.c"] })),
            ("sees .opened .listing", json!({ "result": true })),
        ],
    );
}

#[test]
fn a_trace_without_samples_gives_its_lanes_the_room() {
    let lab = Lab::new();
    fs::write(lab.path("trace.txt"), trace(2, &with_every(60, 6, 20, 46))).unwrap();
    lab.output("html trace.txt");
    take(
        &lab,
        &[
            ("sees #tabs", json!({ "result": false, "causes": ["…"] })),
            (
                "press n",
                json!({ "bar": ["6.0 ms on time", "40.0 ms blocked"], "grown": ["update"] }),
            ),
            (
                "find #lanes blocked",
                json!({ "result": { "name": "game" } }),
            ),
            (
                "find #lanes grown",
                json!({ "result": { "name": "update" } }),
            ),
        ],
    );
}
