//! An hour of play: its file, its findings and its page.

use anyhow::{Context, Result, ensure};
use frameperf_testkit::workspace_root;
use serde_json::Value;

use crate::census::Census;
use crate::inputs::{self, Input, SAMPLES_IN_AN_HOUR};
use crate::lab::Lab;
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit};

const PLANTED: &str = "png_read_row";

pub fn of_a_game(lab: &Lab) -> Result<()> {
    measure(lab, "an hour of Godot", &inputs::hour_of_godot(lab)?)
}

pub fn with_a_compilers_stacks(lab: &Lab) -> Result<()> {
    let input = inputs::hour_with_a_compilers_stacks(lab)?;
    measure(lab, "an hour with a compiler's stacks", &input)
}

fn measure(lab: &Lab, name: &str, input: &Input) -> Result<()> {
    let (census, frames) = (Census::of(&input.0)?, inputs::frames_of_hour(lab));
    ensure!(
        census.samples >= lab.scale(0, SAMPLES_IN_AN_HOUR) as f64,
        "{input} has only {} samples; delete it and godot.data, and try a quieter machine",
        census.samples
    );
    let [time, memory] = Series::measure(lab.rounds(), || {
        let usage = lab.measure(&format!(
            "./frameperf frames --json -i {input} -o findings.json"
        ))?;
        check_findings(&serde_json::from_str(&lab.read("findings.json")?)?, frames)?;
        Ok([usage.wall, usage.peak_resident])
    })?;
    let Census {
        samples, switches, ..
    } = census;
    lab.show([
        Row::new(
            format!("Findings for {name}: {frames} frames, {samples} samples, {switches} switches"),
            time,
            Unit::Seconds,
        )
        .target(Target::AtMost(4.0)),
        Row::new("Their peak memory", memory, Unit::Megabytes).target(Target::AtMost(1000.0 * MB)),
    ]);
    check_that_perf_reads(lab, input, &census)?;
    lab.show([Row::new(
        "Its file, which Linux perf reads",
        census.bytes.into(),
        Unit::Megabytes,
    )
    .target(Target::AtMost(1000.0 * MB))]);
    page(lab, input)
}

fn check_findings(answer: &Value, frames: usize) -> Result<()> {
    ensure!(
        answer["total"] == frames,
        "{} of {frames} frames were read",
        answer["total"]
    );
    let mut findings = answer["findings"].as_array().context("no findings")?.iter();
    let planted = findings.find(|it| it["function"] == PLANTED);
    let named = planted
        .and_then(|it| it["frames"].as_array())
        .map_or(0, Vec::len);
    // Every 60th frame loads the file.
    ensure!(
        named >= frames / 63,
        "{PLANTED} is named in only {named} frames"
    );
    Ok(())
}

fn check_that_perf_reads(lab: &Lab, input: &Input, census: &Census) -> Result<()> {
    let counts = lab.shell(&format!("perf report --force --stats -i {input}"))?;
    let is_our_count = |line: &str| {
        let mut words = line.split_whitespace();
        words.next() == Some("SAMPLE") && words.nth(1) == Some(&census.samples.to_string())
    };
    ensure!(
        counts.lines().any(is_our_count),
        "perf counts other samples: {counts}"
    );
    Ok(())
}

fn page(lab: &Lab, input: &Input) -> Result<()> {
    let writing = lab.measure(&format!("./frameperf html -i {input} -o page.html"))?;
    let size = lab.path("page.html").metadata()?.len() as f64;
    let tour = Input(workspace_root().join("tests/bench/page.js"));
    let [opening] = Series::measure(lab.rounds(), || {
        let seen: Value =
            serde_json::from_str(&lab.shell(&format!("node {tour} page.html open"))?)?;
        ensure!(seen["samples"].as_u64() > Some(0), "the page is empty");
        Ok([seen["ms"]["open"].as_f64().context("no time")? / 1e3])
    })?;
    lab.show([
        Row::new("Its page", size.into(), Unit::Megabytes).target(Target::AtMost(30.0 * MB)),
        Row::new("Opening the page", opening, Unit::Seconds).target(Target::AtMost(3.0)),
        Row::new("Writing the page", writing.wall.into(), Unit::Seconds),
        Row::new(
            "The peak memory for that",
            writing.peak_resident.into(),
            Unit::Megabytes,
        ),
    ]);
    Ok(())
}
