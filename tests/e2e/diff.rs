//! `diff` on real recordings of a program's versions.

use std::fs;

use frameperf_testkit::{Workload, has_tools, run, shared};
use serde_json::Value;

use crate::support::{Lab, assert_fails_in_one_line};

fn version(name: &str, flags: &str) -> Workload {
    Workload::new("versions.c").named(name).flags(flags)
}

fn diff(lab: &Lab, arguments: &str) -> Value {
    serde_json::from_str(&lab.output(&format!("diff --json {arguments}"))).unwrap()
}

fn rows<'a>(diff: &'a Value, table: &str) -> impl Iterator<Item = &'a Value> {
    diff[table].as_array().unwrap().iter()
}

fn row<'a>(diff: &'a Value, table: &str, name: &str) -> &'a Value {
    let found = rows(diff, table).find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {diff:#}"))
}

fn changed_functions(diff: &Value) -> Vec<&Value> {
    let changed = rows(diff, "functions").filter(|it| it["self"]["found"] != "noise");
    changed.map(|it| &it["name"]).collect()
}

#[test]
fn a_function_that_became_a_tenth_slower_is_found_and_equal_builds_are_alike() {
    let lab = lab!(version("old", ""), version("new", "-DSLOWER"));
    // About 20,000 samples each.
    for (program, file) in [("old", "old"), ("old", "again"), ("new", "new")] {
        let line = format!("record -e task-clock:u -f 10000 -g -o {file}.data ./{program} 200");
        lab.run_undisturbed(&lab.frameperf(&line));
    }
    let equal = diff(&lab, "old.data again.data --fail-above 0");
    assert!(changed_functions(&equal).is_empty(), "{equal:#}");

    let slower = diff(&lab, "old.data new.data");
    assert_eq!(changed_functions(&slower), ["shade"], "{slower:#}");
    let percent = row(&slower, "functions", "shade")["self"]["percent"].as_f64();
    assert!((7.0..13.0).contains(&percent.unwrap()), "{percent:?}");
    let reported = lab.report("-i old.data").event_count() as f64 / 1e6;
    assert!((slower["total"]["before"].as_f64().unwrap() - reported).abs() < 1e-3);

    for (limit, status) in [("1%", 3), ("9%", 0), ("function:shade=5%", 3), ("5s", 2)] {
        let mut command = lab.frameperf("diff old.data new.data --fail-above");
        let output = command.arg(limit).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{limit}: {output:?}");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = lab.frameperf("diff old.data new.data --fail-above 1%");
    assert_eq!(
        unread.stdout(writer).output().unwrap().status.code(),
        Some(3)
    );
}

#[test]
fn a_series_shows_work_that_moved_out_of_startup() {
    let lab = lab!(version("old", ""), version("new", "-DLAZY"));
    for number in 1..=4 {
        for name in ["old", "new"] {
            let line = format!("record --trace-offcpu -e task-clock:u -g -o {name}-{number}.data");
            lab.run_undisturbed(&lab.frameperf(&format!("{line} ./{name} 8")));
        }
    }
    let found = diff(&lab, "old.data new.data");
    assert_eq!(found["noise_includes_runs"], true);
    let moved = &found["moves"][0];
    assert_eq!(moved["function"], "load_assets", "{found:#}");
    assert_eq!(moved["from"][0], "section startup");
    assert_eq!(moved["to"][0], "the first 30 frames");
    assert!((50.0..70.0).contains(&moved["amount"].as_f64().unwrap()));
    assert!(changed_functions(&found).is_empty(), "{found:#}");
    assert!(rows(&found, "thread_states").any(|it| it["state"] == "running"));
    assert!(
        rows(&found, "thread_states").all(|it| it["thread"] == "new"),
        "{found:#}"
    );
    assert!(
        row(&found, "sections", "startup")["moved"]
            .as_f64()
            .unwrap()
            < -50.0
    );

    let startup = diff(&lab, "old.data new.data --section startup");
    assert_eq!(
        row(&startup, "functions", "load_assets")["self"]["found"],
        "gone"
    );
    let listed = diff(&lab, "old-1.data old-2.data --vs new.data");
    assert_eq!(listed["before"]["files"].as_array().unwrap().len(), 2);
    assert_eq!(listed["after"], found["after"]);
}

#[test]
fn each_side_has_its_own_symbols() {
    let lab = lab!(version("full", "-Wl,--build-id"));
    if !has_tools(&["strip"]) {
        return;
    }
    fs::create_dir(lab.path("symbols")).unwrap();
    fs::rename(lab.path("full"), lab.path("symbols/full")).unwrap();
    run(&mut lab.command("strip -o game symbols/full"));
    lab.record("-e task-clock:u -g ./game 5");
    let half = diff(&lab, "perf.data perf.data --after-symdir symbols");
    assert!(
        half["warnings"][0]
            .as_str()
            .unwrap()
            .contains("--before-symdir")
    );
    assert_eq!(half["changed"], false);
    let both = "perf.data perf.data --before-symdir symbols --after-symdir symbols";
    assert_eq!(
        row(&diff(&lab, both), "functions", "shade")["self"]["change"],
        0.0
    );
}

#[test]
fn each_side_has_its_own_mapping_file() {
    let Some(folder) = shared("recordings") else {
        return;
    };
    let lab = Lab::new();
    fs::copy(
        folder.join("perf_need_proguard_mapping.data"),
        lab.path("a.data"),
    )
    .unwrap();
    fs::copy(folder.join("proguard_mapping.txt"), lab.path("map.txt")).unwrap();
    let original = "androidx.fragment.app.FragmentActivity.startActivityForResult";
    let seen = |options: &str| {
        let found = diff(&lab, &format!("a.data a.data {options}"));
        let change = &row(&found, "functions", original)["children"];
        ["before", "after"].map(|side| change[side] != 0.0)
    };
    assert_eq!(seen("--before-mapping map.txt"), [true, false]);
    assert_eq!(seen("--after-mapping map.txt"), [false, true]);
    assert_eq!(seen("--proguard-mapping-file map.txt"), [true, true]);
}

#[test]
fn odd_names_stay_text() {
    let lab = lab!(Workload::new("odd_names.c"));
    lab.record("-e task-clock:u -g --trace-offcpu ./odd_names 3");
    let found = diff(&lab, "perf.data perf.data -o diff.svg");
    let text = lab.output("diff perf.data perf.data --limit 99");
    let svg = String::from_utf8(lab.read("diff.svg")).unwrap();
    let replaced = ["bad\u{fffd}\u{fffd}", "esc\u{fffd}[2J"];
    let kept = ["</script>", "a;b", "=1+1", "'\"&<", "渲染线程"];
    for name in kept.into_iter().chain(replaced) {
        assert!(row(&found, "functions", name)["self"]["after"].as_f64() > Some(0.0));
        assert!(text.contains(&format!("  {name} [odd_names]\n")), "{name}");
        assert!(text.contains(&format!("  {name}\n")), "{name}: {text}");
    }
    assert!(!text.contains('\u{1b}') && !svg.contains('\u{1b}'));
    assert!(svg.contains("<title>&lt;/script&gt; (") && svg.contains("<title>a;b ("));
}

#[test]
fn what_cannot_be_compared_is_refused_in_one_line() {
    let lab = lab!(version("game", ""));
    lab.record("-e task-clock:u ./game 0");
    for (arguments, cause) in [
        ("perf.data", "name two sides"),
        ("perf.data perf.data perf.data", "--vs"),
        ("missing.data perf.data", "missing.data"),
        ("perf.data perf.data --vs perf.data", "named twice"),
        ("perf.data perf.data -o perf.data", "being read"),
        ("perf.data perf.data --comms other", "matches none"),
        ("perf.data perf.data --section typo", "perf.data: "),
        ("perf.data perf.data --json -o -", "give -o a file"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("diff {arguments}")), cause);
    }
}

#[test]
fn a_cut_recording_passes_no_limit() {
    let lab = Lab::with_sample();
    let whole = lab.read("plain.data");
    std::fs::write(lab.path("cut.data"), &whole[..whole.len() / 2]).unwrap();
    lab.output("diff plain.data cut.data");
    lab.output("diff plain.data plain.data --fail-above 1%");
    lab.output("merge -i cut.data,plain.data -o merged.data");
    for name in ["cut.data", "merged.data", "/dev/stdin"] {
        let mut gated = lab.frameperf(&format!("diff {name} plain.data --fail-above 1000%"));
        let mut cat = lab.command("cat cut.data");
        let mut cat = cat.stdout(std::process::Stdio::piped()).spawn().unwrap();
        gated.stdin(cat.stdout.take().unwrap());
        assert_fails_in_one_line(&mut gated, &format!("{name} is incomplete"));
        drop(gated);
        cat.wait().unwrap();
    }
}
