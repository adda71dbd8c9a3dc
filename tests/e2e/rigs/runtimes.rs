//! `frameperf run`, with no flags, names a hitch that is planted in each runtime's own language.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use frameperf_testkit::{run, skip, workspace_root};
use serde_json::{Value, json};

use crate::script_markers::lab_with_library;
use crate::support::{Lab, assert_at_least, whole_share};

fn lab_with(tools: &[&str]) -> Option<Lab> {
    let lab = lab_with_library(tools)?;
    run(lab
        .command("cp -R")
        .arg(workspace_root().join("testdata/runtimes/."))
        .arg("."));
    Some(lab)
}

fn installed(path: &str) -> Option<PathBuf> {
    let found = Some(workspace_root().join("target/runtimes").join(path)).filter(|it| it.exists());
    if found.is_none() {
        skip(&format!("{path} (scripts/test --rigs)"));
    }
    found
}

fn frameperf_run(lab: &Lab, arguments: &str) -> Command {
    let mut command = lab.frameperf(&format!("run {arguments}"));
    command.env("LD_LIBRARY_PATH", lab.path("."));
    command
}

/// Runs the game, which must leave no file of its runtime behind. Returns the largest finding that
/// is not the machine's fault.
fn play(lab: &Lab, command: &mut Command) -> Value {
    run(command);
    let pids = lab.report("--sort pid");
    let names = fs::read_dir(lab.path("."))
        .unwrap()
        .map(|it| it.unwrap().file_name());
    for name in names.map(|it| it.into_string().unwrap()) {
        assert!(
            !name.ends_with(".dump") && !name.ends_with(".log"),
            "{name}"
        );
    }
    for pid in pids.rows.iter().map(|it| it.text("Pid")) {
        for path in [
            format!("/tmp/perf-{pid}.map"),
            format!("/tmp/jit-{pid}.dump"),
        ] {
            let written = |path: PathBuf| path.metadata().and_then(|it| it.modified()).ok();
            assert!(
                written(path.clone().into()) < written(lab.path("libframeperf.so")),
                "{path}"
            );
        }
    }
    let frames = lab.frames();
    let mut findings = frames["findings"].as_array().unwrap().iter();
    findings
        .find(|it| it["cause"] == "busy")
        .unwrap_or_else(|| panic!("{frames}"))
        .clone()
}

/// `calls` are parts of names, from the outermost to the planted function.
#[track_caller]
fn assert_names_hitch(lab: &Lab, command: &mut Command, calls: &[&str]) {
    let (finding, planted) = (play(lab, command), calls[calls.len() - 1]);
    assert!(
        finding["function"]
            .as_str()
            .is_some_and(|it| it.contains(planted)),
        "{finding}"
    );
    assert_is_in_planted_frames(&finding);
    assert!(whole_share(lab, "") > 0.97);
    let stacks = lab
        .stacks()
        .filter(|it| it.frames.iter().any(|it| it.contains(planted)));
    assert_at_least(0.98, &stacks, |stack| {
        let place = |part| stack.frames.iter().position(|it| it.contains(part));
        let places = Vec::from_iter(calls.iter().map(place));
        places[0].is_some() && places.is_sorted()
    });
}

/// On a loaded machine, one or another of them may count as a freeze.
#[track_caller]
fn assert_is_in_planted_frames(finding: &Value) {
    let frames = finding["frames"].as_array().unwrap();
    let is_planted = |frame: &Value| frame.as_u64().unwrap().is_multiple_of(15);
    assert!(
        frames.len() >= 3 && frames.iter().all(is_planted),
        "{finding}"
    );
}

#[test]
fn dotnet_by_its_apphost_and_from_raw_stacks() {
    let Some((root, lab)) = installed("dotnet-sdk-10.0.401/lib/dotnet").zip(lab_with(&[])) else {
        return;
    };
    let mut build =
        lab.command("env DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1");
    build
        .arg("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1")
        .arg(root.join("dotnet"));
    run(build.args([
        "build",
        "-c",
        "Release",
        "-o",
        "out",
        "--disable-build-servers",
    ]));
    let calls = [
        "coreclr_execute_assembly",
        "Hitch::Main",
        "Hitch::Tick",
        "Hitch::LoadLevel",
    ];
    for arguments in ["out/Hitch", "--no-unwind -f 1000 out/Hitch"] {
        assert_names_hitch(
            &lab,
            frameperf_run(&lab, arguments).env("DOTNET_ROOT", &root),
            &calls,
        );
        // The class library's precompiled code has names too.
        assert_at_least(0.99, &lab.stacks(), |it| !it.leaf().contains(".dll[+"));
    }
}

