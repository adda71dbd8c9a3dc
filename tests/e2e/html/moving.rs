//! Back, Esc and the keyboard.

use serde_json::json;

use super::steps::{played, take};
use crate::support::{Fault, Lab};

#[test]
fn back_and_escape_undo_one_step_at_a_time() {
    let at = |address: &str| json!({ "address": address });
    let three_steps = [
        ("press w w", at("view=…")),
        ("drag 0.6 0.8", at("time=…&view=…")),
        ("press l ArrowDown Enter", at("time=…&tids=1&view=…")),
    ];
    let by_escape = [
        (
            "press Escape",
            json!({ "flags": "--time …", "heading": ["… s"] }),
        ),
        ("press Escape", json!({ "address": "view=…", "flags": "" })),
        ("press Escape", at("")),
    ];
    let by_back = [
        (
            "click #findings section .entry:has(.parts)",
            json!({ "function": ["step_physics"] }),
        ),
        ("press t 4", at("…&tab=functions&function=…&theme=dark")),
        (
            "back",
            json!({ "function": [], "flags": "--time … --tids 1" }),
        ),
        ("back", json!({ "heading": ["… s"] })),
        ("back", at("view=…&tab=functions&theme=dark")),
        ("back", at("tab=functions&theme=dark")),
    ];
    let again = [("open", at(""))];
    let steps = [&three_steps[..], &by_escape, &again, &three_steps, &by_back];
    take(&played(&[Fault::Lock]), &steps.concat());
}

#[test]
fn keys_reach_everything_and_the_focus_is_never_dropped() {
    let lab = Lab::with_sample();
    lab.output("html");
    take(
        &lab,
        &[
            (
                "press f Enter",
                json!({ "chosen": ["…"], "focus": "finding-0" }),
            ),
            (
                "press Escape l Shift+ArrowRight Shift+ArrowRight",
                json!({ "flags": "--time 0,…" }),
            ),
            (
                "press Escape ArrowDown ArrowDown ArrowRight",
                json!({ "flags": "", "tooltip": ["…"] }),
            ),
            (
                "press Enter",
                json!({ "flags": "--time … --tids …", "focus": "plots" }),
            ),
            ("focus #clear", json!({})),
            ("press Enter", json!({ "flags": "", "focus": "plots" })),
            ("focus #findings section .entry", json!({})),
            (
                "press Enter",
                json!({ "heading": ["Frame …"], "focus": "findings" }),
            ),
            ("focus #findings .entry", json!({})),
            (
                "press Enter",
                json!({ "function": ["…"], "focus": "entry" }),
            ),
            ("focus #function .entry", json!({})),
            ("press Enter", json!({ "focus": "function" })),
            (
                "press Escape",
                json!({ "function": [], "focus": "findings" }),
            ),
        ],
    );
}

#[test]
fn threads_are_picked_by_key_and_addresses_say_what_they_miss() {
    let missed = |what: &str| json!([format!("The address asks for {what}, which…")]);
    take(
        &played(&[Fault::Lock]),
        &[
            (
                "press l ArrowDown Space ArrowDown Space",
                json!({ "heading": ["Threads game and worker"] }),
            ),
            ("press Space", json!({ "heading": ["Thread game"] })),
            ("focus #thread", json!({})),
            ("press w", json!({ "address": "tids=1&view=…" })),
            (
                "press Escape / Escape",
                json!({ "address": "tids=1&view=…", "focus": "flames" }),
            ),
            ("open #view=0.4,0.6", json!({})),
            ("press n", json!({ "heading": ["Frame 30janky"] })),
            (
                "open #view=50,60",
                json!({ "notice": missed("view=50,60") }),
            ),
            ("find #frames janky", json!({ "result": {} })),
            (
                "open #frames=99&time=7,8",
                json!({ "notice": missed("frames=99 and time=7,8"), "flags": "" }),
            ),
            ("press n", json!({ "notice": [] })),
            ("size 1000x700", json!({})),
            (
                "open #time=0.123456789,0.987654321&tids=1,2,3&idle=1",
                json!({ "flags": "…off-cpu" }),
            ),
            ("cut #flags", json!({ "result": { "of": 1, "texts": [] } })),
        ],
    );
}
