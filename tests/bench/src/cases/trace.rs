//! Findings from a large Perfetto trace, beside the time that Perfetto takes to load it.

use anyhow::{Result, ensure};
use frameperf_testkit::time_to_load;
use serde_json::Value;

use crate::inputs::system_trace::{self, PLANTED};
use crate::lab::Lab;
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit, empty_row};

pub fn findings(lab: &Lab) -> Result<()> {
    let (path, megabytes) = (lab.path("trace"), lab.scale(10, 500));
    let counts = system_trace::write(&path, megabytes as u64 * MB as u64)?;
    let [time, memory] = Series::measure(lab.rounds(), || {
        let usage = lab.measure("./frameperf frames trace --json -o ours.out")?;
        let json: Value = serde_json::from_str(&lab.read("ours.out")?)?;
        ensure!(
            [&json["total"], &json["janky"]] == counts.map(Value::from).each_ref(),
            "the trace has {counts:?} frames and late frames"
        );
        let first = &json["findings"][0];
        ensure!(first["section"] == PLANTED, "the first finding is {first}");
        Ok([usage.wall, usage.peak_resident])
    })?;
    let measure = format!("Findings from a trace of {megabytes} MB");
    lab.show([
        Row::new(measure, time.clone(), Unit::Seconds).target(Target::AtMost(5.0)),
        Row::new("Their peak memory", memory, Unit::Megabytes).target(Target::AtMost(1000.0 * MB)),
    ]);
    let peer = "Loading it in Perfetto's trace processor, as WebAssembly";
    match time_to_load(&path) {
        Some(loading) => {
            let loading = Series::from(loading.as_secs_f64());
            lab.show([Row::lead(peer, &time, &loading, Unit::Seconds)]);
        }
        None => println!("{}", empty_row(peer, "scripts/test has not installed it")),
    }
    Ok(())
}
