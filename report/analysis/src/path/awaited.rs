//! Infers from timing which thread ended a wait or a spin.
//!
//! That thread was on a CPU just before the end, and spent the wait on something that it does not
//! always do, which ended then too. One such meeting may be chance, so [`Votes`] withdraw a link
//! that most waits at the same place do without.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use frameperf_profile::{Function, Id, State, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::leg::{Hold, Leg};
use super::own::Scope;
use super::usuals::Usuals;
use crate::activity::{Activities, Pool, Usual, WaitKind};

/// A woken thread may take this long to get a CPU. After a long wait, a longer delay is no more
/// likely to be chance, so both limits grow with the wait.
const REACH: u64 = 4_000_000;
/// At this distance from the wait's end, a moment counts half.
const NEAR: f64 = 700_000.0;
/// Work that fills the wait but is no surprise counts for this much.
const USUAL_WORK: f64 = 0.25;

/// A wait or a spin whose end is to be explained.
pub struct Question<'a> {
    /// The waiting thread, after those that wait for it.
    pub chain: &'a [Tid],
    pub hold: Hold,
    pub time: Range<Time>,
    /// When it ended, as closely as that is known.
    pub end: Range<Time>,
    /// Whether ordinary frames have this wait or function too.
    pub is_routine: bool,
    /// The same, or that they have brief waits whose places were not seen.
    pub may_be_routine: bool,
    /// Whether only a thread that works in most frames can be the answer.
    pub needs_a_regular: bool,
    /// How much of an ordinary frame a spinning function takes.
    pub usual_share: f64,
}

impl Question<'_> {
    pub fn waiter(&self) -> Tid {
        self.chain[self.chain.len() - 1]
    }

    fn length(&self) -> f64 {
        (self.time.end - self.time.start).max(1) as f64
    }

    fn nearness(&self, time: Time) -> f64 {
        let distance = (self.end.start - time).max(time - self.end.end);
        1.0 / (1.0 + distance as f64 / NEAR.max(self.length() / 60.0))
    }

    fn reach(&self) -> u64 {
        (self.length() as u64 / 8).clamp(REACH, 8 * REACH)
    }
}

/// A place, and whether it was asked about in typical frames.
type Poll = (Hold, bool);

/// How often timing pointed from each place to each pool.
#[derive(Default)]
pub struct Votes {
    /// Nanoseconds, with `None` for all that were asked about.
    cast: RefCell<FxHashMap<(Poll, Option<Pool>), f64>>,
    vetoed: FxHashSet<(Poll, Option<Pool>)>,
}

impl Votes {
    /// Rules out the links that too few waits have. Returns whether there are any.
    pub fn count(&mut self) -> bool {
        let cast = self.cast.take();
        let is_weak =
            |((poll, _), time): &(&(Poll, _), &f64)| **time < 0.4 * cast[&(poll.clone(), None)];
        self.vetoed = cast.iter().filter(is_weak).map(|it| it.0.clone()).collect();
        !self.vetoed.is_empty()
    }

    fn cast(&self, poll: &Poll, pool: Option<Pool>, time: f64) {
        *self
            .cast
            .borrow_mut()
            .entry((poll.clone(), pool))
            .or_default() += time;
    }
}

/// What some legs hold, in nanoseconds.
#[derive(Default)]
struct Content {
    running: f64,
    runnable: f64,
    /// The time beyond what the threads spend there in any stretch as long.
    surprise: f64,
    /// The largest part of the surprise, and its function unless that is a wait.
    leading: (f64, Option<Id<Function>>),
    /// How much of an ordinary frame that function takes.
    usual_share: f64,
}

struct Candidate {
    score: f64,
    /// That in which most of the wait ends up.
    pool: Pool,
    /// Ordinary frames never see what it did, so chance would hardly bring it here.
    is_rare: bool,
    legs: Vec<Leg>,
}

