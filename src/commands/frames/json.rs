//! The statistics as one JSON object.

use std::io::{Result, Write};

use frameperf_frames::{Cause, Frame, History, Statistics};
use frameperf_report::views::escape::inert_json;
use serde_json::{Map, Value, json};

use super::{Findings, milliseconds};

pub fn write(out: &mut dyn Write, findings: &Findings) -> Result<()> {
    let timeline = findings.timeline;
    let mut root = statistics(&timeline.statistics());
    root["source"] = timeline.source.name().into();
    root["gaps"] = timeline.gaps.into();
    root["lost_frames"] = timeline.lost_frames.into();
    root["warnings"] = (timeline.warnings.iter().cloned())
        .chain(findings.sections.warning())
        .collect();
    root["sections"] = findings.sections.to_json();
    root["worst_frames"] = findings.worst.iter().map(|it| frame(it)).collect();
    root["frames"] = timeline.frames.iter().map(frame).collect();
    root["packages"] = findings.packages.iter().map(package).collect();
    for (name, value) in findings.culprits.iter().flat_map(|it| it.json_fields()) {
        root[name] = value;
    }
    for (name, value) in findings.verdicts.iter().flat_map(|it| it.json_fields()) {
        root[name] = value;
    }
    writeln!(out, "{}", inert_json(&format!("{root:#}")))
}

fn package(history: &History) -> Value {
    let mut value = statistics(&history.statistics);
    value["package"] = history.package.as_str().into();
    value["runs"] = history.runs.into();
    value
}

fn statistics(statistics: &Statistics) -> Value {
    let causes = statistics.causes.iter();
    let causes: Map<_, _> = causes
        .map(|(it, frames)| (it.name().into(), json!(frames)))
        .collect();
    json!({
        "total": statistics.total,
        "janky": statistics.janky,
        "janky_percent": statistics.janky_percent(),
        "janky_legacy": statistics.janky_legacy,
        "exempt": statistics.exempt,
        "budget_ms": (statistics.budget != 0).then(|| milliseconds(statistics.budget)),
        "percentiles_ms": statistics.percentiles,
        "histogram": statistics.histogram.0,
        "gpu_histogram": statistics.gpu_histogram.0,
        "causes": causes,
    })
}

fn frame(frame: &Frame) -> Value {
    json!({
        "number": frame.number,
        "start_ns": frame.start,
        "duration_ms": milliseconds(frame.duration()),
        "budget_ms": milliseconds(frame.budget),
        "janky": frame.is_janky,
        "exempt": frame.is_exempt,
        "unfinished": frame.is_unfinished,
        "damaged": frame.is_damaged,
        "causes": frame.causes.iter().map(Cause::name).collect::<Vec<_>>(),
    })
}
