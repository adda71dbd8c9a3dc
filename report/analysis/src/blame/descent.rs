//! One walk from the root to the most specific function that explains the most time.

use frameperf_profile::{Function, Id};
use rustc_hash::FxHashMap;

use super::case::{Case, Hit};
use crate::activity::{Activities, Role};

/// The share of a function's gain at which one callee is named in its place.
const NEARLY_ALL: f64 = 0.8;
/// The same for a function that every frame goes through.
const MUCH: f64 = 0.4;
/// Fewer samples in the whole run name no one.
const FEWEST_SAMPLES: f64 = 4.0;

/// A hit of some case, and how many of its calls the walk has passed.
type Position<'a> = (usize, &'a Hit, usize);

pub struct Descent<'a> {
    activities: &'a Activities<'a>,
    cases: &'a [Case<'a>],
    /// The time of each suspect, in the cases in which it is one.
    spent: FxHashMap<Id<Function>, f64>,
    /// The time of each function under the culprits that were found before.
    served: &'a FxHashMap<Id<Function>, f64>,
}

impl<'a> Descent<'a> {
    pub fn new(
        activities: &'a Activities<'a>,
        cases: &'a [Case<'a>],
        served: &'a FxHashMap<Id<Function>, f64>,
    ) -> Self {
        let mut spent: FxHashMap<Id<Function>, f64> = FxHashMap::default();
        for (&function, time) in cases.iter().flat_map(|it| &it.suspects) {
            *spent.entry(function).or_default() += time;
        }
        spent.retain(|_, time| *time >= FEWEST_SAMPLES * activities.period);
        Self {
            activities,
            cases,
            spent,
            served,
        }
    }

    /// The function at which the walk ends, and whether it is to blame. `None` without suspects.
    pub fn end(&self) -> Option<(Id<Function>, bool)> {
        let open = self
            .cases
            .iter()
            .enumerate()
            .filter(|it| !it.1.suspects.is_empty());
        let mut positions: Vec<Position> = open
            .flat_map(|(case, it)| it.hits.iter().map(move |hit| (case, hit, 0)))
            .collect();
        let mut caller = None;
        loop {
            let mut callees: FxHashMap<Id<Function>, Vec<Position>> = FxHashMap::default();
            for &(case, hit, passed) in &positions {
                if let Some(at) =
                    self.next(&self.cases[case], &hit.calls.functions[passed..], caller)
                {
                    let position = (case, hit, passed + at + 1);
                    callees
                        .entry(hit.calls.functions[passed + at])
                        .or_default()
                        .push(position);
                }
            }
            let gains = callees
                .into_iter()
                .map(|(callee, below)| (self.gain(callee, &below), callee, below));
            let best = gains.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
            match (caller, best) {
                (None, best) => (_, caller, positions) = best.map(|it| (it.0, Some(it.1), it.2))?,
                (Some(function), Some((gain, callee, below)))
                    if self.says_more(function, callee, gain, &below) =>
                {
                    (caller, positions) = (Some(callee), below);
                }
                (Some(function), best) => {
                    let is_spread = best.is_none_or(|it| !self.is_shared(function, it.1, &it.2));
                    return Some((function, self.is_to_blame(function, is_spread, &positions)));
                }
            }
        }
    }

    fn role(&self, function: Id<Function>) -> Role {
        self.activities.code.role(function)
    }

    fn is_named(&self, function: Id<Function>) -> bool {
        self.activities.profile.functions[function].is_resolved
    }

    fn is_delimited(&self, function: Id<Function>) -> bool {
        self.activities.profile.functions[function].is_delimited
    }

    /// The place in `calls` of the next suspect that may say more than `caller`.
    fn next(
        &self,
        case: &Case,
        calls: &[Id<Function>],
        caller: Option<Id<Function>>,
    ) -> Option<usize> {
        let find = |calls: &[Id<Function>], wanted: &dyn Fn(Id<Function>) -> bool| {
            calls.iter().position(|it| {
                wanted(*it) && case.suspects.contains_key(it) && self.spent.contains_key(it)
            })
        };
        let Some(caller) = caller else {
            return find(calls, &|_| true);
        };
        let is_routine = case.usual.is_none_or(|it| it.runs(caller));
        let is_own = self.role(caller) == Role::Own;
        let is_trunk = is_routine || matches!(self.role(caller), Role::Entry | Role::Tool);
        let is_stripped = calls
            .first()
            .is_some_and(|&it| self.role(it) == Role::Own && !self.is_named(it));
        // The app's code says more than a library that it calls, unless it has no names.
        let takes_library = is_trunk && (!is_own || !self.is_named(caller) || is_stripped);
        let is_in_library = self.role(caller) == Role::Library;
        // A mere address at the end of a stack is one of many in its function.
        let ends_in_address = calls.last().is_some_and(|&it| !self.is_delimited(it));
        let places = &calls[..calls.len() - usize::from(ends_in_address)];
        find(calls, &|it| {
            self.is_named(it) && matches!(self.role(it), Role::Own | Role::Entry)
        })
        .or_else(|| {
            find(calls, &|it| {
                (takes_library || is_in_library)
                    && self.is_named(it)
                    && self.role(it) == Role::Library
            })
        })
        // A stripped function counts like a named one. The mere place of a call says more than `main`.
        .or_else(|| {
            find(places, &|it| {
                (is_trunk || self.is_delimited(it))
                    && !self.is_named(it)
                    && self.role(it) == Role::Own
            })
        })
        .or_else(|| {
            find(places, &|it| {
                takes_library && self.role(it) == Role::Library
            })
        })
    }

    /// The part of a function's gain that lies at these positions.
    fn gain(&self, function: Id<Function>, positions: &[Position]) -> f64 {
        let part = |&(case, hit, _): &Position| {
            let case = &self.cases[case];
            Some(hit.time * case.gain(function)? / case.suspects[&function])
        };
        positions.iter().filter_map(part).sum()
    }

    fn cases_of(&self, positions: &[Position]) -> impl Iterator<Item = &Case<'a>> {
        let cases = Vec::from_iter(positions.chunk_by(|a, b| a.0 == b.0).map(|it| it[0].0));
        cases.into_iter().map(|it| &self.cases[it])
    }

    fn is_routine(&self, function: Id<Function>, positions: &[Position]) -> bool {
        let votes = self
            .cases_of(positions)
            .map(|it| it.usual.is_none_or(|it| it.runs(function)));
        votes.map(|it| if it { 1 } else { -1 }).sum::<i64>() >= 0
    }

    /// Whether other code uses the callee too, so that it tells only how the time was spent.
    fn is_shared(&self, caller: Id<Function>, callee: Id<Function>, below: &[Position]) -> bool {
        let usual = |function| {
            self.cases_of(below)
                .map(|it| it.expected(function))
                .sum::<f64>()
        };
        let here: f64 = below.iter().map(|it| it.1.time).sum();
        let least = match self.cases_of(below).all(|it| it.usual.is_none()) {
            true => 0.98,
            false if self.is_routine(caller, below) => 0.0,
            false => 0.75,
        };
        let least = least * (self.spent[&callee] + self.served.get(&callee).unwrap_or(&0.0));
        // The caller may also be reached another way, as a job is on a worker and on a thread that helps.
        let in_all = || {
            let cases = self
                .cases
                .iter()
                .filter(|it| it.suspects.contains_key(&callee));
            let has_both = |it: &&Hit| {
                [caller, callee]
                    .iter()
                    .all(|function| it.calls.functions.contains(function))
            };
            cases
                .flat_map(|it| &it.hits)
                .filter(has_both)
                .map(|it| it.time)
                .sum::<f64>()
        };
        let on_other_threads = || {
            let usual = self.cases_of(below).next().map(|it| (it.everywhere)());
            usual.is_some_and(|it| it.runs(callee) && it.time_in(callee) > 2.0 * it.time_in(caller))
        };
        usual(callee) > usual(caller)
            || here < least && in_all() < least
            || !self.is_routine(caller, below) && on_other_threads()
    }

    fn says_more(
        &self,
        caller: Id<Function>,
        callee: Id<Function>,
        gain: f64,
        below: &[Position],
    ) -> bool {
        let of_caller: f64 = self.cases_of(below).filter_map(|it| it.gain(caller)).sum();
        let least = if self.is_routine(caller, below) {
            MUCH
        } else {
            NEARLY_ALL
        };
        // A library or stripped code that calls back into the app is only a passage.
        let is_passage = matches!(self.role(caller), Role::Entry | Role::Tool)
            || !self.is_named(caller) && self.is_named(callee) && gain >= MUCH * of_caller;
        is_passage || gain >= least * of_caller && !self.is_shared(caller, callee, below)
    }

    /// Where all code ran slower, as on a hot phone, no function is to blame.
    fn is_to_blame(&self, function: Id<Function>, is_spread: bool, positions: &[Position]) -> bool {
        if matches!(self.role(function), Role::Entry | Role::Tool) {
            return false;
        }
        let [mut spent, mut expected, mut rest, mut expected_rest] = [0.0; 4];
        for case in self.cases_of(positions) {
            let is_routine = |hit: &&Hit| {
                case.usual
                    .is_some_and(|it| it.time_in(hit.calls.place) > 0.0)
            };
            let others = case
                .hits
                .iter()
                .filter(|it| !it.calls.functions.contains(&function));
            rest += others.filter(is_routine).map(|it| it.time).sum::<f64>();
            spent += case.suspects[&function];
            expected += case.expected(function);
            expected_rest += case.expected_in_all() - case.expected(function);
        }
        if expected == 0.0 {
            return true;
        }
        if expected_rest < expected / 10.0 {
            // A mere address is a place in a function, and its callee may be another in the same.
            let is_inside = |&&(_, hit, passed): &&Position| {
                hit.calls.place == function
                    || !self.is_delimited(hit.calls.place)
                        && passed + 1 >= hit.calls.functions.len()
            };
            let inside = positions.iter().filter(is_inside);
            return !is_spread || inside.map(|it| it.1.time).sum::<f64>() >= spent / 2.0;
        }
        spent / expected - 1.0 > 2.0 * (rest / expected_rest - 1.0)
    }
}
