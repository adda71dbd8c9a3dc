//! Completes a recording's schedule with what its frames and a trace tell.

use std::collections::BTreeSet;
use std::ops::Range;

use frameperf_frames::{SchedEvent, SchedKind, Source, Timeline, TrackKind};
use frameperf_profile::{Change, Profile, Step, Tid, Time, Waker};
use rustc_hash::FxHashSet;

/// The recording's own switches go before a trace's, which then adds the wake-ups and the threads
/// that the recording did not watch.
pub fn complete(profile: &mut Profile, runs: &[Range<Time>]) {
    let traced = profile.capture.take_sched_events(runs);
    let has_trace = !traced.is_empty();
    let schedule = &mut profile.schedule;
    let is_wake = |it: &Change| matches!(it.step, Step::Woken(_));
    if let Some(&last) = traced.last() {
        if !schedule.has_switches() {
            // This reuses the events' memory.
            let changes = traced.into_iter().map(change);
            (schedule.changes, schedule.ends) = (changes.collect(), vec![Time(last.time)]);
            schedule.is_traced = true;
        } else {
            let lacks_wakes = !schedule.changes.iter().any(is_wake);
            let watched = FxHashSet::from_iter(schedule.changes.iter().map(|it| it.tid));
            let others = BTreeSet::from_iter(
                traced
                    .iter()
                    .map(|it| Tid(it.tid))
                    .filter(|it| !watched.contains(it)),
            );
            let changes = traced.into_iter().map(change);
            let news =
                changes.filter(|it| !watched.contains(&it.tid) || lacks_wakes && is_wake(it));
            // Nothing shows what those others did after the trace.
            let ends = others.into_iter().map(|tid| Change {
                tid,
                step: Step::Exited,
                ..change(last)
            });
            schedule.changes.extend(news.chain(ends));
            schedule.changes.sort_by_key(|it| it.time);
        }
    }
    for track in profile
        .capture
        .tracks
        .iter()
        .filter(|it| it.kind() == TrackKind::CpuFrequency)
    {
        let readings = || {
            track
                .readings()
                .map(|(time, khz)| (Time(time), khz as u32))
                .collect()
        };
        let cpu = track.owner.try_into().unwrap_or(u16::MAX);
        schedule.frequencies.entry(cpu).or_insert_with(readings);
    }
    if let [run] = runs {
        if let Some(end) = schedule.ends.last_mut() {
            *end = last_marked(&profile.timeline, has_trace, run).max(*end);
        }
    } else if !schedule.ends.is_empty() {
        // Each run's states end where they would in that run alone.
        for run in runs {
            let changes = schedule.changes.iter().filter(|it| it.step != Step::Lost);
            let samples = profile.samples.iter().filter(|_| !schedule.is_traced);
            let times = changes.map(|it| it.time).chain(samples.map(|it| it.time));
            if let Some(last) = times.filter(|it| run.contains(it)).max() {
                schedule.ends.retain(|it| !(last..run.end).contains(it));
                let marked = last_marked(&profile.timeline, has_trace, run);
                schedule.ends.push(marked.clamp(last, run.end - 1));
            }
        }
        schedule.ends.sort_unstable();
    }
}

/// A frozen program leaves no records, but the recorder ends its open frame when it stops.
fn last_marked(timeline: &Timeline, has_trace: bool, run: &Range<Time>) -> Time {
    let is_own = matches!(
        timeline.source,
        Source::Markers | Source::PresentCalls | Source::FrameFunction
    );
    let is_traced = has_trace || !is_own && !timeline.frames.is_empty();
    let frames = timeline.frames.iter().filter(|_| is_own).map(|it| it.end);
    let sections = timeline
        .sections
        .iter()
        .filter(|it| it.is_unfinished && !is_traced);
    frames
        .chain(sections.map(|it| it.end))
        .filter(|it| run.contains(it))
        .max()
        .unwrap_or(Time::ZERO)
}

fn change(event: SchedEvent) -> Change {
    Change {
        time: Time(event.time),
        tid: Tid(event.tid),
        cpu: event.cpu.try_into().unwrap_or(u16::MAX),
        step: match event.kind() {
            SchedKind::In => Step::In,
            SchedKind::Preempted => Step::Out { is_preempted: true },
            SchedKind::Blocked => Step::Out {
                is_preempted: false,
            },
            SchedKind::Woken if event.waker == 0 => Step::Woken(Waker::Interrupt),
            SchedKind::Woken => Step::Woken(Waker::Thread(Tid(event.waker))),
        },
    }
}
