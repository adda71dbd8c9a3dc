//! Turns one run's sample weights into readings, allowing for the samples that it lacks.

use super::missing::Correction;
use super::reading::{RUN_TO_RUN, Reading};
use super::run::Run;
use super::sum::{MS, Sum};

/// What a sampled amount covers, which decides what missing data can do to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// All samples, selected or not. Every lost sample belongs to it.
    Recording,
    Selection,
    Own,
    /// A cut stack is missing from its outer callers.
    WithCallees,
    /// A cut stack is missing from one path and added to another.
    Path,
}

pub(super) struct Sampling {
    /// To an amount per run, second or frame, in the unit of the comparison.
    scale: Correction,
    /// See [`super::missing::MissingSamples`].
    lost_factor: f64,
    lost: f64,
    throttled: f64,
    is_all_selected: bool,
    /// The weight of the cut stacks beyond the share that both sides have.
    cut: f64,
    /// The weight of the usual independent piece: a sample, or a frame that `--keep` kept.
    pub grain: f64,
    /// Whether samples may also be waits, whose lengths are exact.
    has_waits: bool,
}

impl Sampling {
    pub fn of(run: &Run, per_run: Correction, common_cut_share: f64) -> Self {
        let unit = if run.event.counts_time { MS } else { 1.0 };
        let missing = &run.missing;
        Self {
            scale: Correction {
                factor: per_run.factor * run.unselected.factor / unit,
                error: per_run.error.hypot(run.unselected.error),
            },
            lost_factor: missing.factor,
            lost: missing.lost(),
            throttled: missing.throttled,
            is_all_selected: missing.is_all_selected,
            cut: (missing.cut_share - common_cut_share).max(0.0) * run.selected_amount(),
            grain: run.period.max(run.kept_frame),
            has_waits: run.event.includes_off_cpu,
        }
    }

    /// What a sample's weight is multiplied by.
    pub fn factor(&self) -> f64 {
        self.scale.factor * self.lost_factor
    }

    pub fn read(&self, sum: Sum, scope: Scope) -> Reading {
        let value = sum.amount * self.lost_factor;
        let added = value - sum.amount;
        // The lost samples may all have been this amount's, or none of them.
        let [below, above] = [added, (self.lost - added).max(0.0)];
        let [below, above] = match scope {
            Scope::Recording => [0.0; 2],
            Scope::Selection if self.is_all_selected => [0.0; 2],
            Scope::Selection | Scope::Own => [below, above],
            Scope::WithCallees => [below, above + self.cut],
            Scope::Path => [value.min(below + self.cut), above + self.cut],
        };
        let measured = match self.has_waits {
            true => sum.squares.min(self.grain * sum.amount),
            false => sum.squares,
        };
        let reading = Reading {
            value,
            variance: measured * self.lost_factor.powi(2),
            lone_variance: sum.squares * self.lost_factor.powi(2),
            ceiling: value * RUN_TO_RUN,
            slack: [below, above + self.throttled],
            ..Reading::default()
        };
        reading.times(self.scale)
    }
}
