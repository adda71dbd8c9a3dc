//! Which thread each moment of a frame, a section or a range of time depended on.

use frameperf_profile::{Frame, Owners, State, States, Tid, Time};
use rustc_hash::FxHashMap;

use crate::select::Selected;

/// A section that is open for less than this at the end may just have been cut off.
pub const STUCK: u64 = 250_000_000;

#[derive(Debug, Clone, Copy)]
pub struct Piece {
    /// `None` once the app's threads are done.
    pub tid: Option<Tid>,
    pub start: Time,
    pub end: Time,
}

pub struct Paths<'a> {
    /// Inferred or chosen threads with their lags: each is a path through every frame.
    threads: Vec<(Tid, f64)>,
    owners: &'a Owners,
}

impl<'a> Paths<'a> {
    pub fn new(selected: &Selected<'a>) -> Self {
        let profile = selected.profile;
        let frames = &profile.timeline.frames;
        let is_unnamed = !frames.is_empty() && frames.iter().all(|it| it.work.is_empty());
        let is_chosen = !selected.selection().frame_threads.is_empty();
        let found = (is_unnamed || is_chosen).then(|| &selected.attribution().threads);
        let threads = found.into_iter().flatten();
        Self {
            threads: threads
                .map(|it| (profile.threads[it.thread].tid, it.lag.unwrap_or(0.0)))
                .collect(),
            owners: &profile.owners,
        }
    }

    pub fn count(&self) -> usize {
        self.threads.len().max(1)
    }

    /// Pieces that add up to the frame's duration. Of two phases that overlap, the later one
    /// counts; the time before a phase is spent waiting for its thread.
    pub fn of(&self, frame: &Frame, path: usize) -> Vec<Piece> {
        let whole = |tid, lag: f64| {
            let start = frame.start - (lag * frame.budget as f64) as u64;
            vec![Piece {
                tid: Some(tid),
                start,
                end: start + frame.duration(),
            }]
        };
        if let Some(&(tid, lag)) = self.threads.get(path) {
            return whole(tid, lag);
        }
        if frame.work.is_empty() {
            // No thread has this id, so the time has no state.
            return whole(Tid::NONE, 0.0);
        }
        let mut phases = frame.work.clone();
        phases.sort_by_key(|it| it.start);
        let (mut reached, mut forgiven) = (frame.start, frame.forgiven);
        let mut pieces = Vec::new();
        for (index, phase) in phases.iter().enumerate() {
            let skipped = forgiven.min(phase.start - reached);
            (reached, forgiven) = (reached + skipped, forgiven - skipped);
            let next = phases.get(index + 1).map_or(frame.end, |it| it.start);
            let end = phase.end.min(next).min(frame.end).max(reached);
            let tid = self.owners.tid(frame, phase.thread).unwrap_or(Tid::NONE);
            pieces.push(Piece {
                tid: Some(tid),
                start: reached,
                end,
            });
            reached = end;
        }
        // A phase may outlast one that began inside it.
        let last = phases
            .iter()
            .zip(&pieces)
            .max_by_key(|(phase, _)| phase.end);
        let outlasting = last.map(|(phase, piece)| (piece.tid, phase.end.min(frame.end)));
        for (tid, end) in outlasting.into_iter().chain([(None, frame.end)]) {
            if reached < end {
                pieces.push(Piece {
                    tid,
                    start: reached,
                    end,
                });
                reached = end;
            }
        }
        pieces
    }
}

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
            let is_sampled = !states.samples(it.tid, Time::ALL).is_empty();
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
