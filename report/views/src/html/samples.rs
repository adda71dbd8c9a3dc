//! The samples, as one column for each field.

use frameperf_analysis::Selected;
use frameperf_profile::{Completeness, Time};

use super::calls::Calls;
use super::columns::Columns;
use super::frames::Frames;
use super::lanes::Lanes;
use super::lines::Lines;

/// The lists that a sample's columns index into.
pub struct Places<'a> {
    pub start: Time,
    pub calls: &'a Calls,
    pub lanes: &'a Lanes,
    pub lines: &'a Lines<'a>,
    pub frames: &'a Frames<'a>,
}

pub fn add_columns(selected: &Selected, places: &Places, columns: &mut Columns) {
    // The page finds a range by time, and simpleperf's files are only roughly in that order.
    let mut order: Vec<usize> = selected.indices().collect();
    let sample = |index| selected.sample(index);
    order.sort_by_key(|&index| sample(index).time);
    let indices = || order.iter().copied();
    let samples = || indices().map(sample);
    let from_one = |place: Option<usize>| place.map_or(0, |it| it as u64 + 1);
    columns.add_times("sample-time", places.start, samples().map(|it| it.time));
    columns.add_values("sample-weight", samples().map(|it| it.weight));
    columns.add_values("sample-event", samples().map(|it| it.event.index() as u64));
    let stacks = indices().map(|it| places.calls.stack_of(it).into());
    columns.add_values("sample-stack", stacks);
    let lanes = samples().map(|it| places.lanes.lane_of(it.thread) as u64);
    columns.add_values("sample-lane", lanes);
    let frames = indices().map(|it| places.frames.place_of(selected.frame_of(it)?));
    columns.add_values("sample-frame", frames.map(from_one));
    let lines = samples().map(|it| places.lines.place_of(it));
    columns.add_values("sample-line", lines.map(from_one));
    let flaws = samples().map(|it| match it.completeness {
        Completeness::Whole | Completeness::Unknown => 0,
        Completeness::Joined => 1,
        Completeness::Cut | Completeness::Broken => 2,
    });
    columns.add_values("sample-flaw", flaws);

    // The page cuts waits to the time and the frames that are selected there.
    let parts = indices().zip(0..).flat_map(|(index, place)| {
        let parts = selected.wait_parts(index).into_iter();
        parts.map(move |(time, frame)| (place, time, frame))
    });
    let parts: Vec<(u64, _, _)> = parts.collect();
    columns.add_values("wait-sample", parts.iter().map(|it| it.0));
    columns.add_values("wait-length", parts.iter().map(|it| it.1.end - it.1.start));
    let frames = parts.iter().map(|it| places.frames.place_of(it.2?));
    columns.add_values("wait-frame", frames.map(from_one));
}
