//! The frames that `frames` takes from a trace, and whose they are.

use serde_json::Value;

use super::{frames, lab_with};
use crate::support::assert_fails_in_one_line;

fn counts(json: &Value) -> [u64; 2] {
    ["total", "janky"].map(|key| json[key].as_u64().unwrap())
}

#[test]
fn a_games_ticks_are_not_its_frames() {
    let Some(lab) = lab_with("cases/trace-game-ticks/trace.txt") else {
        return;
    };
    let json = frames(&lab, "");
    assert_eq!(counts(&json), [9, 1]);
    assert_eq!(json["source"], "queueBuffer");
}

#[test]
fn an_idle_process_is_never_the_app() {
    let Some(lab) = lab_with("cases/trace-picks-idle-process/trace.txt") else {
        return;
    };
    for flags in ["", "--pids 100"] {
        assert_eq!(counts(&frames(&lab, flags)), [10, 2], "{flags}");
    }
    assert_fails_in_one_line(
        &mut lab.frameperf("frames trace --pids 200"),
        "choose with --pids among 100",
    );
}
