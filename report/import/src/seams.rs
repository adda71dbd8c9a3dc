//! Keeps what one run left open from going on into the next.

use std::collections::BTreeSet;
use std::ops::Range;

use frameperf_frames::Who;
use frameperf_profile::{Change, Owners, Profile, Samples, Schedule, Step, Tid, Time};
use itertools::Itertools;

/// Ends waits and losses with their run, and finds the pauses between runs.
pub fn close(profile: &mut Profile, runs: &[Range<Time>]) {
    let end_of_run = |time: Time| {
        let run = runs.iter().find(|it| time < it.end);
        run.map_or(Time::MAX, |it| it.end)
    };
    for wait in &mut profile.waits.all {
        wait.end = wait.end.filter(|&end| end < end_of_run(wait.leaving.time));
    }
    for gap in &mut profile.sample_gaps {
        gap.end = gap.end.min(end_of_run(gap.start));
    }
    let mut reached = Time::ZERO;
    for run in runs {
        let waits = (profile.waits.all.iter()).filter(|_| profile.waits.were_asked_for);
        let samples = profile.samples.iter().chain(waits.map(|it| it.leaving));
        let times = samples.map(|it| it.time).filter(|it| run.contains(it));
        if let Some((first, last)) = times.minmax().into_option() {
            (profile.pauses).extend(Some(reached..first).filter(|it| !it.is_empty()));
            reached = last + 1;
        }
    }
}

/// A thread id that exited in one run may be another thread's in the next.
pub fn forget_threads(schedule: &mut Schedule, runs: &[Range<Time>]) {
    if schedule.changes.is_empty() {
        return;
    }
    for time in runs.iter().skip(1).map(|it| it.start) {
        let at = schedule.changes.partition_point(|it| it.time < time);
        let exits = (schedule.changes[..at].iter()).filter(|it| it.step == Step::Exited);
        let exited = BTreeSet::from_iter(exits.map(|it| it.tid));
        let births = exited.into_iter().map(|tid| (tid, Step::Born));
        let steps = births.chain([(Tid::NONE, Step::Lost)]);
        let fresh = steps.map(|(tid, step)| Change {
            time,
            tid,
            cpu: 0,
            step,
        });
        schedule.changes.splice(at..at, fresh);
    }
}

/// Frames that name no process, or only a thread's role, are of their own run's.
pub fn name_owners(profile: &mut Profile, runs: &[Range<Time>]) {
    for run in runs {
        let mut samples = Samples::default();
        let during = profile.samples.iter().filter(|it| run.contains(&it.time));
        during.for_each(|it| samples.push(it));
        let own = Owners::new(&profile.threads, &samples);
        let frames = profile.timeline.frames.iter_mut();
        for frame in frames.filter(|it| run.contains(&it.start)) {
            if own.pid(frame) != profile.owners.pid(frame) {
                frame.pid = own.pid(frame);
            }
            if let Some(tid) = own.tid(frame, Who::RenderThread)
                && profile.owners.tid(frame, Who::RenderThread) != Some(tid)
            {
                let drawing = (frame.work.iter_mut()).filter(|it| it.thread == Who::RenderThread);
                drawing.for_each(|it| it.thread = Who::Tid(tid));
            }
        }
    }
}
