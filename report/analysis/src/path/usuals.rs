//! What is usual for a pool of threads, worked out once for each reference.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use frameperf_profile::{Tid, Time};
use rustc_hash::FxHashMap;

use super::own::{Paths, Piece, Scope};
use crate::activity::{Activities, Ledger, NestTimes, Pool, Usual};
use crate::lateness::Lateness;

type Key = (Arc<[usize]>, Pool, Scope);

pub struct Usuals<'a> {
    pub activities: &'a Activities<'a>,
    pub paths: &'a Paths<'a>,
    lateness: &'a Lateness,
    known: RefCell<FxHashMap<Key, Rc<Usual>>>,
    known_sections: RefCell<FxHashMap<(Key, bool), Rc<NestTimes>>>,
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
            known_sections: RefCell::default(),
        }
    }

    /// Of the frame with this index.
    pub fn pieces(&self, frame: usize, scope: Scope) -> Vec<Piece> {
        let frames = &self.activities.profile.timeline.frames;
        (self.paths).in_scope(&frames[frame], scope, self.lateness.next_starts[frame])
    }

    pub fn of(&self, reference: &Arc<[usize]>, pool: Pool, scope: Scope) -> Rc<Usual> {
        let mut known = self.known.borrow_mut();
        let frames = reference.iter().map(|&it| self.ledger(it, pool, scope));
        let find = || Rc::new(Usual::of(&self.activities.code, frames));
        known
            .entry((reference.clone(), pool, scope))
            .or_insert_with(find)
            .clone()
    }

    /// The sections of an ordinary frame's running time, or else of its time without a state.
    pub fn sections(
        &self,
        reference: &Arc<[usize]>,
        pool: Pool,
        scope: Scope,
        is_running: bool,
    ) -> Rc<NestTimes> {
        let mut known = self.known_sections.borrow_mut();
        let find = || {
            let mut times = NestTimes::default();
            for (tid, time) in reference.iter().flat_map(|&it| self.times(it, pool, scope)) {
                self.activities
                    .enter_sections(&mut times, tid, time, is_running);
            }
            times
                .values_mut()
                .for_each(|it| *it /= reference.len() as f64);
            Rc::new(times)
        };
        let key = ((reference.clone(), pool, scope), is_running);
        known.entry(key).or_insert_with(find).clone()
    }

    fn ledger(&self, index: usize, pool: Pool, scope: Scope) -> (f64, Ledger) {
        let mut ledger = Ledger::default();
        for (tid, time) in self.times(index, pool, scope) {
            self.activities.enter(&mut ledger, tid, time);
        }
        let frame = &self.activities.profile.timeline.frames[index];
        match scope {
            Scope::Whole | Scope::Process => ((frame.end - frame.start) as f64, ledger),
            Scope::Path(_) | Scope::Gap => (ledger.length, ledger),
        }
    }

    /// What the scope takes of the frame with this index.
    fn times(&self, index: usize, pool: Pool, scope: Scope) -> Vec<(Tid, Range<Time>)> {
        let threads = &self.activities.threads;
        let frame = &self.activities.profile.timeline.frames[index];
        let all_of = |tids: &[Tid]| {
            tids.iter()
                .map(|&it| (it, frame.start..frame.end))
                .collect()
        };
        match scope {
            Scope::Whole => all_of(&threads.members(pool)),
            Scope::Process => all_of(threads.siblings(threads.members(pool)[0])),
            Scope::Path(_) | Scope::Gap => {
                let pieces = self.pieces(index, scope).into_iter();
                let times = pieces.filter_map(|it| Some((it.tid?, it.start..it.end)));
                times.filter(|it| threads.pool(it.0) == pool).collect()
            }
        }
    }
}
