//! Traces in place of a recording.

mod causes;
mod choice;
mod real;
mod samples;

use frameperf_testkit::{SyntheticTrace, query_sound_trace, shared};
use serde_json::Value;

use crate::support::Lab;

const MS: u64 = 1_000_000;

/// A lab that holds a shared file as `trace`.
fn lab_with(file: &str) -> Option<Lab> {
    let lab = Lab::for_reading();
    std::fs::copy(shared(file)?, lab.path("trace")).unwrap();
    Some(lab)
}

/// The same with a trace of ours, once Perfetto's trace processor has found no fault in it.
fn lab_of(trace: &SyntheticTrace) -> Lab {
    let lab = Lab::for_reading();
    std::fs::write(lab.path("trace"), trace.to_bytes()).unwrap();
    query_sound_trace(&lab.path("trace"), []);
    lab
}

fn frames(lab: &Lab, flags: &str) -> Value {
    serde_json::from_str(&lab.output(&format!("frames trace --json {flags}"))).unwrap()
}

/// Our answer to a query, each row with its cells joined by commas.
fn query(lab: &Lab, flags: &str, sql: &str) -> Vec<String> {
    let mut command = lab.frameperf(&format!("query -i trace --csv {flags}"));
    let table = frameperf_testkit::run(command.arg(sql));
    table.lines().skip(1).map(str::to_owned).collect()
}
