//! A lane for each thread, with rows of spans: its states, and its sections by depth.

use std::cmp::Reverse;
use std::ops::Range;

use frameperf_analysis::{NamedWaits, Selected, passes_display_wait};
use frameperf_profile::{Id, Numbering, Pid, Profile, Span, State, Thread, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::columns::{Column, Columns};
use super::detail::Detail;
use super::stories::Stories;
use crate::escape::plain;

/// Sections that are nested deeper are counted, and not drawn.
const SECTION_ROWS: usize = 8;

pub struct Lanes {
    /// The threads that make frames come first, then those that frames awaited, then the busiest.
    pub lanes: Vec<LaneFacts>,
    pub section_names: Vec<String>,
    by_thread: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LaneFacts {
    name: String,
    process: String,
    pid: u32,
    tid: u32,
    makes_frames: bool,
    state_count: usize,
    section_counts: Vec<usize>,
    hidden_sections: u64,
}

/// One thread under all its names.
#[derive(Default)]
struct Lane<'a> {
    last_name: Option<&'a Thread>,
    makes_frames: bool,
    samples: u64,
    samples_at_work: u64,
    samples_in_frames: u64,
    /// Spans that do not overlap, in order, each with its name's index and whether it never ended.
    section_rows: Vec<Vec<(Range<Time>, u64)>>,
    hidden_sections: u64,
}

impl Lanes {
    pub fn new(
        selected: &Selected,
        span: &Range<Time>,
        stories: &Stories,
        detail: &Detail,
        columns: &mut Columns,
    ) -> Self {
        let profile = selected.profile;
        let mut by_ids: FxHashMap<(Pid, Tid), Lane> = FxHashMap::default();
        let has_frames = !profile.timeline.frames.is_empty();
        for (id, thread) in profile.threads.iter() {
            let lane = by_ids.entry((thread.pid, thread.tid)).or_default();
            lane.last_name = Some(thread);
            lane.makes_frames = has_frames && selected.makes_frames(id);
        }
        for (index, sample) in selected.indices().zip(selected.samples()) {
            let thread = &profile.threads[sample.thread];
            let lane = by_ids.entry((thread.pid, thread.tid)).or_default();
            lane.samples += 1;
            if !selected.is_idle(index) {
                lane.samples_at_work += 1;
                lane.samples_in_frames += u64::from(selected.frame_of(index).is_some());
            }
        }
        let section_names = place_sections(selected, span, detail, &mut by_ids);
        let mut lanes: Vec<_> = by_ids.into_iter().collect();
        let states = profile.states();
        let times = &detail.state_times(span);
        let spans_of = |tid| {
            let in_time =
                move |time: &Range<Time>| states.map(|it| it.of_thread(tid, time.clone()));
            times.iter().filter_map(in_time).flatten()
        };
        let is_sampled = |tid| profile.work_by_thread().contains_key(&tid);
        // A main thread that waits through all of the selected time is what a verdict is about.
        let is_waiting_main = |it: &Thread| {
            it.is_main()
                && is_sampled(it.tid)
                && selected.selection().keeps_thread(it)
                && spans_of(it.tid).next().is_some()
        };
        let on_paths = FxHashSet::from_iter(stories.tids());
        let is_on_a_path =
            |it: &Thread| on_paths.contains(&it.tid) && selected.selection().keeps_thread(it);
        lanes.retain(|(_, it)| {
            it.samples > 0
                || !it.section_rows.is_empty()
                || it
                    .last_name
                    .is_some_and(|it| is_waiting_main(it) || is_on_a_path(it))
        });
        lanes.sort_by_key(|(ids, it)| {
            let is_on_a_path = on_paths.contains(&ids.1);
            let rank = (
                it.makes_frames,
                is_on_a_path,
                it.samples_in_frames,
                it.samples_at_work,
            );
            (Reverse(rank), *ids)
        });

        let places: FxHashMap<_, _> = lanes.iter().map(|(ids, _)| *ids).zip(0..).collect();
        let place = |it: &Thread| places.get(&(it.pid, it.tid)).copied().unwrap_or(0);
        let mut code_of = state_codes(profile);
        let mut spans = Spans::default();
        let describe = |((pid, tid), lane): ((Pid, Tid), Lane)| {
            let states = spans_of(tid).map(|it| (it.start..it.end, code_of(&it)));
            let states = spans.add_row(span.start, states);
            let sections = lane.section_rows.iter();
            let sections = sections.map(|row| spans.add_row(span.start, row.iter().cloned()));
            let thread = lane.last_name;
            LaneFacts {
                name: match thread.filter(|it| it.name != "unknown") {
                    Some(thread) => plain(&thread.name),
                    None => format!("tid {tid}"),
                },
                process: plain(thread.map_or("", |it| &it.process_name)),
                pid: pid.0,
                tid: tid.0,
                makes_frames: lane.makes_frames,
                state_count: states,
                section_counts: sections.collect(),
                hidden_sections: lane.hidden_sections,
            }
        };
        let lanes = lanes.into_iter().map(describe).collect();
        columns.add("span-gap", spans.gaps);
        columns.add("span-length", spans.lengths);
        columns.add("span-value", spans.values);
        Self {
            lanes,
            section_names,
            by_thread: profile.threads.map(place),
        }
    }

    /// Of a thread that has samples.
    pub fn lane_of(&self, thread: Id<Thread>) -> usize {
        self.by_thread[thread.index()]
    }
}

/// Numbers the states as the script's `STATES` lists them.
fn state_codes(profile: &Profile) -> impl FnMut(&Span) -> u64 {
    let named_waits = NamedWaits::new(&profile.timeline.sections);
    let mut known = FxHashMap::default();
    let mut is_for_display =
        move |stack| *(known.entry(stack)).or_insert_with(|| passes_display_wait(profile, stack));
    move |span| match span.state {
        State::Running => 0,
        State::Runnable => 1,
        State::Blocked if named_waits.is_for_display(span) => 3,
        State::Blocked if span.stack.is_some_and(&mut is_for_display) => 3,
        State::Blocked => 2,
    }
}

/// Puts each section in the first row of its lane that is free. Returns their names.
fn place_sections(
    selected: &Selected,
    span: &Range<Time>,
    detail: &Detail,
    lanes: &mut FxHashMap<(Pid, Tid), Lane>,
) -> Vec<String> {
    let threads = || selected.profile.threads.iter().map(|(_, it)| it);
    // A trace does not always say whose a thread is.
    let pids: FxHashMap<Tid, Pid> = threads().map(|it| (it.tid, it.pid)).collect();
    let mut sections: Vec<_> = selected.profile.timeline.sections.iter().collect();
    sections.retain(|it| it.start < span.end && span.start < it.end && it.start <= it.end);
    sections.retain(|it| !detail.omits_sections || detail.touches(it.start..it.end));
    sections.sort_by_key(|it| (it.start, Reverse(it.end)));
    let mut names = Numbering::default();
    for section in sections {
        let pid = pids.get(&section.tid).copied().unwrap_or(section.pid);
        let lane = lanes.entry((pid, section.tid)).or_default();
        let unsampled = Thread {
            pid,
            tid: section.tid,
            name: String::new(),
            process_name: String::new(),
        };
        let thread = lane.last_name.unwrap_or(&unsampled);
        if lane.samples == 0 && !selected.selection().keeps_thread(thread) {
            continue;
        }
        let time = section.start.max(span.start)..section.end.min(span.end);
        let rows = &mut lane.section_rows;
        let is_free =
            |row: &Vec<(Range<Time>, u64)>| row.last().is_none_or(|it| it.0.end <= time.start);
        let row = rows.iter().position(is_free).unwrap_or(rows.len());
        if row == SECTION_ROWS {
            lane.hidden_sections += 1;
            continue;
        }
        let name = names.insert_full(&*section.name).0 as u64;
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        rows[row].push((time, name << 1 | u64::from(section.is_unfinished)));
    }
    names.into_iter().map(plain).collect()
}

/// All rows, one after the other.
#[derive(Default)]
struct Spans {
    gaps: Column,
    lengths: Column,
    values: Column,
}

impl Spans {
    /// Returns how many spans the row has.
    fn add_row(&mut self, start: Time, row: impl Iterator<Item = (Range<Time>, u64)>) -> usize {
        let (mut reached, mut count) = (start, 0);
        for (time, value) in row {
            let start = time.start.max(reached);
            self.gaps.push(start - reached);
            reached = time.end.max(start);
            self.lengths.push(reached - start);
            self.values.push(value);
            count += 1;
        }
        count
    }
}
