//! All of a comparison as JSON. The keys are documented in docs/diff.md.

use std::collections::BTreeMap;
use std::io::{self, Write};

use frameperf_analysis::diff::{Change, Diff, FALSE_ALARMS, Outcome, Side, Verdict};
use serde::Serialize;

use super::words::{found_finding, found_name};
use crate::escape::write_json;

#[derive(Serialize)]
struct Document<'a> {
    before: SideRow<'a>,
    after: SideRow<'a>,
    event: Option<&'a str>,
    unit: Option<&'a str>,
    per: &'a str,
    noise_includes_runs: bool,
    false_alarm_chance: f64,
    changed: bool,
    outcome: Option<&'a str>,
    gates: Vec<GateRow<'a>>,
    late: Option<ChangeRow>,
    findings: Vec<FindingRow<'a>>,
    total: Option<ChangeRow>,
    functions: Vec<FunctionRow<'a>>,
    moves: Vec<MoveRow<'a>>,
    sections: Vec<SectionRow<'a>>,
    thread_states: Vec<StateRow<'a>>,
    frames: BTreeMap<String, ChangeRow>,
    warnings: &'a [String],
    notes: &'a [String],
}

#[derive(Serialize)]
struct SideRow<'a> {
    files: &'a [String],
    seconds: f64,
    samples: f64,
    frames: f64,
}

#[derive(Serialize)]
struct ChangeRow {
    before: f64,
    after: f64,
    change: f64,
    percent: Option<f64>,
    noise: f64,
    found: &'static str,
}

#[derive(Serialize)]
struct GateRow<'a> {
    outcome: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct FindingRow<'a> {
    status: &'a str,
    cause: &'a str,
    function: Option<&'a str>,
    kinds: &'a [&'a str],
    text: &'a str,
    frames_before: f64,
    frames_after: f64,
    late: ChangeRow,
}

#[derive(Serialize)]
struct FunctionRow<'a> {
    name: &'a str,
    libraries: &'a [String],
    #[serde(rename = "self")]
    own: ChangeRow,
    children: Option<ChangeRow>,
}

#[derive(Serialize)]
struct MoveRow<'a> {
    function: &'a str,
    amount: f64,
    from: &'a [String],
    to: &'a [String],
}

#[derive(Serialize)]
struct SectionRow<'a> {
    name: &'a str,
    calls_before: f64,
    calls_after: f64,
    moved: f64,
    time: ChangeRow,
}

#[derive(Serialize)]
struct StateRow<'a> {
    thread: &'a str,
    state: &'a str,
    time: ChangeRow,
}

/// `gates` are the outcomes of `--fail-above`.
pub fn write(diff: &Diff, gates: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        before: side(&diff.sides[0]),
        after: side(&diff.sides[1]),
        event: diff.has_samples.then_some(&diff.event.name),
        unit: diff.has_samples.then(|| diff.unit()),
        per: diff.per.name(),
        noise_includes_runs: diff.has_repeats(),
        false_alarm_chance: FALSE_ALARMS,
        changed: diff.has_changes(),
        outcome: Verdict::worst(gates).map(Verdict::name),
        gates: rows(gates, |gate| GateRow {
            outcome: gate.verdict.name(),
            text: &gate.text,
        }),
        late: diff.late.as_ref().map(change),
        findings: rows(&diff.findings, |finding| FindingRow {
            status: match found_finding(&finding.late) {
                "more" | "less" => "changed",
                "new?" => "possibly_new",
                "gone?" => "possibly_gone",
                "~" => "noise",
                new_or_gone => new_or_gone,
            },
            cause: finding.cause,
            function: finding.function.as_deref(),
            kinds: &finding.kinds,
            text: &finding.text,
            frames_before: rounded(finding.frames[0]),
            frames_after: rounded(finding.frames[1]),
            late: change(&finding.late),
        }),
        total: diff.has_samples.then(|| change(&diff.total)),
        functions: rows(&diff.functions, |function| FunctionRow {
            name: &function.name,
            libraries: &function.libraries,
            own: change(&function.own),
            children: function.children.as_ref().map(change),
        }),
        moves: rows(&diff.moves, |moved| MoveRow {
            function: &moved.function,
            amount: rounded(moved.amount),
            from: &moved.from,
            to: &moved.to,
        }),
        sections: rows(&diff.sections, |section| SectionRow {
            name: &section.name,
            calls_before: section.calls[0],
            calls_after: section.calls[1],
            moved: rounded(section.moved),
            time: change(&section.time),
        }),
        thread_states: rows(&diff.states, |state| StateRow {
            thread: &state.thread,
            state: state.state.name(),
            time: change(&state.time),
        }),
        frames: (diff.frames.iter())
            .map(|(figure, time)| (figure.name(), change(time)))
            .collect(),
        warnings: &diff.warnings,
        notes: &diff.notes,
    };
    write_json(out, &document)
}

fn rows<'a, T, Row>(items: &'a [T], row: impl Fn(&'a T) -> Row) -> Vec<Row> {
    items.iter().map(row).collect()
}

fn side(side: &Side) -> SideRow<'_> {
    SideRow {
        files: &side.files,
        seconds: rounded(side.seconds),
        samples: rounded(side.samples),
        frames: rounded(side.frames),
    }
}

fn change(change: &Change) -> ChangeRow {
    ChangeRow {
        before: rounded(change.before),
        after: rounded(change.after),
        change: rounded(change.difference()),
        percent: change.percent().map(rounded),
        noise: rounded(change.noise()),
        found: found_name(change),
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
