//! `frameperf.jar` and method traces with the heavy tools: ART, R8, Kotlin, Gradle and ecj.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use frameperf_testkit::{Workload, has_tools, run, shared, skip, workspace_root};

use crate::java_timing::jvm::{AGENT, HOOK, Table, assert_tangle_is_counted, lab_with};
use crate::method_traces::assert_traced_program_is_read;
use crate::support::Lab;

const RECORD: &str = "record -f 100 --time-functions";
const ECJ: &str = "/usr/share/java/ecj.jar";

/// The folder of a rig's programs.
fn rig(folder: &str, program: &str) -> Option<PathBuf> {
    let programs = workspace_root().join("target").join(folder).join("bin");
    if !programs.join(program).exists() {
        skip(&format!("{program} (scripts/test --rigs)"));
        return None;
    }
    Some(programs)
}

fn art() -> Option<PathBuf> {
    rig("art-rig", "dalvikvm")
}

/// Puts a rig's programs first on the command's path, where `frameperf` finds them too.
fn with(programs: &Path, mut command: Command) -> Command {
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    // conda-forge's scripts find their files by this.
    (command.env("PATH", path)).env("CONDA_PREFIX", programs.join(".."));
    command
}

/// Makes `d8.jar` and `r8.jar` of the inputs and `frameperf.jar`, whole, as an app's build would.
fn make_dex(lab: &Lab, art: &Path, main: &str, inputs: &str) {
    let rules = format!("-keep class {main} {{ public static void main(java.lang.String[]); }}\n");
    fs::write(
        lab.path("rules.pro"),
        rules + "-dontwarn org.jetbrains.**\n",
    )
    .unwrap();
    for tool in [
        "d8 --output d8.jar",
        "r8 --pg-conf rules.pro --output r8.jar",
    ] {
        run(&mut with(
            art,
            lab.command(&format!("{tool} {inputs} frameperf.jar")),
        ));
    }
}

/// Records all methods of `com.example` on ART, and returns what the program printed.
fn record_on_art(lab: &Lab, art: &Path, options: &str) -> String {
    let line = format!("{RECORD} com.example.* dalvikvm -Xverify:all {options}");
    let mut command = with(art, lab.frameperf(&line));
    // The verifier tells of a class that it lets pass, but only for the slow interpreter.
    let output = command.env("ANDROID_LOG_TAGS", "*:i").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("exited with"),
        "{log}"
    );
    assert!(!log.to_lowercase().contains("verification"), "{log}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn art_counts_exactly_after_d8_and_r8_in_each_of_its_modes() {
    let Some((art, lab)) = art().zip(lab_with(&["Tangle"])) else {
        return;
    };
    let plain = run(&mut lab.command("java -cp classes com.example.Tangle"));
    run(&mut lab.command(&format!("{HOOK} com.example -o hooked.jar classes")));
    make_dex(&lab, &art, "com.example.Tangle", "hooked.jar");
    let check = |options: &str| {
        let printed = record_on_art(&lab, &art, &format!("{options} com.example.Tangle"));
        assert_eq!(printed, plain, "{options}");
        assert_tangle_is_counted(&lab);
    };
    for options in [
        "-Xint -cp d8.jar",
        "-Xint -cp r8.jar",
        "-Xusejit:true -cp r8.jar",
    ] {
        check(options);
    }
    fs::create_dir_all(lab.path("oat/x86_64")).unwrap();
    let compile = "dex2oat --dex-file=r8.jar --oat-file=oat/x86_64/r8.odex --compiler-filter=speed \
        --abort-on-hard-verifier-error --abort-on-soft-verifier-error";
    run(&mut with(&art, lab.command(compile)));
    check("-Xusejit:false -cp r8.jar");
}

#[test]
fn art_marks_frames_after_r8() {
    let Some((art, lab)) = art().zip(lab_with(&["Feed"])) else {
        return;
    };
    run(&mut lab.command(&format!("{HOOK} com.example -o hooked.jar classes")));
    make_dex(&lab, &art, "com.example.Feed", "hooked.jar");
    record_on_art(&lab, &art, "-cp r8.jar com.example.Feed 40");
    assert!(lab.output("frames").contains("Total frames rendered: 40\n"));
    let table = Table::of(&lab, "");
    assert_eq!(table.get("layout", "calls"), 40.0);
    assert_eq!(table.get("Feed.decodeImage", "calls"), 2.0);
    assert!(table.get("Feed.decodeImage", "mean_ms") > 59.0);
}

