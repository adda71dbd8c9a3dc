//! Scripts mark their frames through `libframeperf.so`.

use std::fs;
use std::path::{Path, PathBuf};

use frameperf_testkit::{Workload, has_tools, run, skip, workspace_root};
use serde_json::{Value, json};

use crate::support::{FRAMEPERF, Lab};

/// A lab with the library in it. `None` means that it is not built, or that a tool is missing.
pub fn lab_with_library(tools: &[&str]) -> Option<Lab> {
    let library = Path::new(FRAMEPERF).with_file_name("libframeperf.so");
    if !library.exists() {
        skip("libframeperf.so (cargo build)");
        return None;
    }
    let lab = has_tools(tools).then(Lab::new)?;
    fs::copy(library, lab.path("libframeperf.so")).unwrap();
    Some(lab)
}

fn example(name: &str) -> PathBuf {
    workspace_root().join("markers/examples").join(name)
}

/// Records a script, and returns what `frames --json` prints.
fn frames_of(lab: &Lab, interpreter: &str, script: &Path) -> Value {
    let mut recorder = lab.frameperf(&format!("record -e task-clock:u {interpreter}"));
    run(recorder.arg(script).env("LD_LIBRARY_PATH", lab.path(".")));
    serde_json::from_str(&lab.output("frames --json")).unwrap()
}

/// An object with the number of finished calls under each section's name.
fn calls_by_section(frames: &Value) -> Value {
    let sections = frames["sections"].as_array().unwrap().iter();
    Value::from_iter(sections.map(|section| {
        assert_eq!(section["unfinished"], 0, "{section}");
        (section["name"].as_str().unwrap(), section["calls"].clone())
    }))
}

/// Every example marks the same game.
fn assert_example_game(frames: &Value) {
    assert_eq!(frames["source"], "markers");
    let expected = json!({"physics": 30, "load level": 3});
    assert_eq!(calls_by_section(frames), expected);
    let frames = frames["frames"].as_array().unwrap();
    assert_eq!(frames.len(), 30);
    for frame in frames {
        assert_eq!(frame["budget_ms"], 16.666667, "{frame}");
        assert_eq!(frame["unfinished"], false, "{frame}");
    }
    // Load on the machine can make other frames late too, but never these on time.
    for loading in frames.iter().skip(9).step_by(10) {
        assert_eq!(loading["janky"], true, "{loading}");
    }
}

#[test]
fn luajit_marks_through_its_ffi() {
    let Some(lab) = lab_with_library(&["luajit"]) else {
        return;
    };
    assert_example_game(&frames_of(&lab, "luajit", &example("game.lua")));
}

#[test]
fn python_marks_through_ctypes() {
    let Some(lab) = lab_with_library(&["python3"]) else {
        return;
    };
    assert_example_game(&frames_of(&lab, "python3", &example("game.py")));
}

#[test]
fn c_sharp_marks_through_p_invoke() {
    let Some(lab) = lab_with_library(&["mcs", "mono"]) else {
        return;
    };
    let mut compiler = lab.command("mcs -warn:4 -warnaserror -out:Game.exe");
    run(compiler.arg(example("Game.cs")));
    assert_example_game(&frames_of(&lab, "mono", &lab.path("Game.exe")));
}

/// One frame, with a section for each kind of bad name and for two ids that were never given out.
const ODD_NAMES: &str = r#"
import ctypes
markers = ctypes.CDLL("libframeperf.so")
names = [markers.frameperf_name(text) for text in (None, b"caf\xe9", b"x" * 500)]
markers.frameperf_frame_begin(ctypes.c_uint64(7))
for name in [*names, 0, -1]:
    markers.frameperf_section_begin(name)
    markers.frameperf_section_end()
markers.frameperf_frame_end()
"#;

#[test]
fn null_invalid_and_overlong_names_still_give_sections() {
    let Some(lab) = lab_with_library(&["python3"]) else {
        return;
    };
    fs::write(lab.path("odd.py"), ODD_NAMES).unwrap();
    let frames = frames_of(&lab, "python3", &lab.path("odd.py"));
    let cut = "x".repeat(119);
    let expected = json!({"(unnamed)": 3, "caf\u{fffd}": 1, cut: 1});
    assert_eq!(calls_by_section(&frames), expected);
}

#[test]
fn without_a_recorder_a_scripts_markers_go_to_atrace() {
    let Some(lab) = lab_with_library(&["luajit"]) else {
        return;
    };
    let android = Workload::new("atrace.c").flags("-shared -fPIC");
    let Some(android) = lab.build(android.named("libandroid.so")) else {
        return;
    };
    let mut luajit = lab.command("luajit");
    luajit
        .env("LD_LIBRARY_PATH", ".")
        .env("LD_PRELOAD", android);
    let traced = run(luajit.arg(example("game.lua")));
    let start = "B|frameperf:frame 16666667\nB|physics\nE\n";
    let ten_frames = format!("{start}E\n").repeat(9) + start + "B|load level\nE\nE\n";
    assert_eq!(traced, ten_frames.repeat(3));
}

/// Prints `errno` and `dlerror` after the first mark. Python would ignore the signal of a big file.
const FIRST_MARK: &str = r#"
import ctypes, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
mark = ctypes.CDLL("libframeperf.so", use_errno=True).frameperf_frame_end
dlerror = ctypes.CDLL(None).dlerror
dlerror.restype = ctypes.c_char_p
ctypes.set_errno(1234)
mark()
print(ctypes.get_errno(), dlerror())
"#;

#[test]
fn the_first_mark_leaves_no_error_behind_and_survives_a_limit_on_files() {
    let Some(lab) = lab_with_library(&["python3"]) else {
        return;
    };
    fs::write(lab.path("first.py"), FIRST_MARK).unwrap();
    for limit in ["unlimited", "1000000"] {
        let mut python = lab.command(&format!("prlimit --fsize={limit} python3 first.py"));
        python.env("LD_LIBRARY_PATH", ".");
        // As in a program that has outlived its recorder.
        python.env("FRAMEPERF_MARKERS", "frameperf-test-no-recorder");
        assert_eq!(run(&mut python), "1234 None\n", "{limit}");
    }
}
