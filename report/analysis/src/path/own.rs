//! Which of a frame's own threads each of its moments depended on.

use frameperf_profile::{Frame, Owners, Profile, Tid, Time};

use crate::answer::FrameThread;

#[derive(Debug, Clone, Copy)]
pub struct Piece {
    /// `None` once the app's threads are done.
    pub tid: Option<Tid>,
    pub start: Time,
    pub end: Time,
}

/// The part of a frame that is looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// That which this path gives to each thread.
    Path(usize),
    /// From its end to the next one's start.
    Gap,
    /// All of it, on every thread of the pool.
    Whole,
    /// All of it, on every thread of the process.
    Process,
}

pub struct Paths<'a> {
    /// Inferred or chosen threads with their lags: each is a path through every frame.
    threads: Vec<(Tid, f64)>,
    owners: &'a Owners,
}

impl<'a> Paths<'a> {
    pub fn new(profile: &'a Profile, frame_threads: &[FrameThread]) -> Self {
        let threads = frame_threads.iter();
        let threads = threads.map(|it| (profile.threads[it.thread].tid, it.lag.unwrap_or(0.0)));
        Self {
            threads: threads.collect(),
            owners: &profile.owners,
        }
    }

    /// Whether several threads may each be the one that held a frame up.
    pub fn are_alternatives(&self) -> bool {
        self.threads.len() > 1
    }

    pub fn count(&self) -> usize {
        self.threads.len().max(1)
    }

    /// What a frame's own threads had to get through. The next frame begins at `next_start`.
    pub fn in_scope(&self, frame: &Frame, scope: Scope, next_start: Time) -> Vec<Piece> {
        match scope {
            Scope::Path(path) => self.of(frame, path),
            Scope::Whole | Scope::Process => self.of(frame, 0),
            Scope::Gap => vec![Piece {
                start: frame.end,
                end: next_start,
                ..self.of(frame, 0)[0]
            }],
        }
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
