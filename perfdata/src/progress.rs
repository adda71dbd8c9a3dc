//! How far reading has come, for another thread to show.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const STEPS_IN_A_PASS: u64 = 1000;

/// Clones share one count.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// How many times the records have been gone through: 1.5 is halfway through the second pass.
    pub fn passes(&self) -> f64 {
        self.0.load(Ordering::Relaxed) as f64 / STEPS_IN_A_PASS as f64
    }

    pub(crate) fn begin_pass(&self) -> Pass<'_> {
        Pass {
            steps: &self.0,
            start: self.0.load(Ordering::Relaxed),
        }
    }
}

/// Counts as complete when dropped.
pub(crate) struct Pass<'a> {
    steps: &'a AtomicU64,
    start: u64,
}

impl Pass<'_> {
    /// Cheap, but not meant for every record.
    pub fn reach(&self, done: usize, total: usize) {
        let steps = done.min(total) as u64 * STEPS_IN_A_PASS / total.max(1) as u64;
        self.steps.store(self.start + steps, Ordering::Relaxed);
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.reach(1, 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_add_up() {
        let progress = Progress::default();
        progress.begin_pass().reach(0, 0);
        let second = progress.begin_pass();
        second.reach(1, 4);
        assert_eq!(progress.clone().passes(), 1.25);
    }
}
