//! Decides why each late frame of a run was late. Nothing else does, and no selection plays a part.
//!
//! [`lateness`](crate::lateness) says which frames were late and which are ordinary. An
//! [`account`] adds up what lay on the late frames' [paths](crate::path), [`gains`] gives a cause
//! to what exceeds the ordinary, with functions from [`blame`](crate::blame), and [`shares`] splits
//! the late time among those causes.

mod account;
mod beyond_the_cpu;
mod by_section;
mod gains;
mod onset;
mod rivals;
mod shares;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod trace_tests;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use frameperf_frames::Target::{Display, Stated};
use frameperf_frames::Who;
use frameperf_profile::{Frame, Profile, Tid, Time};
use rustc_hash::FxHashSet;

use self::account::Account;
use self::gains::Gains;
pub use self::gains::Measure;
pub use self::shares::{Outcome, Row};
use crate::activity::Activities;
use crate::answer::{Cause, FindingKind, FrameThread, Part};
use crate::blame::blame;
use crate::lateness::{Episode, Lateness, SIXTY_HZ, Standing, loops, was_sampled};
use crate::path::{Leg, Paths, Scope, Usuals, Votes};

/// Of the frames of slow stretches, about so many have their paths followed.
const MOST_EXAMINED: usize = 3000;
const FEWEST_IN_A_STRETCH: usize = 8;

#[derive(Debug, Default)]
pub struct Explanation {
    /// The late and the janky frames, by index.
    pub frames: BTreeMap<usize, Explained>,
    /// By frame.
    pub standings: Vec<Standing>,
    pub start_up: Vec<(usize, f64)>,
    /// By frame: when the next one of its loop starts.
    pub next_starts: Vec<Time>,
    /// Of a typical frame that misses 60 Hz, where no budget is known.
    pub without_budget: Option<Outcome>,
}

#[derive(Debug)]
pub struct Explained {
    /// Each with the frame's late nanoseconds. A hitch comes before the slow stretch that it is in.
    pub outcomes: Vec<(Arc<Outcome>, f64)>,
    /// Empty if other frames of its stretch were examined in its place.
    pub path: Vec<Leg>,
    /// Of the first outcome.
    pub grounds: Arc<Grounds>,
}

/// What an outcome was drawn from. A verdict tells the same in thread states.
#[derive(Debug)]
pub struct Grounds {
    pub scope: Scope,
    /// The frames that show what is usual. `None` where all of a frame's time is explained.
    pub reference: Option<Arc<[usize]>>,
    /// Nanoseconds a frame, in the order of [`Part::ALL`].
    pub parts: [f64; Part::ALL.len()],
    /// The main one, before it got the words of its row.
    pub cause: Cause,
    /// Whether the frame only sat out a turn, and has the cause of the one before it.
    pub is_echo: bool,
}

impl Grounds {
    fn of(account: &Account, outcome: &Outcome) -> Self {
        let part = |at: usize| outcome.shares.iter().map(|it| it.parts[at]).sum::<f64>();
        Self {
            scope: account.scope,
            reference: (!account.is_whole()).then(|| account.episode.reference.clone()),
            parts: std::array::from_fn(|at| part(at) * outcome.examined),
            cause: outcome.shares[0].cause.clone(),
            is_echo: false,
        }
    }
}

impl Explained {
    /// What took most of its late time.
    pub fn cause(&self) -> &Cause {
        &self.outcomes[0].0.shares[0].cause
    }
}