/// What a thread did in the wait, up to some moment.
type Trail<'a> = dyn Fn(Tid, Time) -> Vec<Leg> + 'a;

pub struct Follower<'a> {
    pub usuals: &'a Usuals<'a>,
    pub reference: &'a Arc<[usize]>,
    /// Whether all of a frame is to be explained, and not its excess.
    pub is_whole: bool,
    pub votes: &'a Votes,
}

impl<'a> Follower<'a> {
    pub(super) fn activities(&self) -> &'a Activities<'a> {
        self.usuals.activities
    }

    pub(super) fn usual(&self, tid: Tid, scope: Scope) -> Rc<Usual> {
        self.usuals
            .of(self.reference, self.activities().threads.pool(tid), scope)
    }

    pub(super) fn infer(&self, question: &Question, trail: &Trail) -> Option<Vec<Leg>> {
        let activities = self.activities();
        let near = question.end.start - question.reach()..question.end.end;
        let states = activities.states?;
        let mut tids = activities.threads.siblings(question.waiter()).to_vec();
        tids.retain(|&it| {
            !question.chain.contains(&it) && states.running(it, near.clone()).next().is_some()
        });
        tids.sort_unstable();
        let poll = (question.hold.clone(), self.is_whole);
        let is_vetoed = |it: &Candidate| {
            !it.is_rare && self.votes.vetoed.contains(&(poll.clone(), Some(it.pool)))
        };
        let least = match &question.hold {
            // Some thread must have ended it, unless it timed out.
            Hold::Wait(place) if place.kind == Some(WaitKind::Sync) => 0.12,
            Hold::Wait(place) if place.kind == Some(WaitKind::Transfer) => 0.5,
            Hold::Wait(_) => 0.3,
            Hold::Spin(_) => 0.4,
        };
        let candidates = tids
            .into_iter()
            .filter_map(|tid| self.weigh(question, tid, trail));
        let candidates = candidates.filter(|it| it.score >= least && !is_vetoed(it));
        let best = candidates.max_by(|a, b| a.score.total_cmp(&b.score));
        self.votes.cast(&poll, None, question.length());
        let best = best?;
        self.votes.cast(&poll, Some(best.pool), question.length());
        Some(best.legs)
    }

    fn weigh(&self, question: &Question, tid: Tid, trail: &Trail) -> Option<Candidate> {
        let (activities, end) = (self.activities(), &question.end);
        let states = activities.states?;
        let spans = || states.of_thread(tid, end.start - question.reach()..end.end + REACH / 4);
        let ran = spans().filter(|it| it.state == State::Running && it.start < end.end);
        let last_seen = ran.last()?.end.min(end.end);
        let stops = spans().skip(1).filter(|it| it.state == State::Blocked);
        let stop = stops
            .map(|it| question.nearness(it.start))
            .fold(0.0, f64::max);

        let legs = trail(tid, last_seen);
        let content = self.content(&legs);
        let is_regular = self.usual(tid, Scope::Whole).attendance >= 0.5;
        // A thread that takes CPUs from everyone also ends their waits for one.
        let is_rival = !is_regular && self.is_crowded(tid, question);
        let has_ended = content
            .leading
            .1
            .is_none_or(|it| !self.goes_on(tid, it, end.end));
        let presence = question.nearness(last_seen) * if has_ended { 0.7 } else { 0.2 };
        let surprise = (content.surprise / question.length()).min(1.0);
        let score = match question.hold {
            _ if question.needs_a_regular && !is_regular => return None,
            Hold::Wait(_) if is_rival && (question.may_be_routine || question.chain.len() > 1) => {
                return None;
            }
            Hold::Wait(_) => {
                let activity = (content.running + content.runnable) / question.length();
                let habit = if question.is_routine && !is_regular {
                    0.5
                } else {
                    1.0
                };
                stop.max(presence) * (surprise + USUAL_WORK * activity) * habit
            }
            Hold::Spin(function)
                if is_rival || function.is_some() && content.leading.1 == function =>
            {
                return None;
            }
            Hold::Spin(_) => {
                // Of two threads that both run on, the one in the more usual function is spinning.
                let is_the_work = content.usual_share <= question.usual_share;
                stop.max(if is_the_work { presence } else { 0.0 }) * surprise
            }
        };
        Some(Candidate {
            // Of two ways to the same work, the shorter is the likelier.
            score: score
                * if legs.iter().any(|it| it.link.is_some()) {
                    0.85
                } else {
                    1.0
                },
            pool: activities.threads.pool(
                legs.iter()
                    .max_by_key(|it| it.time.end - it.time.start)?
                    .tid,
            ),
            is_rare: !self.is_whole && !is_rival && content.usual_share < 0.01 && surprise > 0.7,
            legs,
        })
    }