#[test]
fn mono_behind_a_launcher_and_inside_a_program() {
    let Some(lab) = lab_with(&["mcs", "mono", "cc"]) else {
        return;
    };
    run(&mut lab.command("mcs -out:Hitch.exe Hitch.cs"));
    fs::write(lab.path("start.sh"), "mono Hitch.exe\necho done\n").unwrap();
    let calls = ["mono_main", "Hitch:Main", "Hitch:Tick", "Hitch:LoadLevel"];
    assert_names_hitch(&lab, &mut frameperf_run(&lab, "sh start.sh"), &calls);

    // Only the `mono` command can be asked for names.
    if !PathBuf::from("/usr/lib/libmonosgen-2.0.so.1").exists() {
        skip("libmonosgen-2.0.so.1 (scripts/test --rigs)");
        return;
    }
    run(&mut lab.command("cc -O2 mono_host.c -o player -ldl"));
    assert_is_in_planted_frames(&play(&lab, &mut frameperf_run(&lab, "./player")));
    assert!(whole_share(&lab, "") > 0.97);
}

#[test]
fn python_by_its_map_and_by_its_jitdump() {
    let calls = ["Py_BytesMain", "py::<module>", "py::tick", "py::load_level"];
    for version in ["3.12", "3.13", "3.15"] {
        let python = installed(&format!("python-{version}/bin/python"));
        let Some((python, lab)) = python.zip(lab_with(&["perf"])) else {
            return;
        };
        assert_names_hitch(
            &lab,
            frameperf_run(&lab, "").arg(&python).arg("hitch.py"),
            &calls,
        );
        if version == "3.12" {
            continue;
        }
        // Linux perf copies no code, so only the jitdump's tables lead through the trampolines.
        let mut perf =
            lab.command("perf record -q -N -k mono -e cpu-clock:u -F 500 --call-graph dwarf,32768");
        perf.env("LD_LIBRARY_PATH", lab.path("."))
            .args(["-o", "perf.data"]);
        run(perf.arg(&python).args(["-X", "perf_jit", "hitch.py"]));
        let (share, stacks) = (whole_share(&lab, "py::load_level"), lab.stacks());
        let pid = lab.report("--sort pid").rows[0].text("Pid").to_owned();
        fs::remove_file(format!("/tmp/jit-{pid}.dump")).unwrap();
        assert!(share > 0.99, "{version}: {share}");
        assert_at_least(0.5, &stacks, |it| {
            it.frames.iter().any(|it| it.starts_with("py::tick"))
        });
    }
}

#[test]
fn node_directly_and_behind_a_launcher() {
    let Some(lab) = lab_with(&["node", "cc"]) else {
        return;
    };
    let mut compile = lab.command("cc -O2 -shared -fPIC -o markers.node");
    run(compile.arg(workspace_root().join("testdata/runtimes/node_markers.c")));
    fs::write(lab.path("start.sh"), "exec node hitch.js\n").unwrap();
    for command in ["node hitch.js", "sh start.sh"] {
        let calls = ["node::Start", "JS:tick ", "JS:loadLevel "];
        assert_names_hitch(&lab, &mut frameperf_run(&lab, command), &calls);
    }
}

#[test]
fn luajit_through_a_section() {
    let Some(lab) = lab_with(&["luajit"]) else {
        return;
    };
    for command in ["luajit hitch.lua", "luajit -joff hitch.lua"] {
        let finding = play(&lab, &mut frameperf_run(&lab, command));
        assert_eq!(finding["section"], json!("load level"), "{finding}");
        assert_is_in_planted_frames(&finding);
        assert!(whole_share(&lab, "") > 0.99);
    }
}
