//! The page of a million samples, in Chromium.

use anyhow::{Context, Result, ensure};
use frameperf_testkit::workspace_root;
use serde_json::Value;

use crate::census::Census;
use crate::inputs::{self, Input};
use crate::lab::Lab;
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit};

/// The ids of the page's tabs, and what to call them.
const TABS: [(&str, &str); 4] = [
    ("flame", "flame graph"),
    ("callees", "callee tree"),
    ("callers", "caller tree"),
    ("functions", "function table"),
];

pub fn of_a_million(lab: &Lab) -> Result<()> {
    let input = inputs::million(lab)?;
    let samples = Census::of(&input.0)?.samples;
    let writing = lab.measure(&format!("./frameperf html -i {input} -o page.html"))?;
    let size = lab.path("page.html").metadata()?.len() as f64;
    let tour = Input(workspace_root().join("tests/bench/page.js"));
    let [opening, selecting @ ..] = Series::measure::<5>(lab.rounds(), || {
        let seen: Value = serde_json::from_str(&lab.shell(&format!("node {tour} page.html"))?)?;
        let shown = &seen["samples"];
        ensure!(
            *shown == samples,
            "the page has {shown} of {samples} samples"
        );
        check_selection(lab, &input, &seen["last"])?;
        let mut seconds = [0.0; 5];
        let keys = ["open"].into_iter().chain(TABS.map(|it| it.0));
        for (value, key) in seconds.iter_mut().zip(keys) {
            *value = seen["ms"][key].as_f64().context(key)? / 1e3;
        }
        Ok(seconds)
    })?;
    lab.show([
        Row::new(
            format!("`html`, {samples} samples"),
            writing.wall.into(),
            Unit::Seconds,
        ),
        Row::new("Size of its page", size.into(), Unit::Megabytes).target(Target::Under(20.0 * MB)),
        Row::new("Opening the page", opening, Unit::Seconds).target(Target::AtMost(2.0)),
    ]);
    lab.show(TABS.iter().zip(selecting).map(|((_, name), seconds)| {
        Row::new(
            format!("Selecting a range, with the {name}"),
            seconds,
            Unit::Seconds,
        )
        .target(Target::AtMost(0.1))
    }));
    Ok(())
}

/// Fails unless `report` has the page's totals for the same selection.
fn check_selection(lab: &Lab, input: &Input, page: &Value) -> Result<()> {
    let flags = page["flags"].as_str().context("no flags")?;
    let report = lab.shell(&format!(
        "./frameperf report -i {input} --sort comm {flags}"
    ))?;
    let totals = format!(
        "Samples: {}\nEvent count: {}\n",
        page["samples"], page["events"]
    );
    ensure!(
        flags.starts_with("--time") && report.contains(&totals),
        "the page has {page}, but the report says: {report}"
    );
    Ok(())
}
