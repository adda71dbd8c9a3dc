//! Takes steps in the page, and checks what it shows after each.

use serde_json::Value;

use crate::support::{Fault, Flags, Lab, Played};

/// With the page of a game whose frames 10, 30 and 50 have the faults in turn.
pub fn played(faults: &[Fault]) -> Lab {
    let lab = Lab::new();
    Played::write(&lab.path("perf.data"), Flags::TraceOffCpu, faults, 2);
    lab.output("html");
    lab
}

/// Each step of `page_steps.js` comes with what the page must then show, as far as that is given.
pub fn take(lab: &Lab, steps: &[(&str, Value)]) {
    let lines = steps.iter().map(|it| it.0);
    let arguments = Vec::from_iter(["report.html"].into_iter().chain(lines));
    for seen in lab.browse_in_both("page_steps.js", &arguments) {
        for (at, (line, expected)) in steps.iter().enumerate() {
            let seen = &seen[at];
            assert!(
                holds(seen, expected),
                "step {at}, `{line}`, should show {expected}, and shows {seen:#}"
            );
        }
    }
}

/// An object may have more keys. In a text, `…` stands for anything.
fn holds(seen: &Value, expected: &Value) -> bool {
    match (seen, expected) {
        (Value::Object(_), Value::Object(keys)) => keys.iter().all(|it| holds(&seen[it.0], it.1)),
        (Value::Array(seen), Value::Array(items)) => {
            let (is_open, items) = match items.split_last() {
                Some((last, first)) if last == "…" => (true, first),
                _ => (false, &items[..]),
            };
            (seen.len() == items.len() || is_open && seen.len() > items.len())
                && seen.iter().zip(items).all(|it| holds(it.0, it.1))
        }
        (Value::String(seen), Value::String(text)) => {
            let parts = Vec::from_iter(text.split('…').map(regex_lite::escape));
            let pattern = regex_lite::Regex::new(&format!("^{}$", parts.join(".*")));
            pattern.unwrap().is_match(seen)
        }
        _ => seen == expected,
    }
}
