//! Pager, colour and progress on a real terminal, and their absence in pipes.

use std::fs;
use std::process::Stdio;

use frameperf_testkit::{has_tools, run};

use crate::support::{FRAMEPERF, Lab, Made, wait_until};

const ROWS: usize = 30;
const SHORT: &str = "report --sort symbol --min-share 0";
const LONG: &str = "export --format script";

/// A shell script in tmux, with the sample as `perf.data` and frameperf as `$F`.
struct Terminal<'a>(&'a Lab);

impl<'a> Terminal<'a> {
    fn start(lab: &'a Lab, script: &str) -> Terminal<'a> {
        let script = format!(
            "unset PAGER LESS NO_COLOR CLICOLOR CLICOLOR_FORCE CI; F=$0; trap : INT; {script}; echo \"status $?\"; \
             timeout 100 head -1"
        );
        // A server that is still ending would take the next session with it.
        let _ = fs::remove_file(lab.path("tmux"));
        let session = format!("tmux -f /dev/null -S tmux new-session -d -x 150 -y {ROWS} sh -c");
        run(lab.command(&session).args([&script, FRAMEPERF]));
        Terminal(lab)
    }

    fn tmux(&self, arguments: &str) -> String {
        run(&mut self.0.command(&format!("tmux -S tmux {arguments}")))
    }

    /// The screen with its history, once it shows `text`.
    fn showing(&self, text: &str) -> String {
        let mut screen = String::new();
        wait_until(text, || {
            screen = self.tmux("capture-pane -p -J -S -");
            screen.contains(text)
        });
        screen
    }

    fn has_colour(&self) -> bool {
        self.tmux("capture-pane -p -e").contains('\x1b')
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.0.command("tmux -S tmux kill-server").output();
    }
}

fn lab() -> Option<Lab> {
    has_tools(&["tmux", "less"]).then(Lab::with_sample)
}

#[test]
fn a_short_result_is_coloured_unless_no_color_is_set() {
    let Some(lab) = lab() else { return };
    let piped = lab.output(SHORT);
    for (setting, is_coloured) in [
        ("", true),
        ("NO_COLOR=1", false),
        ("TERM=dumb", false),
        ("CI=true TERM=dumb", false),
    ] {
        let script = format!("{setting} $F report -i absent; {setting} PAGER=false $F {SHORT}");
        let terminal = Terminal::start(&lab, &script);
        let screen = terminal.showing("status 0");
        assert!(screen.contains(&piped), "{screen}");
        assert!(screen.starts_with("frameperf: error: "), "{screen}");
        assert_eq!(terminal.has_colour(), is_coloured, "{setting}");
        let codes = terminal.tmux("capture-pane -p -e");
        assert_eq!(codes.contains("\x1b[1mOverhead"), is_coloured, "{codes}");
    }
}

#[test]
fn a_long_result_waits_in_less_and_survives_ctrl_c() {
    let Some(lab) = lab() else { return };
    // Longer than a pipe holds, so that quitting breaks it.
    let mut made = lab.make_recording(&["main", "simulate"]);
    (0..5000).for_each(|_| made.sample(Made::PID, &[0, 1], 1_000_000));
    made.finish();
    let terminal = Terminal::start(&lab, &format!("$F {LONG}"));
    let screen = terminal.showing("\n:");
    assert!(screen.contains("simulate") && !screen.contains("status"));
    terminal.tmux("send-keys C-c");
    // less drops the keys that come while it handles the signal.
    wait_until("less to quit", || {
        terminal.tmux("send-keys q");
        terminal.showing("").contains("status")
    });
    let screen = terminal.showing("status");
    assert!(screen.contains("status 0"), "{screen}");
    assert!(screen.contains("samples"), "{screen}");
    assert!(!screen.contains("PAGER") && !screen.contains("error:"));
}

#[test]
fn less_shows_the_colours_and_another_pager_gets_plain_text() {
    let Some(lab) = lab() else { return };
    let terminal = Terminal::start(&lab, "LESS=S $F frames");
    let screen = terminal.showing("Janky frames: ");
    assert!(!screen.contains("ESC"), "{screen}");
    assert!(terminal.tmux("capture-pane -p -e").contains("\x1b[33m"));
    drop(terminal);

    Terminal::start(&lab, "PAGER='cat > paged' $F frames").showing("status 0");
    assert_eq!(lab.read("paged"), lab.output("frames").as_bytes());
}

#[test]
fn without_a_working_pager_the_result_is_printed() {
    let Some(lab) = lab() else { return };
    let piped = lab.output("frames");
    for (start, is_warned) in [
        ("PAGER=false $F --no-pager", false),
        ("PAGER= $F", false),
        ("PATH=/absent $F", false),
        ("PAGER=absent $F", true),
    ] {
        let screen = Terminal::start(&lab, &format!("{start} frames")).showing("status 0");
        assert!(screen.contains(&piped), "{start}: {screen}");
        assert_eq!(screen.contains("check PAGER"), is_warned, "{screen}");
    }
    Terminal::start(&lab, "PAGER=false $F frames").showing("use --no-pager");
}

#[test]
fn a_wait_shows_a_bar_that_leaves_no_trace() {
    let Some(lab) = lab() else { return };
    run(&mut lab.command("mkfifo gate"));
    let script = "(cat gate perf.data) | $F flamegraph -i -";
    let terminal = Terminal::start(&lab, script);
    let during = terminal.showing("reading - [");
    fs::write(lab.path("gate"), "").unwrap();
    let after = terminal.showing("status 0");
    assert_eq!(during.trim().lines().count(), 1, "{during}");
    assert!(after.starts_with("frameperf: "), "{after}");
    assert!(!after.contains("reading -"), "{after}");
}

#[test]
fn pipes_get_no_codes_and_no_pager() {
    let lab = Lab::with_sample();
    for line in [SHORT, LONG, "frames", "report -i absent"] {
        let mut command = lab.frameperf(line);
        command.env("PAGER", "false").env("CLICOLOR_FORCE", "1");
        let (forced, plain) = (command.output(), lab.frameperf(line).output());
        let forced = forced.unwrap();
        assert!(!forced.stdout.contains(&0x1b) && !forced.stderr.contains(&0x1b));
        assert_eq!(forced, plain.unwrap());
    }
}

#[test]
fn every_command_ends_quietly_in_a_closed_pipe() {
    let lab = Lab::with_sample();
    for line in [
        "--help",
        "annotate simulate",
        "completions bash",
        "diff plain.data compressed.data",
        "doctor",
        "dump",
        "export --format firefox",
        "export --format folded",
        "export --format perfetto",
        "export --format pprof",
        "export --format sqlite",
        "export --format studio",
        "export --format script -o /dev/stdout",
        "flamegraph -o -",
        "frames",
        "frames --json",
        "html -o -",
        "list sw",
        "merge -i perf.data -o -",
        "query --schema",
        "query VALUES(1)",
        "report -g",
        "stat -e task-clock:u true",
    ] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = lab.frameperf(line);
        let output = command.stdout(closed).stderr(Stdio::piped()).output();
        let (output, usual) = (output.unwrap(), lab.frameperf(line).output().unwrap());
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {said}");
        // Only what is always said before the result.
        assert!(usual.stderr.starts_with(&output.stderr), "{line}: {said}");
        assert!(!usual.stdout.is_empty(), "{line}");
    }
}

#[test]
fn a_closed_pipe_does_not_hide_a_failed_gate() {
    let lab = Lab::with_sample();
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let line = "diff plain.data twice.data --per run --fail-above 5%";
    lab.output("merge -i plain.data,compressed.data -o twice.data");
    let status = lab.frameperf(line).stdout(closed).status().unwrap();
    assert_eq!(status.code(), Some(3));
}

#[test]
fn a_full_disk_is_no_closed_pipe() {
    let lab = Lab::with_sample();
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = lab.frameperf(SHORT).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
