//! The pieces of time that make up the selected sections, or a range.

use frameperf_profile::{Frame, State, States, Tid, Time};
use rustc_hash::FxHashMap;

use crate::path::Piece;
use crate::select::Selected;

/// A section that is open for less than this at the end may just have been cut off.
pub const STUCK: u64 = 250_000_000;

/// The selected sections without their overlaps, and whether they never ended.
///
/// A recording stops in the middle of some section, which is no freeze. Only what had been open for
/// far longer than the others lasted counts as that, and is then judged alone.
pub fn of_sections(selected: &Selected) -> (Vec<Piece>, bool) {
    let (profile, selection, time) = (selected.profile, selected.selection(), selected.time_span());
    let kept: FxHashMap<Tid, bool> = profile
        .threads
        .iter()
        .map(|(_, it)| (it.tid, selection.keeps_thread(it)))
        .collect();
    let frames = profile.timeline.frames.iter();
    let frames: Option<Vec<_>> = selection
        .frames
        .map(|choice| frames.filter(|it| choice.keeps(it)).collect());
    let mut reached: FxHashMap<Tid, Time> = FxHashMap::default();
    let (mut pieces, mut unfinished) = (Vec::new(), Vec::new());
    let mut longest_finished = None;
    for section in &profile.timeline.sections {
        let is_in = |frames: &Vec<&Frame>| {
            let before = &frames[..frames.partition_point(|it| it.start <= section.start)];
            before.last().is_some_and(|it| section.start < it.end)
        };
        if !selection.names_section(&section.name)
            || kept.get(&section.tid) == Some(&false)
            || !frames.as_ref().is_none_or(is_in)
        {
            continue;
        }
        let reached = reached.entry(section.tid).or_default();
        let from = selection.time.map_or(Time::ZERO, |_| time.start);
        let until = selection.time.map_or(Time::MAX, |_| time.end);
        let (start, end) = (
            section.start.max(from).max(*reached),
            section.end.min(until),
        );
        if start < end {
            let piece = Piece {
                tid: Some(section.tid),
                start,
                end,
            };
            pieces.push(piece);
            *reached = end;
            if section.is_unfinished && end == section.end {
                unfinished.push(piece);
            } else {
                longest_finished = longest_finished.max(Some(end - start));
            }
        }
    }
    let least = longest_finished.map_or(0, |it| STUCK.max(it.saturating_mul(2)));
    unfinished.retain(|it| it.end - it.start >= least);
    if unfinished.is_empty() {
        (pieces, false)
    } else {
        (unfinished, true)
    }
}

/// The selected time on one selected thread: a main thread if there is one, and then the busiest.
pub fn of_range(selected: &Selected, states: &States) -> Option<Piece> {
    let time = selected.time_span();
    let threads = selected.profile.threads.iter().map(|(_, it)| it);
    let ranked = threads
        .filter(|it| selected.selection().keeps_thread(it))
        .filter_map(|it| {
            let spans = || states.of_thread(it.tid, time.clone());
            let running = spans().filter(|it| it.state == State::Running);
            let is_sampled = selected.profile.work_by_thread().contains_key(&it.tid);
            let rank = (
                is_sampled,
                it.is_main(),
                running.map(|it| it.length()).sum::<u64>(),
            );
            Some((rank, it.tid, spans().last()?.end))
        });
    let (_, tid, last_seen) = ranked.max()?;
    let is_open = selected
        .selection()
        .time
        .is_none_or(|it| it.end == u64::MAX);
    let end = if is_open { last_seen } else { time.end };
    Some(Piece {
        tid: Some(tid),
        start: time.start,
        end,
    })
}
