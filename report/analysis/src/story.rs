//! Tells one frame's story: its path in order, and the sections that grew.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_frames::{Section, section_stem};
use frameperf_profile::{Frame, Function, Id, Profile, State, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::activity::{Activities, Role};
use crate::answer::{Growth, Step, Story};
use crate::explanation::own_threads;
use crate::lateness::Standing;
use crate::path::{Leg, Paths};
use crate::select::Selected;
use crate::statistics::median;

/// A frame is told in slots of this share of its length, each by what fills most of it.
const SLOTS: u64 = 40;
/// A typical frame is made from so many ordinary ones on each side.
const NEIGHBOURS: usize = 15;

type Helpers = FxHashSet<Id<Function>>;

impl Selected<'_> {
    /// `None` if there is no frame of this number.
    pub fn story(&self, number: u32) -> Option<Story> {
        let (profile, explanation) = (self.profile, self.explanation());
        let frames = &profile.timeline.frames;
        let index = frames.iter().position(|it| it.number == number)?;
        let (frame, frame_threads) = (&frames[index], &self.attribution().threads);
        let activities = Activities::new(profile, &own_threads(profile, frame_threads));

        let is_ordinary = |&it: &usize| {
            explanation.standings[it] == Standing::Ordinary && frames[it].pid == frame.pid
        };
        let before = (0..index).rev().filter(is_ordinary).take(NEIGHBOURS);
        let after = (index + 1..frames.len())
            .filter(is_ordinary)
            .take(NEIGHBOURS);
        let typical = Vec::from_iter(before.chain(after).map(|it| &frames[it]));

        let pieces = Paths::new(profile, frame_threads).of(frame, 0);
        let own = pieces.iter().filter_map(|it| {
            let (tid, time) = (it.tid?, it.start..it.end);
            Some(Leg {
                tid,
                time,
                link: None,
            })
        });
        let followed = explanation.frames.get(&index).map(|it| it.path.clone());
        let legs = followed
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| own.collect());
        let slot = (frame.duration() / SLOTS).max(1);
        let helpers = helpers(&activities, &legs, &typical);
        let mut steps = Vec::from_iter(
            legs.iter()
                .filter(|it| it.tid != Tid::NONE)
                .flat_map(|it| steps(&activities, &helpers, it, slot)),
        );
        steps.extend(pieces.iter().filter(|it| it.tid.is_none()).map(|it| Step {
            time: it.start..it.end,
            tid: None,
            thread: String::new(),
            state: None,
            function: None,
            section: None,
            waiter: None,
            is_inferred: false,
        }));
        Some(Story {
            typical: median(typical.iter().map(|it| it.duration()).collect()),
            steps: joined(steps, slot),
            grown: grown(&activities, frame, &typical),
        })
    }
}

/// The app's functions that several others call on the path's threads. They tell how time was
/// spent, and not on what.
fn helpers(activities: &Activities, legs: &[Leg], typical: &[&Frame]) -> Helpers {
    let tids = FxHashSet::from_iter(
        legs.iter()
            .flat_map(|it| activities.threads.siblings(it.tid)),
    );
    let times = legs
        .iter()
        .map(|it| it.time.clone())
        .chain(typical.iter().map(|it| it.start..it.end));
    let samples = times.flat_map(|time| {
        tids.iter()
            .flat_map(move |tid| activities.samples(**tid, time.clone()))
    });
    let (code, mut callers, mut helpers) =
        (&activities.code, FxHashMap::default(), Helpers::default());
    for sample in samples {
        let calls = code.calls(sample.stack);
        let caller = calls.caller();
        if *callers.entry(calls.place).or_insert(caller) != caller {
            helpers.insert(calls.place);
        }
    }
    helpers
}

fn steps(activities: &Activities, helpers: &Helpers, leg: &Leg, slot: u64) -> Vec<Step> {
    let sections =
        Vec::from_iter(sections_in(activities.profile, &leg.time).filter(|it| it.tid == leg.tid));
    // A slot must be long enough to have a sample.
    let slot = if activities.period.is_finite() {
        slot.max(2 * activities.period as u64)
    } else {
        slot
    };
    let length = leg.time.end - leg.time.start;
    let count = (length / slot).max(1);
    let step = |at: u64| {
        let edge = |at: u64| {
            leg.time.start + (u128::from(length) * u128::from(at) / u128::from(count)) as u64
        };
        let time = edge(at)..edge(at + 1);
        let (state, function) = main_activity(activities, helpers, leg.tid, time.clone());
        let middle = time.start.midpoint(time.end);
        let section = sections
            .iter()
            .rfind(|it| it.start <= middle && middle < it.end);
        Step {
            time,
            tid: Some(leg.tid),
            thread: activities.threads.label(leg.tid),
            state,
            function,
            section: section.map(|it| section_stem(&it.name).to_owned()),
            waiter: leg
                .link
                .as_ref()
                .map(|it| activities.threads.label(it.waiter)),
            is_inferred: leg.link.as_ref().is_some_and(|it| it.is_inferred),
        }
    };
    (0..count).map(step).collect()
}

