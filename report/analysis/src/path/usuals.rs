//! What is usual for a pool of threads, worked out once for each reference.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::own::{Paths, Piece};
use crate::activity::{Activities, Ledger, Pool, Usual};
use crate::lateness::Lateness;

/// Late frames come in order, so older references are not asked for again.
const MOST_KEPT: usize = 512;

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

type Key = (Arc<[usize]>, Pool, Scope);

pub struct Usuals<'a> {
    pub activities: &'a Activities<'a>,
    pub paths: &'a Paths<'a>,
    lateness: &'a Lateness,
    known: RefCell<FxHashMap<Key, Rc<Usual>>>,
}

impl<'a> Usuals<'a> {
    pub fn new(
        activities: &'a Activities<'a>,
        paths: &'a Paths<'a>,
        lateness: &'a Lateness,
    ) -> Self {
        Self {
            activities,
            paths,
            lateness,
            known: RefCell::default(),
        }
    }

    /// What a frame's own threads had to get through.
    pub fn pieces(&self, frame: usize, scope: Scope) -> Vec<Piece> {
        let profile = self.activities.profile;
        let path = if let Scope::Path(path) = scope {
            path
        } else {
            0
        };
        let mut pieces = self.paths.of(&profile.timeline.frames[frame], path);
        if scope == Scope::Gap {
            let gap = self.lateness.gap_after(profile, frame);
            pieces.truncate(1);
            pieces
                .iter_mut()
                .for_each(|it| (it.start, it.end) = (gap.start, gap.end));
        }
        pieces
    }

    pub fn of(&self, reference: &Arc<[usize]>, pool: Pool, scope: Scope) -> Rc<Usual> {
        let mut known = self.known.borrow_mut();
        if known.len() > MOST_KEPT {
            known.clear();
        }
        let frames = reference.iter().map(|&it| self.ledger(it, pool, scope));
        let find = || Rc::new(Usual::of(&self.activities.code, frames));
        known
            .entry((reference.clone(), pool, scope))
            .or_insert_with(find)
            .clone()
    }

    fn ledger(&self, index: usize, pool: Pool, scope: Scope) -> (f64, Ledger) {
        let (activities, mut ledger) = (self.activities, Ledger::default());
        if matches!(scope, Scope::Whole | Scope::Process) {
            let frame = &activities.profile.timeline.frames[index];
            let members = activities.threads.members(pool);
            let tids = if scope == Scope::Whole {
                &members
            } else {
                activities.threads.siblings(members[0])
            };
            for &tid in tids {
                activities.enter(&mut ledger, tid, frame.start..frame.end);
            }
            return ((frame.end - frame.start) as f64, ledger);
        }
        for piece in self.pieces(index, scope) {
            if let Some(tid) = piece.tid.filter(|&it| activities.threads.pool(it) == pool) {
                activities.enter(&mut ledger, tid, piece.start..piece.end);
            }
        }
        (ledger.length, ledger)
    }
}
