//! When a recording ends: on request, after its duration, or with its target.

use std::time::{Duration, Instant};

use crate::control::Control;
use crate::target::Target;

/// Batches can come every millisecond, which is too often to ask `/proc`.
const TARGET_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Stop<'a> {
    control: &'a Control,
    duration: Option<Duration>,
    last_target_check: Instant,
}

impl<'a> Stop<'a> {
    pub fn new(control: &'a Control, duration: Option<Duration>) -> Self {
        Stop {
            control,
            duration,
            last_target_check: Instant::now(),
        }
    }

    pub fn is_due(&mut self, elapsed: Duration, target: &Target) -> bool {
        self.control.is_interrupted()
            || self.duration.is_some_and(|duration| elapsed >= duration)
            || self.has_ended(target)
    }

    /// Samples do not prove that the target lives: its children inherit the events.
    fn has_ended(&mut self, target: &Target) -> bool {
        if self.last_target_check.elapsed() < TARGET_CHECK_INTERVAL {
            return false;
        }
        self.last_target_check = Instant::now();
        target.has_ended()
    }
}
