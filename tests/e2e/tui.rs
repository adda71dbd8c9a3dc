//! `report --tui` in a real terminal.

use std::fs;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Tmux, assert_fails_in_one_line, wait_until};

#[test]
fn a_user_finds_odd_names_in_a_terminal_of_any_size() {
    if !has_tools(&["tmux"]) {
        return;
    }
    let lab = lab!(Workload::new("odd_names.c"));
    lab.record("-e task-clock:u -g ./odd_names 10");
    let tmux = Tmux::start(&lab);
    tmux.type_line("sh browse --gui -i - <perf.data");
    let screen = tmux.wait_for("sampling error");
    for name in [
        "</script>",
        "a;b",
        "=1+1",
        "'\"&<",
        "渲染线程",
        "bad\u{fffd}",
        "esc\u{fffd}[2J",
    ] {
        assert!(screen.contains(&format!(" {name}")), "{screen}");
    }
    assert!(tmux.run("capture-pane -p -e").contains("\x1b[38;5;"));
    tmux.press("/ 渲染 Enter", "/渲染  1 of");
    let callers = tmux.press("c", "+ play");
    assert!(callers.contains("- 渲染线程"), "{callers}");
    tmux.press("f Down Enter", "| janky frames |");
    tmux.press("t", "All threads");
    tmux.press("q", "Library");

    tmux.run("resize-window -x 34 -y 8");
    tmux.wait_for("Trees of callers | janky frames |…");
    tmux.run("resize-window -x 90 -y 30");
    tmux.press("?", "pick a thread");
    tmux.press("q q", "frameperf: ");

    tmux.type_line("NO_COLOR=1 sh browse --tui");
    tmux.wait_for("? help");
    let styled = tmux.run("capture-pane -p -e");
    assert!(
        styled.contains("7m") && !styled.contains("\x1b[38;5;"),
        "{styled:?}"
    );
}

#[test]
fn the_terminal_is_restored_however_the_browser_ends() {
    if !has_tools(&["tmux"]) {
        return;
    }
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u -g ./shares 50");
    assert_fails_in_one_line(&mut lab.frameperf("report --tui"), "needs a terminal");
    let tmux = Tmux::start(&lab);
    let modes = tmux.modes();
    let start = |line: &str| {
        tmux.type_line(line);
        tmux.wait_for("Trees of callees");
        assert_ne!(tmux.modes(), modes);
    };
    for (end, status) in [
        ("q", 0),
        ("C-c", 0),
        ("-TERM", 143),
        ("-HUP", 129),
        ("-INT", 130),
    ] {
        start(&format!("sh -c 'sh browse --tui; echo ended {end} $?'"));
        match end.starts_with('-') {
            true => run(lab
                .command("sh -c")
                .arg(format!("kill {end} {}", tmux.pid()))),
            false => tmux.run(&format!("send-keys {end}")),
        };
        tmux.wait_for(&format!("ended {end} {status}"));
        assert_eq!(tmux.modes(), modes, "{end}");
    }

    start("sh browse --tui");
    tmux.press("C-z", "Stopped");
    assert_eq!(tmux.modes(), modes);
    start("fg");
    let state = format!("/proc/{}/stat", tmux.pid());
    drop(tmux);
    wait_until("the browser to end with its terminal", || {
        !fs::read_to_string(&state).is_ok_and(|state| !state.contains(") Z "))
    });
}
