//! The samples, as one column for each field.
//!
//! They are in the order of their stacks, so that the page sums any selection in one straight pass.

use std::hash::BuildHasher;

use frameperf_analysis::Selected;
use frameperf_profile::{Completeness, Time};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::calls::Calls;
use super::columns::Columns;
use super::detail::Detail;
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

/// One sample, or a bundle that stands where one of its samples does.
#[derive(Clone, Copy)]
struct Row {
    stack: u32,
    index: u32,
    count: u32,
    weight: u64,
}

pub fn add_columns(selected: &Selected, places: &Places, detail: &Detail, columns: &mut Columns) {
    let row = |index: usize| Row {
        stack: places.calls.stack_of(index),
        index: index as u32,
        count: 1,
        weight: selected.sample(index).weight,
    };
    let rows = match detail.bundles_samples {
        true => bundles(selected, places, detail, selected.indices().map(row)),
        false => selected.indices().map(row).collect(),
    };
    let with_sample = |it: Row| (it, selected.sample(it.index as usize));
    let mut rows = Vec::from_iter(rows.into_iter().map(with_sample));
    rows.sort_unstable_by_key(|(row, sample)| (row.stack, sample.time, row.index));
    let (indices, samples) = (
        || rows.iter().map(|it| it.0.index as usize),
        || rows.iter().map(|it| it.1),
    );
    let stacks = || rows.chunk_by(|a, b| a.0.stack == b.0.stack);
    columns.add_values("stack-samples", stacks().map(|it| it.len() as u64));
    let steps = stacks().flat_map(|stack| {
        let times = || stack.iter().map(|it| it.1.time);
        let earlier = [places.start].into_iter().chain(times());
        times().zip(earlier).map(|(time, before)| time - before)
    });
    columns.add_values("sample-time", steps);

    let from_one = |place: Option<usize>| place.map_or(0, |it| it as u64 + 1);
    columns.add_values("sample-weight", rows.iter().map(|it| it.0.weight));
    columns.add_values("sample-count", rows.iter().map(|it| it.0.count.into()));
    columns.add_values("sample-event", samples().map(|it| it.event.index() as u64));
    let lanes = samples().map(|it| places.lanes.lane_of(it.thread) as u64);
    columns.add_values("sample-lane", lanes);
    let frames = indices().map(|it| places.frames.place_of(selected.frame_of(it)?));
    columns.add_values("sample-frame", frames.map(from_one));
    let lines = samples().map(|it| places.lines.of_leaf(it.stack));
    columns.add_values("sample-line", lines.map(from_one));
    let lines = samples().map(|it| places.lines.of_own_code(it.stack));
    columns.add_values("sample-own-line", lines.map(from_one));
    columns.add_values("sample-marks", indices().map(|it| marks_of(selected, it)));

    // The page cuts waits to the time and the frames that are selected there.
    let parts = indices().map(|it| selected.wait_parts(it));
    let waits = Vec::from_iter(parts.filter(|it| !it.is_empty()));
    columns.add_values("wait-parts", waits.iter().map(|it| it.len() as u64));
    let parts = || waits.iter().flatten();
    columns.add_values("wait-length", parts().map(|it| it.0.end - it.0.start));
    let frames = parts().map(|it| places.frames.place_of(it.1?));
    columns.add_values("wait-frame", frames.map(from_one));
}

fn marks_of(selected: &Selected, index: usize) -> u64 {
    let flaw = match selected.sample(index).completeness {
        Completeness::Whole | Completeness::Unknown => 0,
        Completeness::Joined => JOINED,
        Completeness::Cut | Completeness::Broken => CUT,
    };
    let (is_idle, is_wait) = (selected.is_idle(index), selected.wait_at(index).is_some());
    flaw + IDLE * u64::from(is_idle) + WAIT * u64::from(is_wait)
}

/// Outside the worst frames, joins samples that differ in nothing that the page selects by, but
/// for their time and their frame's number.
fn bundles(
    selected: &Selected,
    places: &Places,
    detail: &Detail,
    rows: impl Iterator<Item = Row>,
) -> Vec<Row> {
    let size = (2 * selected.len()).div_ceil(detail.most_rows) as u32;
    let kinds = places.frames.kinds();
    let (mut all, mut open) = (Vec::<Row>::new(), FxHashMap::default());
    for row in rows {
        let (index, sample) = (row.index as usize, selected.sample(row.index as usize));
        let time = selected.wait_at(index).filter(|_| !selected.is_idle(index));
        if detail.touches(time.unwrap_or(sample.time..sample.time + 1)) {
            all.push(row);
            continue;
        }
        let lines = [
            places.lines.of_leaf(sample.stack),
            places.lines.of_own_code(sample.stack),
        ];
        let kind = selected.frame_of(index).map(|it| kinds[it]);
        let key = (
            row.stack,
            places.lanes.lane_of(sample.thread),
            sample.event,
            marks_of(selected, index),
            lines,
            kind,
        );
        let place = open.entry(key).or_insert(usize::MAX);
        let Some(bundle) = all.get_mut(*place).filter(|it| it.count < size) else {
            *place = all.len();
            all.push(row);
            continue;
        };
        bundle.count += 1;
        bundle.weight += row.weight;
        // Each of its samples is as likely to place it as its share of the weight.
        let chance = (FxBuildHasher.hash_one(row.index) >> 32) as f64 / f64::from(u32::MAX);
        if chance * (bundle.weight as f64) < row.weight as f64 {
            bundle.index = row.index;
        }
    }
    all
}
