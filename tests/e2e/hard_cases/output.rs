//! Where the recording and the recorder's messages go.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use frameperf_testkit::{Workload, has_tools, run};

use super::with_private_tmpfs;
use crate::support::{
    FRAMEPERF, assert_called_through, assert_fails_in_one_line, assert_fifty_thirty_twenty,
    wait_until,
};

fn check_full_disk(flags: &str, size: &str) {
    let lab = lab!(Workload::new("shares.c"));
    let script = format!(
        r#"status=0; "$0" record -e task-clock:u {flags} -o private/full ./shares 60000 || status=$?
        cp private/full perf.data; exit $status"#
    );
    let Some(mut command) = with_private_tmpfs(&lab, size, &script) else {
        return;
    };
    assert_fails_in_one_line(&mut command, "the samples so far are in it");
    assert!(lab.messages("report").contains("not finished"));
    assert_fifty_thirty_twenty(&lab, "");
}

#[test]
fn a_full_disk_keeps_the_samples_so_far() {
    check_full_disk("-g", "192k");
}

#[test]
fn a_full_disk_keeps_the_compressed_samples_so_far() {
    check_full_disk("-g -z", "32k");
}

#[test]
fn the_output_follows_a_link_to_a_file_that_is_not_there_yet() {
    let lab = lab!();
    fs::create_dir(lab.path("runs")).unwrap();
    // As long as a name may be, which leaves no room for a suffix.
    let name = "n".repeat(255);
    symlink(&name, lab.path("runs/latest")).unwrap();
    lab.record("-o runs/latest true");
    assert!(lab.path("runs/latest").is_symlink());
    assert!(lab.read(&format!("runs/{name}")).starts_with(b"PERFILE2"));
}

#[test]
fn an_output_that_is_no_file_is_refused_before_the_command_runs() {
    let lab = lab!();
    symlink("loop", lab.path("loop")).unwrap();
    for output in [
        "-",
        ".",
        "new/",
        "no/such",
        "loop",
        "/dev/stdout",
        "/dev/full",
    ] {
        let mut record = lab.frameperf(&format!("record -o {output} touch ran"));
        assert_fails_in_one_line(&mut record, "with -o");
    }
    assert_eq!(fs::read_dir(lab.path("")).unwrap().count(), 1);
}

#[test]
fn the_progress_line_stays_one_line_on_a_narrow_terminal_until_ctrl_c() {
    if !has_tools(&["tmux"]) {
        return;
    }
    let lab = lab!(Workload::new("server.c"));
    let tmux = |arguments: &str| lab.command(&format!("tmux -f /dev/null -S tmux {arguments}"));
    let screen = || run(&mut tmux("capture-pane -p -J"));
    // The shell outlives Ctrl-C, and ends with the next line or with the terminal.
    let script = r#"trap : INT; "$0" record -g --duration 100 ./server; echo "status $?"; timeout 100 head -1"#;
    run(tmux("new-session -d -x 30 -y 20 sh -c").args([script, FRAMEPERF]));
    let mut seen = BTreeSet::new();
    wait_until("three progress lines", || {
        seen.extend(
            screen()
                .lines()
                .filter(|it| it.contains("recording "))
                .map(str::to_owned),
        );
        seen.len() >= 3
    });
    let during = screen();
    run(&mut tmux("send-keys C-c"));
    wait_until("the summary", || screen().contains("status "));
    let after = screen();
    run(&mut tmux("send-keys Enter"));
    assert_eq!(during.matches("recording ").count(), 1, "{during}");
    assert!(
        after.contains("whole stacks") && after.contains("status 0"),
        "{after}"
    );
    assert!(!after.contains("recording "), "{after}");
    assert_called_through(&lab.stacks(), &["main", "main_work"]);
}
