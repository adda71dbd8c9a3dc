//! Follows a thread's waits and spins to the threads that it awaited.

use std::ops::Range;

use frameperf_profile::{Tid, Time, Waker};
use rustc_hash::FxHashMap;

use super::awaited::{Follower, Question};
use super::leg::{Hold, Leg, Link};
use super::own::Scope;
use super::spin::{self, Stay};
use crate::activity::{Usual, Waited};

const MOST_HOPS: usize = 5;
/// A shorter wait is as long as a wake-up takes, so its timing tells nothing.
const SHORTEST_WAIT: u64 = 150_000;

impl Follower<'_> {
    /// Legs that cover the time, in order. Only what may account for some of the frame's `excess`
    /// is followed.
    pub fn follow(&self, tid: Tid, time: Range<Time>, scope: Scope, excess: f64) -> Vec<Leg> {
        self.legs(&[tid], time, scope, excess)
    }

    /// Of the last thread of a `chain`, in which each awaits the next.
    fn legs(&self, chain: &[Tid], time: Range<Time>, scope: Scope, excess: f64) -> Vec<Leg> {
        let (tid, activities) = (chain[chain.len() - 1], self.activities());
        let own = |time| Leg {
            tid,
            time,
            link: None,
        };
        if activities.states.is_none() || chain.len() > MOST_HOPS {
            return vec![own(time)];
        }
        let (ledger, usual) = (activities.ledger(tid, time.clone()), self.usual(tid, scope));
        let counted = (!self.is_whole).then_some(&*usual);
        let mut hops = Vec::new();

        let stays = [
            spin::longest_stay(activities, &ledger, counted, tid, time.clone()),
            spin::yielding(activities, &ledger, time.clone()),
            (chain.len() == 1)
                .then(|| spin::polling(activities, &ledger))
                .flatten(),
        ];
        let runs = |it: &Stay| it.function.is_some_and(|it| usual.runs(it));
        let stay = stays
            .into_iter()
            .flatten()
            .max_by_key(|it| (it.end.end - it.start) / if it.is_doubtful { 2 } else { 1 });
        if let Some(stay) = stay.filter(|it| (it.end.end - it.start) as f64 >= excess / 4.0) {
            let question = Question {
                chain,
                hold: Hold::Spin(stay.function),
                is_routine: runs(&stay),
                time: stay.start..stay.end.end.min(time.end),
                end: stay.end,

                may_be_routine: true,
                needs_a_regular: stay.is_doubtful,
                usual_share: match stay.function.filter(|_| !stay.yields) {
                    Some(function) => usual.time_in(function) / usual.length.max(1.0),
                    None => 1.0,
                },
            };
            hops.extend(
                self.infer(&question, &|tid, until| self.trail(&question, tid, until))
                    .map(|legs| self.link(&question, legs, true)),
            );
        }

        let of_own_thread = counted.filter(|_| chain.len() == 1);
        let gain = |(place, time)| {
            (
                place,
                time - of_own_thread.map_or(0.0, |it| it.wait_at(place)),
            )
        };
        let gains = FxHashMap::from_iter(ledger.wait_times().into_iter().map(gain));
        let spun = hops
            .first()
            .map(|it: &Vec<Leg>| it[0].time.start..it[it.len() - 1].time.end);
        for wait in ledger
            .waits
            .iter()
            .filter(|it| gains[&it.place] >= excess / 20.0)
        {
            // Each further hop multiplies the work, so there only the long waits are followed.
            let is_long = chain.len() == 1 || wait.nanoseconds >= excess / 10.0;
            let is_spun = |it: &Range<Time>| it.start < wait.span.end && wait.span.start < it.end;
            if is_long && !spun.as_ref().is_some_and(is_spun) {
                hops.extend(self.through(chain, wait, &usual));
            }
        }

        hops.sort_by_key(|it| it[0].time.start);
        let (mut legs, mut reached) = (Vec::new(), time.start);
        for hop in hops {
            legs.push(own(reached..hop[0].time.start));
            reached = hop[hop.len() - 1].time.end;
            legs.extend(hop);
        }
        legs.push(own(reached..time.end));
        legs.retain(|it| !it.time.is_empty() || time.is_empty());
        legs
    }

    fn through(&self, chain: &[Tid], wait: &Waited, usual: &Usual) -> Option<Vec<Leg>> {
        let (activities, span) = (self.activities(), wait.span);
        if wait.place.kind.is_some_and(|it| !it.may_await(&span)) {
            return None;
        }
        // The wait may outlast the time in question.
        let end = activities
            .states?
            .of_thread(span.tid, span.start..Time::MAX)
            .next()?
            .end;
        let question = Question {
            chain,
            hold: Hold::Wait(wait.place.clone()),
            time: span.start..span.end,
            end: end..end,
            is_routine: usual.waits_at(&wait.place),
            may_be_routine: usual.may_wait_at(&wait.place),
            needs_a_regular: false,
            usual_share: 0.0,
        };
        let named = activities
            .named_waits
            .at(span.tid, span.start.midpoint(span.end));
        let waker = match span.waker {
            Some(Waker::Thread(tid)) if activities.threads.siblings(span.tid).contains(&tid) => {
                Some(tid)
            }
            _ => None,
        };
        let holder = activities
            .server_of(&span)
            .or(named.and_then(|it| it.owner));
        let legs = match holder.or(waker) {
            Some(tid) if chain.contains(&tid) => return None,
            Some(tid) => return Some(self.link(&question, self.trail(&question, tid, end), false)),
            None if span.waker.is_some() || span.length() < SHORTEST_WAIT => return None,
            None => self.infer(&question, &|tid, until| self.trail(&question, tid, until))?,
        };
        Some(self.link(&question, legs, true))
    }

    /// What a thread did in a wait, up to the moment at which it may have ended it.
    fn trail(&self, question: &Question, tid: Tid, until: Time) -> Vec<Leg> {
        let time = question.time.start..until.clamp(question.time.start + 1, question.time.end);
        let length = (time.end - time.start) as f64;
        self.legs(
            &[question.chain, &[tid]].concat(),
            time,
            Scope::Whole,
            length,
        )
    }

    fn link(&self, question: &Question, mut legs: Vec<Leg>, is_inferred: bool) -> Vec<Leg> {
        for leg in &mut legs {
            leg.link = Some(Link {
                waiter: question.waiter(),
                hold: question.hold.clone(),
                is_inferred: is_inferred || leg.link.as_ref().is_some_and(|it| it.is_inferred),
            });
        }
        legs
    }
}
