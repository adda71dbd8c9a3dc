//! Finds the threads that make frames, and how far ahead they run, from present times alone.
//!
//! A frame thread works in most frames, and at the same point of each. That is judged on
//! ordinary frames only, so a thread is not picked for a chance meeting with a late one. Its lag is
//! the shift that lines its unusual work up best with the late frames.

use std::f64::consts::TAU;
use std::fmt;
use std::str::FromStr;

use frameperf_profile::{Function, Id, Profile, Thread};
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::windows::{Track, Window, within};
use crate::answer::FrameThread;
use crate::error::Error;
use crate::lateness::Standing;
use crate::statistics::Tally;
use crate::statistics::{Sides, allowance, bar};

/// Lags from 0 to 4 frames are tried, in quarters.
const LAGS: usize = 17;
const LAG_STEP: f64 = 0.25;
const LONGEST_GIVEN_LAG: f64 = 100.0;

/// The user's word on a frame thread: `THREAD` or `THREAD@LAG`, by tid or by a name with wildcards.
#[derive(Debug, Clone)]
pub struct ThreadChoice {
    name: String,
    pattern: Regex,
    lag: Option<f64>,
}

impl ThreadChoice {
    pub(crate) fn matches(&self, thread: &Thread) -> bool {
        self.pattern.is_match(&thread.name) || self.name.parse() == Ok(thread.tid)
    }
}

impl fmt::Display for ThreadChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl FromStr for ThreadChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let split = text
            .rsplit_once('@')
            .and_then(|(name, lag)| Some((name, lag.parse::<f64>().ok()?)));
        let (name, lag) = split.map_or((text, None), |(name, lag)| (name, Some(lag)));
        if name.is_empty() || lag.is_some_and(|lag| !(0.0..=LONGEST_GIVEN_LAG).contains(&lag)) {
            return Err(Error::FrameThread(text.to_owned()));
        }
        let escaped = regex_lite::escape(name);
        let pattern = escaped.replace(r"\*", ".*").replace(r"\?", ".");
        Ok(Self {
            name: name.to_owned(),
            pattern: Regex::new(&format!("^{pattern}$"))
                .map_err(|_| Error::FrameThread(text.to_owned()))?,
            lag,
        })
    }
}

pub fn frame_threads(
    profile: &Profile,
    tracks: &[Track],
    windows: &[Window],
    nanoseconds: &[f32],
    choices: &[ThreadChoice],
    standings: &[Standing],
) -> Vec<FrameThread> {
    let frames = &profile.timeline.frames;
    let has_only_presents = frames.iter().all(|frame| frame.work.is_empty());
    let sampled = profile.sampled_span();
    let windows: Vec<Window> = (windows.iter().copied())
        .filter(|it| {
            standings[it.frame] != Standing::Neither
                && !frames[it.frame].is_damaged
                && it.end > sampled.start
                && it.start < sampled.end
        })
        .collect();
    let (janky, smooth): (Vec<Window>, Vec<Window>) = windows
        .iter()
        .partition(|it| standings[it.frame] == Standing::Late);
    let sides = Sides {
        allowance: janky.iter().map(|it| allowance(&frames[it.frame])).sum(),
        smooth_frames: smooth.len() as f64,
    };
    let mut pids: Vec<_> = frames.iter().map(|frame| frame.pid).collect();
    pids.dedup();
    let judge = |track: &Track| {
        let thread = &profile.threads[track.thread];
        let names = || {
            profile
                .threads
                .iter()
                .map(|it| it.1)
                .filter(|it| it.tid == thread.tid)
        };
        let choice = choices
            .iter()
            .find(|choice| names().any(|it| choice.matches(it)));
        let is_frame_thread = if choices.is_empty() {
            pids.iter()
                .any(|pid| pid.is_none_or(|pid| pid == thread.pid))
                && keeps_rhythm(profile, track, &smooth, tracks.len())
        } else {
            choice.is_some()
        };
        let given = choice.and_then(|it| it.lag);
        let found = || best_lag(profile, track, &windows, nanoseconds, sides, standings);
        is_frame_thread.then(|| FrameThread {
            thread: track.thread,
            lag: given.or_else(|| has_only_presents.then(found).flatten()),
            is_chosen: choice.is_some(),
            is_lag_chosen: given.is_some(),
        })
    };
    tracks.iter().filter_map(judge).collect()
}

/// A sample counts for its leaf function, and for its whole thread as `None`.
fn keys(profile: &Profile, sample: usize) -> [Option<Id<Function>>; 2] {
    let leaf = profile.stacks[profile.samples.get(sample).stack].location;
    [None, Some(profile.locations[leaf].function)]
}

/// Samples as unit vectors that point to their place in the frame, along each axis.
#[derive(Default)]
struct Phases {
    axes: [Tally; 2],
    samples: f64,
}

/// Rayleigh's test, with each frame as one observation. A thread that never rests has no rhythm as
/// a whole, but its functions have.
fn keeps_rhythm(profile: &Profile, track: &Track, smooth: &[Window], threads: usize) -> bool {
    let mut all: FxHashMap<_, Phases> = FxHashMap::default();
    for (index, window, left) in within(profile, &track.samples, smooth, 0.0) {
        let (sine, cosine) = (TAU * left as f64 / (window.end - window.start) as f64).sin_cos();
        for key in keys(profile, index) {
            let phases = all.entry(key).or_default();
            phases.axes[0].add(window.frame, sine);
            phases.axes[1].add(window.frame, cosine);
            phases.samples += 1.0;
        }
    }
    let Some(whole) = all.get(&None) else {
        return false;
    };
    // Sparse sampling misses frames, but then leaves few samples in those that it hits.
    let active = whole.axes[0].frames as f64;
    let is_regular = active >= 0.75 * smooth.len() as f64 || whole.samples <= 2.0 * active;
    let bar = bar(all.len() * threads) / 2.0;
    is_regular
        && all.values().any(
            |Phases {
                 axes: [x, y],
                 samples,
             }| {
                let length = x.sum.hypot(y.sum);
                length >= 0.1 * samples
                    && length * length > bar * (x.frame_squares + y.frame_squares)
            },
        )
}

fn best_lag(
    profile: &Profile,
    track: &Track,
    windows: &[Window],
    nanoseconds: &[f32],
    sides: Sides,
    standings: &[Standing],
) -> Option<f64> {
    let score_of = |lag: f64| {
        let mut all: FxHashMap<_, [Tally; 2]> = FxHashMap::default();
        for (index, window, _) in within(profile, &track.samples, windows, lag) {
            let side = usize::from(standings[window.frame] != Standing::Late);
            for key in keys(profile, index) {
                all.entry(key).or_default()[side].add(window.frame, nanoseconds[index].into());
            }
        }
        let bar = bar(all.len() * LAGS);
        let telling = all
            .values()
            .filter(|[janky, smooth]| sides.score(janky, smooth) > bar);
        telling
            .map(|[janky, smooth]| sides.sampling_score(janky, smooth))
            .sum::<f64>()
    };
    let scores: Vec<f64> = (0..LAGS)
        .map(|step| score_of(step as f64 * LAG_STEP))
        .collect();
    let best = scores.iter().copied().fold(0.0, f64::max);
    // Several lags may fit equally well: the middle one leaves room on both sides.
    let fitting: Vec<usize> = (0..LAGS)
        .filter(|&step| scores[step] > 0.995 * best)
        .collect();
    fitting
        .get(fitting.len() / 2)
        .map(|&step| step as f64 * LAG_STEP)
}
