//! Says which frame a thread was working on at any moment.

mod durations;
mod inference;
mod windows;

use std::ops::Range;

use frameperf_profile::{Frame, Id, Profile, Samples, Thread, Tid, Time};
use rustc_hash::FxHashMap;

pub(crate) use self::durations::nanoseconds;
pub use self::inference::ThreadChoice;
use self::windows::{Track, Window, without_overlap};
use crate::answer::FrameThread;
use crate::lateness::Standing;

/// Made from the whole profile, so that no selection moves a sample to another frame.
pub(crate) struct Attribution {
    /// The threads that were inferred or chosen, where the frames' source names none.
    pub threads: Vec<FrameThread>,
    /// For each thread's row, the last row of that thread.
    last_names: Vec<Id<Thread>>,
    /// By last row, in order and apart.
    windows: Vec<Vec<Window>>,
    /// By last row: whether it had windows before any were added.
    makes_frames: Vec<bool>,
}

impl Attribution {
    pub fn new(profile: &Profile, choices: &[ThreadChoice], standings: &[Standing]) -> Self {
        let last_names = profile.last_names();
        let frames = profile.timeline.frames.iter().enumerate();
        let whole = frames.map(|(frame, it)| Window {
            start: it.start,
            end: it.end,
            frame,
        });
        let whole = without_overlap(whole.collect());
        let named = named_windows(profile);
        let mut threads = Vec::new();
        if !whole.is_empty() && (!choices.is_empty() || named.is_empty()) {
            let weights = nanoseconds(profile, &profile.events, &profile.samples);
            let tracks = tracks(profile, &last_names);
            threads =
                inference::frame_threads(profile, &tracks, &whole, &weights, choices, standings);
        }
        let windows = profile.threads.iter().map(|(id, thread)| {
            let own = named.get(&Some(thread.tid));
            match (threads.iter().find(|it| it.thread == id), own) {
                _ if last_names[id.index()] != id => Vec::new(),
                (None, Some(own)) if choices.is_empty() => own.clone(),
                (Some(FrameThread { lag: None, .. }), Some(own)) => own.clone(),
                (Some(found), _) => {
                    let lag = found.lag.unwrap_or(0.0);
                    whole.iter().map(|it| it.ahead(profile, lag)).collect()
                }
                (None, _) => Vec::new(),
            }
        });
        let windows = Vec::from_iter(windows.map(without_overlap));
        Self {
            makes_frames: windows.iter().map(|it| !it.is_empty()).collect(),
            windows,
            threads,
            last_names,
        }
    }

    /// Also counts this time for these frames, as far as its threads have no frames of their own
    /// then. Each comes with the index of its frame.
    pub fn add(
        &mut self,
        profile: &Profile,
        times: impl Iterator<Item = (Tid, Range<Time>, usize)>,
    ) {
        let rows: FxHashMap<_, _> = profile
            .threads
            .iter()
            .map(|(id, it)| (it.tid, id))
            .collect();
        let mut added: FxHashMap<Id<Thread>, Vec<Window>> = FxHashMap::default();
        for (tid, time, frame) in times {
            if let Some(&row) = rows
                .get(&tid)
                .filter(|it| self.parts(**it, time.clone()).next().is_none())
            {
                let (start, end) = (time.start, time.end);
                added
                    .entry(row)
                    .or_default()
                    .push(Window { start, end, frame });
            }
        }
        for (row, mut windows) in added {
            windows.append(&mut self.windows[row.index()]);
            self.windows[row.index()] = without_overlap(windows);
        }
    }

    pub fn makes_frames(&self, thread: Id<Thread>) -> bool {
        self.makes_frames[self.last_names[thread.index()].index()]
    }

    pub fn frame_at(&self, thread: Id<Thread>, time: Time) -> Option<usize> {
        let windows = self.windows_of(thread);
        let next = windows.get(windows.partition_point(|it| it.end <= time))?;
        (next.start <= time).then_some(next.frame)
    }

    /// [`Self::frame_at`] for each sample, without a search while a thread stays in one window.
    pub fn frames_of(&self, samples: &Samples) -> Vec<Option<Id<Frame>>> {
        let mut places = vec![0; self.last_names.len()];
        let frames = samples.iter().map(|sample| {
            let (windows, time) = (self.windows_of(sample.thread), sample.time);
            let place = &mut places[sample.thread.index()];
            let has_passed = windows.get(*place).is_some_and(|it| it.end <= time);
            if has_passed || *place > 0 && time < windows[*place - 1].end {
                *place = windows.partition_point(|it| it.end <= time);
            }
            let window = windows.get(*place).filter(|it| it.start <= time)?;
            Some(Id::new(window.frame))
        });
        frames.collect()
    }

    /// The parts of a thread's time that belong to frames.
    pub fn parts(
        &self,
        thread: Id<Thread>,
        time: Range<Time>,
    ) -> impl Iterator<Item = Window> + '_ {
        let (windows, Range { start, end }) = (self.windows_of(thread), time);
        let rest = &windows[windows.partition_point(|it| it.end <= start)..];
        rest.iter()
            .take_while(move |it| it.start < end)
            .map(move |it| Window {
                start: it.start.max(start),
                end: it.end.min(end),
                frame: it.frame,
            })
    }

    fn windows_of(&self, thread: Id<Thread>) -> &[Window] {
        &self.windows[self.last_names[thread.index()].index()]
    }
}

fn tracks(profile: &Profile, last_names: &[Id<Thread>]) -> Vec<Track> {
    let threads = profile.threads.iter();
    let mut tracks = Vec::from_iter(threads.map(|(thread, _)| Track {
        thread,
        samples: Vec::new(),
    }));
    for (index, sample) in profile.work() {
        tracks[last_names[sample.thread.index()].index()]
            .samples
            .push(index);
    }
    tracks.retain(|track| !track.samples.is_empty());
    tracks
}

/// The phases that the frames' source names, by tid, or under `None` if their thread is unknown.
fn named_windows(profile: &Profile) -> FxHashMap<Option<Tid>, Vec<Window>> {
    let mut windows: FxHashMap<_, Vec<Window>> = FxHashMap::default();
    for (index, frame) in profile.timeline.frames.iter().enumerate() {
        for work in &frame.work {
            let window = Window {
                start: work.start,
                end: work.end,
                frame: index,
            };
            windows
                .entry(profile.owners.tid(frame, work.thread))
                .or_default()
                .push(window);
        }
    }
    windows
}
