//! A sample that was taken at a switch shows where a wait began. It is no time on a CPU.

use frameperf_profile::{Change, Event, Profile, Sample, Samples, Step, Tid, Time, Wait};
use rustc_hash::FxHashMap;

use super::sampled_events::is_switch;

/// The sample and the scheduler's event are stamped apart, and often on different clocks.
const LARGEST_SKEW: u64 = 500_000;

/// Comes once the profile has the trace's schedule, which tells how long each wait lasted.
pub fn turn_switches_into_waits(profile: &mut Profile) {
    let Some((event, _)) = profile.events.iter().find(|it| is_switch(&it.1.name)) else {
        return;
    };
    if !profile.schedule.has_switches() {
        let note = "the samples that were taken at switches count waits, not time; add the ftrace \
            event sched/sched_switch to the trace for their lengths";
        return profile.notes.push(note.to_owned());
    }
    let of_waits = Event {
        counts_time: true,
        ..profile.events[event].clone()
    };
    let work = profile.events.iter().find(|it| it.1.is_work).map(|it| it.0);
    if work.is_none() {
        profile.events[event] = Event {
            is_work: true,
            ..of_waits.clone()
        };
    }
    let absences = absences(&profile.schedule.changes);
    let (mut kept, mut leavings, mut unmatched) = (Samples::default(), Vec::new(), 0);
    for sample in profile.samples.iter() {
        if sample.event != event {
            kept.push(sample);
            continue;
        }
        let tid = profile.threads[sample.thread].tid;
        let Some((start, end)) = absences.get(&tid).and_then(|it| nearest(it, sample.time)) else {
            // The idle task does not wait.
            unmatched += usize::from(tid != Tid::NONE);
            continue;
        };
        leavings.push(Change {
            time: start,
            tid,
            cpu: sample.cpu,
            step: Step::Leaving(sample.stack),
        });
        profile.waits.all.push(Wait {
            leaving: Sample {
                time: start,
                event: work.unwrap_or(event),
                ..sample
            },
            end,
            samples_before: kept.len(),
        });
    }
    profile.samples = kept;
    let waits = &mut profile.waits;
    waits
        .all
        .sort_by_key(|it| (it.leaving.time, it.leaving.thread));
    waits
        .all
        .dedup_by_key(|it| (it.leaving.time, it.leaving.thread));
    (waits.event, waits.were_asked_for) = (Some(of_waits), true);
    // A stable sort keeps each stack before its switch.
    leavings.append(&mut profile.schedule.changes);
    leavings.sort_by_key(|it| it.time);
    profile.schedule.changes = leavings;
    if unmatched > 0 {
        profile.warnings.push(format!(
            "{unmatched} samples were taken at switches that the trace does not show, and are left out"
        ));
    }
}

/// When a thread left its CPU, and when it next had one.
type Absence = (Time, Option<Time>);

fn absences(changes: &[Change]) -> FxHashMap<Tid, Vec<Absence>> {
    let mut all: FxHashMap<Tid, Vec<Absence>> = FxHashMap::default();
    for change in changes.iter().filter(|it| it.tid != Tid::NONE) {
        let own = all.entry(change.tid).or_default();
        match (change.step, own.last_mut()) {
            (Step::Out { .. }, _) => own.push((change.time, None)),
            (Step::In, Some((_, end @ None))) => *end = Some(change.time),
            _ => {}
        }
    }
    all
}

fn nearest(absences: &[Absence], time: Time) -> Option<Absence> {
    let next = absences.partition_point(|it| it.0 < time);
    let around = absences[next.saturating_sub(1)..].iter().take(2);
    let distance = |it: &&Absence| it.0.0.abs_diff(time.0);
    let nearest = around.min_by_key(distance);
    nearest.filter(|it| distance(it) <= LARGEST_SKEW).copied()
}
