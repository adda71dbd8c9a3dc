//! What the hooks of `frameperf.jar` add to a call on a desktop JVM, and how well that is subtracted.

use anyhow::{Context, Result, ensure};
use frameperf_testkit::{Workload, workspace_root};

use crate::lab::Lab;
use crate::series::Series;
use crate::table::{Row, Target, Unit};

const NANOSECOND: f64 = 1e-9;
const TWINS: &str =
    "java '-javaagent:frameperf.jar=com.example.Twins$Hooked' -cp classes com.example.Twins";
/// The steps of a method that takes about a microsecond.
const MICROSECOND_STEPS: usize = 1000;

pub fn in_java(lab: &Lab) -> Result<()> {
    let jar = workspace_root().join("target/java/frameperf.jar");
    std::fs::copy(jar, lab.path("frameperf.jar")).context("run scripts/build-java")?;
    let source = Workload::source("timed/Twins.java");
    lab.shell(&format!("javac -d classes '{}'", source.display()))?;
    let calls = lab.scale(5_000_000, 20_000_000);
    let record = |pattern| format!("./frameperf record -f 10 --time-functions '{pattern}'");

    let [alone, unchosen, timed, accuracy] = Series::measure(lab.rounds(), || {
        let added = |launcher: &str, calls| -> Result<f64> {
            let [hooked, plain, _] = twins(lab, launcher, 1, calls)?;
            Ok((hooked - plain) * NANOSECOND)
        };
        let alone = added("", 10 * calls)?;
        let unchosen = added(&record("*.other"), 10 * calls)?;
        let timed = added(&record("*.step"), calls)?;
        reported_time(lab, calls)?;
        let [.., plain_total] = twins(lab, &record("*.step"), MICROSECOND_STEPS, calls / 20)?;
        let excess = reported_time(lab, calls / 20)? / plain_total - 1.0;
        Ok([alone, unchosen, timed, 100.0 * excess])
    })?;
    let cost = |case, series, limit: f64| {
        Row::new(
            format!("Java hooks of one call, {case}"),
            series,
            Unit::Nanoseconds,
        )
        .target(Target::Under(limit * NANOSECOND))
    };
    lab.show([
        cost("with no recorder", alone, 5.0),
        cost("while other methods are timed", unchosen, 5.0),
        cost("timed", timed, 100.0),
        Row::new(
            "A timed Java method of 1 µs, over its plain twin",
            accuracy,
            Unit::Percent,
        ),
    ]);
    Ok(())
}

/// What `Twins.java` prints.
fn twins(lab: &Lab, launcher: &str, steps: usize, calls: usize) -> Result<[f64; 3]> {
    let printed = lab.shell(&format!(
        "rm -f perf.data; {launcher} {TWINS} {steps} {calls}"
    ))?;
    let numbers = printed.split_whitespace().map(str::parse);
    let numbers = numbers.collect::<Result<Vec<f64>, _>>()?;
    numbers
        .try_into()
        .ok()
        .context("Twins printed no three numbers")
}

/// In nanoseconds. Checks that every call was counted.
fn reported_time(lab: &Lab, calls: usize) -> Result<f64> {
    let frames: serde_json::Value = serde_json::from_str(&lab.shell("./frameperf frames --json")?)?;
    let row = &frames["sections"][0];
    ensure!(
        row["calls"] == calls,
        "{} of {calls} calls were counted",
        row["calls"]
    );
    Ok(row["total_ms"].as_f64().context("no total")? * 1e6)
}
