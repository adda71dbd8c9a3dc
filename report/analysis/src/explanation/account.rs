//! What lay on the paths of an episode's frames, thread pool by thread pool.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use frameperf_profile::{Tid, Time};

use crate::activity::{Activities, Ledger, Pool, Usual, WaitKind};
use crate::answer::FindingKind;
use crate::blame::Case;
use crate::lateness::Episode;
use crate::path::{Follower, Leg, Link, Scope, Usuals, Votes};

/// A gain under this share of the frames' excess is not worth a name.
const NEGLIGIBLE: f64 = 0.04;

/// One pool's part.
pub struct Lane {
    pub pool: Pool,
    /// That of its longest leg, if the frames' own threads awaited it.
    pub link: Option<Link>,
    /// Each thread's time in it.
    pub threads: BTreeMap<Tid, u64>,
    pub legs: Vec<(Tid, Range<Time>)>,
    pub ledger: Ledger,
    /// What `usual` covers of ordinary frames.
    pub scope: Scope,
    pub usual: Rc<Usual>,
    longest_leg: u64,
}

/// Times are nanoseconds over all its frames.
pub struct Account<'a> {
    pub episode: &'a Episode,
    /// The part of its frames that was looked at.
    pub scope: Scope,
    /// The frames that were examined, by index, with their paths.
    pub paths: Vec<(usize, Vec<Leg>)>,
    pub lanes: Vec<Lane>,
    /// The time after the app's threads were done, beyond the usual.
    pub after_work: f64,
    /// Whether other threads might as well have been the frames' own.
    pub has_alternatives: bool,
}

impl<'a> Account<'a> {
    /// Where only presents are known, that of the thread that explains most.
    pub fn of(usuals: &Usuals, votes: &Votes, episode: &'a Episode, frames: &[usize]) -> Self {
        let scope = |path| {
            if episode.is_gap {
                Scope::Gap
            } else {
                Scope::Path(path)
            }
        };
        let along = |path, votes| Self::along(usuals, votes, episode, frames, scope(path));
        if usuals.paths.count() == 1 {
            return along(0, votes);
        }
        let trial = Votes::default();
        let merits =
            (0..usuals.paths.count()).map(|it| (it, along(it, &trial).merit(usuals.activities)));
        along(
            merits
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0, |it| it.0),
            votes,
        )
    }

    fn along(
        usuals: &Usuals,
        votes: &Votes,
        episode: &'a Episode,
        frames: &[usize],
        scope: Scope,
    ) -> Self {
        let (activities, reference) = (usuals.activities, &episode.reference);
        let is_whole = episode.kind == FindingKind::TooSlow;
        let follower = Follower {
            usuals,
            reference,
            is_whole,
            votes,
        };
        let mut lanes: BTreeMap<(bool, Pool), Lane> = BTreeMap::new();
        let mut paths = Vec::new();
        for &frame in frames {
            let pieces = usuals.pieces(frame, scope).into_iter();
            let legs = pieces.filter_map(|it| {
                Some(follower.follow(it.tid?, it.start..it.end, scope, episode.excess))
            });
            let legs = Vec::from_iter(legs.flatten());
            for leg in &legs {
                let (pool, length) = (
                    activities.threads.pool(leg.tid),
                    leg.time.end - leg.time.start,
                );
                let scope = leg.link.as_ref().map_or(scope, |_| Scope::Whole);
                let lane = lanes
                    .entry((leg.link.is_some(), pool))
                    .or_insert_with(|| Lane {
                        pool,
                        link: leg.link.clone(),
                        threads: BTreeMap::new(),
                        ledger: Ledger::default(),
                        legs: Vec::new(),
                        scope,
                        usual: usuals.of(reference, pool, scope),
                        longest_leg: 0,
                    });
                if length > lane.longest_leg {
                    (lane.longest_leg, lane.link) = (length, leg.link.clone());
                }
                *lane.threads.entry(leg.tid).or_default() += length;
                lane.legs.push((leg.tid, leg.time.clone()));
                activities.enter(&mut lane.ledger, leg.tid, leg.time.clone());
            }
            paths.push((frame, legs));
        }
        let after_work = |frames: &[usize]| {
            let pieces = frames.iter().flat_map(|&it| usuals.pieces(it, scope));
            pieces
                .filter(|it| it.tid.is_none())
                .map(|it| (it.end - it.start) as f64)
                .sum::<f64>()
        };
        let mut gain = after_work(frames);
        if gain > 0.0 && !is_whole {
            gain -= after_work(reference) * frames.len() as f64 / reference.len().max(1) as f64;
        }
        Self {
            episode,
            scope,
            paths,
            lanes: lanes.into_values().collect(),
            after_work: gain,
            has_alternatives: usuals.paths.are_alternatives(),
        }
    }

    pub fn frames(&self) -> f64 {
        self.paths.len() as f64
    }

    /// Whether all of the frames' time is explained, and not their excess.
    pub fn is_whole(&self) -> bool {
        self.episode.kind == FindingKind::TooSlow
    }

    /// Time beyond a `usual` time in each frame.
    pub fn gain(&self, time: f64, usual: f64) -> f64 {
        (time
            - if self.is_whole() {
                0.0
            } else {
                usual * self.frames()
            })
        .max(0.0)
    }

    /// How many ordinary frames' worth of work a lane may hold. A thread that never rests gathers
    /// more samples in a long frame, whichever thread held that up.
    pub fn allowance(&self, lane: &Lane) -> f64 {
        let never_rests = lane.usual.running > 0.9 * lane.usual.length;
        match self.has_alternatives && never_rests && lane.link.is_none() {
            true => 1.25 * (lane.ledger.length / lane.usual.length).max(self.frames()),
            false => self.frames(),
        }
    }

    pub fn case<'l>(&'l self, usuals: &'l Usuals, lane: &'l Lane) -> Case<'l> {
        let usual = (!self.is_whole()).then_some(&*lane.usual);
        let least = NEGLIGIBLE * self.episode.excess * self.frames();
        let everywhere = move || usuals.of(&self.episode.reference, lane.pool, Scope::Process);
        Case::new(
            usuals.activities,
            &lane.ledger.samples,
            usual,
            everywhere,
            self.allowance(lane),
            least,
        )
    }

    /// How well it explains the frames. Any thread of a pipeline waits for the slowest, so work
    /// and unusual waits count, and what is known for certain counts more.
    fn merit(&self, activities: &Activities) -> f64 {
        let of_lane = |lane: &Lane| {
            let (ledger, usual) = (&lane.ledger, &lane.usual);
            let places = ledger
                .samples
                .iter()
                .map(|it| (usual.rarest(&activities.code, it.stack), it.nanoseconds));
            let unusual: f64 = places
                .filter(|it| usual.time_in(it.0) < usual.length / 5.0)
                .map(|it| it.1)
                .sum();
            let running = self.gain(ledger.running, usual.running);
            let waits = ledger
                .wait_times()
                .into_iter()
                .filter(|it| !usual.waits_at(it.0) && !self.is_whole());
            let time = if self.is_whole() {
                running
            } else {
                running.min(unusual).midpoint(running).max(unusual / 2.0)
            } + waits
                .map(|it| {
                    if it.0.kind == Some(WaitKind::Sync) {
                        it.1 / 3.0
                    } else {
                        it.1
                    }
                })
                .sum::<f64>()
                + 0.9 * self.gain(ledger.runnable_time(), usual.runnable)
                + 0.5 * self.gain(ledger.unsampled, usual.unsampled);
            time * if lane.link.is_some() { 0.9 } else { 1.0 }
        };
        self.lanes.iter().map(of_lane).sum()
    }
}
