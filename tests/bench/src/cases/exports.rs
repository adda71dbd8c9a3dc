//! Exports and queries of very many frames.

use std::fs;

use anyhow::{Context, Result, ensure};
use frameperf_testkit::workspace_root;
use serde_json::Value;

use crate::lab::Lab;
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit};

/// Each with the least that it writes for a frame, in bytes.
const OUTPUTS: [(&str, u64); 5] = [
    ("export --format firefox", 50),
    ("export --format perfetto", 20),
    ("export --format sqlite", 20),
    ("frames --json --worst 1000000", 10),
    ("query --json 'SELECT * FROM frames'", 100),
];

fn record(lab: &Lab, frames: usize) -> Result<String> {
    lab.build("many_frames.c")?;
    let file = format!("{frames}.data");
    lab.shell(&format!(
        "./frameperf record -g --shows-frames -o {file} ./many_frames {frames}"
    ))?;
    let read: Value =
        serde_json::from_str(&lab.shell(&format!("./frameperf frames --json -i {file}"))?)?;
    ensure!(
        read["total"] == frames,
        "{} of {frames} frames were recorded",
        read["total"]
    );
    Ok(file)
}

pub fn memory(lab: &Lab) -> Result<()> {
    let frames = lab.scale(20_000, 200_000);
    let file = record(lab, frames)?;
    for (command, least) in OUTPUTS {
        let usage = lab.measure(&format!("./frameperf {command} -i {file} -o output"))?;
        let size = lab.path("output").metadata()?.len();
        ensure!(
            size >= least * frames as u64,
            "`{command}` wrote only {size} bytes"
        );
        let measure = format!("Peak memory of `{command}`, {frames} frames");
        let row = Row::new(measure, usage.peak_resident.into(), Unit::Megabytes);
        lab.show([match command.ends_with("firefox") {
            true => row.target(Target::AtMost(200.0 * MB)),
            false => row,
        }]);
    }
    Ok(())
}

pub fn sql_examples(lab: &Lab) -> Result<()> {
    let frames = lab.scale(2000, 20_000);
    let files = [record(lab, frames)?, record(lab, 10 * frames)?];
    let manual = fs::read_to_string(workspace_root().join("docs/sql.md"))?;
    for (number, rest) in manual.split("```sql\n").enumerate().skip(1) {
        fs::write(
            lab.path("example.sql"),
            rest.split_once("```").context("an open block")?.0,
        )?;
        let time = |file| {
            let usage = lab.measure(&format!(
                "./frameperf query --csv -i {file} -o rows - < example.sql"
            ))?;
            ensure!(
                lab.read("rows")?.lines().count() > 1,
                "example {number} gives no row"
            );
            Ok(usage.wall)
        };
        let [short, long] =
            Series::measure(lab.rounds(), || Ok([time(&files[0])?, time(&files[1])?]))?;
        let measure = format!(
            "The manual's SQL example {number}, {} frames against {frames}",
            10 * frames
        );
        lab.show([
            Row::multiple(measure, &long, &short, Unit::Seconds).target(Target::AtMost(12.0))
        ]);
    }
    Ok(())
}
