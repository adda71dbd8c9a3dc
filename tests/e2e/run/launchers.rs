//! Commands that start the real program and return.

use std::fs;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_fifty_thirty_twenty};

fn launch(lab: &Lab, flags: &str, script: &str) -> String {
    fs::write(lab.path("launch.sh"), script).unwrap();
    lab.record(&format!("{flags} sh launch.sh"))
}

#[test]
fn a_launchers_child_is_recorded_to_its_end_also_in_a_session_of_its_own() {
    let lab = lab!(Workload::new("shares.c"));
    if !has_tools(&["setsid"]) {
        return;
    }
    for detach in ["", "setsid"] {
        let script =
            format!("(sleep 0.2; {detach} sh -c './shares 1500; touch ended{detach}' &) &");
        let said = launch(&lab, "-g", &script);
        assert!(said.contains("recording what it started"), "{said}");
        assert!(lab.path(&format!("ended{detach}")).exists());
        assert_fifty_thirty_twenty(&lab, "");
    }
}

#[test]
fn a_resting_daemon_is_named_and_left_running() {
    let lab = lab!();
    if !has_tools(&["setsid"]) {
        return;
    }
    let said = launch(&lab, "", "setsid sleep 1000 & echo $! >pid");
    let pid = String::from_utf8(lab.read("pid")).unwrap();
    run(lab.command("sh -c").arg(format!("kill {pid}")));
    let expected = format!(
        "sleep ({}), which the command started, is still running",
        pid.trim()
    );
    assert!(said.contains(&expected), "{said}");
}
