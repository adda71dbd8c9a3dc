//! Tells one frame's story: its path in order, and the sections that grew.

mod sections;

use std::ops::Range;

use frameperf_frames::section_stem;
use frameperf_profile::{Frame, Function, Id, Pid, Stack, State, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use self::sections::Sections;
use crate::activity::{Activities, LONGEST_SILENCE, Role};
use crate::answer::{Step, Story};
use crate::explanation::{Explanation, own_threads};
use crate::lateness::Standing;
use crate::path::{Leg, Paths};
use crate::select::Selected;
use crate::statistics::median;

/// A frame is told in slots of this share of its length, each by what fills most of it.
const SLOTS: u64 = 40;
/// A typical frame is made from so many ordinary ones on each side.
const NEIGHBOURS: usize = 15;

type Functions = FxHashSet<Id<Function>>;

/// What decides which function of a stack a step is told by.
struct Naming {
    helpers: Functions,
    /// Those that the frame's findings name.
    culprits: Functions,
}

impl Naming {
    fn function(&self, activities: &Activities, stack: Id<Stack>) -> Id<Function> {
        let calls = activities.code.calls(stack);
        let is_helped =
            |it: &_| self.helpers.contains(&calls.place) && activities.code.role(*it) == Role::Own;
        let place = calls.caller().filter(is_helped).unwrap_or(calls.place);
        // Two offsets do not show that one calls the other, so the finding's stands for both.
        let is_named = |it| activities.profile.functions[it].is_resolved;
        let culprit = (calls.functions.iter().copied()).rfind(|it| self.culprits.contains(it));
        (culprit.filter(|&it| !is_named(it) || !is_named(place))).unwrap_or(place)
    }
}

/// Ready to tell any number of a profile's frames.
pub struct Stories<'a> {
    explanation: &'a Explanation,
    activities: Activities<'a>,
    paths: Paths<'a>,
    sections: Sections<'a>,
    /// By process, the indices of its ordinary frames.
    ordinary: FxHashMap<Option<Pid>, Vec<usize>>,
}

impl Selected<'_> {
    pub fn stories(&self) -> Stories<'_> {
        let (profile, explanation) = (self.profile, self.explanation());
        let frame_threads = &self.attribution().threads;
        let mut ordinary: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, frame) in profile.timeline.frames.iter().enumerate() {
            if explanation.standings[index] == Standing::Ordinary {
                ordinary.entry(frame.pid).or_default().push(index);
            }
        }
        Stories {
            explanation,
            activities: Activities::new(profile, &own_threads(profile, frame_threads)),
            paths: Paths::new(profile, frame_threads),
            sections: Sections::new(profile),
            ordinary,
        }
    }

    /// `None` if there is no frame of this number.
    pub fn story(&self, number: u32) -> Option<Story> {
        let frames = &self.profile.timeline.frames;
        let index = frames.iter().position(|it| it.number == number)?;
        Some(self.stories().of(index))
    }
}

