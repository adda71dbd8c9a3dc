//! Shares the chance of a false alarm among thousands of tests: a weighted Bonferroni correction.
//!
//! Large amounts get more of the chance. Their weight is their size on both sides together, which
//! says nothing about the difference, so the overall chance still holds.

/// The most that the chance may be of any finding at all between equal programs.
pub const FALSE_ALARMS: f64 = 0.015;
/// The part of a family's chance that is shared equally, so that small things can be found too.
const EVEN_PART: f64 = 0.2;

/// Shares a family's chance among its tests.
pub(super) fn share_out(chance: f64, weights: &[f64]) -> Vec<f64> {
    let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let even = EVEN_PART / weights.len() as f64;
    let share = |weight: &f64| chance * (even + (1.0 - EVEN_PART) * weight / sum);
    weights.iter().map(share).collect()
}

/// The weight of an amount that includes callees. Outer frames mostly repeat the total's test.
pub(super) fn nested_weight(size: f64, whole: f64) -> f64 {
    size * (1.0 - size / whole.max(f64::MIN_POSITIVE)).max(0.1)
}
