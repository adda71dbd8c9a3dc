//! `diff` on constructed and stored recordings, so that every figure is known.

use std::fs::{self, File};

use frameperf_frames::{ATTACHMENT, Capture, MarkedFrame, Slice};
use frameperf_perfdata::{Record, Recording, Stamp, Writer};
use frameperf_testkit::shared;
use serde_json::Value;

use crate::support::dumps::{framestats, latency, trace, with_every};
use crate::support::{Fault, Flags, Lab, Made, Played, assert_fails_in_one_line};

const MS: u64 = 1_000_000;
const FUNCTIONS: [&str; 7] = [
    "main",
    "start",
    "frame",
    "connect",
    "load_assets",
    "simulate",
    "shade",
];

/// A game that is sampled every millisecond. Its section `startup` connects for 20 ms and loads
/// its assets for 120. Each frame simulates for 20 ms and shades.
#[derive(Clone, Copy)]
struct Game {
    frames: u64,
    shade_ms: u64,
    /// Loads the assets in the first six frames instead.
    is_lazy: bool,
    /// The frames from the 100th on whose samples are lost.
    lost_frames: u64,
    /// How long the last frame waits, off the CPU.
    freeze_ms: u64,
}

const GAME: Game = Game {
    frames: 600,
    shade_ms: 10,
    is_lazy: false,
    lost_frames: 0,
    freeze_ms: 0,
};

impl Game {
    fn write(self, lab: &Lab, name: &str) {
        let mut made = Made::new(&lab.path(name), "task-clock", "/made/game", &FUNCTIONS);
        let (pid, tid, mut capture) = (Made::PID, Made::PID, Capture::default());
        // Runs that also began at the same moment would be copies of one recording.
        made.time += MS * name.bytes().map(u64::from).sum::<u64>();
        let start = made.time;
        spend(&mut made, ["start", "connect"], 20);
        spend(
            &mut made,
            ["start", "load_assets"],
            if self.is_lazy { 0 } else { 120 },
        );
        capture.slices.push(Slice {
            pid,
            tid,
            name: "startup".into(),
            start,
            end: made.time,
            ..Slice::default()
        });
        for number in 0..self.frames {
            let start = made.time;
            if (100..100 + self.lost_frames).contains(&number) {
                let count = 20 + self.shade_ms;
                made.time += count * MS;
                let stamp = Stamp {
                    pid,
                    tid,
                    time: made.time,
                    ..Stamp::default()
                };
                made.writer
                    .write(0, &Record::Lost { stamp, count })
                    .unwrap();
            } else {
                let loads = self.is_lazy && number < 6;
                spend(
                    &mut made,
                    ["frame", "load_assets"],
                    if loads { 20 } else { 0 },
                );
                spend(&mut made, ["frame", "simulate"], 20);
                spend(&mut made, ["frame", "shade"], self.shade_ms);
            }
            if number + 1 == self.frames {
                made.time += self.freeze_ms * MS;
            }
            capture.marked_frames.push(MarkedFrame {
                pid,
                tid,
                start,
                end: made.time,
                budget: 40 * MS,
                ..MarkedFrame::default()
            });
        }
        made.writer
            .add_attachment(ATTACHMENT, &capture.encode())
            .unwrap();
        made.finish();
    }
}

fn spend(made: &mut Made, [caller, leaf]: [&str; 2], ms: u64) {
    let number = |name| FUNCTIONS.iter().position(|&it| it == name).unwrap();
    let stack = ["main", caller, leaf].map(number);
    (0..ms).for_each(|_| made.sample(Made::PID, &stack, MS));
}