impl Stories<'_> {
    /// Of the frame with this index.
    pub fn of(&self, index: usize) -> Story {
        let frames = &self.activities.profile.timeline.frames;
        let (frame, neighbours) = (&frames[index], self.neighbours(index));
        let typical = Vec::from_iter(neighbours.iter().map(|&it| &frames[it]));
        let legs = self.explanation.path(&self.paths, frames, index);
        let slot = (frame.duration() / SLOTS).max(1);
        let outcomes = self.explanation.frames.get(&index).into_iter();
        let shares = outcomes
            .flat_map(|it| &it.outcomes)
            .flat_map(|it| &it.0.shares);
        let naming = Naming {
            helpers: helpers(&self.activities, &legs, &typical),
            culprits: shares.filter_map(|it| it.cause.function).collect(),
        };
        let mut steps = Vec::from_iter(
            legs.iter()
                .filter(|it| it.tid != Tid::NONE)
                .flat_map(|it| self.steps(&naming, it, slot)),
        );
        let pieces = self.paths.of(frame, 0);
        steps.extend(pieces.iter().filter(|it| it.tid.is_none()).map(|it| Step {
            time: it.start..it.end,
            tid: None,
            thread: String::new(),
            state: None,
            function: None,
            section: None,
            waiter: None,
            is_inferred: false,
            is_woken: false,
        }));
        let mut steps = joined(steps, slot, LONGEST_SILENCE * self.activities.period);
        for at in 1..steps.len() {
            steps[at].is_woken = self.wakes(&steps[at - 1], &steps[at]);
        }
        Story {
            typical: median(typical.iter().map(|it| it.duration()).collect()),
            steps,
            grown: (self.sections).grown(&self.activities.threads, index, &neighbours),
        }
    }

    /// The ordinary frames around one, of which a typical frame is made.
    fn neighbours(&self, index: usize) -> Vec<usize> {
        let pid = self.activities.profile.timeline.frames[index].pid;
        let all = self.ordinary.get(&pid).map_or(&[][..], Vec::as_slice);
        let (before, rest) = all.split_at(all.partition_point(|&it| it < index));
        let after = rest.iter().filter(|&&it| it != index).take(NEIGHBOURS);
        let before = before.iter().rev().take(NEIGHBOURS);
        before.chain(after).copied().collect()
    }

    /// A path also changes threads where one begins to wait for another that is at work already.
    fn wakes(&self, before: &Step, step: &Step) -> bool {
        let Some(tid) = step.tid.filter(|_| before.tid != step.tid) else {
            return false;
        };
        // Steps that were too brief to tell may lie between the two.
        let around = before.time.start.midpoint(before.time.end)..step.time.end;
        let states = self.activities.states.iter();
        let mut spans = states.flat_map(|it| it.of_thread(tid, around.clone()));
        let has_waited = spans.any(|it| {
            it.state == State::Blocked && it.start < before.time.end && it.end < around.end
        });
        has_waited || before.waiter.as_ref().is_some_and(|it| it.0 == tid)
    }

    fn steps(&self, naming: &Naming, leg: &Leg, slot: u64) -> Vec<Step> {
        let activities = &self.activities;
        let sections = self.sections.during(leg.time.clone());
        let sections = Vec::from_iter(sections.filter(|it| it.tid == leg.tid));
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
            let (state, function) = main_activity(activities, naming, leg.tid, time.clone());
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
                    .map(|it| (it.waiter, activities.threads.label(it.waiter))),
                is_inferred: leg.link.as_ref().is_some_and(|it| it.is_inferred),
                is_woken: false,
            }
        };
        (0..count).map(step).collect()
    }
}

/// The app's functions that several others call on the path's threads. They tell how time was
/// spent, and not on what.
fn helpers(activities: &Activities, legs: &[Leg], typical: &[&Frame]) -> Functions {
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
        (&activities.code, FxHashMap::default(), Functions::default());
    for sample in samples {
        let calls = code.calls(sample.stack);
        let caller = calls.caller();
        if *callers.entry(calls.place).or_insert(caller) != caller {
            helpers.insert(calls.place);
        }
    }
    helpers
}

fn main_activity(
    activities: &Activities,
    naming: &Naming,
    tid: Tid,
    time: Range<Time>,
) -> (Option<State>, Option<Id<Function>>) {
    let ledger = activities.ledger(tid, time);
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
        *places
            .entry(naming.function(activities, stack))
            .or_default() += time;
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

/// Steps that are alike become one, also across one that is too brief to tell. A step without a
/// function joins its neighbour, unless the thread ran in it for longer than `silence`.
fn joined(mut steps: Vec<Step>, slot: u64, silence: f64) -> Vec<Step> {
    let length = |step: &Step| step.time.end - step.time.start;
    let may_be_any = |step: &Step| {
        step.function.is_none()
            && (step.state != Some(State::Running) || length(step) as f64 <= silence)
    };
    steps.retain(|it| length(it) >= slot / 4);
    for is_exact in [true, false] {
        steps.dedup_by(|step, last| {
            let is_alike = (last.tid, last.state, &last.section)
                == (step.tid, step.state, &step.section)
                && (last.function == step.function
                    || !is_exact && (may_be_any(last) || may_be_any(step)));
            if is_alike {
                (last.time.end, last.function) = (step.time.end, last.function.or(step.function));
            }
            is_alike
        });
    }
    steps
}
