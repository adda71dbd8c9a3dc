//! What one pool of threads ran on the paths of some late frames.

use std::rc::Rc;

use frameperf_profile::{Function, Id, Stack};
use rustc_hash::FxHashMap;

use crate::activity::{Activities, Calls, Code, Ran, Usual};
use crate::statistics::MIN_SMOOTH_FRAMES;

/// So many standard errors set a gain apart from chance.
const BEYOND_CHANCE: f64 = 3.0;

/// A function's time in one case, in nanoseconds over all its frames.
#[derive(Debug, Clone)]
pub struct Claim {
    pub function: Id<Function>,
    /// The calls that lead to the place in the function with the most time.
    pub site: Id<Stack>,
    /// The app's innermost function under that place.
    pub innermost: Id<Function>,
    pub spent: f64,
    pub expected: f64,
    /// Whether the time may be a neighbouring frame's.
    pub is_in_doubt: bool,
}

/// The samples that have one stack.
pub(super) struct Hit {
    pub stack: Id<Stack>,
    pub calls: Rc<Calls>,
    pub time: f64,
}

pub struct Case<'a> {
    /// `None` where all time counts, and not only what is unusual.
    pub(super) usual: Option<&'a Usual>,
    /// What is usual on all threads together, which is seldom needed.
    pub(super) everywhere: Box<dyn Fn() -> Rc<Usual> + 'a>,
    /// How many ordinary frames' worth of work the frames may hold.
    allowance: f64,
    /// The least gain that matters.
    least: f64,
    period: f64,
    pub(super) hits: Vec<Hit>,
    /// The functions with a gain that matters and is beyond chance, with all their time.
    pub(super) suspects: FxHashMap<Id<Function>, f64>,
}

impl<'a> Case<'a> {
    pub fn new(
        activities: &Activities,
        samples: &[Ran],
        usual: Option<&'a Usual>,
        everywhere: impl Fn() -> Rc<Usual> + 'a,
        allowance: f64,
        least: f64,
    ) -> Self {
        let mut stacks: FxHashMap<Id<Stack>, f64> = FxHashMap::default();
        if usual.is_none_or(|it| it.frames >= MIN_SMOOTH_FRAMES as f64) {
            samples
                .iter()
                .for_each(|it| *stacks.entry(it.stack).or_default() += it.nanoseconds);
        }
        let hits = stacks.into_iter().map(|(stack, time)| Hit {
            stack,
            calls: activities.code.calls(stack),
            time,
        });
        let mut case = Self {
            usual,
            everywhere: Box::new(everywhere),
            allowance,
            least,
            period: activities.period,
            // A collection is a cause of its own, and not the fault of whoever set it off.
            hits: hits.filter(|it| !it.calls.collects_garbage()).collect(),
            suspects: FxHashMap::default(),
        };
        case.find_suspects();
        case
    }

    pub(super) fn expected(&self, function: Id<Function>) -> f64 {
        self.usual
            .map_or(0.0, |it| it.time_in(function) * self.allowance)
    }

    /// Of all functions together.
    pub(super) fn expected_in_all(&self) -> f64 {
        self.usual.map_or(0.0, |it| it.running * self.allowance)
    }

    pub(super) fn gain(&self, function: Id<Function>) -> Option<f64> {
        Some(self.suspects.get(&function)? - self.expected(function))
    }

    /// Takes a suspect's samples out of the case, and adds the time of its callees to `served`.
    pub(super) fn set_aside(
        &mut self,
        code: &Code,
        function: Id<Function>,
        served: &mut FxHashMap<Id<Function>, f64>,
    ) -> Option<Claim> {
        let spent = *self.suspects.get(&function)?;
        let own = self
            .hits
            .extract_if(.., |it| it.calls.functions.contains(&function));
        let mut sites: FxHashMap<_, (f64, Id<Function>)> = FxHashMap::default();
        for hit in own {
            let callees = hit
                .calls
                .functions
                .iter()
                .skip_while(|it| **it != function)
                .skip(1);
            callees.for_each(|&it| *served.entry(it).or_default() += hit.time);
            let site = code
                .outwards(hit.stack)
                .find(|&it| code.function(it) == function)?;
            sites.entry(site).or_insert((0.0, hit.calls.place)).0 += hit.time;
        }
        self.find_suspects();
        let (site, (_, innermost)) = sites.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        Some(Claim {
            function,
            site,
            innermost,
            spent,
            expected: self.expected(function),
            is_in_doubt: false,
        })
    }

    fn find_suspects(&mut self) {
        let mut spent: FxHashMap<Id<Function>, f64> = FxHashMap::default();
        for hit in &self.hits {
            hit.calls
                .functions
                .iter()
                .for_each(|&it| *spent.entry(it).or_default() += hit.time);
        }
        spent.retain(|&function, time| {
            let (spread, known) = self.usual.map_or((0.0, f64::INFINITY), |it| {
                (it.variance_of(function), it.frames)
            });
            // Even a function that never varies gains or loses a part of a sample at each end.
            let variance = (spread + self.period * self.period / 4.0) * self.allowance;
            let error = (variance * (1.0 + self.allowance / known)).sqrt();
            *time - self.expected(function) >= self.least.max(BEYOND_CHANCE * error)
        });
        self.suspects = spent;
    }
}
