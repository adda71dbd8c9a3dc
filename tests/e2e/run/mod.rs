//! Programs that know nothing of frameperf: `run`, and their frames in `record`.

mod frame_function;
mod launchers;
mod presents;
mod repeat;
mod thread_states;
mod wait_stacks;

use serde_json::Value;

/// Checks that `function` leads the culprits, and is that of every 20th frame from `first` on.
#[track_caller]
fn assert_planted(frames: &Value, function: &str, first: u64) {
    assert_eq!(frames["culprits"][0]["function"], function);
    let blamed = frames["frame_culprits"].as_array().unwrap().iter();
    let blamed = blamed.filter(|it| it["culprits"][0]["function"] == function);
    let mut numbers = Vec::from_iter(blamed.map(|it| it["number"].as_u64().unwrap()));
    numbers.sort_unstable();
    let planted = (first..frames["total"].as_u64().unwrap()).step_by(20);
    assert_eq!(numbers, Vec::from_iter(planted));
}
