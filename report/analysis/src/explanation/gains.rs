//! Gives a cause to each gain of an account: the time that it has beyond ordinary frames.

use frameperf_frames::ramp;
use frameperf_profile::{Id, Stack, Thread, Tid};
use rustc_hash::{FxHashMap, FxHashSet};

use super::account::{Account, Lane};
use crate::activity::{Activities, Place, Role, WaitKind};
use crate::answer::{Activity, Awaited, Cause, Lack, Site};
use crate::blame::Claim;
use crate::path::{Hold, Link, Usuals};

/// A sleep that takes so long in an ordinary frame is its limiter's.
const SHORTEST_PACING: f64 = 500_000.0;
/// Work that had to share its CPU takes the blame for so many times its own length.
const MOST_SHARERS: f64 = 4.0;
/// Fewer may be chance.
const FEWEST_COLLECTOR_SAMPLES: f64 = 3.0;

/// Times are nanoseconds over all frames of an account.
#[derive(Clone)]
pub struct Gain {
    pub cause: Cause,
    pub time: f64,
    /// More time, in which this work waited for a CPU.
    pub delayed: f64,
    pub nature: Nature,
    pub measure: Option<Measure>,
    /// Those that took the time, and then the one that waited for them.
    pub threads: Vec<Tid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Plain,
    /// A wait for the frame's turn, which a frame that missed one has to sit out.
    Pacing,
    /// A wait for the user.
    Idle,
    /// A wait that no thread was seen to end, which between two frames may be for the user.
    Open,
}

/// What stands behind a culprit's figures. Times are nanoseconds a frame.
#[derive(Debug, Clone, Copy)]
pub struct Measure {
    pub thread: Id<Thread>,
    pub spent: f64,
    pub usual: f64,
    /// The variances of `spent` by sampling, and between the ordinary frames.
    pub error: f64,
    pub spread: f64,
    pub ordinary_frames: f64,
}

pub struct Gains<'a> {
    pub activities: &'a Activities<'a>,
    pub usuals: &'a Usuals<'a>,
    /// Where threads were seen to wait for others, anywhere in the run. No code there is to blame.
    pub holds: &'a FxHashSet<&'a Hold>,
    pub account: &'a Account<'a>,
    pub budget: f64,
}