impl Explanation {
    pub fn of(profile: &Profile, lateness: Lateness, frame_threads: &[FrameThread]) -> Self {
        let mut explanation = Self::default();
        let episodes = Vec::from_iter(lateness.episodes.iter().chain(&lateness.without_budget));
        if !episodes.is_empty() {
            let activities = Activities::new(profile, &own_threads(profile, frame_threads));
            let paths = Paths::new(profile, frame_threads);
            let usuals = Usuals::new(&activities, &paths, &lateness);
            let accounts = accounts(&usuals, &episodes, &lateness.sampled);
            let mut outcomes = outcomes(&usuals, &accounts);
            if lateness.without_budget.is_some() {
                explanation.without_budget = outcomes.pop().filter(|it| it.is_fault);
            }
            let grounds = accounts.iter().zip(&outcomes);
            let grounds = Vec::from_iter(grounds.map(|it| Grounds::of(it.0, it.1)));
            wording::unify(&mut outcomes);
            for ((account, outcome), grounds) in accounts.into_iter().zip(outcomes).zip(grounds) {
                explanation.add(profile, account, outcome, grounds);
            }
        }
        Self {
            standings: lateness.standings,
            start_up: lateness.start_up,
            next_starts: lateness.next_starts,
            ..explanation
        }
    }

    /// The path of the frame with this index. One that was not followed stays on its own threads.
    pub fn path(&self, paths: &Paths, frames: &[Frame], index: usize) -> Vec<Leg> {
        if let Some(followed) = self.frames.get(&index).filter(|it| !it.path.is_empty()) {
            return followed.path.clone();
        }
        let own = paths.of(&frames[index], 0).into_iter().filter_map(|it| {
            Some(Leg {
                tid: it.tid?,
                time: it.start..it.end,
                link: None,
            })
        });
        own.collect()
    }

    fn add(&mut self, profile: &Profile, account: Account, outcome: Outcome, grounds: Grounds) {
        let first = account.episode.frames[0].0;
        let before = first.checked_sub(1).and_then(|it| self.frames.get(&it));
        let source = before
            .filter(|_| outcome.is_echo)
            .map(|it| it.outcomes[0].0.clone());
        let is_late = outcome.is_fault && source.is_none();
        let is_echo = source.is_some();
        let grounds = Arc::new(Grounds { is_echo, ..grounds });
        let outcome = source.unwrap_or_else(|| Arc::new(outcome));
        for &(index, late) in &account.episode.frames {
            let late = if is_late { late } else { 0.0 };
            if late > 0.0 || profile.timeline.frames[index].is_janky && !account.episode.is_gap {
                let frame = self.frames.entry(index).or_insert_with(|| Explained {
                    outcomes: Vec::new(),
                    path: Vec::new(),
                    grounds: grounds.clone(),
                });
                frame.outcomes.push((outcome.clone(), late));
                frame.outcomes.sort_by_key(|it| (it.1 == 0.0, it.0.kind));
                if Arc::ptr_eq(&frame.outcomes[0].0, &outcome) {
                    frame.grounds = grounds.clone();
                }
            }
        }
        for (index, legs) in account.paths {
            let Some(frame) = self.frames.get_mut(&index) else {
                continue;
            };
            if account.episode.is_gap && is_late {
                frame.path.extend(legs);
            } else if frame.path.is_empty() && !account.episode.is_gap {
                frame.path = legs;
            }
        }
    }
}

/// The threads that make frames, in groups that take turns at one job.
pub fn own_threads(profile: &Profile, frame_threads: &[FrameThread]) -> Vec<Vec<Tid>> {
    let mut groups: BTreeMap<_, BTreeSet<Tid>> = BTreeMap::new();
    for (number, indices) in loops(profile).iter().enumerate() {
        for frame in indices.iter().map(|&it| &profile.timeline.frames[it]) {
            for work in &frame.work {
                let is_renderer = work.thread == Who::RenderThread;
                groups
                    .entry((number, is_renderer))
                    .or_default()
                    .extend(profile.owners.tid(frame, work.thread));
            }
        }
    }
    // Where only presents are known, the workers of a job system keep the frames' rhythm too.
    let chosen = frame_threads
        .iter()
        .filter(|it| it.is_chosen)
        .map(|it| vec![profile.threads[it.thread].tid]);
    groups
        .into_values()
        .map(Vec::from_iter)
        .chain(chosen)
        .collect()
}

