//! Where the main thread's time went while an app started.
//!
//! Each moment has one reason: the innermost Binder call or well-known section around it, or else
//! the thread's state.

mod reasons;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_frames::{Startup, StartupKind};
use frameperf_profile::{Profile, Tid, Time};

pub struct Breakdown<'a> {
    pub startup: &'a Startup,
    /// Nanoseconds by reason, the longest first. They add up to the start-up, and are none if its
    /// process is not known.
    pub parts: Vec<(&'static str, u64)>,
}

#[derive(Clone, Copy)]
struct Step {
    start: Time,
    end: Time,
    reason: &'static str,
}

impl<'a> Breakdown<'a> {
    /// Of every start-up, in order.
    pub fn all(profile: &'a Profile) -> Vec<Self> {
        let steps = steps_by_thread(profile);
        let of = |startup: &'a Startup| Self {
            startup,
            parts: startup.pid.map_or(Vec::new(), |pid| {
                let tid = pid.main_thread();
                parts(profile, startup, tid, &steps[&tid])
            }),
        };
        profile.timeline.startups.iter().map(of).collect()
    }
}

/// For each main thread that starts up: in order, and apart.
fn steps_by_thread(profile: &Profile) -> BTreeMap<Tid, Vec<Step>> {
    let pids = profile.timeline.startups.iter().filter_map(|it| it.pid);
    let mut threads = BTreeMap::from_iter(pids.map(|pid| (pid.main_thread(), Vec::new())));
    if threads.is_empty() {
        return threads;
    }
    for section in &profile.timeline.sections {
        if let Some(steps) = threads.get_mut(&section.tid) {
            steps.extend(reasons::of_section(&section.name).map(|reason| Step {
                start: section.start,
                end: section.end,
                reason,
            }));
        }
    }
    for call in (profile.capture.binder_calls.iter()).filter(|it| !it.is_one_way) {
        // A call may come back to the caller's thread, which then serves it.
        let sides = [
            (call.tid, call.start, call.end),
            (call.server_tid, call.server_start, call.server_end),
        ];
        for (tid, start, end) in sides.into_iter().filter(|it| it.1 != 0) {
            if let Some(steps) = threads.get_mut(&Tid(tid)) {
                steps.push(Step {
                    start: Time(start),
                    end: Time(end),
                    reason: reasons::BINDER,
                });
            }
        }
    }
    let flattened = threads.into_iter();
    flattened.map(|(tid, it)| (tid, innermost(it))).collect()
}

/// Cuts steps that nest into pieces that do not.
fn innermost(mut nested: Vec<Step>) -> Vec<Step> {
    nested.sort_by_key(|it| (it.start, Reverse(it.end)));
    let (mut pieces, mut open, mut reached) = (Vec::new(), Vec::<Step>::new(), Time::ZERO);
    for next in nested.into_iter().map(Some).chain([None]) {
        let until = next.map_or(Time::MAX, |it| it.start);
        while let Some(&inner) = open.last() {
            let (start, end) = (reached, inner.end.min(until));
            if start < end {
                pieces.push(Step {
                    start,
                    end,
                    ..inner
                });
                reached = end;
            }
            if inner.end > until {
                break;
            }
            open.pop();
        }
        reached = until;
        open.extend(next);
    }
    pieces
}

fn parts(
    profile: &Profile,
    startup: &Startup,
    tid: Tid,
    steps: &[Step],
) -> Vec<(&'static str, u64)> {
    let spans = |time: Range<Time>| {
        let states = profile.states().into_iter();
        states.flat_map(move |it| it.of_thread(tid, time.clone()))
    };
    let mut times: BTreeMap<&str, u64> = BTreeMap::new();
    let mut add = |reason, time: u64| *times.entry(reason).or_default() += time;
    let steps = &steps[steps.partition_point(|it| it.end <= startup.start)..];
    let steps = &steps[..steps.partition_point(|it| it.start < startup.end)];
    let mut reached = startup.start;
    if startup.kind == Some(StartupKind::Cold)
        && let Some(first) = spans(startup.start..startup.end).next()
    {
        // The process did not exist yet.
        let born = steps
            .first()
            .map_or(first.start, |it| it.start.min(first.start));
        add("launch_delay", born - reached);
        reached = reached.max(born);
    }
    for step in steps.iter().map(Some).chain([None]) {
        let until = step.map_or(startup.end, |it| it.start).max(reached);
        let mut unknown = until - reached;
        for span in spans(reached..until) {
            add(span.state.name(), span.length());
            unknown = unknown.saturating_sub(span.length());
        }
        add("unknown", unknown);
        if let Some(step) = step {
            reached = step.end.min(startup.end);
            add(step.reason, reached - until);
        }
    }
    let mut parts = Vec::from_iter(times.into_iter().filter(|it| it.1 > 0));
    parts.sort_by_key(|it| Reverse(it.1));
    parts
}

#[cfg(test)]
mod tests {
    use frameperf_frames::{BinderCall, Section};
    use frameperf_profile::Pid;

    use super::*;

    #[test]
    fn each_moment_goes_to_the_innermost_step() {
        let mut profile = Profile::default();
        let sections = [
            ("bindApplication", 90, 160),
            ("Lcom/example/App;", 110, 130),
            ("VerifyClass com.example.App", 115, 120),
            ("the app's own", 130, 150),
            ("activityResume", 180, 250),
        ];
        profile.timeline.sections = Vec::from(sections.map(|(name, start, end)| Section {
            name: name.into(),
            pid: Pid(7),
            tid: Tid(7),
            start: Time(start),
            end: Time(end),
            is_unfinished: false,
        }));
        profile.capture.binder_calls.push(BinderCall {
            tid: 7,
            start: 140,
            end: 147,
            ..BinderCall::default()
        });
        profile.timeline.startups.push(Startup {
            package: "com.example".into(),
            pid: Some(Pid(7)),
            kind: Some(StartupKind::Cold),
            start: Time(100),
            end: Time(201),
        });
        let expected = [
            ("bind_application", 33),
            ("activity_resume", 21),
            ("unknown", 20),
            ("class_loading", 15),
            ("binder", 7),
            ("verify_class", 5),
        ];
        assert_eq!(Breakdown::all(&profile)[0].parts, expected);
    }
}
