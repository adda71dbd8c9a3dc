//! Names come from `--lib` and from the binary cache, and only from the build that ran.

use std::process::Stdio;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, Running};

const LINES: &str = "report --sort symbol,srcline";

/// Standard output and standard error.
fn outputs(lab: &Lab, arguments: &str) -> (String, String) {
    let output = lab.frameperf(arguments).output().unwrap();
    let [results, messages] =
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{messages}");
    (results, messages)
}

fn sh(lab: &Lab, script: &str) {
    run(lab.command("sh -ec").arg(script));
}

fn has_names(report: &str) -> bool {
    report.lines().any(|line| {
        line.contains(" work ") && (line.contains("workload.h:") || line.contains("shares.c:"))
    })
}

#[test]
fn a_stripped_program_is_named_by_its_own_build_alone() {
    let build = |name, id: &str| {
        Workload::new("shares.c")
            .flags(&format!("-g -Wl,--build-id=0x{}", id.repeat(20)))
            .named(name)
    };
    let lab = lab!(build("full", "a1"), build("other", "b2"));
    sh(
        &lab,
        "mkdir right wrong; strip full -o game; mv full right/renamed; mv other wrong/game",
    );
    lab.record("-e task-clock:u -g ./game 100");

    assert!(has_names(&lab.output(&format!("{LINES} --lib right"))));
    let (report, messages) = outputs(&lab, &format!("{LINES} --lib wrong"));
    assert!(
        !report.contains(" work ") && report.contains("game[+"),
        "{report}"
    );
    assert!(
        messages.contains("not using wrong/game: its build-id is b2b2"),
        "{messages}"
    );

    outputs(&lab, "cache --lib wrong");
    assert!(!lab.output(LINES).contains(" work "));
    let start = |_| {
        lab.frameperf("cache -lib wrong right")
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut run in [(); 3].map(start) {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(
        lab.read(&format!("binary_cache/{}/game", "a1".repeat(20))),
        lab.read("right/renamed")
    );
    let (_, messages) = outputs(&lab, "cache --lib right");
    assert!(messages.contains(": 0 copied"), "{messages}");

    sh(
        &lab,
        "rm -r game right; mkdir moved; mv perf.data binary_cache moved",
    );
    assert!(has_names(
        &lab.output(&format!("{LINES} -i moved/perf.data"))
    ));
}

#[test]
fn a_library_that_perf_saw_as_an_apk_is_named() {
    if !has_tools(&["perf", "zip"]) {
        return;
    }
    let lab = lab!(
        Workload::new("apk_host.c"),
        Workload::new("apk_library.c")
            .flags("-shared -fPIC")
            .named("libgame.so")
    );
    // As zipalign does, start the library on a page: two headers of 30 bytes and two names precede it.
    sh(
        &lab,
        "head -c $((4096 - 60 - 3 - 10)) /dev/zero > pad; zip -q0X base.apk pad libgame.so
        at=$(nm libgame.so | awk '$3 == \"in_apk\" { print $1 }'); rm libgame.so
        perf record -o perf.data -qN -e cpu-clock:u ./apk_host base.apk 1000 $at",
    );
    let is_named = || {
        let report = lab.output("report --sort dso,symbol");
        report
            .lines()
            .any(|line| line.contains("base.apk!/libgame.so") && line.contains("in_apk"))
    };
    assert!(is_named());
    outputs(&lab, "cache");
    sh(&lab, "rm base.apk");
    assert!(is_named());
}

#[test]
fn runs_that_share_a_cache_keep_each_others_files() {
    let lab = lab!();
    let ids = ["a1", "b2", "c3"].map(|byte| byte.repeat(20));
    for id in &ids {
        let flags = format!("-Wl,--build-id=0x{id}");
        let Some(_) = lab.build(Workload::new("shares.c").flags(&flags).named(id)) else {
            return;
        };
        lab.record(&format!("-e task-clock:u -g -o {id}.data ./{id} 10"));
    }
    // As a killed run leaves it.
    sh(
        &lab,
        "mkdir -p binary_cache/.incoming; echo torn >binary_cache/.incoming/.partial",
    );
    let start = |id| Running::start(&mut lab.frameperf(&format!("cache -i {id}.data")));
    for run in Vec::from_iter(ids.iter().chain(&ids).map(start)) {
        run.finish();
    }
    let list = String::from_utf8(lab.read("binary_cache/build_id_list")).unwrap();
    for id in &ids {
        assert!(lab.read(&format!("binary_cache/{id}/{id}")) == lab.read(id));
        assert_eq!(list.matches(&format!("0x{id}={id}/{id}\n")).count(), 1);
    }
    assert!(!lab.path("binary_cache/.incoming").exists());
}