impl Gains<'_> {
    /// `claims` are those of each lane. `refine` may split a lane's gain further.
    pub fn all(
        &self,
        claims: &[Vec<Claim>],
        refine: impl Fn(&Lane, Gain) -> Vec<Gain>,
    ) -> Vec<Gain> {
        let mut all = Vec::new();
        for (lane, claims) in self.account.lanes.iter().zip(claims) {
            let waits = lane.ledger.wait_times().into_iter();
            let waits = Vec::from_iter(waits.map(|(at, time)| (at, self.of_wait(lane, at, time))));
            let may_spin = !waits
                .iter()
                .any(|(at, gain)| self.sits_out_a_turn(at, gain));
            let mut gains = self.of_work(lane, claims, may_spin);
            gains.extend(waits.into_iter().map(|it| it.1));
            gains.extend(self.without_evidence(lane));
            all.extend(gains.into_iter().flat_map(|it| refine(lane, it)));
        }
        all.retain(|it| it.time > 0.0);
        all
    }

    /// Whether the frames waited here for the turn after the one that they missed.
    fn sits_out_a_turn(&self, place: &Place, gain: &Gain) -> bool {
        let is_a_limiter = match place.kind {
            Some(kind) => matches!(kind, WaitKind::Sleep | WaitKind::Display),
            None => self.activities.states.is_some_and(|it| !it.has_stacks),
        };
        is_a_limiter
            && gain.nature == Nature::Pacing
            && gain.time >= SHORTEST_PACING * self.account.frames()
    }

    fn plain(&self, lane: &Lane, activity: Activity, time: f64) -> Gain {
        let total: u64 = lane.threads.values().sum();
        let threads = lane
            .threads
            .iter()
            .filter(|it| *it.1 >= total / 10)
            .map(|it| *it.0);
        let link = lane.link.as_ref();
        // It matters little which of the frame's threads lacked a CPU.
        let told = link.filter(|_| !matches!(activity, Activity::Starved { .. }));
        Gain {
            cause: Cause {
                awaited: told.map(|it| self.awaited(lane, it)),
                ..Cause::of(activity)
            },
            time,
            delayed: 0.0,
            nature: Nature::Plain,
            measure: None,
            threads: threads
                .chain(link.map(|it| it.waiter))
                .filter(|it| *it != Tid::NONE)
                .collect(),
        }
    }

    fn awaited(&self, lane: &Lane, link: &Link) -> Awaited {
        let Activities { threads, code, .. } = self.activities;
        let (place, on) = match &link.hold {
            Hold::Wait(place) => (place.stack.map(|it| code.function(it)), place.name.clone()),
            Hold::Spin(function) => (*function, None),
        };
        let section = match &link.hold {
            Hold::Wait(place) => place.section.clone(),
            Hold::Spin(_) => None,
        };
        let title = threads.title(lane.pool);
        let process =
            (lane.threads.keys()).find_map(|&it| threads.foreign_process(it, link.waiter));
        Awaited {
            thread: process.map_or(title.clone(), |it| format!("{title} of {it}")),
            waiter: threads.name(link.waiter),
            place,
            section,
            on,
            is_spin: matches!(link.hold, Hold::Spin(_)),
            is_inferred: link.is_inferred,
        }
    }

    fn site(&self, stack: Id<Stack>) -> Site {
        let Activities { profile, code, .. } = self.activities;
        let function = code.function(stack);
        let caller = code.named_caller(stack);
        let mut places = std::iter::once(stack).chain(caller);
        let in_app = places.find(|&it| code.is_own_or_main(code.function(it)));
        Site {
            function,
            caller: caller.map(|it| code.function(it)),
            line: in_app.and_then(|it| profile.locations[profile.stacks[it].location].own_line),
            is_line_the_callers: !code.is_own_or_main(function),
        }
    }

    fn measure(&self, lane: &Lane, spent: f64, usual: f64) -> Option<Measure> {
        let busiest = lane.threads.iter().max_by_key(|it| it.1)?;
        Some(Measure {
            thread: self.activities.threads.row(*busiest.0)?,
            spent: spent / self.account.frames(),
            usual: if self.account.is_whole() { 0.0 } else { usual },
            error: 0.0,
            spread: 0.0,
            ordinary_frames: lane.usual.frames,
        })
    }

    /// Of the time on a CPU, and of the time in which the lane wanted one. If it `may_spin` for its
    /// turn, the function in which its frames end is taken for that limiter.
    fn of_work(&self, lane: &Lane, claims: &[Claim], may_spin: bool) -> Vec<Gain> {
        let (account, usual, frames) = (self.account, &lane.usual, self.account.frames());
        let mut runnable = account.gain(lane.ledger.runnable_time(), usual.runnable);
        let mut running = account.gain(
            lane.ledger.running,
            usual.running * account.allowance(lane) / frames,
        );
        let mut gains = Vec::new();
        for claim in claims {
            if claim.is_in_doubt {
                running -= claim.spent - claim.expected;
                continue;
            }
            let mut gain = self.plain(lane, Activity::Busy, claim.spent - claim.expected);
            gain.cause.site = Some(self.site(claim.site));
            if usual.runs(claim.function) && self.holds.contains(&Hold::Spin(Some(claim.function)))
            {
                (gain.cause.activity, running) = (Activity::Overslept, running - gain.time);
                gains.push(gain);
                continue;
            }
            gain.cause.function = Some(claim.function);
            if may_spin
                && usual.last_function == Some(claim.innermost)
                && lane.link.is_none()
                && !account.is_whole()
            {
                gain.nature = Nature::Pacing;
            }
            // A longer job waits for its turn more often. It is to blame for that if it would have
            // made the frame late on an idle machine too. Usual code spins or runs slower among rivals.
            let least = self.budget * if usual.runs(claim.function) { 0.8 } else { 0.5 };
            let alone = ramp(gain.time / frames, least, least + self.budget / 2.0);
            gain.delayed = runnable.min(gain.time * (0.5 + (MOST_SHARERS - 0.5) * alone));
            (running, runnable) = (running - gain.time, runnable - gain.delayed);
            let measure = self.measure(lane, claim.spent, usual.time_in(claim.function));
            gain.measure = measure.map(|it| Measure {
                error: it.spent * self.activities.period,
                spread: usual.variance_of(claim.function),
                ..it
            });
            gains.push(gain);
        }
        if let Some(mut gain) = self.of_collector(lane) {
            gain.delayed = runnable.min(gain.time);
            (running, runnable) = (running - gain.time, runnable - gain.delayed);
            gains.push(gain);
        }
        gains.push(self.plain(lane, Activity::Busy, running));
        let rival = self.rival(&lane.ledger.runnable);
        gains.push(self.plain(lane, Activity::Starved { rival }, runnable));
        gains
    }

    fn of_collector(&self, lane: &Lane) -> Option<Gain> {
        // By the stack as far as it is the app's.
        let mut times: FxHashMap<Option<Id<Stack>>, f64> = FxHashMap::default();
        for sample in &lane.ledger.samples {
            let calls = self.activities.code.calls(sample.stack);
            if calls.collects_garbage() {
                *times
                    .entry(self.activities.code.own_part(sample.stack))
                    .or_default() += sample.nanoseconds;
            }
        }
        let time = (self.account).gain(times.values().sum(), lane.usual.collecting);
        let (own, _) = times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let mut gain = self.plain(lane, Activity::Collecting, time);
        gain.cause.site = own.map(|it| self.site(it));
        (time >= FEWEST_COLLECTOR_SAMPLES * self.activities.period).then_some(gain)
    }

    fn of_wait(&self, lane: &Lane, place: &Place, time: f64) -> Gain {
        let (code, usual) = (&self.activities.code, lane.usual.wait_at(place));
        let as_spin = Hold::Spin(place.stack.map(|it| code.function(it)));
        let is_hold = place.stack.is_some()
            && [as_spin, Hold::Wait(place.clone())]
                .iter()
                .any(|it| self.holds.contains(it));
        let is_routine = match place.kind {
            _ if place.name.is_some() && place.kind == Some(WaitKind::Sync) => false,
            _ if is_hold => true,
            Some(WaitKind::Transfer) => false,
            Some(WaitKind::Sleep) => {
                usual >= SHORTEST_PACING && lane.usual.regular_wait(place).is_some()
            }
            _ => lane.usual.waits_at(place),
        };
        let may_be_routine =
            is_routine || place.kind == Some(WaitKind::Sync) && lane.usual.may_wait_at(place);
        let activity = match place.kind {
            Some(WaitKind::Gpu) => Activity::Gpu,
            _ if may_be_routine
                && !self.account.is_whole()
                && self.is_among_rivals(lane, place) =>
            {
                let spans = lane.ledger.waits.iter().filter(|it| it.place == *place);
                Activity::Starved {
                    rival: self.rival(&Vec::from_iter(spans.map(|it| it.span))),
                }
            }
            Some(WaitKind::Display) => Activity::Display,
            Some(_) if is_routine && !self.account.is_whole() => Activity::Overslept,
            Some(WaitKind::Sleep) => Activity::Asleep,
            Some(WaitKind::Transfer) => Activity::InputOutput,
            _ => Activity::Blocked {
                on: place.name.clone(),
            },
        };
        let names_code = matches!(
            activity,
            Activity::Asleep | Activity::InputOutput | Activity::Blocked { .. }
        );
        let has_place = names_code || activity == Activity::Overslept;
        let mut gain = self.plain(lane, activity, self.account.gain(time, usual));
        let is_told = |&it: &_| has_place && code.role(code.function(it)) != Role::Tool;
        let stack = place.stack.and_then(|it| code.outwards(it).find(is_told));
        gain.cause.site = stack.map(|it| self.site(it));
        gain.cause.section = place.section.clone().filter(|_| has_place);
        let function = gain.cause.site.map(|it| it.function);
        gain.cause.function = function.filter(|&it| names_code && code.role(it) != Role::Entry);
        gain.measure = gain
            .cause
            .function
            .and_then(|_| self.measure(lane, time, usual));
        let is_long = self.account.episode.excess > 10.0 * self.budget;
        gain.nature = match place.kind {
            Some(WaitKind::Idle) if lane.link.is_none() => Nature::Idle,
            Some(WaitKind::Poll) if lane.link.is_none() && is_routine && is_long => Nature::Idle,
            Some(WaitKind::Gpu) => Nature::Plain,
            _ if is_routine && usual >= SHORTEST_PACING => Nature::Pacing,
            None | Some(WaitKind::Poll | WaitKind::Sync) if lane.link.is_none() => Nature::Open,
            _ => Nature::Plain,
        };
        gain
    }

    fn without_evidence(&self, lane: &Lane) -> [Gain; 2] {
        let (account, ledger, usual) = (self.account, &lane.ledger, &lane.usual);
        let frames = &self.activities.profile.timeline.frames;
        let is_damaged = account.paths.iter().any(|it| frames[it.0].is_damaged);
        let unknown = |lack| Activity::Unknown(if is_damaged { Lack::LostSamples } else { lack });
        let unsampled = account.gain(ledger.unsampled, usual.unsampled);
        let mut unseen = self.plain(
            lane,
            unknown(Lack::States),
            account.gain(ledger.unseen, usual.unseen),
        );
        if usual.unseen >= SHORTEST_PACING {
            unseen.nature = Nature::Pacing;
        }
        [self.plain(lane, unknown(Lack::Samples), unsampled), unseen]
    }
}
