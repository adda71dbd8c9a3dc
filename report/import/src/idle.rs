//! Tells a pause in which the app waited for input from a freeze.
//!
//! Using no CPU proves nothing, since a deadlock, a sleep and a slow disk use none either.

use std::ops::Range;

use frameperf_profile::{Frame, Profile, State, States, Tid, is_event_wait};
use rustc_hash::FxHashSet;

/// The profile's schedule must be complete.
pub fn exempt_idle_pauses(profile: &mut Profile) {
    for index in 0..profile.timeline.frames.len() {
        let frame = &profile.timeline.frames[index];
        if frame.is_pause && (profile.states()).is_some_and(|it| is_idle(profile, it, frame)) {
            let frame = &mut profile.timeline.frames[index];
            (frame.is_janky, frame.is_exempt) = (false, true);
        }
    }
}

fn is_idle(profile: &Profile, states: &States, pause: &Frame) -> bool {
    let Some(pid) = profile.owners.pid(pause) else {
        return false;
    };
    let own = profile.threads.iter().filter(|it| it.1.pid == pid);
    let tids = FxHashSet::from_iter(own.map(|it| it.1.tid));
    let spans = |tid| states.of_thread(tid, pause.start..pause.end);
    let waits_for_events = |tid| {
        let waits = spans(tid).filter(|it| it.state == State::Blocked);
        let waits = waits.filter(|it| it.stack.is_some_and(|it| is_event_wait(profile, it)));
        let waited: u64 = waits.map(|it| it.length()).sum();
        pause.duration().saturating_sub(waited) < Frame::PAUSE.min(waited)
    };
    let awake = |tid: Tid, time: Range<_>| -> u64 {
        let spans = states.of_thread(tid, time);
        let awake = spans.filter(|it| it.state != State::Blocked);
        awake.map(|it| it.length()).fold(0, u64::saturating_add)
    };
    // A game's main thread may wait for events all the time, while another thread draws.
    let before = pause.start - Frame::PAUSE..pause.start;
    let busiest = || (tids.iter().copied()).max_by_key(|&it| (awake(it, before.clone()), it));
    let presenting = (pause.work.first()).and_then(|it| profile.owners.tid(pause, it.thread));
    let work = tids.iter().map(|&it| awake(it, pause.start..pause.end));
    waits_for_events(pid.main_thread())
        && presenting.or_else(busiest).is_some_and(waits_for_events)
        && work.fold(0, u64::saturating_add) < pause.duration() / 2
}

#[cfg(test)]
mod tests {
    use frameperf_fixture::Fixture;
    use frameperf_profile::{Change, Step, Time};

    use super::*;

    const MS: u64 = 1_000_000;
    const LOOPER: &str = "main;libc!android::Looper::pollInner;libc!epoll_pwait;kernel!schedule";

    /// Each thread runs for so many milliseconds before a pause of a second, and then waits in a
    /// stack or, without one, runs on. The first is the main thread.
    fn is_exempt(threads: &[(u64, Option<&str>)]) -> bool {
        let mut fixture = Fixture::new();
        let (start, end) = (Time(5000 * MS), Time(6000 * MS));
        let mut changes = Vec::new();
        for (&(work, wait), tid) in threads.iter().zip(10..) {
            fixture.thread(tid, "thread");
            let mut change = |time, step| {
                let (tid, cpu) = (Tid(tid), 0);
                changes.push(Change {
                    time,
                    tid,
                    cpu,
                    step,
                });
            };
            change(start - work * MS, Step::In);
            if let Some(wait) = wait {
                let samples = &fixture.add(wait, 1).profile.samples;
                change(start, Step::Leaving(samples.get(samples.len() - 1).stack));
                change(
                    start,
                    Step::Out {
                        is_preempted: false,
                    },
                );
            }
        }
        changes.sort_by_key(|it| it.time);
        fixture.frame(start, end, true);
        let mut profile = fixture.profile;
        profile.samples = Default::default();
        (profile.schedule.changes, profile.schedule.ends) = (changes, vec![end]);
        profile.timeline.frames[0].is_pause = true;
        profile.timeline.frames[0].work.clear();
        exempt_idle_pauses(&mut profile);
        let frame = &profile.timeline.frames[0];
        assert_ne!(frame.is_janky, frame.is_exempt);
        frame.is_exempt
    }

    #[test]
    fn only_an_app_that_waits_for_input_is_idle() {
        let lock = Some("main;load;libc!futex");
        assert!(is_exempt(&[(9, Some(LOOPER))]));
        assert!(is_exempt(&[
            (9, Some("main;SDL_WaitEvent;libc!poll")),
            (1, lock)
        ]));
        for freeze in [
            "main;load;libc!nanosleep",
            "main;download;libc!poll",
            "main;libc!android::Looper::pollInner;on_frame;libc!futex",
        ] {
            assert!(!is_exempt(&[(9, Some(freeze))]), "{freeze}");
        }
        assert!(!is_exempt(&[(9, None)]));
        assert!(!is_exempt(&[(1, Some(LOOPER)), (9, lock)]));
        assert!(!is_exempt(&[(1, lock), (9, Some(LOOPER))]));
        assert!(!is_exempt(&[(9, Some(LOOPER)), (1, None)]));
    }
}
