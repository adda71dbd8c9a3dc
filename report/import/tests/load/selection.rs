//! Each field of a selection.

use frameperf_analysis::{Filter, Selected, Selection};
use frameperf_profile::{Pid, Profile, Tid};

use crate::script::Script;

/// Sample `n` is taken after `n` seconds.
fn profile() -> Profile {
    let mut script = Script::new();
    script.map("/app/libx.so", 0x7000, &["_Z4blurv"]);
    script.sample(&[0x1010, 0x1000]);
    script.fork(1, 2);
    script.name("render", false);
    script.stamp.cpu = 3;
    script.sample(&[0x7000, 0x1010]);
    script.fork(3, 3);
    script.event = 1;
    script.sample(&[0x1020]);
    script.load()
}

#[test]
fn each_field_keeps_its_samples() {
    let profile = profile();
    let kept = |choose: fn(&mut Selection)| {
        let mut selection = Selection::default();
        choose(&mut selection);
        let selected = Selected::new(&profile, &selection).unwrap();
        let seconds = selected
            .samples()
            .map(|it| (it.time - profile.samples.get(0).time) / 1_000_000_000);
        seconds.collect::<Vec<_>>()
    };
    assert_eq!(kept(|_| {}), [0, 1, 2]);
    assert_eq!(
        kept(|it| it.pids = Filter::new(vec![Pid(1)], vec![])),
        [0, 1]
    );
    assert_eq!(
        kept(|it| it.tids = Filter::new(vec![Tid(1), Tid(2)], vec![Tid(1)])),
        [1]
    );
    assert_eq!(
        kept(|it| it.comms = vec!["render".into(), "gam".into()]),
        [1, 2]
    );
    assert_eq!(
        kept(|it| it.thread_names.exclude = vec!["end".parse().unwrap()]),
        [0]
    );
    assert_eq!(
        kept(|it| it.process_names.include = vec!["^ga".parse().unwrap()]),
        [0, 1]
    );
    assert_eq!(kept(|it| it.dsos = vec!["libx.so".into()]), [1]);
    assert_eq!(kept(|it| it.dsos = vec!["/app/game".into()]), [0, 2]);
    assert_eq!(kept(|it| it.symbols = vec!["draw".into()]), [0]);
    assert_eq!(kept(|it| it.symbols = vec!["blur()".into()]), [1]);
    assert_eq!(kept(|it| it.cpus = vec![1..=3]), [1, 2]);
    assert_eq!(kept(|it| it.events = vec!["task-clock".into()]), [0, 1]);
    assert_eq!(kept(|it| it.time = "1,2".parse().ok()), [1]);
}

#[test]
fn an_unknown_event_is_an_error_that_lists_the_known() {
    let selection = Selection {
        events: vec!["task".into()],
        ..Selection::default()
    };
    let error = Selected::new(&profile(), &selection)
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.ends_with("it has task-clock:u, page-faults"),
        "{error}"
    );
}

#[test]
fn only_an_exec_is_a_launch() {
    let mut script = Script::new();
    script.sample(&[0x1000]);
    script.name("renamed", false);
    script.fork(2, 2);
    script.name("child", true);
    let launches = script.load().launches;
    let launches = Vec::from_iter(launches.iter().map(|(pid, time)| (pid.0, time.0)));
    assert_eq!(launches, [(1, 5_000_000_000), (2, 6_000_000_000)]);
}
