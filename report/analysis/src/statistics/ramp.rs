//! Limits that let a result fade in, so that a small change of input never flips it.

/// 0 up to `low`, 1 from `high`, and a straight line between them.
pub fn ramp(value: f64, low: f64, high: f64) -> f64 {
    ((value - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}
