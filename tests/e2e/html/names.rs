//! Searching for names, reading them and copying them.

use std::fs;

use frameperf_testkit::shared;
use serde_json::json;

use super::steps::take;
use crate::support::{Lab, Made};

#[test]
fn a_search_is_text_and_leads_to_matches_that_are_too_narrow_to_draw() {
    let long = format!(
        "llvm::Set<{}int>::Find(int)",
        "Pair<Node*, Hash>, ".repeat(40)
    );
    let callers = Vec::from_iter((0..100).map(|it| format!("pass{it}")));
    let mut functions = vec!["main", "operator+", "operator|", "operatorr", &long];
    functions.extend(callers.iter().map(String::as_str));
    let lab = Lab::new();
    let mut made = Made::new(&lab.path("perf.data"), "task-clock", "/made/cc", &functions);
    for (function, period) in [(1, 5000), (2, 3000), (3, 1600)] {
        made.sample(Made::PID, &[0, function], period);
    }
    // 4% in all, in boxes of under half a pixel.
    (5..105).for_each(|caller| made.sample(Made::PID, &[0, caller, 4], 4));
    made.finish();
    lab.output("html");
    take(
        &lab,
        &[
            (
                "open #search=operator%2B",
                json!({ "matched": ["1 function, 50.0%"] }),
            ),
            (
                "open #search=OPERATOR|%20",
                json!({ "matched": ["1 function, 30.0%"] }),
            ),
            (
                "open #search=/operator%2B$/",
                json!({ "matched": ["1 function, 16.0%"] }),
            ),
            (
                "open #search=/(/",
                json!({ "matched": ["Not a regular expression"] }),
            ),
            (
                "open #time=0,0.002&search=::find",
                json!({ "ways": ["Search everything"] }),
            ),
            (
                "click [data-key=search-everything]",
                json!({ "matched": ["1 function, 4.0%"], "ways": ["in 100 places", "…"] }),
            ),
            (
                "find #flames match",
                json!({ "result": { "name": "llvm::Set<…" } }),
            ),
            (
                "press / Enter Enter",
                json!({ "address": "…&zoom=…", "ways": ["2 of 100 places", "…"] }),
            ),
            ("pick #flames match", json!({ "function": ["Set::Find"] })),
            ("texts .signature", json!({ "result": [long] })),
            ("press c / Escape", json!({ "matched": [""] })),
            ("paste", json!({ "result": long })),
        ],
    );
}

#[test]
fn an_android_app_keeps_its_methods_and_its_own_code_is_one_switch_away() {
    let Some(recording) = shared("recordings/perf_display_bitmaps.data") else {
        return;
    };
    let lab = Lab::new();
    fs::copy(recording, lab.path("perf.data")).unwrap();
    lab.output("html");
    let none_cut = json!({ "result": { "texts": [] } });
    let neighbours = |part: usize| format!("texts #function section:nth-of-type({part}) .parts");
    take(
        &lab,
        &[
            ("size 1000x900", json!({})),
            (
                "open #tab=functions&search=ImageWorker.loadImage",
                json!({}),
            ),
            (
                "click #functions .rows .row",
                json!({ "function": ["ImageWorker.loadImage"] }),
            ),
            (
                &neighbours(1),
                json!({ "result": ["ImageGridFragment$ImageAdapter.getView"] }),
            ),
            (
                &neighbours(2),
                json!({ "result": ["AsyncTask.executeOnExecutor", "…"] }),
            ),
            ("open #tab=functions&search=com.example", json!({})),
            ("cut #functions .part-0", none_cut.clone()),
            (
                "open #tab=functions&search=ImageWorker$BitmapWorkerTask.<init>",
                json!({}),
            ),
            ("texts #functions .part-0", json!({ "result": ["<init>"] })),
            ("open #tab=callees&tids=31850", json!({})),
            ("press 2 End", json!({})),
            ("cut #callees .part-0", none_cut),
            (
                "open #search=libz.so",
                json!({ "matched": ["… functions of that file or library, …"] }),
            ),
            ("open #tab=functions", json!({ "samples": 525 })),
            ("click #own", json!({ "samples": 525 })),
            (
                "texts #functions .rows .row > .muted:not([title*=displayingbitmaps])",
                json!({ "result": [] }),
            ),
            (
                "texts #functions .rows .parts",
                json!({ "result": ["com.example.…", "…"] }),
            ),
        ],
    );
}
