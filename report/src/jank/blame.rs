//! Picks the functions to name.
//!
//! Every caller of a culprit has its excess too, and so has a leaf that does its work. The search
//! starts at the root and steps from suspect to suspect while that says more. The samples of the
//! function where it stops are set aside, and the rest are searched again.

use rustc_hash::FxHashMap;

use super::Culprit;
use super::attribution::last_names;
use super::evidence::{MIN_SMOOTH_FRAMES, Sides, allowance, bar, least_blamable};
use super::inference::LAGS;
use super::interval::Interval;
use super::tally::Tally;
use crate::Selected;
use crate::profile::{Function, Id, Origin, Profile, Stack, Thread};

const MOST_CULPRITS: usize = 10;
/// The share of a function's excess at which one callee is named in its place.
const NEARLY_ALL: f64 = 0.8;
/// Names that tell how time was spent, and not on what.
const PRIMITIVES: [&str; 14] = [
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "memchr",
    "strlen",
    "strcmp",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "operator new",
    "operator delete",
    "syscall",
];

type Key = (Id<Thread>, Id<Function>);

#[derive(Clone, Copy)]
struct Hit {
    frame: usize,
    thread: Id<Thread>,
    stack: Id<Stack>,
    nanoseconds: f64,
}

/// A function's time in the janky frames in question.
#[derive(Default)]
struct Suspect {
    tally: Tally,
    late_frames: usize,
    latest_late_frame: Option<usize>,
}

pub struct Blame<'a> {
    profile: &'a Profile,
    /// In the order of their frames.
    janky_hits: Vec<Hit>,
    baseline: FxHashMap<Key, Tally>,
    smooth_frames: f64,
    /// How many ways of lining samples up with frames were tried.
    tries: usize,
    culprits: Vec<Culprit>,
}

impl<'a> Blame<'a> {
    pub fn new(selected: &Selected<'a>, janky: &[usize], smooth: &[usize]) -> Self {
        let (profile, attribution) = (selected.profile, selected.attribution());
        let events = selected.samples().map(|sample| sample.event);
        let event = events.min_by_key(|&event| (!profile.events[event].counts_time, event));
        let threads = last_names(profile);
        let mut hits: Vec<Hit> = (selected.indices())
            .filter_map(|index| {
                let sample = profile.samples.get(index);
                Some(Hit {
                    frame: attribution
                        .frame_of(index)
                        .filter(|_| Some(sample.event) == event)?,
                    thread: threads[sample.thread.index()],
                    stack: sample.stack,
                    nanoseconds: attribution.nanoseconds(index),
                })
            })
            .collect();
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
        hits.retain(|hit| janky.binary_search(&hit.frame).is_ok());
        let has_found_lags = attribution.threads.iter().any(|it| !it.is_lag_chosen);
        let mut blame = Self {
            profile,
            janky_hits: hits,
            baseline,
            smooth_frames: smooth.len() as f64,
            tries: if has_found_lags { LAGS } else { 1 },
            culprits: Vec::new(),
        };
        blame.culprits = blame.among(janky);
        blame.tries *= janky.len();
        blame
    }

    pub fn culprits(&self) -> &[Culprit] {
        &self.culprits
    }