#[test]
fn kotlins_lambdas_and_coroutines_are_counted_on_both_runtimes() {
    let tools = art().zip(rig("jvm-tools", "kotlinc"));
    let Some(((art, kotlin), lab)) = tools.zip(lab_with(&[])) else {
        return;
    };
    let compile =
        lab.command("kotlinc -cp frameperf.jar -include-runtime -no-reflect -d flows.jar");
    run(with(&kotlin, compile).arg(Workload::source("timed/Flows.kt")));
    let plain = run(&mut lab.command("java -cp flows.jar:frameperf.jar com.example.FlowsKt"));
    let check = |printed: String| {
        assert_eq!(printed, plain);
        let table = Table::of(&lab, "");
        for (method, calls) in [
            ("FlowsKt.scale", 108.0),
            ("FlowsKt.applyAll", 1.0),
            ("FlowsKt.load", 30.0),
            ("FlowsKt$load$1.invokeSuspend", 20.0),
            ("FlowsKt.resumeOnAnotherThread", 20.0),
            ("lambdas", 1.0),
        ] {
            assert_eq!(table.get(method, "calls"), calls, "{method}");
        }
        let calls = table.calls();
        assert!(
            calls
                .iter()
                .any(|it| it.0.contains("$lambda") && it.1 == 100)
        );
        assert!(
            !calls
                .iter()
                .any(|it| it.0.ends_with("twice") || it.0.ends_with("$default"))
        );
        assert_eq!(table.unfinished(), 0);
    };
    // Kotlin's own library gets hooks too, for the verifiers' sake.
    run(&mut lab.command(&format!(
        "{HOOK} com.example,kotlin -o hooked.jar flows.jar"
    )));
    let java = "java -Xverify:all -cp hooked.jar:frameperf.jar com.example.FlowsKt";
    check(lab.output(&format!("{RECORD} com.example.* {java}")));
    make_dex(&lab, &art, "com.example.FlowsKt", "hooked.jar");
    for jar in ["d8.jar", "r8.jar"] {
        check(record_on_art(
            &lab,
            &art,
            &format!("-cp {jar} com.example.FlowsKt"),
        ));
    }
}

#[test]
fn ecj_compiles_the_same_classes_with_every_method_timed() {
    if !Path::new(ECJ).exists() {
        return skip(ECJ);
    }
    let Some(lab) = lab_with(&[]) else { return };
    let hooking = lab
        .command(&format!("{HOOK} org.eclipse -o hooked.jar {ECJ}"))
        .output();
    let said = String::from_utf8(hooking.unwrap().stderr).unwrap();
    assert!(said.starts_with("frameperf: hooked "), "{said}");
    let compile = |jar: &str, folder: &str| {
        let main = "org.eclipse.jdt.internal.compiler.batch.Main";
        format!("java -Xverify:all -cp {jar}:frameperf.jar {main} -8 -nowarn -d {folder} source")
    };
    let source = Workload::source("timed");
    run(lab.command("cp -R").arg(source).arg("source"));
    run(&mut lab.command(&compile(ECJ, "plain")));
    let timed = compile("hooked.jar", "timed");
    let said = lab.record(&format!(
        "-f 100 --time-functions * --min-duration 10000 {timed}"
    ));
    assert!(!said.contains("warning"), "{said}");
    assert!(lab.path("timed/com/example/Tangle.class").exists());
    run(&mut lab.command("diff -r plain timed"));
    assert!(Table::of(&lab, "").calls().len() > 1000);

    // A run loads only some of the classes, and an archive of them all verifies each.
    let listed = run(&mut lab.command("jar -tf hooked.jar"));
    let classes = listed.lines().filter_map(|it| it.strip_suffix(".class"));
    fs::write(lab.path("classes.txt"), Vec::from_iter(classes).join("\n")).unwrap();
    let failures = |jar: &str| {
        let archive = "-XX:SharedClassListFile=classes.txt -XX:SharedArchiveFile=all.jsa";
        let line = format!("java -Xshare:dump {archive} -cp {jar}:frameperf.jar");
        run(&mut lab.command(&line))
            .matches("Verification failed")
            .count()
    };
    assert_eq!(failures("hooked.jar"), failures(ECJ));
}

