//! Gathers readings into tracks.

use rustc_hash::FxHashMap;

use super::names::{Name, Names};
use crate::traced::{Track, TrackKind};

#[derive(Default)]
pub struct Tracks(FxHashMap<(i32, u32, Name), Vec<(u64, f64)>>);

impl Tracks {
    /// A value that is no finite number is left out, since nothing could be computed from it.
    pub fn add(&mut self, kind: TrackKind, owner: u32, name: Name, time: u64, value: f64) {
        if value.is_finite() {
            let readings = self.0.entry((kind.into(), owner, name)).or_default();
            readings.push((time, value));
        }
    }

    pub fn times(&mut self) -> impl Iterator<Item = &mut u64> {
        self.0.values_mut().flatten().map(|(time, _)| time)
    }

    pub fn finish(self, names: &Names) -> Vec<Track> {
        let mut tracks = Vec::new();
        for ((kind, owner, name), mut readings) in self.0 {
            readings.sort_by_key(|&(time, _)| time);
            let (times, values) = readings.into_iter().unzip();
            tracks.push(Track {
                kind,
                owner,
                name: names[name].to_string(),
                times,
                values,
            });
        }
        tracks.sort_by(|a, b| a.key().cmp(&b.key()));
        tracks
    }
}
