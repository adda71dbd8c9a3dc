//! The samples, as one column for each field.
//!
//! They are in the order of their stacks, so that the page sums any selection in one straight pass.

use frameperf_analysis::Selected;
use frameperf_profile::{Completeness, Time};

use super::calls::Calls;
use super::columns::Columns;
use super::frames::Frames;
use super::lanes::Lanes;
use super::lines::Lines;

/// The script's `Mark` has the same bits.
const JOINED: u64 = 1;
const CUT: u64 = 2;
const IDLE: u64 = 4;
const WAIT: u64 = 8;

/// The lists that a sample's columns index into.
pub struct Places<'a> {
    pub start: Time,
    pub calls: &'a Calls,
    pub lanes: &'a Lanes,
    pub lines: &'a Lines<'a>,
    pub frames: &'a Frames<'a>,
}

pub fn add_columns(selected: &Selected, places: &Places, columns: &mut Columns) {
    let rows = selected.indices().zip(selected.samples());
    let mut rows = Vec::from_iter(rows.map(|(at, it)| (places.calls.stack_of(at), at, it)));
    rows.sort_unstable_by_key(|&(stack, at, it)| (stack, it.time, at));
    let (indices, samples) = (|| rows.iter().map(|it| it.1), || rows.iter().map(|it| it.2));
    let stacks = || rows.chunk_by(|a, b| a.0 == b.0);
    columns.add_values("stack-samples", stacks().map(|it| it.len() as u64));
    let steps = stacks().flat_map(|stack| {
        let times = || stack.iter().map(|it| it.2.time);
        let earlier = [places.start].into_iter().chain(times());
        times().zip(earlier).map(|(time, before)| time - before)
    });
    columns.add_values("sample-time", steps);

    let from_one = |place: Option<usize>| place.map_or(0, |it| it as u64 + 1);
    columns.add_values("sample-weight", samples().map(|it| it.weight));
    columns.add_values("sample-event", samples().map(|it| it.event.index() as u64));
    let lanes = samples().map(|it| places.lanes.lane_of(it.thread) as u64);
    columns.add_values("sample-lane", lanes);
    let frames = indices().map(|it| places.frames.place_of(selected.frame_of(it)?));
    columns.add_values("sample-frame", frames.map(from_one));
    let lines = samples().map(|it| places.lines.of_leaf(it.stack));
    columns.add_values("sample-line", lines.map(from_one));
    let lines = samples().map(|it| places.lines.of_own_code(it.stack));
    columns.add_values("sample-own-line", lines.map(from_one));
    let marks = rows.iter().map(|&(_, at, sample)| {
        let flaw = match sample.completeness {
            Completeness::Whole | Completeness::Unknown => 0,
            Completeness::Joined => JOINED,
            Completeness::Cut | Completeness::Broken => CUT,
        };
        let (is_idle, is_wait) = (selected.is_idle(at), selected.wait_at(at).is_some());
        flaw + IDLE * u64::from(is_idle) + WAIT * u64::from(is_wait)
    });
    columns.add_values("sample-marks", marks);

    // The page cuts waits to the time and the frames that are selected there.
    let parts = indices().map(|it| selected.wait_parts(it));
    let waits = Vec::from_iter(parts.filter(|it| !it.is_empty()));
    columns.add_values("wait-parts", waits.iter().map(|it| it.len() as u64));
    let parts = || waits.iter().flatten();
    columns.add_values("wait-length", parts().map(|it| it.0.end - it.0.start));
    let frames = parts().map(|it| places.frames.place_of(it.1?));
    columns.add_values("wait-frame", frames.map(from_one));
}