/// Checks that the exit status, the message, the tables and the JSON all give this outcome.
#[track_caller]
fn assert_outcome(lab: &Lab, arguments: &str, outcome: &str) {
    let output = lab
        .frameperf(&format!("diff --json {arguments}"))
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let status = match outcome {
        "passed" => 0,
        "failed" => 3,
        _ => 4,
    };
    assert_eq!(output.status.code(), Some(status), "{arguments}: {said}");
    assert!(
        said.contains(&format!("{outcome}: ")),
        "{arguments}: {said}"
    );
    let text = lab
        .frameperf(&format!("diff {arguments}"))
        .output()
        .unwrap()
        .stdout;
    let text = String::from_utf8(text).unwrap();
    assert!(
        text.contains(&format!("\nLimits of --fail-above: {outcome}\n")),
        "{text}"
    );
    assert!(
        outcome == "passed" || !text.contains("Nothing changed"),
        "{text}"
    );
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(found["outcome"], outcome);
    assert!(rows(&found, "gates").any(|gate| gate["outcome"] == outcome));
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
fn a_function_that_became_a_tenth_slower_is_found() {
    let lab = Lab::new();
    GAME.write(&lab, "old.data");
    Game {
        shade_ms: 11,
        ..GAME
    }
    .write(&lab, "new.data");
    let slower = diff(&lab, "old.data new.data");
    assert_eq!(changed_functions(&slower), ["shade"], "{slower:#}");
    assert_eq!(row(&slower, "functions", "shade")["self"]["percent"], 10.0);
    assert_eq!(slower["total"]["before"], 18_140.0);
    assert_eq!(slower["outcome"], Value::Null);
    for (limit, outcome) in [
        ("1%", "failed"),
        ("9%", "passed"),
        ("function:shade=5%", "failed"),
    ] {
        assert_outcome(
            &lab,
            &format!("old.data new.data --fail-above {limit}"),
            outcome,
        );
    }
}

#[test]
fn lost_samples_are_no_saving_and_hide_no_regression() {
    let lab = Lab::new();
    let lossy = Game {
        lost_frames: 24,
        ..GAME
    };
    GAME.write(&lab, "whole.data");
    lossy.write(&lab, "lossy.data");
    Game {
        shade_ms: 12,
        ..lossy
    }
    .write(&lab, "slower.data");
    let limits = "--fail-above 3% --fail-above function:shade=3%";
    for sides in ["whole.data lossy.data", "lossy.data whole.data"] {
        let equal = diff(&lab, sides);
        assert_eq!(equal["total"]["change"], 0.0);
        assert_eq!(equal["changed"], false);
        assert_outcome(&lab, &format!("{sides} {limits}"), "passed");
    }
    for limit in ["3%", "function:shade=3%"] {
        assert_outcome(
            &lab,
            &format!("whole.data slower.data --fail-above {limit}"),
            "failed",
        );
    }
}

#[test]
fn one_frozen_frame_passes_is_doubtful_or_fails_by_its_length() {
    let lab = Lab::new();
    let short = Game { frames: 60, ..GAME };
    short.write(&lab, "old.data");
    for (freeze_ms, outcome) in [(90, "passed"), (150, "doubtful"), (2911, "failed")] {
        Game { freeze_ms, ..short }.write(&lab, "new.data");
        let limits = "--fail-above longest=100ms --fail-above p50=5%";
        assert_outcome(&lab, &format!("old.data new.data {limits}"), outcome);
    }
}

#[test]
fn a_series_shows_work_that_moved_out_of_startup() {
    let lab = Lab::new();
    let short = Game { frames: 8, ..GAME };
    for number in 1..=4 {
        short.write(&lab, &format!("old-{number}.data"));
        Game {
            is_lazy: true,
            ..short
        }
        .write(&lab, &format!("new-{number}.data"));
    }
    let found = diff(&lab, "old.data new.data");
    assert_eq!(found["noise_includes_runs"], true);
    let moved = &found["moves"][0];
    assert_eq!(moved["function"], "load_assets", "{found:#}");
    assert_eq!(moved["from"][0], "section startup");
    assert_eq!(moved["to"][0], "the first 30 frames");
    assert_eq!(moved["amount"], 120.0);
    assert!(changed_functions(&found).is_empty(), "{found:#}");
    assert_eq!(row(&found, "sections", "startup")["moved"], -120.0);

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
    let lab = Lab::with_sample();
    fs::rename(lab.path("binary_cache"), lab.path("symbols")).unwrap();
    // A copy without the stored names, as if the program had been stripped.
    let stored = Recording::open(lab.path("plain.data")).unwrap();
    let mut writer = Writer::new(
        File::create(lab.path("bare.data")).unwrap(),
        stored.events(),
    )
    .unwrap();
    writer.set_host(stored.host()).unwrap();
    for mut binary in stored.binaries().iter().cloned() {
        binary.symbols.clear();
        writer.add_binary(binary).unwrap();
    }
    stored
        .read(|event, record| writer.write(event, record).unwrap())
        .unwrap();
    writer.finish().unwrap();

    let half = diff(&lab, "bare.data bare.data --after-symdir symbols");
    assert!(
        half["warnings"].to_string().contains("--before-symdir"),
        "{half:#}"
    );
    assert_eq!(half["changed"], false);
    let both = diff(
        &lab,
        "bare.data bare.data --before-symdir symbols --after-symdir symbols",
    );
    let simulate = &row(&both, "functions", "simulate")["self"];
    assert!(simulate["before"].as_f64() >= Some(149.0) && simulate["change"] == 0.0);
}

#[test]
fn the_thread_states_of_stored_recordings_are_compared() {
    let found = diff(&Lab::with_sample(), "plain.data compressed.data");
    assert!(rows(&found, "thread_states").any(|it| it["state"] == "blocked"));
    assert!(rows(&found, "thread_states").all(|it| it["thread"] == "game"));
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
    let lab = Lab::new();
    let kept = ["</script>", "a;b", "=1+1", "'\"&<", "渲染线程"];
    let names = [&kept[..], &["esc\u{1b}[2J"]].concat();
    let (mut made, mut capture) = (lab.make_recording(&names), Capture::default());
    for (function, name) in names.iter().enumerate() {
        let start = made.time;
        made.sample(Made::PID, &[function], MS);
        capture.slices.push(Slice {
            pid: Made::PID,
            tid: Made::PID,
            name: (*name).into(),
            start,
            end: made.time,
            ..Slice::default()
        });
    }
    made.writer
        .add_attachment(ATTACHMENT, &capture.encode())
        .unwrap();
    made.finish();
    let found = diff(&lab, "perf.data perf.data -o diff.svg");
    let text = lab.output("diff perf.data perf.data --limit 99");
    let svg = String::from_utf8(lab.read("diff.svg")).unwrap();
    for name in kept.into_iter().chain(["esc\u{fffd}[2J"]) {
        assert!(row(&found, "functions", name)["self"]["after"].as_f64() > Some(0.0));
        assert!(text.contains(&format!("  {name} [game]\n")), "{name}");
        assert!(text.contains(&format!("  {name}\n")), "{name}: {text}");
    }
    assert!(!text.contains('\u{1b}') && !svg.contains('\u{1b}'));
    assert!(svg.contains("<title>&lt;/script&gt; (") && svg.contains("<title>a;b ("));
}

#[test]
fn what_cannot_be_compared_is_refused_in_one_line() {
    let lab = Lab::new();
    Game { frames: 0, ..GAME }.write(&lab, "perf.data");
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
    lab.output("diff plain.data compressed.data --fail-above 1000%");
    lab.output("merge -i cut.data,compressed.data -o merged.data");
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

#[test]
fn findings_are_matched_by_cause_and_function_over_several_runs() {
    let lab = Lab::for_reading();
    for run in 1..=3 {
        for (side, fault, second) in [("old", Fault::Lock, run), ("new", Fault::Busy, 10 + run)] {
            let path = lab.path(&format!("{side}-{run}.data"));
            Played::write(&path, Flags::TraceOffCpu, &[fault], 10 * second);
        }
    }
    let finding = |sides: &str, function: &str| {
        let found = diff(&lab, sides);
        let row = rows(&found, "findings").find(|it| it["function"] == function);
        let row = row.unwrap_or_else(|| panic!("no {function} in {found:#}"));
        let [cause, found] = [&row["cause"], &row["late"]["found"]].map(|it| it.as_str().unwrap());
        format!("{cause} {found} {}", row["frames_after"])
    };
    let (series, single) = ("old.data new.data", "old-1.data new-1.data");
    assert_eq!(finding(series, "decode_texture"), "busy new 3.0");
    assert_eq!(finding(series, "rebuild_navmesh"), "blocked gone 0.0");
    assert_eq!(finding(single, "decode_texture"), "busy noise 3.0");
    assert!(lab.output(&format!("diff {single}")).contains(" new?  "));
    let text = lab.output(&format!("diff {series}"));
    assert!(text.lines().nth(4).unwrap().starts_with("Findings"));
}

#[test]
fn dumps_are_sides_too() {
    let lab = Lab::for_reading();
    for (side, rare) in [("old", 6), ("new", 46)] {
        fs::create_dir(lab.path(side)).unwrap();
        for run in 1..=3 {
            let dump = trace(100 * run + rare, &with_every(120, 6, 20, rare));
            fs::write(lab.path(&format!("{side}/{run}.trace")), dump).unwrap();
        }
    }
    let found = diff(&lab, "old new");
    assert_eq!(found["findings"][0]["cause"], "blocked", "{found:#}");
    assert_eq!(found["findings"][0]["late"]["found"], "new");
    assert_eq!(row(&found, "sections", "update")["time"]["change"], 240.0);
    assert_eq!(found["frames"]["longest"]["after"], 46.0);
    assert!(rows(&found, "thread_states").any(|it| it["thread"] == "game"));
    assert!(found["total"].is_null() && rows(&found, "functions").next().is_none());
    assert_eq!(diff(&lab, "old new --time ,0.25")["changed"], false);
    let text = lab.output("diff old new");
    assert!(!text.contains("Total") && !text.contains("sampl"), "{text}");
    assert_outcome(&lab, "old new --fail-above late=50ms", "failed");
    assert_outcome(&lab, "new old --fail-above late=50ms", "passed");

    let app = |pid, package| framestats(pid, package, 1, &[6; 20]);
    fs::write(lab.path("apps"), app(7, "a.b") + &app(8, "c.d")).unwrap();
    let summary = "Total frames rendered: 9\nJanky frames: 0 (0.00%)\n";
    fs::write(lab.path("summary"), summary).unwrap();
    fs::write(lab.path("prose"), "neither one nor the other\n").unwrap();
    fs::copy(lab.path("old/1.trace"), lab.path("copy")).unwrap();
    Game { frames: 1, ..GAME }.write(&lab, "perf.data");
    for (arguments, cause) in [
        ("old perf.data", "one is a recording and one a dump"),
        ("old new --fail-above 5%", "dumps have no samples"),
        ("old new -o diff.svg", "leave out -o"),
        ("old copy", "is the same run as"),
        ("old apps", "of 2 apps"),
        ("old summary", "add `framestats`"),
        ("old prose", "not frame data"),
        ("old new --markdown -o -", "give -o a file"),
    ] {
        let output = (lab.frameperf(&format!("diff {arguments}")).output()).unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        let last = said.lines().last().unwrap_or_default();
        assert!(last.contains("error: ") && last.contains(cause), "{said}");
        assert!(!output.status.success() && output.stdout.is_empty());
    }
}

#[test]
fn freezes_and_slowdowns_between_presents_pass_no_limit_that_they_break() {
    let lab = Lab::for_reading();
    fs::write(lab.path("smooth"), latency(1, &[16; 600])).unwrap();
    let status = |lengths: &[u64], limit: &str| {
        fs::write(lab.path("after"), latency(100, lengths)).unwrap();
        let mut gated = lab.frameperf(&format!("diff smooth after --fail-above {limit}"));
        gated.output().unwrap().status.code().unwrap()
    };
    let freezes = with_every(600, 16, 60, 608);
    let slowdown = [[16; 200], [48; 200], [16; 200]].concat();
    let collapse = [[16; 200], [208; 200], [208; 200]].concat();
    for (lengths, limit, expected) in [
        // Ten janky frames of one run may be chance.
        (&freezes, "janky=1pt", 4),
        (&freezes, "longest=50ms", 3),
        (&freezes, "p99=10ms", 3),
        (&slowdown, "janky=2pt", 3),
        (&slowdown, "p90=10ms", 3),
        (&collapse, "janky=2pt", 3),
    ] {
        assert_eq!(status(lengths, limit), expected, "{limit}");
        assert_eq!(status(&[16; 600], limit), 0, "{limit}");
    }
}

#[test]
fn a_long_frame_across_the_edge_of_the_time_is_a_doubt_if_it_is_new() {
    let lab = Lab::for_reading();
    for (name, second, rare) in [("smooth", 1, 16), ("long", 9, 400), ("too", 19, 390)] {
        let dump = latency(second, &with_every(100, 16, 60, rare));
        fs::write(lab.path(name), dump).unwrap();
    }
    let limit = "--time ,1.2 --fail-above longest=50ms";
    assert_outcome(&lab, &format!("smooth long {limit}"), "doubtful");
    assert_outcome(&lab, &format!("too long {limit}"), "passed");
}

#[test]
fn a_loading_screen_is_one_section_and_can_be_left_out_of_every_table() {
    let lab = Lab::for_reading();
    for (name, ms) in [("old", 20), ("new", 90)] {
        let loading = trace(5000, &[ms; 10]);
        let numbered = (loading.split_inclusive("update").zip(0..))
            .map(|(part, id)| part.replace("update", &format!("load {id}")));
        let play = trace(5001, &[6; 60]);
        fs::write(lab.path(name), String::from_iter(numbered) + &play).unwrap();
    }
    for selection in ["", "--section load"] {
        let found = diff(&lab, &format!("old new {selection}"));
        assert_eq!(row(&found, "sections", "load")["time"]["change"], 700.0);
    }
    let (all, rest) = ("old new", "old new --exclude-section load");
    let [whole, found] = [all, rest].map(|it| diff(&lab, it));
    assert!(
        rows(&found, "sections")
            .map(|it| &it["name"])
            .eq(["update"])
    );
    let mut states = rows(&found, "thread_states");
    let running = states.find(|it| it["state"] == "running").unwrap();
    assert_eq!(running["time"]["after"], 360.0);
    let [whole, kept] = [&whole, &found].map(|it| it["after"]["seconds"].as_f64().unwrap());
    assert!((whole - kept - 0.9).abs() < 1e-5, "{whole} {kept}");
    assert_outcome(&lab, &format!("{all} --fail-above longest=20ms"), "failed");
    assert_outcome(&lab, &format!("{rest} --fail-above longest=20ms"), "passed");

    let mut by_id = lab.frameperf("diff old new --fail-above");
    let said = by_id.arg("section:load 3=5ms").output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&said).contains("limit section:load,"));
}
