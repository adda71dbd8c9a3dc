//! What readers make of recordings from a real ART. Here those are the stored ones, and
//! `rigs::art` runs the same checks on new ones. The programs are in `testdata/art`.

use std::fs;

use frameperf_testkit::{Stack, run, workspace_root};

use crate::support::{Lab, assert_at_least};

pub const MAPPED: &str = "--proguard-mapping-file mapping.txt --symdir .";
const MAIN: &str = "shop.Shop.main";
const DRAW: &str = "shop.Shop$Screen.draw";
const PARSE: &str = "shop.Shop$Catalog.parse";
const DECODE: &str = "shop.Shop$Photos.decode";
const UNPACK: &str = "shop.Shop$Photos.unpackRows";

fn stored(case: &str) -> Lab {
    let lab = Lab::for_reading();
    let folder = workspace_root().join("testdata/art/recorded").join(case);
    run(lab.command("cp -R").arg(folder.join(".")).arg("."));
    lab
}

/// Checks that frames `first`, `first` + 20 and so on are all in the finding that `is_it`.
#[track_caller]
fn assert_planted(lab: &Lab, flags: &str, first: u64, is_it: impl Fn(&serde_json::Value) -> bool) {
    let json = lab.output(&format!("frames --json {flags}"));
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let findings = json["findings"].as_array().unwrap();
    let found = findings.iter().find(|it| is_it(it));
    let found = found.unwrap_or_else(|| panic!("not among {findings:#?}"));
    for frame in [first, first + 20, first + 40] {
        let frames = found["frames"].as_array().unwrap();
        assert!(frames.contains(&frame.into()), "{frame}: {findings:#?}");
    }
}

/// `file:line` of the line in `Shop.java` that has this text.
fn line_with(text: &str) -> String {
    let source = fs::read_to_string(workspace_root().join("testdata/art/Shop.java")).unwrap();
    let index = source.lines().position(|it| it.contains(text)).unwrap();
    format!("Shop.java:{}", index + 1)
}

/// Checks the line that each hitch's samples are mostly at.
fn assert_lines(lab: &Lab, flags: &str) {
    let report = lab.report(&format!("--hide-art-frames --sort symbol,srcline {flags}"));
    for (method, text) in [(PARSE, "DATA[i - 1] * 3"), (UNPACK, "DATA[i - 1] >> 3")] {
        let line = report.row("Symbol", method).text("Source Line");
        assert_eq!(line, format!("shop/{}", line_with(text)));
    }
}

pub fn check_interpreted(lab: &Lab) {
    assert_planted(lab, MAPPED, 10, |it| it["function"] == UNPACK);
    assert_planted(lab, MAPPED, 20, |it| it["function"] == PARSE);
    let stacks = lab.stacks_with(MAPPED);
    assert_at_least(0.99, &stacks.filter(|it| it.has(UNPACK)), |it| {
        it.is_whole() && it.has_calls(&[MAIN, DRAW, DECODE, UNPACK])
    });
    // R8 merges the two lambdas into one method.
    for lambda in ["lambda$new$0", "lambda$new$1"] {
        let lambda = format!("shop.Shop$Screen.{lambda}");
        assert!(stacks.share(|it| it.has_calls(&[DRAW, &lambda])) > 0.02);
    }
    assert_lines(lab, MAPPED);
    let messages = lab.messages(&format!("frames {MAPPED}"));
    assert!(messages.contains("whose shares are rough"), "{messages}");
}

/// `library` ends the name of that which holds the compiled code.
pub fn check_compiled(lab: &Lab, library: &str) {
    let report = lab.report(&format!("--sort dso,symbol {MAPPED}"));
    for method in [UNPACK, PARSE] {
        let rows = report.rows.iter().filter(|it| it.text("Symbol") == method);
        let mut libraries = rows.map(|it| it.text("Shared Object"));
        assert!(libraries.any(|it| it.ends_with(library)), "{method}");
    }
    assert_planted(lab, MAPPED, 20, |it| it["function"] == PARSE);
    assert_planted(lab, MAPPED, 10, |it| {
        it["function"] == UNPACK && it["caller"] == DECODE && it["time_functions"] == UNPACK
    });
    assert_lines(lab, MAPPED);
    let stacks = lab.stacks_with(MAPPED).filter(|it| it.has(PARSE));
    assert_at_least(0.99, &stacks, |it| {
        it.is_whole() && it.has_calls(&[DRAW, PARSE]) && it.has(MAIN)
    });
}

