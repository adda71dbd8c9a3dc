//! Finds the late frames that a thread's lag does not fit.
//!
//! One lag serves a whole run, but a pipeline's queue changes depth. When another thread holds a
//! frame up, this one is already at the next frame's work, which then falls into the wrong frame.
//! Work that does delay a frame begins at about the same distance from the present before it, while
//! a neighbour's work begins a whole frame earlier or later.

use frameperf_profile::{Function, Id, Time};
use rustc_hash::FxHashMap;

use super::account::{Account, Lane};
use crate::activity::Activities;
use crate::answer::FindingKind;
use crate::blame::Claim;

/// How far from its usual point a frame's own work may begin, in budgets.
const LEEWAY: f64 = 2.0 / 3.0;
/// Work that lasts so many budgets, and fills its frame, is that frame's whatever the lag.
const LONG_WORK: f64 = 4.0;

/// A function's part in one late frame.
struct Visit {
    /// Of its account, lane and claim.
    place: [usize; 3],
    frame: usize,
    /// When the function began, which may be before the frame.
    since: Time,
    time: f64,
}

/// Marks the claims, by account and lane, that may be a neighbouring frame's.
pub fn doubt_claims(activities: &Activities, accounts: &[Account], claims: &mut [Vec<Vec<Claim>>]) {
    let frames = &activities.profile.timeline.frames;
    let mut functions: FxHashMap<Id<Function>, Vec<Visit>> = FxHashMap::default();
    for (at, account) in accounts
        .iter()
        .enumerate()
        .filter(|it| it.1.has_alternatives)
    {
        let own = account
            .lanes
            .iter()
            .enumerate()
            .filter(|it| it.1.link.is_none());
        for (which, lane) in own.filter(|_| account.episode.kind <= FindingKind::Hitch) {
            // Only a function that most frames do without has a clear beginning.
            for (index, claim) in claims[at][which]
                .iter()
                .enumerate()
                .filter(|it| !lane.usual.runs(it.1.function))
            {
                functions.entry(claim.function).or_default().extend(
                    onset(activities, lane, claim.function).map(|since| Visit {
                        place: [at, which, index],
                        frame: account.episode.frames[0].0,
                        since,
                        time: claim.spent,
                    }),
                );
            }
        }
    }
    for visits in functions.values() {
        let offset = |it: &Visit| it.since.relative_to(frames[it.frame].start);
        // A late frame drains the queue, so that the next one's work begins later than usual.
        let follows = |at: usize| at > 0 && visits[at - 1].frame + 1 == visits[at].frame;
        let mut offsets = Vec::from_iter(
            (0..visits.len())
                .filter(|&it| !follows(it))
                .map(|it| offset(&visits[it])),
        );
        offsets.sort_by(f64::total_cmp);
        for (at, visit) in visits.iter().enumerate() {
            let (length, budget) = (
                frames[visit.frame].duration() as f64,
                frames[visit.frame].budget as f64,
            );
            let is_its_own = (offset(visit) - offsets[(offsets.len() - 1) / 2]).abs()
                <= LEEWAY * budget
                || follows(at) && visit.time >= length / 2.0
                || visit.time >= (LONG_WORK * budget).max(0.75 * length);
            let mut around = visits[at.saturating_sub(1)..].iter().take(3);
            let is_a_stub = around.any(|it| it.since == visit.since && it.time > visit.time);
            let [account, lane, claim] = visit.place;
            claims[account][lane][claim].is_in_doubt = !is_its_own || is_a_stub;
        }
    }
}

/// When the call began that the middle one of the lane's samples of the function is in.
fn onset(activities: &Activities, lane: &Lane, function: Id<Function>) -> Option<Time> {
    let is_inside = |stack| activities.code.calls(stack).functions.contains(&function);
    let inside = Vec::from_iter(lane.ledger.samples.iter().filter(|it| is_inside(it.stack)));
    let middle = inside.get(inside.len() / 2)?.time;
    let earlier = activities
        .samples(*lane.threads.keys().next()?, Time::ZERO..middle + 1)
        .rev();
    Some(earlier.take_while(|it| is_inside(it.stack)).last()?.time)
}
