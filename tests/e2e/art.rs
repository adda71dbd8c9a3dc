//! What the real ART of `rigs::art` cannot show, from a program that lays out its lists as ART does:
//! a zygote's compiled code, and damaged lists. Also libraries in an APK.

use std::fs;

use frameperf_perfdata::Recording;
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_at_least, assert_called_through};

const CLASS: &str = "
.class public Lcom/example/Loop;
.super Ljava/lang/Object;
.method public draw()V
  .registers 1
  return-void
.end method
.method public update()V
  .registers 1
  return-void
.end method
";
const INTERPRETED: &str = "com.example.Loop.update";

fn sh(lab: &Lab, script: &str) -> String {
    run(lab.command("sh -ec").arg(script))
}

/// With the options that record the app.
fn lab_with_app() -> Option<(Lab, String)> {
    if !cfg!(target_arch = "x86_64") || !has_tools(&["smali", "dexdump"]) {
        return None;
    }
    let lab = Lab::new();
    let art = Workload::new("art.c").flags("-shared -fPIC");
    let art = lab.build(art.named("libart.so"))?;
    // Without -fPIC the linker would move the lists into the program.
    lab.build(
        Workload::new("art_app.c")
            .flags("-fPIC")
            .flags(art.to_str()?),
    )?;
    fs::write(lab.path("Loop.smali"), CLASS).unwrap();
    let offset = sh(
        &lab,
        "smali assemble -o classes.dex Loop.smali; strip libart.so
        dexdump -d classes.dex | grep '|0000:' | tail -1 | cut -d: -f1",
    );
    Some((
        lab,
        format!("-e task-clock:u -f 500 -g -- ./art_app {offset}"),
    ))
}

fn unnamed_samples(lab: &Lab) -> Option<u64> {
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    Some(
        recording
            .meta()
            .get("unnamed_java_samples")?
            .parse()
            .unwrap(),
    )
}

#[test]
fn the_zygotes_methods_are_named_beside_the_apps() {
    let Some((lab, options)) = lab_with_app() else {
        return;
    };
    let calls = [("Game.first", "in_first"), ("Zygote.shared", "in_shared")];
    let mut recorder = lab.start_recording(&options);
    for (method, native) in calls {
        lab.wait_for_samples(&mut recorder, &[method, native]);
        fs::write(lab.path(native), "").unwrap();
    }
    recorder.wait();
    recorder.finish();
    sh(&lab, "rm classes.dex libart.so");

    let (hidden, shown) = (lab.stacks(), lab.stacks_with("--show-art-frames"));
    for (method, native) in calls {
        assert_called_through(&hidden, &["main", INTERPRETED, method, native]);
        assert_called_through(&shown, &["main", INTERPRETED, "interpret", method, native]);
    }
    let libraries = lab.output("report --children --sort dso");
    for name in ["[JIT app cache]", "[JIT zygote cache]", "/classes.dex"] {
        assert!(libraries.contains(name), "{libraries}");
    }
    assert_eq!(unnamed_samples(&lab), None);
}

#[test]
fn garbage_in_the_lists_costs_only_java_names() {
    let Some((lab, options)) = lab_with_app() else {
        return;
    };
    let messages = lab.record(&format!("{options} garbage"));
    assert!(messages.contains("Java code that could not be named"));
    assert!(unnamed_samples(&lab) > Some(50));
    let stacks = lab.stacks();
    assert_at_least(0.8, &stacks, |stack| stack.has("in_garbage"));
    // Some of the garbage is harmless, which shows that the lists were read.
    assert_at_least(0.01, &stacks, |stack| stack.has("Game.first"));
}

#[test]
fn a_stripped_library_in_an_apk_is_named_and_unwound() {
    if !has_tools(&["zip", "xz", "objcopy"]) {
        return;
    }
    let id = "c3".repeat(20);
    // Its only unwind rules are in .debug_frame.
    let flags = format!("-shared -fPIC -g -fno-asynchronous-unwind-tables -Wl,--build-id=0x{id}");
    let lab = lab!(
        Workload::new("apk_host.c"),
        Workload::new("apk_library.c").flags(&flags).named("full")
    );
    let at = sh(&lab, "nm full | awk '$3 == \"in_apk\" { print $1 }'");
    sh(
        &lab,
        &format!(
            "mkdir libs; objcopy --only-keep-debug full libs/half; echo 0x{id}=half > libs/build_id_list
            xz < libs/half > half.xz; head -c $((4096 - 60 - 3 - 10)) /dev/zero > pad"
        ),
    );
    for (symfs, more) in [
        ("--symfs libs", ""),
        ("", "--add-section .gnu_debugdata=half.xz"),
    ] {
        sh(
            &lab,
            &format!("objcopy -S {more} full libgame.so; zip -q0X base.apk pad libgame.so"),
        );
        lab.record(&format!(
            "-e task-clock:u -g {symfs} ./apk_host base.apk 1000 {at}"
        ));
        sh(&lab, "rm base.apk libgame.so");
        assert_called_through(&lab.stacks(), &["main", "in_apk", "count"]);
        let recording = Recording::open(lab.path("perf.data")).unwrap();
        let mut binaries = recording.binaries().iter();
        let library = binaries.find(|it| it.path.ends_with(b"/base.apk!/libgame.so"));
        assert_eq!(library.unwrap().build_id, [0xc3; 20]);
    }
}