/// `library` ends the name of that which holds the compiled code. Returns how many of its samples
/// in the rooms that can be told apart have their room's name, and how many there are.
pub fn check_maze(lab: &Lab, library: &str) -> (u64, u64) {
    let report = lab.report(&format!("--sort comm,dso,symbol {MAPPED}"));
    let (mut named, mut all) = (0, 0);
    for row in &report.rows {
        let (room, method) = (row.text("Command"), row.text("Symbol"));
        if row.text("Shared Object").ends_with(library) && room.starts_with("room") {
            let is_named = method.contains(".room");
            assert!(!is_named || method.contains(room), "{method} in {room}");
            // R8 keeps no position in room 4.
            if room != "room4" && method.starts_with("shop.Maze") {
                named += if is_named { row.samples() } else { 0 };
                all += row.samples();
            }
        }
    }
    assert!(all > 100 && named * 10 > all * 8, "{named} of {all}");
    let stacks = lab.stacks_with(MAPPED);
    for calls in [
        ["shop.Maze.room1Checked", "shop.Maze.room1Swap"],
        ["shop.Maze.room6Virtual", "shop.Maze$Square.room6Edge"],
        ["shop.Maze.room7Static", "shop.Maze.room7Mix"],
    ] {
        let inner = stacks.filter(|it| it.has(calls[1]));
        assert!(inner.total() > 0, "{calls:?}");
        assert_eq!(inner.weight(|it| it.has_calls(&calls)), inner.total());
        let mut rows = report
            .rows
            .iter()
            .filter(|it| it.text("Symbol") == calls[1]);
        assert!(rows.any(|it| it.text("Shared Object").ends_with(library)));
    }
    let messages = lab.messages(&format!("report {MAPPED}"));
    assert!(
        messages.contains("stack maps do not tell them apart there"),
        "{messages}"
    );
    (named, all)
}

pub fn check_compact(lab: &Lab) {
    assert_lines(lab, "--symdir .");
}

pub fn check_collector(lab: &Lab) {
    assert_planted(lab, "", 20, |it| {
        it["function"].is_null() && it["text"] == "collecting garbage, under shop.Litter.dropCaches"
    });
    let collects = |it: &Stack| {
        it.frames
            .iter()
            .any(|it| it.contains("ConcurrentCopying::"))
    };
    let [hidden, shown] = ["", "--show-art-frames"].map(|it| lab.stacks_with(it));
    let on_daemon = |it: &Stack| it.thread.starts_with("HeapTaskDaemon") && collects(it);
    assert!(shown.weight(on_daemon) > 0);
    assert_eq!(hidden.weight(on_daemon), shown.weight(on_daemon));
    assert_eq!(hidden.weight(|it| it.has("ExecuteMterpImpl")), 0);
}

fn assert_twins_are_named(lab: &Lab, flags: &str, is_right: impl Fn(&str) -> bool) {
    let stacks = lab.stacks_with(flags);
    assert!(stacks.share(|it| is_right(it.leaf())) > 0.5, "{stacks:?}");
    assert_eq!(stacks.weight(|it| it.has("shop.Twins$Blank.count")), 0);
}

pub fn check_twins_compiled(lab: &Lab) {
    assert_twins_are_named(lab, MAPPED, |it| it == "shop.Twins$Blank.count [DEDUPED]");
    let messages = lab.messages(&format!("report {MAPPED}"));
    assert!(messages.contains("several methods share"), "{messages}");
}

pub fn check_twins_compact(lab: &Lab) {
    assert_twins_are_named(lab, MAPPED, |it| {
        it == "shop.Twins$Blank.count or shop.Twins$Busy.count"
    });
}

pub fn check_twins_nameless(lab: &Lab) {
    assert_twins_are_named(lab, "", |it| it.starts_with("app.odex[+"));
    let messages = lab.messages("report");
    assert!(messages.contains("generate-debug-info"), "{messages}");
}

#[test]
fn interpreted_hitches_are_named_through_r8s_inlining() {
    check_interpreted(&stored("interpreted"));
}

