//! The threads of a profile, and the pools that they form.

use frameperf_profile::{Id, Pid, Profile, Thread, Tid};
use rustc_hash::FxHashMap;

const UNKNOWN: &str = "unknown";

/// Threads whose names differ only in a last number, any of which may get a job. A pool goes by
/// its first thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pool(Tid);

pub struct Threads<'a> {
    profile: &'a Profile,
    /// Each thread under its last name.
    rows: FxHashMap<Tid, Id<Thread>>,
    pools: FxHashMap<Tid, Pool>,
    members: FxHashMap<Pool, Vec<Tid>>,
    by_process: FxHashMap<Pid, Vec<Tid>>,
}

impl<'a> Threads<'a> {
    /// Each group of threads that make frames stays `apart`: unnamed threads all have their program's name.
    pub fn new(profile: &'a Profile, apart: &[Vec<Tid>]) -> Self {
        let rows: FxHashMap<_, _> = profile
            .threads
            .iter()
            .map(|(id, it)| (it.tid, id))
            .collect();
        let mut threads = Self {
            profile,
            rows,
            pools: FxHashMap::default(),
            members: FxHashMap::default(),
            by_process: FxHashMap::default(),
        };
        let apart = FxHashMap::from_iter(
            apart
                .iter()
                .flat_map(|group| group.iter().map(|&tid| (tid, Pool(group[0])))),
        );
        let mut firsts = FxHashMap::default();
        for (_, thread) in profile
            .threads
            .iter()
            .filter(|it| threads.rows[&it.1.tid] == it.0)
        {
            let pool = match apart.get(&thread.tid) {
                Some(&pool) => pool,
                None if thread.is_main() || thread.name == UNKNOWN => Pool(thread.tid),
                None => *firsts
                    .entry((thread.pid, stem(&thread.name)))
                    .or_insert(Pool(thread.tid)),
            };
            threads.pools.insert(thread.tid, pool);
            threads.members.entry(pool).or_default().push(thread.tid);
            threads
                .by_process
                .entry(thread.pid)
                .or_default()
                .push(thread.tid);
        }
        threads
    }

    pub fn row(&self, tid: Tid) -> Option<Id<Thread>> {
        self.rows.get(&tid).copied()
    }

    pub fn pool(&self, tid: Tid) -> Pool {
        self.pools.get(&tid).copied().unwrap_or(Pool(tid))
    }

    pub fn members(&self, pool: Pool) -> Vec<Tid> {
        self.members
            .get(&pool)
            .cloned()
            .unwrap_or_else(|| vec![pool.0])
    }

    /// All threads of the process that this one belongs to.
    pub fn siblings(&self, tid: Tid) -> &[Tid] {
        let pid = self.row(tid).map(|it| self.profile.threads[it].pid);
        pid.and_then(|it| self.by_process.get(&it))
            .map_or(&[], Vec::as_slice)
    }

    pub fn known_name(&self, tid: Tid) -> Option<&'a str> {
        let recorded = self.row(tid).map(|it| &self.profile.threads[it].name);
        let traced = self.profile.capture.thread_names.get(&tid.0);
        Some(recorded.filter(|it| *it != UNKNOWN).or(traced)?)
    }

    pub fn name(&self, tid: Tid) -> String {
        (self.known_name(tid)).map_or_else(|| format!("tid {tid}"), str::to_owned)
    }

    /// Whether a thread only has the name that it inherited from its process's first.
    fn is_unnamed(&self, tid: Tid) -> bool {
        let thread = self.row(tid).map(|it| &self.profile.threads[it]);
        thread.is_some_and(|it| !it.is_main() && self.name(it.pid.main_thread()) == self.name(tid))
    }

    /// A name that tells it from the process's other threads.
    pub fn label(&self, tid: Tid) -> String {
        if self.is_unnamed(tid) {
            format!("tid {tid}")
        } else {
            self.name(tid)
        }
    }

    /// The name of a thread's process, if that is known and is not the `other` thread's.
    pub fn foreign_process(&self, tid: Tid, other: Tid) -> Option<&str> {
        let [thread, other] = [tid, other].map(|it| Some(&self.profile.threads[self.row(it)?]));
        let thread = thread.filter(|it| it.process_name != UNKNOWN)?;
        (thread.pid != other?.pid).then_some(&thread.process_name)
    }

    /// Such as `Worker *`.
    pub fn title(&self, pool: Pool) -> String {
        if self.is_unnamed(pool.0) {
            return format!("another {} thread", self.name(pool.0));
        }
        let first = self.name(pool.0);
        match self
            .members(pool)
            .into_iter()
            .all(|it| self.name(it) == first)
        {
            true => first,
            false => format!("{}*", stem(&first)),
        }
    }
}

fn stem(name: &str) -> &str {
    // Binder numbers its threads in hexadecimal, as in `binder:1234_A`.
    let is_binder = name.to_ascii_lowercase().contains("binder:");
    name.trim_end_matches(|it: char| it.is_ascii_digit() || is_binder && it.is_ascii_hexdigit())
}
