//! Gives each sample to the frame that its thread was working on.

use frameperf_frames::{Frame, Who};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inference::{self, FrameThread, ThreadChoice};
use crate::profile::{Id, Profile, Sample, Thread};

pub const RENDER_THREAD: &str = "RenderThread";

/// A stretch of time that belongs to the frame of this index.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: u64,
    pub end: u64,
    pub frame: usize,
}

/// Made from the whole profile, so that no selection moves a sample to another frame.
pub struct Attribution {
    pub threads: Vec<FrameThread>,
    frames: Vec<Option<Id<Frame>>>,
    nanoseconds: Vec<f32>,
}

/// One thread under all its names.
pub struct Track {
    /// Its last name.
    pub thread: Id<Thread>,
    pub samples: Vec<usize>,
}

impl Attribution {
    pub fn new(profile: &Profile, choices: &[ThreadChoice]) -> Self {
        let frames = &profile.timeline.frames;
        let tracks = tracks(profile);
        let mut attribution = Self {
            threads: Vec::new(),
            frames: vec![None; profile.samples.len()],
            nanoseconds: nanoseconds(profile, &tracks),
        };
        let mut named = named_windows(profile, &tracks);
        let whole: Vec<Window> = (frames.iter().enumerate())
            .map(|(frame, it)| Window {
                start: it.start,
                end: it.end,
                frame,
            })
            .collect();
        let whole = without_overlap(whole);
        if !choices.is_empty() || named.is_empty() {
            let weights = &attribution.nanoseconds;
            attribution.threads =
                inference::frame_threads(profile, &tracks, &whole, weights, choices);
        }
        for track in &tracks {
            let thread = &profile.threads[track.thread];
            let found = attribution
                .threads
                .iter()
                .find(|it| it.thread == track.thread);
            let own = named.remove(&thread.tid).map(without_overlap);
            match (found.copied(), own) {
                (None, Some(own)) if choices.is_empty() => {
                    attribution.assign(profile, track, &own, 0.0)
                }
                (Some(FrameThread { lag: None, .. }), Some(own)) => {
                    attribution.assign(profile, track, &own, 0.0)
                }
                (Some(found), _) => {
                    attribution.assign(profile, track, &whole, found.lag.unwrap_or(0.0))
                }
                (None, _) => {}
            }
        }
        attribution
    }

    pub fn frame_of(&self, sample: usize) -> Option<usize> {
        self.frames[sample].map(Id::index)
    }

    pub fn nanoseconds(&self, sample: usize) -> f64 {
        self.nanoseconds[sample].into()
    }

    fn assign(&mut self, profile: &Profile, track: &Track, windows: &[Window], lag: f64) {
        for (index, window, left) in within(profile, &track.samples, windows, lag) {
            self.frames[index] = Some(Id::new(window.frame));
            // A wait is one sample at its start, and may outlast the frame.
            let event = &profile.events[profile.samples.get(index).event];
            if event.includes_off_cpu
                && left + (window.end - window.start) / 16 < self.nanoseconds[index] as u64
            {
                self.nanoseconds[index] = left as f32;
            }
        }
    }
}

/// The samples of a thread that runs `lag` frames ahead, with their window and what is left of it.
pub fn within<'a>(
    profile: &'a Profile,
    samples: &'a [usize],
    windows: &'a [Window],
    lag: f64,
) -> impl Iterator<Item = (usize, Window, u64)> + 'a {
    let early = move |time: u64, window: &Window| {
        time.saturating_sub((lag * profile.timeline.frames[window.frame].budget as f64) as u64)
    };
    let mut rest = windows;
    samples.iter().filter_map(move |&index| {
        let time = profile.samples.get(index).time;
        while rest.first().is_some_and(|it| early(it.end, it) <= time) {
            rest = &rest[1..];
        }
        let window = rest.first().filter(|it| early(it.start, it) <= time)?;
        Some((index, *window, early(window.end, window) - time))
    })
}

