//! Code that a program moved to anonymous memory.

use frameperf_testkit::Workload;

use crate::support::{Lab, Running, assert_at_least};

fn assert_is_moved_code(lab: &Lab) {
    assert_at_least(0.8, &lab.stacks(), |it| {
        it.has_calls(&["main", "moved"]) && it.is_whole()
    });
}

#[test]
fn moved_code_keeps_its_names_and_other_code_in_its_place_gets_none() {
    let workload = Workload::new("remapped.c");
    let lab = lab!(
        workload.clone().flags("-fuse-ld=lld").named("lld"),
        workload
    );
    for program in ["remapped", "lld"] {
        let mut running = Running::start(&mut lab.command(&format!("./{program} same 0")));
        running.first_line();
        let mut recorder = lab.start_recording(&format!("-e task-clock:u -g -p {}", running.pid()));
        lab.wait_for_samples(&mut recorder, &["moved"]);
        running.finish();
        recorder.finish();
        assert_is_moved_code(&lab);
        std::fs::remove_file(lab.path("perf.data")).unwrap();
    }

    let mut recorder = lab.start_recording("-e task-clock:u -g ./remapped same 0");
    lab.wait_for_samples(&mut recorder, &["moved"]);
    recorder.finish();
    assert_is_moved_code(&lab);

    lab.record("-e task-clock:u -g ./remapped other 400");
    let stacks = lab.stacks();
    assert_eq!(stacks.weight(|it| it.has("moved")), 0);
    assert_at_least(0.8, &stacks, |it| it.leaf().starts_with("anon[+"));
}