#[test]
fn threads_that_have_ended_leave_their_room_to_new_ones() {
    let Some(lab) = lab_with(&["Tangle"]) else {
        return;
    };
    let said = lab.record(&format!(
        "-f 100 --time-functions * {AGENT} com.example.Tangle crowd"
    ));
    assert!(!said.contains("warning"), "{said}");
    let table = Table::of(&lab, "");
    assert_eq!(table.calls().iter().filter(|it| it.1 == 7000).count(), 10);
}

#[test]
fn gradle_hooks_a_jar_only_when_asked() {
    let Some((tools, lab)) = rig("jvm-tools", "gradle").zip(lab_with(&[])) else {
        return;
    };
    let plugin = workspace_root().join("target/java/frameperf.gradle");
    run(lab.command("cp").arg(plugin).arg("."));
    fs::create_dir_all(lab.path("src/main/java")).unwrap();
    run(lab
        .command("cp -t src/main/java")
        .arg(Workload::source("timed/Feed.java")));
    fs::write(lab.path("settings.gradle"), "rootProject.name = 'feed'").unwrap();
    let build = "plugins { id 'application' }\napply from: 'frameperf.gradle'\n\
        application { mainClass = 'com.example.Feed' }";
    fs::write(lab.path("build.gradle"), build).unwrap();

    for (property, is_hooked) in [("-Pframeperf=com.example", true), ("", false)] {
        let gradle =
            "gradle --no-daemon --offline --configuration-cache --warning-mode=fail -g home";
        run(&mut with(
            &tools,
            lab.command(&format!("{gradle} {property} installDist")),
        ));
        // With Gradle's own Java, the newest that the jar has met.
        let line = format!("{RECORD} *.decodeImage build/install/feed/bin/feed 20");
        run(with(&tools, lab.frameperf(&line)).env_remove("JAVA_HOME"));
        let expected = [("Feed.decodeImage", 1), ("layout", 20)];
        assert_eq!(
            Table::of(&lab, "").calls(),
            expected[usize::from(!is_hooked)..]
        );
    }
}

/// Compares each method's own CPU time in `app.trace`.
fn assert_agrees_with_dmtracedump(lab: &Lab) {
    let printed = run(&mut lab.command("dmtracedump app.trace"));
    let rows = printed
        .lines()
        .skip_while(|it| !it.contains("Usecs  self"))
        .skip(1);
    let mut theirs = BTreeMap::<&str, u64>::new();
    for row in rows.take_while(|it| !it.is_empty()) {
        let columns = Vec::from_iter(row.split_whitespace());
        *theirs.entry(columns[4]).or_default() += columns[0].parse::<u64>().unwrap();
    }
    theirs.retain(|name, _| name.contains('.'));
    assert!(!theirs.is_empty(), "{printed}");
    let stacks = lab.stacks_with("-i app.trace --event task-clock");
    for (method, microseconds) in theirs {
        assert_eq!(
            stacks.weight(|it| it.leaf() == method),
            microseconds * 1000,
            "{method}"
        );
    }
}

/// With `UPDATE_EXPECT`, this also renews `testdata/method-traces`.
#[test]
fn arts_method_traces_are_read_as_dmtracedump_reads_them() {
    let tools = art().filter(|_| has_tools(&["dmtracedump"]));
    let Some((art, lab)) = tools.zip(lab_with(&["Traced"])) else {
        return;
    };
    run(&mut lab.command("jar -cf plain.jar -C classes ."));
    run(&mut with(
        &art,
        lab.command("d8 --output traced.jar plain.jar"),
    ));
    for kind in ["plain", "streamed", "sampled"] {
        let line = format!("dalvikvm -Xint -cp traced.jar com.example.Traced app.trace {kind}");
        run(&mut with(&art, lab.command(&line)));
        assert_traced_program_is_read(&lab, kind == "sampled");
        if kind != "streamed" {
            assert_agrees_with_dmtracedump(&lab);
        }
        if std::env::var_os("UPDATE_EXPECT").is_some() {
            let stored = workspace_root().join(format!("testdata/method-traces/{kind}.trace"));
            fs::copy(lab.path("app.trace"), stored).unwrap();
        }
    }
    if let Some(trace) = shared("traces/art-method-trace-v3.trace") {
        fs::write(lab.path("app.trace"), fs::read(trace).unwrap()).unwrap();
        assert_agrees_with_dmtracedump(&lab);
    }
}
