//! All of a comparison as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{finding_name, state_name};
use crate::diff::{Change, Diff, FALSE_ALARMS, Outcome, Side, Verdict};
use crate::views::escape::inert_json;

/// `gates` are the outcomes of `--fail-above`.
pub fn write(diff: &Diff, gates: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    let document = json!({
        "before": side(&diff.sides[0]),
        "after": side(&diff.sides[1]),
        "event": diff.event.name,
        "unit": diff.unit(),
        "per": diff.per.name(),
        "noise_includes_runs": diff.has_repeats(),
        "false_alarm_chance": FALSE_ALARMS,
        "changed": diff.has_changes(),
        "total": change(&diff.total),
        "functions": list(&diff.functions, |it| json!({
            "name": it.name,
            "libraries": it.libraries,
            "self": change(&it.own),
            "children": it.children.as_ref().map(change),
        })),
        "moves": list(&diff.moves, |it| json!({
            "function": it.function,
            "amount": rounded(it.amount),
            "from": it.from,
            "to": it.to,
        })),
        "sections": list(&diff.sections, |it| json!({
            "name": it.name,
            "calls_before": it.calls[0],
            "calls_after": it.calls[1],
            "moved": rounded(it.moved),
            "time": change(&it.time),
        })),
        "thread_states": list(&diff.states, |it| json!({
            "thread": it.thread,
            "state": state_name(it.state),
            "time": change(&it.time),
        })),
        "frames": diff.frames.iter().map(|it| (it.0.name(), change(&it.1))).collect::<Value>(),
        "gates": list(gates, |it| json!({"outcome": it.verdict.name(), "text": it.text})),
        "outcome": Verdict::worst(gates).map(Verdict::name),
        "warnings": diff.warnings,
        "notes": diff.notes,
    });
    writeln!(out, "{}", inert_json(&format!("{document:#}")))
}

fn list<T>(items: &[T], value: impl Fn(&T) -> Value) -> Value {
    items.iter().map(value).collect()
}

fn side(side: &Side) -> Value {
    json!({
        "files": side.files,
        "seconds": rounded(side.seconds),
        "samples": rounded(side.samples),
        "frames": rounded(side.frames),
    })
}

fn change(change: &Change) -> Value {
    json!({
        "before": rounded(change.before),
        "after": rounded(change.after),
        "change": rounded(change.difference()),
        "percent": change.percent().map(rounded),
        "noise": rounded(change.noise()),
        "found": finding_name(change),
    })
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
