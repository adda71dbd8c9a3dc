//! Picks the functions to name.
//!
//! Every caller of a culprit has its excess too, and so has a leaf that does its work. The search
//! starts at the root and steps from suspect to suspect while that says more. The samples of the
//! function where it stops are set aside, and the rest are searched again.

use std::ops::Range;

use frameperf_profile::{Function, Id, Profile, Stack, Thread, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Calls, is_tool_of};
use super::onset::{Step, frames_in_doubt};
use crate::answer::Culprit;
use crate::attribution::{FrameThread, LAGS};
use crate::statistics::{
    Group, Interval, MIN_SMOOTH_FRAMES, Sides, Tally, allowance, bar, least_blamable,
    own_allowance, price_of_picking,
};

const MOST_CULPRITS: usize = 10;
/// The share of a function's excess at which one callee is named in its place.
const NEARLY_ALL: f64 = 0.8;

type Key = (Id<Thread>, Id<Function>);

/// A sample that counts for the frame of this index.
#[derive(Clone, Copy)]
pub struct Hit {
    pub frame: usize,
    pub time: Time,
    pub thread: Id<Thread>,
    pub stack: Id<Stack>,
    pub nanoseconds: f64,
}

/// What the hits cover, which sets how much of a long frame an innocent function may gather.
pub enum Standard<'a> {
    /// Only the phases that the frames' source names for each thread.
    OwnPhases,
    /// All of each frame's time. These threads were lined up with the frames by a search.
    WholeFrames(&'a [FrameThread]),
}

/// A function's time in the janky frames in question.
#[derive(Default)]
struct Suspect {
    tally: Tally,
    /// The frames in which its time is enough to matter, in order, with that time.
    large: Vec<(usize, f64)>,
    /// Those of them that it made late.
    late_frames: Vec<usize>,
}

pub struct Blame<'a> {
    profile: &'a Profile,
    janky: Vec<usize>,
    /// In the order of their frames.
    janky_hits: Vec<Hit>,
    baseline: FxHashMap<Key, Tally>,
    smooth_frames: f64,
    /// How many ways of lining samples up with frames were tried.
    tries: usize,
    /// Each janky frame's sampled time, if the frames' source says what each thread did for them.
    own_times: FxHashMap<usize, f64>,
    culprits: Vec<Culprit>,
    /// Frames in which a culprit's time may be a neighbour's.
    in_doubt: FxHashSet<(usize, Key)>,
}

impl<'a> Blame<'a> {
    /// `janky` and `smooth` are indices of frames, in order.
    pub fn new(
        profile: &'a Profile,
        mut hits: Vec<Hit>,
        janky: &[usize],
        smooth: &[usize],
        standard: Standard,
    ) -> Self {
        let threads = match standard {
            Standard::OwnPhases => &[],
            Standard::WholeFrames(threads) => threads,
        };
        hits.sort_by_key(|hit| hit.frame);
        let mut baseline: FxHashMap<Key, Tally> = FxHashMap::default();
        let mut calls = Calls::new(profile);
        for hit in hits
            .iter()
            .filter(|hit| smooth.binary_search(&hit.frame).is_ok())
        {
            for &function in calls.of(hit.stack) {
                baseline
                    .entry((hit.thread, function))
                    .or_default()
                    .add(hit.frame, hit.nanoseconds);
            }
        }
        let is_janky = |hit: &&Hit| janky.binary_search(&hit.frame).is_ok();
        let has_found_lags = threads.iter().any(|it| !it.is_lag_chosen);
        let mut blame = Self {
            profile,
            janky: janky.to_vec(),
            janky_hits: hits.iter().filter(is_janky).copied().collect(),
            baseline,
            smooth_frames: smooth.len() as f64,
            tries: if has_found_lags { LAGS } else { 1 },
            own_times: FxHashMap::default(),
            culprits: Vec::new(),
            in_doubt: FxHashSet::default(),
        };
        if let Standard::OwnPhases = standard {
            for hit in &blame.janky_hits {
                *blame.own_times.entry(hit.frame).or_default() += hit.nanoseconds;
            }
        }
        blame.culprits = blame.among(janky);
        blame.tries *= janky.len();
        for found in threads {
            if found.lag.is_some() && !found.is_lag_chosen {
                blame.note_doubts(found.thread, &hits, &mut calls);
            }
        }
        blame
    }

    /// The culprits of the janky frames among those with these indices.
    pub fn culprits_in(&self, frames: Range<usize>) -> Vec<Culprit> {
        let [first, last] =
            [frames.start, frames.end].map(|end| self.janky.partition_point(|&it| it < end));
        match &self.janky[first..last] {
            all if all.len() == self.janky.len() => self.culprits.clone(),
            &[frame] => self.of_frame(frame),
            some => self.among(some),
        }
    }

