//! The statistics as one JSON object.

use std::io::{Result, Write};

use frameperf_frames::{Cause, Frame, History, Statistics, Timeline};
use frameperf_report::views::escape::inert_json;
use serde_json::{Map, Value, json};

use super::{App, Findings, milliseconds};

pub fn write(out: &mut dyn Write, findings: &Findings) -> Result<()> {
    let mut root = timeline(findings.timeline, &findings.worst);
    root["package"] = findings.apps.first().and_then(name).into();
    root["apps"] = match findings.apps {
        [_] => json!([]),
        apps => apps.iter().map(app).collect(),
    };
    // Without frames, a count of 0 would pass for a smooth run.
    if findings.timeline.frames.is_empty() {
        let counts = match findings.packages.first() {
            Some(history) => package(history),
            None => json!({ "janky": null, "janky_percent": null }),
        };
        for (key, value) in counts.as_object().into_iter().flatten() {
            root[key] = value.clone();
        }
    }
    root["warnings"] = (findings.warnings.iter().cloned())
        .chain(findings.sections.warning())
        .collect();
    root["sections"] = findings.sections.to_json();
    root["packages"] = findings.packages.iter().map(package).collect();
    for (name, value) in findings.culprits.iter().flat_map(|it| it.json_fields()) {
        root[name] = value;
    }
    for (name, value) in findings.verdicts.iter().flat_map(|it| it.json_fields()) {
        root[name] = value;
    }
    writeln!(out, "{}", inert_json(&format!("{root:#}")))
}

fn timeline(timeline: &Timeline, worst: &[&Frame]) -> Value {
    let mut value = statistics(&timeline.statistics());
    value["source"] = timeline.source.name().into();
    value["gaps"] = timeline.gaps.into();
    value["lost_frames"] = timeline.lost_frames.into();
    value["left_out"] = timeline.left_out.into();
    value["worst_frames"] = worst.iter().map(|it| frame(it)).collect();
    value["frames"] = timeline.frames.iter().map(frame).collect();
    value
}

fn app(app: &App) -> Value {
    let mut value = timeline(&app.timeline, &app.worst());
    value["package"] = name(app).into();
    value
}

fn name(app: &App) -> Option<&str> {
    Some(&*app.package).filter(|package| !package.is_empty())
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
