//! Completes a recording's schedule with what its frames and a trace tell.

use frameperf_frames::{SchedEvent, SchedKind, Source, Timeline};
use frameperf_profile::{Change, Profile, Step, Waker};

/// The recording's own switches go before a trace's, which then only adds the wake-ups.
pub fn complete(profile: &mut Profile) {
    let last_marked = last_marked(&profile.timeline);
    let schedule = &mut profile.schedule;
    let traced = std::mem::take(&mut profile.timeline.sched);
    let is_wake = |it: &Change| matches!(it.step, Step::Woken(_));
    if let Some(last) = traced.last() {
        let changes = traced.iter().map(change);
        if !schedule.has_switches() {
            (schedule.changes, schedule.ends) = (changes.collect(), vec![last.time]);
            schedule.is_traced = true;
        } else if !schedule.changes.iter().any(is_wake) {
            schedule.changes.extend(changes.filter(is_wake));
            schedule.changes.sort_by_key(|it| it.time);
        }
    }
    if let Some(end) = schedule.ends.last_mut() {
        *end = last_marked.max(*end);
    }
}

/// A frozen program leaves no records, but the recorder ends its open frame when it stops.
fn last_marked(timeline: &Timeline) -> u64 {
    let is_own = matches!(
        timeline.source,
        Source::Markers | Source::PresentCalls | Source::FrameFunction
    );
    let is_traced = !timeline.sched.is_empty() || !is_own && !timeline.frames.is_empty();
    let frames = timeline.frames.iter().filter(|_| is_own).map(|it| it.end);
    let sections = timeline
        .sections
        .iter()
        .filter(|it| it.is_unfinished && !is_traced);
    frames.chain(sections.map(|it| it.end)).max().unwrap_or(0)
}

fn change(event: &SchedEvent) -> Change {
    Change {
        time: event.time,
        tid: event.tid,
        cpu: event.cpu.try_into().unwrap_or(u16::MAX),
        step: match event.kind() {
            SchedKind::In => Step::In,
            SchedKind::Preempted => Step::Out { is_preempted: true },
            SchedKind::Blocked => Step::Out {
                is_preempted: false,
            },
            SchedKind::Woken if event.waker == 0 => Step::Woken(Waker::Interrupt),
            SchedKind::Woken => Step::Woken(Waker::Thread(event.waker)),
        },
    }
}