#[test]
fn compiled_hitches_are_named_through_r8s_inlining() {
    check_compiled(&stored("jit"), "[JIT app cache]");
    check_compiled(&stored("compiled"), "app.odex");
}

#[test]
fn compiled_code_never_gets_a_neighbours_name() {
    let lab = stored("maze-jit");
    let counts = check_maze(&lab, "[JIT app cache]");
    lab.output("merge -i perf.data -o perf.data.merged");
    fs::rename(lab.path("perf.data.merged"), lab.path("perf.data")).unwrap();
    assert_eq!(check_maze(&lab, "[JIT app cache]"), counts);
}

#[test]
fn compiled_code_says_what_it_lacks_to_be_placed() {
    for (case, file, advice) in [
        ("jit", "app.jar", "pass the APK that ran"),
        ("compiled", "app.jar", "pass the APK that ran"),
        ("compiled", "app.odex", "pass the folder of the odex file"),
    ] {
        let lab = stored(case);
        fs::remove_file(lab.path(file)).unwrap();
        assert_planted(&lab, MAPPED, 10, |it| it["function"] == DRAW);
        let messages = lab.messages(&format!("frames {MAPPED}"));
        let caution = format!("{DRAW} includes {DECODE}, {UNPACK}; {advice}");
        assert!(messages.contains(&caution), "{messages}");
    }
}

#[test]
fn compact_dex_has_lines() {
    check_compact(&stored("compact"));
}

#[test]
fn a_collection_is_a_finding_and_stays_in_sight() {
    check_collector(&stored("collector"));
}

#[test]
fn shared_and_nameless_code_says_so() {
    check_twins_compiled(&stored("twins-compiled"));
    check_twins_compact(&stored("twins-compact"));
    check_twins_nameless(&stored("twins-nameless"));
}

#[test]
fn without_the_dex_file_inlined_code_is_not_guessed_at() {
    let lab = stored("interpreted");
    let flags = "--proguard-mapping-file mapping.txt";
    assert_planted(&lab, flags, 10, |it| it["function"] == DRAW);
    let messages = lab.messages(&format!("frames {flags}"));
    assert!(messages.contains("pass the APK that ran"), "{messages}");
}

#[test]
fn r8s_lines_need_the_mapping_of_their_own_build() {
    let lab = stored("interpreted");
    let has_lines = |flags| {
        lab.output(&format!("report --sort srcline {flags}"))
            .contains(".java")
    };
    let hidden = format!("--hide-art-frames {MAPPED}");
    assert!(has_lines(&*hidden) && !has_lines("--hide-art-frames --symdir ."));

    let mapping = String::from_utf8(lab.read("mapping.txt")).unwrap();
    let other = mapping.replace("pg_map_id: ", "pg_map_id: 0");
    fs::write(lab.path("mapping.txt"), other).unwrap();
    let messages = lab.messages(&format!("report {MAPPED}"));
    assert!(messages.contains("it is of another build"), "{messages}");
    assert_eq!(lab.stacks_with(MAPPED).weight(|it| it.has(PARSE)), 0);
}

#[test]
fn annotate_shows_the_source_of_an_inlined_method() {
    let lab = stored("interpreted");
    fs::create_dir(lab.path("shop")).unwrap();
    let source = workspace_root().join("testdata/art/Shop.java");
    run(lab.command("cp").arg(source).arg("shop"));
    let annotate = format!("annotate {MAPPED} --source-dir . {DECODE}");
    // The copy is newer than the recording, so it might have been edited.
    assert!(!lab.output(&annotate).contains("unpackRows();"));
    let text = lab.output(&format!("{annotate} --ignore-source-age"));
    let inlined = format!("inlined {UNPACK}, {}", line_with("DATA[i - 1] >> 3"));
    assert!(
        text.contains("unpackRows();") && text.contains(&inlined),
        "{text}"
    );
}

#[test]
fn the_main_thread_keeps_the_name_that_it_worked_under() {
    let lab = stored("interpreted");
    assert_eq!(lab.frames()["findings"][0]["threads"][0], "main");
    assert!(
        !lab.output("export --format firefox -o -")
            .contains("Shutdown thread")
    );
}
