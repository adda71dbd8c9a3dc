//! Tells whether slow frames coincide with a lower frequency limit or with thermal throttling.

use frameperf_frames::{Track, TrackKind};
use frameperf_profile::{Frame, Profile};
use itertools::Itertools;

use crate::statistics::median;

/// A limit must fall to this share of the usual one.
const LOWER: f64 = 0.9;

/// What differs between the `slow` frames and the `ordinary` ones, in words. A coincidence is no
/// cause, so it stands beside one.
pub fn throttling(profile: &Profile, slow: &[&Frame], ordinary: &[&Frame]) -> Vec<String> {
    let of_kind = |kind| {
        let tracks = profile
            .capture
            .tracks
            .iter()
            .filter(move |it| it.kind() == kind);
        tracks.filter_map(|it| Some((it, typical(it, slow)?, typical(it, ordinary))))
    };
    // A trace tells a limit only when it changes, so before that the CPU's own speed stands for it.
    let fastest = |cpu| {
        let tracks = profile.capture.tracks.iter();
        let speeds = tracks.filter(|it| it.kind() == TrackKind::CpuFrequency && it.owner == cpu);
        speeds.flat_map(|it| &it.values).map(|&it| it as u64).max()
    };
    let limits = of_kind(TrackKind::CpuLimit).filter_map(|(track, now, before)| {
        let before = before.or_else(|| fastest(track.owner))?;
        (now as f64 <= LOWER * before as f64).then_some(((now, before), track.owner))
    });
    let limits = limits
        .into_group_map()
        .into_iter()
        .sorted()
        .map(|((now, before), cpus)| {
            let [now, before] = [now, before].map(|it| it as f64 / 1e6);
            let cpus = cpus.iter().join(", ");
            format!("meanwhile CPU {cpus} was limited to {now:.2} GHz, from {before:.2}")
        });
    let cooling = of_kind(TrackKind::Cooling).filter(|it| it.1 > it.2.unwrap_or(0));
    let cooling = cooling.map(|(track, level, _)| {
        format!("meanwhile heat throttled {} to level {level}", track.name)
    });
    limits.chain(cooling).collect()
}

/// The median of a track's values in the middle of each frame, if most of the frames have one.
fn typical(track: &Track, frames: &[&Frame]) -> Option<u64> {
    let values = Vec::from_iter(frames.iter().filter_map(|frame| {
        let middle = frame.start.midpoint(frame.end).0;
        let last = track
            .times
            .partition_point(|&it| it <= middle)
            .checked_sub(1)?;
        Some(*track.values.get(last)? as u64)
    }));
    (2 * values.len() > frames.len()).then(|| median(values))
}
