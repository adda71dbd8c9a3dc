//! No name sends control codes to a terminal, wherever it came from.

use std::fs;
use std::process::Command;

use frameperf_frames::{ATTACHMENT, Capture, MarkedFrame, NOTES, Slice, TimedFunction};
use frameperf_perfdata::{Host, Tracepoint};
use frameperf_symbols::printable;
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{FRAMEPERF, Lab, Made, Running, VIEWS};

/// Escape, bell, backspace, delete, the 8-bit escape, and a mark that reverses the line. Short
/// enough for a thread's name.
pub const CODES: &str = "\x1b[m\x07\x08\x7f\u{9b}\u{202e}";

/// Runs `command`, checks both its streams, and returns them.
#[track_caller]
pub fn assert_inert(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let is_live = |it: char| it.is_control() && it != '\t' || it == '\u{202e}';
    let line = shown.split('\n').find(|line| line.contains(is_live));
    assert_eq!(line, None, "from {command:?}");
    shown
}

fn odd(word: &str) -> String {
    format!("{word}{CODES}\r")
}

/// Every string of the format has the codes, and one function makes frames late.
fn make_hostile_recording(lab: &Lab, file: &str, late_ms: u32) {
    let (path, program) = (lab.path(file), odd("/made/program"));
    let functions = [odd("steady"), odd("late")];
    let functions = functions.each_ref().map(String::as_str);
    let mut made = Made::new(&path, &odd("event"), &program, &functions);
    made.name_thread(1, &odd("t"));
    let mut capture = Capture::default();
    for frame in 0..60 {
        let start = made.time;
        (0..4).for_each(|_| made.sample(1, &[0], 1_000_000));
        if frame % 6 == 5 {
            (0..late_ms).for_each(|_| made.sample(1, &[0, 1], 1_000_000));
        }
        let (pid, tid, end) = (1, 1, made.time);
        capture.marked_frames.push(MarkedFrame {
            pid,
            tid,
            start,
            end,
            budget: 8_000_000,
            is_unfinished: false,
            ..MarkedFrame::default()
        });
        let name = odd("section");
        capture.slices.push(Slice {
            pid,
            tid,
            name: name.into(),
            start,
            end,
            closed: 0,
        });
    }
    // No symbol covers this one, so a warning names its file.
    made.sample(1, &[9], 1);
    capture.warnings.push(odd("warning"));
    capture.timed_functions.push(TimedFunction {
        name: odd("timed"),
        library: odd("library"),
        calls: 9,
        returns: 9,
        elapsed: 900,
        overhead: 800,
        tiny_calls: 9,
        ..TimedFunction::default()
    });
    let writer = &mut made.writer;
    writer
        .add_attachment(ATTACHMENT, &capture.encode())
        .unwrap();
    writer
        .add_attachment(NOTES, odd("note").as_bytes())
        .unwrap();
    writer.add_attachment(&odd("kind"), b"").unwrap();
    for key in [&odd("key"), "selection", "offcpu_missing"] {
        writer.set_meta(key, &odd("value")).unwrap();
    }
    let (system, format) = (odd("system"), odd("name: format"));
    writer.set_tracepoints(vec![Tracepoint { system, format }]);
    let host = Host {
        arch: odd("arch"),
        os_release: odd("release"),
        cmdline: vec![odd("word")],
        cpus: 1,
    };
    writer.set_host(&host).unwrap();
    made.finish();
}

#[test]
fn no_command_passes_on_the_control_codes_of_a_recording() {
    let lab = lab!();
    make_hostile_recording(&lab, "perf.data", 20);
    make_hostile_recording(&lab, "calm.data", 0);
    Made::new(&lab.path("other.data"), "task-clock", "/other", &[]).finish();
    let annotate = format!("annotate {}", printable(odd("steady").as_bytes()));
    // Each must show the name, or it proves nothing.
    for (command, name) in [
        ("report", "steady"),
        ("report -g callee --sort jank,comm,dso,symbol", "late"),
        ("report --csv", "steady"),
        ("report --event none", "event"),
        ("report --section none", "section"),
        ("flamegraph -o -", "steady"),
        ("export --format folded", "steady"),
        ("export --format script", "steady"),
        ("export --format firefox", "section"),
        #[cfg(feature = "sqlite")]
        ("query SELECT*FROM[sections],[recording]LIMIT(1)", "warning"),
        #[cfg(feature = "sqlite")]
        ("query --csv SELECT*FROM[sections],[functions]", "section"),
        #[cfg(feature = "sqlite")]
        ("query --json SELECT*FROM[sections],[recording]", "section"),
        ("diff perf.data calm.data", "late"),
        ("diff perf.data calm.data --json", "section"),
        ("diff perf.data calm.data -o -", "steady"),
        ("annotate stead", "steady"),
        (&annotate, "steady"),
        ("html -o -", "note"),
        ("frames", "late"),
        ("frames --json", "timed"),
        ("dump", "release"),
        ("cache", "program"),
        ("merge -i perf.data,other.data -o all.data", "event"),
    ] {
        let shown = assert_inert(&mut lab.frameperf(command));
        assert!(shown.contains(name), "{command} shows no {name}:\n{shown}");
    }
    for view in VIEWS {
        assert_inert(&mut lab.frameperf(&format!("{view} -o result")));
    }
}

#[test]
fn merge_sends_no_recording_with_its_control_codes_to_a_terminal() {
    if !has_tools(&["script"]) {
        return;
    }
    let lab = lab!();
    make_hostile_recording(&lab, "perf.data", 0);
    for target in ["-", "/dev/stdout", "/dev/tty"] {
        let merge = format!("'{FRAMEPERF}' merge -i perf.data -o {target}; echo status $?");
        let screen = run(lab.command("script -q /dev/null -c").arg(merge));
        assert!(
            screen.contains("not text") && screen.contains("status 1"),
            "{screen:?}"
        );
    }
}

#[test]
fn frames_passes_on_no_control_codes_of_a_dump() {
    let lab = lab!();
    let dump = format!(
        "** Graphics info for pid 7 [package{CODES}] **\n\
         Total frames rendered: 9\nJanky frames: 1 (11.11%)\nNumber cause{CODES}: 1\n"
    );
    let trace = format!(
        " game-7 [000] ...1 1.000000: tracing_mark_write: B|7|section{CODES}\n \
         game-7 [000] ...1 1.500000: tracing_mark_write: E|7\n"
    );
    for (text, name) in [(dump, "package"), (trace, "section")] {
        fs::write(lab.path("dump"), text).unwrap();
        for command in ["frames dump", "frames --json dump"] {
            let shown = assert_inert(&mut lab.frameperf(command));
            assert!(shown.contains(name), "{command} shows no {name}:\n{shown}");
        }
    }
}

#[test]
fn the_recorder_passes_on_no_control_codes_of_a_program() {
    let name = format!("odd{CODES}");
    let lab = lab!(Workload::new("server.c").named(&name));
    let mut server = Running::start(&mut lab.command(&format!("./{name}")));
    server.first_line();
    for command in [
        format!("stat --per-thread --duration 0.1 -p {}", server.pid()),
        format!("stat --per-thread --csv --duration 0.1 -p {}", server.pid()),
        format!("record -o {name}.data ./{name}"),
        format!("record ./{name}-missing"),
    ] {
        let shown = assert_inert(&mut lab.frameperf(&command));
        assert!(shown.contains("odd"), "{command:?} shows no name:\n{shown}");
    }
}