    /// The culprits of a run of consecutive janky frames.
    pub fn among(&self, frames: &[usize]) -> Vec<Culprit> {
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
            culprits.push(self.describe(key, &suspects[&key], frames.len() as f64));
            hits.retain(|hit| hit.thread != key.0 || !calls.of(hit.stack).contains(&key.1));
        }
        culprits.sort_by(|a, b| b.excess_ms.total_cmp(&a.excess_ms));
        culprits
    }

    fn usual(&self, key: Key) -> Tally {
        self.baseline.get(&key).copied().unwrap_or_default()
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
            let (allowed, least) = (allowance(frame) / self.smooth_frames, least_blamable(frame));
            for &function in calls.of(hit.stack) {
                let key = (hit.thread, function);
                let suspect = suspects.entry(key).or_default();
                suspect.tally.add(hit.frame, hit.nanoseconds);
                let spent = suspect.tally.in_latest_frame();
                if spent >= least
                    && suspect.latest_late_frame != Some(hit.frame)
                    && spent - allowed * self.usual(key).sum >= least
                {
                    suspect.latest_late_frame = Some(hit.frame);
                    suspect.late_frames += 1;
                }
            }
        }
        let sides = Sides {
            allowance: frames
                .iter()
                .map(|&index| allowance(&timeline[index]))
                .sum(),
            smooth_frames: self.smooth_frames,
        };
        let tests = suspects.len().max(self.baseline.len()) * self.tries;
        suspects.retain(|&key, suspect| {
            // The run has already shown that these make frames late; is this frame one of them?
            let is_known = self
                .culprits
                .iter()
                .any(|it| (it.thread, it.function) == key);
            suspect.late_frames > 0
                && if is_known {
                    sides.sampling_score(&suspect.tally, &self.usual(key))
                        > bar(self.culprits.len())
                } else {
                    sides.score(&suspect.tally, &self.usual(key)) > bar(tests)
                }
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
                    let (outer, inner) = (self.usual(caller), self.usual(callee));
                    // What every frame goes through, such as `main`, says nothing about this one.
                    let is_routine = outer.frames as f64 >= self.smooth_frames / 4.0;
                    let is_shared_helper = inner.sum > outer.sum;
                    !is_shared_helper
                        && (is_routine || share >= NEARLY_ALL * suspects[&caller].tally.sum)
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
        let Some((_, caller)) = caller else {
            return calls.iter().copied().find(|&it| is_suspect(it));
        };
        let below = calls.iter().copied().skip_while(|&it| it != caller).skip(1);
        let mut below = below.skip_while(|&it| self.is_tool_of(it, caller));
        below.find(|&it| is_suspect(it))
    }

    fn is_tool_of(&self, callee: Id<Function>, caller: Id<Function>) -> bool {
        let origin = |id| self.profile.libraries[self.profile.functions[id].library].origin;
        let function = &self.profile.functions[callee];
        let is_primitive = |primitive: &&str| {
            let rest = function
                .name()
                .trim_start_matches('_')
                .strip_prefix(primitive);
            let is_variant = |rest: &str| rest.starts_with('_') && origin(callee) != Origin::App;
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(['(', '[', '@']) || is_variant(rest)
            })
        };
        !function.is_resolved
            || PRIMITIVES.iter().any(is_primitive)
            || match origin(callee) {
                Origin::Kernel => origin(caller) != Origin::Kernel,
                Origin::System => matches!(origin(caller), Origin::App | Origin::Jit),
                _ => false,
            }
    }

    fn describe(&self, key: Key, suspect: &Suspect, frames: f64) -> Culprit {
        let (janky, smooth) = (suspect.tally, self.usual(key));
        let usual = smooth.sum / self.smooth_frames;
        let excess = janky.sum - usual * frames;
        let spread = smooth.variance(self.smooth_frames);
        // The spread between frames holds the sampling error, but takes a few frames to show.
        let own = if frames >= 3.0 {
            let rounding = janky.sample_squares / janky.sum * (janky.frames as f64 / 12.0).sqrt();
            (
                (janky.variance(frames) * frames).max(rounding * rounding),
                frames - 1.0,
            )
        } else {
            (janky.sample_squares + spread * frames, f64::INFINITY)
        };
        let baseline = (
            spread * frames * frames / self.smooth_frames,
            self.smooth_frames - 1.0,
        );
        let Interval { low, high } = Interval::welch(excess, [own, baseline]);
        Culprit {
            thread: key.0,
            function: key.1,
            excess_ms: excess / 1e6,
            interval_ms: Interval {
                low: low.max(0.0) / 1e6,
                high: high / 1e6,
            },
            ms_per_janky_frame: janky.sum / frames / 1e6,
            ms_per_smooth_frame: usual / 1e6,
            frames: suspect.late_frames,
        }
    }
}

/// The distinct functions of each stack, from the root, worked out once.
struct Calls<'a> {
    profile: &'a Profile,
    known: FxHashMap<Id<Stack>, Box<[Id<Function>]>>,
}

impl<'a> Calls<'a> {
    fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            known: FxHashMap::default(),
        }
    }

    fn of(&mut self, stack: Id<Stack>) -> &[Id<Function>] {
        let profile = self.profile;
        self.known.entry(stack).or_insert_with(|| {
            let mut functions: Vec<_> = profile
                .walk(stack)
                .map(|it| profile.locations[it].function)
                .collect();
            functions.reverse();
            let mut seen = rustc_hash::FxHashSet::default();
            functions.retain(|&function| seen.insert(function));
            functions.into()
        })
    }
}