    pub fn of_frame(&self, frame: usize) -> Vec<Culprit> {
        if self.janky.binary_search(&frame).is_err() {
            return Vec::new();
        }
        let mut culprits = self.among(&[frame]);
        culprits.retain(|it| !self.in_doubt.contains(&(frame, (it.thread, it.function))));
        culprits
    }

    /// Only a function that most smooth frames do without has a clear beginning.
    fn note_doubts(&mut self, thread: Id<Thread>, hits: &[Hit], calls: &mut Calls) {
        let keys = self.culprits.iter().map(|it| (it.thread, it.function));
        let rare: Vec<Id<Function>> = keys
            .filter(|&key| key.0 == thread && self.share_of_smooth_frames(key) < 0.5)
            .map(|key| key.1)
            .collect();
        for &function in &rare {
            let steps = hits.iter().filter(|it| it.thread == thread).map(|hit| {
                let stack = calls.of(hit.stack);
                Step {
                    frame: hit.frame,
                    time: hit.time,
                    nanoseconds: hit.nanoseconds,
                    is_in_function: stack.contains(&function),
                    is_unusual: stack.iter().any(|it| rare.contains(it)),
                }
            });
            let frames = frames_in_doubt(&self.profile.timeline.frames, steps);
            (self.in_doubt).extend(frames.into_iter().map(|it| (it, (thread, function))));
        }
    }

    /// The culprits of a run of consecutive janky frames.
    fn among(&self, frames: &[usize]) -> Vec<Culprit> {
        let mut culprits = Vec::new();
        let (Some(&first), Some(&last)) = (frames.first(), frames.last()) else {
            return culprits;
        };
        if self.smooth_frames < MIN_SMOOTH_FRAMES as f64 {
            return culprits;
        }
        let all = &self.janky_hits;
        let mut hits = all[all.partition_point(|it| it.frame < first)
            ..all.partition_point(|it| it.frame <= last)]
            .to_vec();
        let mut calls = Calls::new(self.profile);
        while culprits.len() < MOST_CULPRITS {
            let suspects = self.suspects(&hits, frames, &mut calls);
            let Some(key) = self.most_specific(&hits, &suspects, &mut calls) else {
                break;
            };
            let is_its = |hit: &Hit| hit.thread == key.0 && calls.of(hit.stack).contains(&key.1);
            let own: Vec<Hit>;
            (own, hits) = hits.into_iter().partition(is_its);
            culprits.push(self.describe(key, &own, &suspects[&key].late_frames, frames.len()));
        }
        culprits.sort_by(|a, b| b.excess_ms.total_cmp(&a.excess_ms));
        culprits
    }

    fn usual(&self, key: Key) -> Tally {
        self.baseline.get(&key).copied().unwrap_or_default()
    }

    fn share_of_smooth_frames(&self, key: Key) -> f64 {
        self.usual(key).frames as f64 / self.smooth_frames
    }

    /// What every frame goes through, such as `main`, says nothing about one of them.
    fn is_routine(&self, key: Key) -> bool {
        self.share_of_smooth_frames(key) >= 0.25
    }

    fn allowance(&self, index: usize, spent: f64, usual: f64) -> f64 {
        let frame = &self.profile.timeline.frames[index];
        match self.own_times.get(&index) {
            Some(&sampled) => own_allowance(frame, sampled, spent, usual),
            None => allowance(frame),
        }
    }

    /// The functions whose surplus is beyond chance, and large enough to have made a frame late.
    fn suspects(
        &self,
        hits: &[Hit],
        frames: &[usize],
        calls: &mut Calls,
    ) -> FxHashMap<Key, Suspect> {
        let timeline = &self.profile.timeline.frames;
        let mut suspects: FxHashMap<Key, Suspect> = FxHashMap::default();
        for hit in hits {
            let frame = &timeline[hit.frame];
            let least = least_blamable(frame);
            for &function in calls.of(hit.stack) {
                let suspect = suspects.entry((hit.thread, function)).or_default();
                suspect.tally.add(hit.frame, hit.nanoseconds);
                let spent = suspect.tally.in_latest_frame();
                if spent >= least {
                    suspect.large.pop_if(|it| it.0 == hit.frame);
                    suspect.large.push((hit.frame, spent));
                }
            }
        }
        let allowances: f64 = frames.iter().map(|&it| self.allowance(it, 0.0, 0.0)).sum();
        let tests = suspects.len().max(self.baseline.len()) * self.tries;
        suspects.retain(|&key, suspect| {
            let smooth = self.usual(key);
            let usual = smooth.sum / self.smooth_frames;
            let [mut all, mut late] = [allowances, 0.0].map(|allowance| Sides {
                allowance,
                smooth_frames: self.smooth_frames,
            });
            let mut in_late = 0.0;
            for &(frame, spent) in &suspect.large {
                let allowed = self.allowance(frame, spent, usual);
                all.allowance -= self.allowance(frame, 0.0, 0.0) - allowed;
                if spent - allowed * usual >= least_blamable(&timeline[frame]) {
                    suspect.late_frames.push(frame);
                    late.allowance += allowed;
                    in_late += spent;
                }
            }
            let (janky, count) = (&suspect.tally, suspect.late_frames.len());
            if count == 0 || janky.sum <= usual * frames.len() as f64 {
                return false;
            }
            // The run has already shown that these make frames late; is this frame one of them?
            if (self.culprits.iter()).any(|it| (it.thread, it.function) == key) {
                return all.sampling_score(janky, &smooth) > bar(self.culprits.len());
            }
            // Many frames that are late for other reasons would hide a few that are its doing.
            all.score(janky, &smooth) > bar(tests)
                || late.score(&janky.part(in_late), &smooth)
                    > bar(tests) + price_of_picking(count, frames.len())
        });
        suspects
    }