/// In time order. A thread finishes one frame before it begins the next, so the earlier end wins.
fn without_overlap(mut windows: Vec<Window>) -> Vec<Window> {
    windows.sort_by_key(|window| (window.end, window.frame));
    let mut taken = 0;
    windows.retain_mut(|window| {
        window.start = window.start.max(taken);
        taken = window.end;
        window.start < window.end
    });
    windows
}

/// For each thread's row, the last row of that thread.
pub fn last_names(profile: &Profile) -> Vec<Id<Thread>> {
    let last: FxHashMap<_, _> = (profile.threads.iter())
        .map(|(id, it)| ((it.pid, it.tid), id))
        .collect();
    profile.threads.map(|it| last[&(it.pid, it.tid)])
}

fn tracks(profile: &Profile) -> Vec<Track> {
    let last = last_names(profile);
    let mut tracks: Vec<Track> = (profile.threads.iter())
        .map(|(thread, _)| Track {
            thread,
            samples: Vec::new(),
        })
        .collect();
    for (index, sample) in profile.samples.iter().enumerate() {
        tracks[last[sample.thread.index()].index()]
            .samples
            .push(index);
    }
    tracks.retain(|track| !track.samples.is_empty());
    tracks
}

/// The phases that the frames' source names, by tid.
fn named_windows(profile: &Profile, tracks: &[Track]) -> FxHashMap<u32, Vec<Window>> {
    let threads = || {
        tracks
            .iter()
            .map(|it| (&profile.threads[it.thread], it.samples.len()))
    };
    let recorded: FxHashSet<u32> = threads().map(|(it, _)| it.pid).collect();
    let mut renderers: Vec<_> = threads()
        .filter(|(it, _)| it.name == RENDER_THREAD)
        .collect();
    renderers.sort_by_key(|&(_, samples)| std::cmp::Reverse(samples));
    // A dump without a pid is taken to be of the process that drew most, or else worked most.
    let busiest = renderers
        .first()
        .copied()
        .or_else(|| threads().max_by_key(|it| it.1));
    let mut windows: FxHashMap<u32, Vec<Window>> = FxHashMap::default();
    for (index, frame) in profile.timeline.frames.iter().enumerate() {
        let pid = match frame.pid {
            0 => busiest.map(|(it, _)| it.pid),
            pid => recorded.get(&pid).copied(),
        };
        for work in &frame.work {
            let tid = match work.thread {
                Who::Tid(tid) => Some(tid),
                Who::Main => pid,
                Who::RenderThread => renderers
                    .iter()
                    .find(|it| Some(it.0.pid) == pid)
                    .map(|it| it.0.tid),
            };
            // Zero is no thread's id.
            let window = Window {
                start: work.start,
                end: work.end,
                frame: index,
            };
            windows.entry(tid.unwrap_or(0)).or_default().push(window);
        }
    }
    windows.retain(|&tid, _| tid != 0 || !recorded.contains(&0));
    windows
}

/// The time that each sample stands for. Cycles and the like are converted at their usual rate:
/// the median over the gaps between one thread's samples.
fn nanoseconds(profile: &Profile, tracks: &[Track]) -> Vec<f32> {
    let scales: Vec<f64> = (profile.events.iter())
        .map(|(id, event)| {
            if event.counts_time {
                return 1.0;
            }
            let mut rates = Vec::new();
            for track in tracks {
                let samples = track.samples.iter().map(|&it| profile.samples.get(it));
                let samples = samples.filter(|it| it.event == id);
                rates.extend(samples.clone().zip(samples.skip(1)).map(|(before, it)| {
                    let weight = it.weight / profile.thinning.weight_at(it.time);
                    it.time.saturating_sub(before.time) as f64 / weight.max(1) as f64
                }));
            }
            let middle = rates.len() / 2;
            if rates.is_empty() {
                0.0
            } else {
                *rates.select_nth_unstable_by(middle, f64::total_cmp).1
            }
        })
        .collect();
    let samples = profile.samples.iter();
    // A frame that stands for others is still one frame, and one observation.
    let own_weight = |it: &Sample| (it.weight / profile.thinning.weight_at(it.time)) as f64;
    samples
        .map(|it| (own_weight(&it) * scales[it.event.index()]) as f32)
        .collect()
}