fn accounts<'a>(
    usuals: &Usuals,
    episodes: &[&'a Episode],
    sampled: &Range<Time>,
) -> Vec<Account<'a>> {
    let is_single = |it: &Episode| it.kind <= FindingKind::Hitch;
    let hitches = episodes.iter().filter(|it| is_single(it) && !it.is_gap);
    let hitches = FxHashSet::from_iter(hitches.map(|it| it.frames[0].0));
    let in_stretches: usize = episodes
        .iter()
        .filter(|it| !is_single(it))
        .map(|it| it.frames.len())
        .sum();
    let profile = usuals.activities.profile;
    let examined = |episode: &Episode| {
        let all = episode.frames.iter().map(|it| it.0);
        let mut calm = Vec::from_iter(all.clone().filter(|it| {
            !hitches.contains(it) && was_sampled(profile, sampled, &profile.timeline.frames[*it])
        }));
        if calm.is_empty() {
            calm.extend(all);
        }
        let step = in_stretches
            .div_ceil(MOST_EXAMINED)
            .min(calm.len() / FEWEST_IN_A_STRETCH);
        Vec::from_iter(calm.into_iter().step_by(step.max(1)))
    };
    let all = |votes: &Votes| {
        Vec::from_iter(
            episodes
                .iter()
                .map(|it| Account::of(usuals, votes, it, &examined(it))),
        )
    };
    let mut votes = Votes::default();
    let accounts = all(&votes);
    if votes.count() { all(&votes) } else { accounts }
}

fn outcomes(usuals: &Usuals, accounts: &[Account]) -> Vec<Outcome> {
    let activities = usuals.activities;
    // What is slow in a typical frame and what makes others slower are two questions.
    let mut claims = [false, true].map(|is_whole| {
        let asking = accounts.iter().filter(|it| it.is_whole() == is_whole);
        let cases =
            asking.flat_map(|account| account.lanes.iter().map(move |it| account.case(usuals, it)));
        blame(activities, cases.collect()).into_iter()
    });
    let of_lanes = |it: &Account| {
        Vec::from_iter(
            claims[usize::from(it.is_whole())]
                .by_ref()
                .take(it.lanes.len()),
        )
    };
    let mut claims = Vec::from_iter(accounts.iter().map(of_lanes));
    onset::doubt_claims(activities, accounts, &mut claims);
    let mut holds = [false, true].map(|_| FxHashSet::default());
    for (account, claims) in accounts.iter().zip(&claims) {
        let explaining = account
            .lanes
            .iter()
            .zip(claims)
            .filter(|it| !it.1.is_empty());
        holds[usize::from(account.is_whole())]
            .extend(explaining.filter_map(|it| Some(&it.0.link.as_ref()?.hold)));
    }
    let outcome = |(account, claims): (&Account, Vec<_>)| {
        let frame = &activities.profile.timeline.frames[account.episode.frames[0].0];
        let budget = turn(frame, account);
        let gains = Gains {
            activities,
            usuals,
            holds: &holds[usize::from(account.is_whole())],
            account,
            budget,
        };
        let gains = gains.all(&claims, |lane, it| gains.by_section(lane, it));
        let gains =
            beyond_the_cpu::settle(gains, account, &activities.profile.timeline.frames, budget);
        shares::split(account, gains, frame, budget)
    };
    accounts.iter().zip(claims).map(outcome).collect()
}

/// The time from one of the frame's turns to the next.
fn turn(frame: &Frame, account: &Account) -> f64 {
    match frame.target {
        Some(Stated(budget) | Display(budget)) if account.is_whole() => budget as f64,
        None if account.is_whole() => SIXTY_HZ,
        // Many late frames draw an inferred budget out.
        None => (frame.budget.max(1) as f64).min(
            account
                .lanes
                .first()
                .map_or(0.0, |it| it.usual.length)
                .max(SIXTY_HZ),
        ),
        _ => frame.budget.max(1) as f64,
    }
}
