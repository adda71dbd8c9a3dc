//! Counts the flaws of the selected samples, in one pass over them.

use std::cmp::Reverse;

use frameperf_profile::{Completeness, Event, Function, Id, Library, Profile, Sample, Table};

#[derive(Debug, Clone, Default)]
pub struct Flaws {
    /// Stacks that stop short of the thread's entry point.
    pub cut_stacks: u64,
    /// Stacks whose outer frames were inferred from a neighbouring sample.
    pub joined_stacks: u64,
    /// The libraries with samples at addresses that no symbol covers, worst first.
    pub unresolved: Vec<Unresolved>,
    /// Half the width of the 95% confidence interval of a 50% share, in percentage points, for the
    /// event where it is widest. Other shares have less.
    pub sampling_error: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Unresolved {
    pub library: Id<Library>,
    pub samples: u64,
}

impl Flaws {
    /// Each sample comes with the function that it hit, and with whether it stands for a wait.
    pub(super) fn of(
        profile: &Profile,
        events: &Table<Event>,
        samples: impl Iterator<Item = ((Sample, Id<Function>), bool)>,
    ) -> Self {
        let mut flaws = Self::default();
        let mut unresolved = profile.libraries.map(|_| 0);
        let unnamed_in = (profile.functions).map(|it| (!it.is_resolved).then_some(it.library));
        let mut weights = events.map(|_| Weights::default());
        for ((sample, leaf), is_wait) in samples {
            match sample.completeness {
                Completeness::Cut | Completeness::Broken => flaws.cut_stacks += 1,
                Completeness::Joined => flaws.joined_stacks += 1,
                Completeness::Whole | Completeness::Unknown => {}
            }
            if let Some(library) = unnamed_in[leaf.index()] {
                unresolved[library.index()] += 1;
            }
            weights[sample.event.index()].add(sample.weight, is_wait);
        }
        // How often ART sampled for a method trace, if at all, is not known.
        let sampled = (weights.iter().zip(events.iter())).filter(|it| !it.1.1.is_traced);
        flaws.sampling_error = sampled.filter_map(|it| it.0.error()).reduce(f64::max);
        let libraries = profile.libraries.iter().zip(unresolved);
        let libraries = libraries.map(|((library, _), samples)| Unresolved { library, samples });
        flaws.unresolved = libraries.filter(|it| it.samples > 0).collect();
        flaws.unresolved.sort_by_key(|it| Reverse(it.samples));
        flaws
    }
}

/// Samples of unequal weight tell less than their number suggests: Kish's effective sample size.
#[derive(Default)]
struct Weights {
    sum: f64,
    sum_of_squares: f64,
}

impl Weights {
    /// A wait is timed and not sampled, so it brings no error.
    fn add(&mut self, weight: u64, is_wait: bool) {
        self.sum += weight as f64;
        if !is_wait {
            self.sum_of_squares += (weight as f64).powi(2);
        }
    }

    fn error(&self) -> Option<f64> {
        let effective_samples = self.sum.powi(2) / self.sum_of_squares;
        (self.sum > 0.0).then(|| (1.96 * 50.0 / effective_samples.sqrt()).min(50.0))
    }
}