fn main_activity(
    activities: &Activities,
    helpers: &Helpers,
    tid: Tid,
    time: Range<Time>,
) -> (Option<State>, Option<Id<Function>>) {
    let (ledger, code) = (activities.ledger(tid, time), &activities.code);
    let waited = ledger.waits.iter().map(|it| it.nanoseconds).sum();
    let states = [
        (None, ledger.unseen),
        (Some(State::Runnable), ledger.runnable_time()),
        (Some(State::Blocked), waited),
        (Some(State::Running), ledger.running + ledger.unsampled),
    ];
    let state = states
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .and_then(|it| it.0);
    let mut places: FxHashMap<Id<Function>, f64> = FxHashMap::default();
    let mut add = |stack, time| {
        let calls = code.calls(stack);
        let caller = calls.caller();
        let caller =
            caller.filter(|it| helpers.contains(&calls.place) && code.role(*it) == Role::Own);
        *places.entry(caller.unwrap_or(calls.place)).or_default() += time;
    };
    match state {
        Some(State::Running) => ledger
            .samples
            .iter()
            .for_each(|it| add(it.stack, it.nanoseconds)),
        Some(State::Blocked) => ledger.waits.iter().for_each(|it| {
            it.place
                .stack
                .into_iter()
                .for_each(|stack| add(stack, it.nanoseconds))
        }),
        _ => {}
    }
    (
        state,
        places
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|it| it.0),
    )
}

/// Steps that are alike become one, also across one that is too brief to tell.
fn joined(steps: Vec<Step>, slot: u64) -> Vec<Step> {
    let mut joined: Vec<Step> = Vec::new();
    for step in steps
        .into_iter()
        .filter(|it| it.time.end - it.time.start >= slot / 4)
    {
        let is_alike = |it: &&mut Step| {
            (it.tid, it.state, &it.section) == (step.tid, step.state, &step.section)
                && (it.function == step.function
                    || it.function.is_none()
                    || step.function.is_none())
        };
        match joined.last_mut().filter(is_alike) {
            Some(last) => {
                (last.time.end, last.function) = (step.time.end, last.function.or(step.function))
            }
            None => joined.push(step),
        }
    }
    joined
}

/// In order of their starts, so that an inner one follows the outer.
fn sections_in<'a>(
    profile: &'a Profile,
    time: &'a Range<Time>,
) -> impl Iterator<Item = &'a Section> {
    let sections = &profile.timeline.sections;
    let begun = &sections[..sections.partition_point(|it| it.start < time.end)];
    begun.iter().filter(|it| it.end > time.start)
}

fn grown(activities: &Activities, frame: &Frame, typical: &[&Frame]) -> Vec<Growth> {
    let Activities {
        profile, threads, ..
    } = activities;
    let all = typical.iter().chain([&frame]).map(|it| it.start..it.end);
    let around = all
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or_default();
    let pid = profile.owners.pid(frame);
    let sections = Vec::from_iter(
        sections_in(profile, &around).filter(|it| pid.is_none_or(|pid| pid == it.pid)),
    );
    let totals = |frame: &Frame| {
        // With how far each thread's sections of the name have reached, since they may nest.
        let mut totals: BTreeMap<_, (u64, usize, BTreeMap<Tid, Time>)> = BTreeMap::new();
        // What outlasts the frame at both ends only gets longer with it.
        let inside = sections
            .iter()
            .filter(|it| it.start < frame.end && it.end > frame.start);
        for section in inside.filter(|it| it.start >= frame.start || it.end <= frame.end) {
            let key = (section_stem(&section.name), threads.pool(section.tid));
            let (time, count, reached) = totals.entry(key).or_default();
            let (reached, end) = (
                reached.entry(section.tid).or_insert(frame.start),
                section.end.min(frame.end),
            );
            (*time, *count) = (*time + (end - section.start.max(*reached)), *count + 1);
            *reached = end.max(*reached);
        }
        totals
    };
    let usual = Vec::from_iter(typical.iter().map(|it| totals(it)));
    let growths = totals(frame)
        .into_iter()
        .map(|(key, (time, count, _))| Growth {
            name: key.0.to_owned(),
            thread: threads.title(key.1),
            time,
            typical: median(
                usual
                    .iter()
                    .map(|it| it.get(&key).map_or(0, |it| it.0))
                    .collect(),
            ),
            count,
        });
    let mut growths = Vec::from_iter(
        growths.filter(|it| it.time.saturating_sub(it.typical) > frame.duration() / 50),
    );
    growths.sort_by_key(|it| Reverse(it.time - it.typical));
    growths
}