    fn most_specific(
        &self,
        hits: &[Hit],
        suspects: &FxHashMap<Key, Suspect>,
        calls: &mut Calls,
    ) -> Option<Key> {
        let mut path: Vec<Key> = Vec::new();
        loop {
            let caller = path.last().copied();
            let mut shares: FxHashMap<Key, f64> = FxHashMap::default();
            for hit in hits
                .iter()
                .filter(|hit| caller.is_none_or(|it| it.0 == hit.thread))
            {
                let is_suspect = |function| {
                    let key = (hit.thread, function);
                    suspects.contains_key(&key) && !path.contains(&key)
                };
                if let Some(callee) = self.next_suspect(calls.of(hit.stack), caller, is_suspect) {
                    *shares.entry((hit.thread, callee)).or_default() += hit.nanoseconds;
                }
            }
            let best = shares
                .into_iter()
                .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
            let says_more = |&(callee, share): &(Key, f64)| {
                caller.is_none_or(|caller| {
                    let is_shared_helper = self.usual(callee).sum > self.usual(caller).sum;
                    let has_nearly_all = share >= NEARLY_ALL * suspects[&caller].tally.sum;
                    !is_shared_helper && (self.is_routine(caller) || has_nearly_all)
                })
            };
            match best.filter(says_more) {
                Some((callee, _)) => path.push(callee),
                None => return caller,
            }
        }
    }

    /// The outermost suspect below `caller`, unless it is only a tool in that caller's hands.
    fn next_suspect(
        &self,
        calls: &[Id<Function>],
        caller: Option<Key>,
        is_suspect: impl Fn(Id<Function>) -> bool,
    ) -> Option<Id<Function>> {
        let Some(key @ (_, caller)) = caller else {
            return calls.iter().copied().find(|&it| is_suspect(it));
        };
        let below = &calls[calls.iter().position(|&it| it == caller)? + 1..];
        let is_unnamed = |function| !self.profile.functions[function].is_resolved;
        let named = (below.iter().copied())
            .skip_while(|&it| is_unnamed(it) || is_tool_of(self.profile, it, caller))
            .find(|&it| is_suspect(it));
        // In stripped code, the place of a call says more than `main` or the C library's start.
        named.or_else(|| {
            let (_leaf, call_sites) = below.split_last().filter(|_| self.is_routine(key))?;
            (call_sites.iter().copied())
                .filter(|&it| !is_tool_of(self.profile, it, caller))
                .find(|&it| is_suspect(it))
        })
    }

    /// From its `hits` in so many `frames`, of which it made the `late` ones late.
    fn describe(&self, key: Key, hits: &[Hit], late: &[usize], frames: usize) -> Culprit {
        let mut janky = [late.len(), frames - late.len()].map(|frames| Group {
            tally: Tally::default(),
            frames: frames as f64,
        });
        for hit in hits {
            let group = usize::from(late.binary_search(&hit.frame).is_err());
            janky[group].tally.add(hit.frame, hit.nanoseconds);
        }
        let smooth = Group {
            tally: self.usual(key),
            frames: self.smooth_frames,
        };
        let spent = (janky[0].tally.sum + janky[1].tally.sum) / frames as f64;
        let usual = smooth.tally.sum / smooth.frames;
        let excess = (spent - usual) * frames as f64;
        let Interval { low, high } = Interval::of_excess(excess, janky, smooth);
        Culprit {
            thread: key.0,
            function: key.1,
            excess_ms: excess / 1e6,
            interval_ms: Interval {
                low: low / 1e6,
                high: high / 1e6,
            },
            ms_per_janky_frame: spent / 1e6,
            ms_per_smooth_frame: usual / 1e6,
            frames: late.len(),
        }
    }
}
