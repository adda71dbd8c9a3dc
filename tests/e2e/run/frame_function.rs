//! `--frame-function`.

use frameperf_testkit::{Workload, run};

use super::assert_planted;
use crate::support::Running;

#[test]
fn each_call_begins_a_frame_on_whichever_thread_or_child() {
    let lab = lab!(Workload::new("ticks.cpp"));
    for mode in ["", "forked"] {
        let line = format!("./frameperf run --frame-function Server::tick ./ticks 60 {mode}");
        run(&mut lab.unprivileged(&line));
        let frames = lab.frames();
        assert_eq!(
            (&frames["source"], &frames["total"]),
            (&"frame function".into(), &60.into())
        );
        assert_planted(&frames, "compact()", 10);
    }
    lab.output("run --frame-function _ZN6Server4tickEv ./ticks 60 hopping");
    assert_planted(&lab.frames(), "compact()", 10);
}

#[test]
fn a_function_that_gives_no_frames_is_explained() {
    let lab = lab!(Workload::new("ticks.cpp"));
    for (name, reason) in [
        ("tock", "the program has no function \"tock\""),
        (
            "never_called",
            "never_called() in ticks was watched and never called",
        ),
    ] {
        let said = lab.record(&format!("--frame-function {name} ./ticks 5"));
        assert!(
            said.contains(&format!("no frames were seen: {reason}")),
            "{said}"
        );
    }
}

#[test]
fn a_debugger_that_holds_the_breakpoints_costs_only_the_frames() {
    let lab = lab!(Workload::new("ticks.cpp"));
    let mut server = Running::start(&mut lab.command("./ticks 100 debugged"));
    server.first_line();
    let said = lab.messages(&format!(
        "run --frame-function Server::tick -p {}",
        server.pid()
    ));
    assert!(
        said.contains("a debugger or another profiler holds"),
        "{said}"
    );
    assert!(lab.stacks().weight(|stack| stack.has("compact()")) > 0);
}
