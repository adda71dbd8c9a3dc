//! Stretches of a thread's time, each of which belongs to one frame.

use frameperf_profile::{Id, Profile, Thread, Time};

/// A stretch of time that belongs to the frame of this index.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: Time,
    pub end: Time,
    pub frame: usize,
}

impl Window {
    /// For a thread that runs `lag` frames ahead.
    pub fn ahead(self, profile: &Profile, lag: f64) -> Self {
        let lead = (lag * profile.timeline.frames[self.frame].budget as f64) as u64;
        Self {
            start: self.start - lead,
            end: self.end - lead,
            ..self
        }
    }
}

/// One thread under all its names.
pub struct Track {
    /// Its last name.
    pub thread: Id<Thread>,
    pub samples: Vec<usize>,
}

/// The samples of a thread that runs `lag` frames ahead, with their window and what is left of it.
pub fn within<'a>(
    profile: &'a Profile,
    samples: &'a [usize],
    windows: &'a [Window],
    lag: f64,
) -> impl Iterator<Item = (usize, Window, u64)> + 'a {
    let mut windows = windows
        .iter()
        .map(move |it| it.ahead(profile, lag))
        .peekable();
    samples.iter().filter_map(move |&index| {
        let time = profile.samples.get(index).time;
        while windows.next_if(|it| it.end <= time).is_some() {}
        let window = windows.peek().filter(|it| it.start <= time)?;
        Some((index, *window, window.end - time))
    })
}

/// In time order. A thread finishes one frame before it begins the next, so the earlier end wins.
pub fn without_overlap(mut windows: Vec<Window>) -> Vec<Window> {
    windows.sort_by_key(|window| (window.end, window.frame));
    let mut taken = Time::ZERO;
    windows.retain_mut(|window| {
        window.start = window.start.max(taken);
        taken = window.end;
        window.start < window.end
    });
    windows
}