    /// Whether the threads of a pool wanted more CPUs than they got, apart from that which the
    /// waiting thread took by spinning.
    fn is_crowded(&self, tid: Tid, question: &Question) -> bool {
        let activities = self.activities();
        let ledger = |tid| activities.ledger(tid, question.time.clone());
        let members = activities.threads.members(activities.threads.pool(tid));
        let [running, runnable] = (members.into_iter().map(ledger)).fold([0.0; 2], |sum, it| {
            [sum[0] + it.running, sum[1] + it.runnable_time()]
        });
        runnable - ledger(question.waiter()).running > running / 4.0
    }

    /// Whether a thread is still in a function at its next sample, with no wait before that.
    fn goes_on(&self, tid: Tid, function: Id<Function>, time: Time) -> bool {
        let activities = self.activities();
        activities
            .samples(tid, time..Time::MAX)
            .next()
            .is_some_and(|next| {
                let mut spans = activities
                    .states
                    .into_iter()
                    .flat_map(|it| it.of_thread(tid, time..next.time));
                activities
                    .code
                    .calls(next.stack)
                    .functions
                    .contains(&function)
                    && spans.all(|it| it.state != State::Blocked)
            })
    }

    fn content(&self, legs: &[Leg]) -> Content {
        let (activities, mut content) = (self.activities(), Content::default());
        for leg in legs {
            let ledger = activities.ledger(leg.tid, leg.time.clone());
            let usual = self.usual(leg.tid, Scope::Whole);
            let share_of = |time: f64| time / usual.length.max(1.0);
            let (running, runnable) = (ledger.running + ledger.unsampled, ledger.runnable_time());
            content.running += running;
            content.runnable += runnable;
            let mut add = |time: f64, function, usual_share: f64| {
                let expected = if self.is_whole {
                    0.0
                } else {
                    usual_share * ledger.length
                };
                let surprise = (time - expected).max(0.0);
                content.surprise += surprise;
                if surprise > content.leading.0 {
                    (content.leading, content.usual_share) = ((surprise, function), usual_share);
                }
            };
            let mut functions: FxHashMap<Id<Function>, f64> = FxHashMap::default();
            for sample in &ledger.samples {
                *functions
                    .entry(usual.rarest(&activities.code, sample.stack))
                    .or_default() += sample.nanoseconds;
            }
            // Work that has to share its CPU fills the wait no less.
            let stretch = (running + runnable) / running.max(1.0);
            for (function, time) in functions {
                add(
                    time * stretch,
                    Some(function),
                    share_of(usual.time_in(function)),
                );
            }
            add(ledger.unsampled, None, share_of(usual.unsampled));
            for (place, time) in ledger.wait_times() {
                // Where a thread idles, it is no surprise to find it for any length of time.
                let usual_share = share_of(usual.wait_at(place));
                // A wait for yet another thread, which was not found, explains little.
                let credit = match place.kind {
                    Some(WaitKind::Sync) => 0.35,
                    None => 0.5,
                    Some(_) => 1.0,
                };
                if usual_share < 0.2 && !self.is_whole {
                    add(credit * time, None, usual_share);
                }
            }
        }
        content
    }
}
