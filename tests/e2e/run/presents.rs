//! Frames from present calls, with real SDL, Mesa and Vulkan loader.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use frameperf_testkit::{Workload, has_tools, run};

use super::assert_planted;
use crate::support::{Running, Screen, assert_fails_in_one_line, wait_until};

macro_rules! game {
    () => {{
        let lab = lab!(Workload::new("sdl_game.c"));
        let Some(screen) = Screen::start() else {
            return;
        };
        (lab, screen)
    }};
}

#[test]
fn an_ordinary_user_gets_an_opengl_games_culprit_with_one_command() {
    let (lab, screen) = game!();
    let command = lab.unprivileged("./frameperf run ./sdl_game opengl 100");
    let printed = run(&mut screen.show(command));
    assert_eq!(
        printed.strip_prefix("ready\n"),
        Some(&*lab.output("frames"))
    );
    let frames = lab.frames();
    // Each picture passes SDL_RenderPresent and glXSwapBuffers.
    assert_eq!(
        (&frames["source"], &frames["total"]),
        (&"present calls".into(), &100.into())
    );
    // The work before the tenth present is in the ninth frame, which began with the ninth.
    assert_planted(&frames, "load_level", 9);
    assert_eq!(
        frames["frames"][99]["exempt"], true,
        "the shutdown is no late frame"
    );
    assert_eq!(lab.output("html -o -").as_bytes(), lab.read("report.html"));
}

#[test]
fn a_slow_exit_is_a_freeze_only_if_the_game_failed() {
    let (lab, screen) = game!();
    for (status, is_freeze) in [("0", false), ("3", true)] {
        let mut command = screen.show(lab.frameperf("record ./sdl_game surface 30"));
        command.env("SLOW_EXIT", status).output().unwrap();
        let frames = lab.frames();
        let has_freeze = frames["findings"][0]["kind"] == "freeze";
        assert_eq!((&frames["total"], has_freeze), (&30.into(), is_freeze));
    }
}

#[test]
fn vulkan_frames_come_through_the_layer_which_leaves_nothing_behind() {
    let lab = lab!();
    let Some(screen) = has_tools(&["vkcube"]).then(Screen::start).flatten() else {
        return;
    };
    fs::create_dir(lab.path("tmp")).unwrap();
    for command in ["run", "record"] {
        let line = format!("./frameperf {command} vkcube --c 150 --width 64 --height 64");
        let mut command = screen.show(lab.unprivileged(&line));
        fs::set_permissions(lab.path("tmp"), fs::Permissions::from_mode(0o777)).unwrap();
        run(command.env("TMPDIR", lab.path("tmp")));
        assert_eq!(lab.frames()["total"], 150);
        assert_eq!(lab.path("tmp").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn attaching_to_a_vulkan_program_says_how_to_get_its_frames() {
    let lab = lab!();
    let Some(screen) = has_tools(&["vkcube"]).then(Screen::start).flatten() else {
        return;
    };
    let game = Running::start(&mut screen.show(lab.command("vkcube --width 64 --height 64")));
    let said = lab.messages(&format!("run -p {} --duration 0.5", game.pid()));
    assert!(
        said.contains("only if `frameperf run` starts the program"),
        "{said}"
    );
}

#[test]
fn a_running_game_is_attached_to_until_ctrl_c() {
    let (lab, screen) = game!();
    let mut game = Running::start(&mut screen.show(lab.command("./sdl_game opengl 0")));
    game.first_line();
    let mut command = lab.frameperf(&format!("run -p {}", game.pid()));
    let mut profiler = Running::start(command.process_group(0));
    wait_until("late frames", || {
        profiler.assert_alive();
        let printed = lab.frameperf("frames").output().unwrap().stdout;
        String::from_utf8_lossy(&printed).contains("  load_level [")
    });
    profiler.interrupt();
    assert!(profiler.wait().success());
    assert!(profiler.results().contains("  load_level ["));
    assert!(lab.path("report.html").exists());
    game.finish();
}

#[test]
fn frames_are_followed_across_an_exec_and_without_opengl() {
    let (lab, screen) = game!();
    run(&mut screen.show(lab.frameperf("record ./sdl_game opengl 25 ./sdl_game surface 30")));
    let frames = lab.frames();
    assert_eq!(frames["total"], 55);
    // The second program's start is no frame of the first.
    assert_eq!(frames["frames"][24]["exempt"], true);
}

#[test]
fn markers_win_over_present_calls_and_a_named_function_over_both() {
    let (lab, screen) = game!();
    for (flags, source, total) in [
        ("", "markers", 20),
        ("--frame-function simulate", "frame function", 40),
    ] {
        let command = lab.frameperf(&format!("record {flags} ./sdl_game opengl 40"));
        run(screen.show(command).env("MARK", "1"));
        let frames = lab.frames();
        assert_eq!(
            (&frames["source"], &frames["total"]),
            (&source.into(), &total.into())
        );
    }
}

#[test]
fn only_janky_present_frames_are_kept_on_request() {
    let (lab, screen) = game!();
    run(&mut screen.show(lab.frameperf("run --keep janky ./sdl_game opengl 300")));
    let frames = lab.frames();
    assert_eq!(frames["total"], 300);
    let blamed = frames["frame_culprits"].as_array().unwrap().iter();
    let blamed = blamed.filter(|it| it["culprits"][0]["function"] == "load_level");
    assert_eq!(blamed.count(), 15);
    assert!(
        lab.messages("report")
            .contains("this recording is a selection")
    );
}

#[test]
fn without_frames_run_says_what_it_tried_and_still_leaves_its_files() {
    let lab = lab!(Workload::new("shares.c"));
    let output = lab.frameperf("run ./shares 300").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    for words in [
        "no frames were seen",
        "marked none",
        "no OpenGL",
        "Vulkan",
        "--frame-function",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert!(String::from_utf8_lossy(&output.stdout).contains("work"));
    assert!(lab.path("report.html").exists());
    assert_fails_in_one_line(
        &mut lab.frameperf("run -o report.html true"),
        "give -o another file",
    );
}

#[test]
fn open_hands_the_page_to_the_desktop() {
    let lab = lab!();
    fs::write(
        lab.path("xdg-open"),
        "#!/bin/sh\necho \"$1\" >\"$HOME/opened\"\n",
    )
    .unwrap();
    run(&mut lab.command("chmod +x xdg-open"));
    run(lab
        .frameperf("run --open /bin/true")
        .env("PATH", lab.path("")));
    let page = format!(
        "{}\n",
        lab.path("report.html").canonicalize().unwrap().display()
    );
    wait_until("the browser", || {
        fs::read_to_string(lab.path("opened")).is_ok_and(|it| it == page)
    });
}
