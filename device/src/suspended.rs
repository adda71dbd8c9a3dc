//! How long a device has been suspended, which is how far its boot clock is ahead of the samples'.
//!
//! No file that the shell may read tells it. gfxinfo's heading does, but each call of gfxinfo thaws
//! every frozen app.

use anyhow::Result;

use crate::device::{Device, android};
use crate::recorder::{OWN_NAME, find_own};
use crate::script::Script;
use crate::units::MS;

impl Device {
    /// From our recorder if this installation has one for the device, or else from the alarm service.
    pub(crate) fn time_suspended(&self) -> Result<Option<u64>> {
        if let Some(program) = self.arch().and_then(find_own) {
            let ask = Script::new([&self.install(&program, OWN_NAME)?, "--time-suspended"]);
            if let Ok(time) = self.shell(&ask)?.text.parse() {
                return Ok(Some(time));
            }
        }
        if self.api_level < android::V9 {
            return Ok(None);
        }
        let ask = Script::code("dumpsys alarm | grep Runtime", &[]);
        Ok(in_alarm_dump(&self.shell(&ask)?.text))
    }
}

/// The dump has system_server's age on both clocks. A device does not sleep before that starts,
/// unless it has started anew.
fn in_alarm_dump(text: &str) -> Option<u64> {
    let age = |label| {
        let (_, rest) = text.split_once(label)?;
        milliseconds(rest.split_whitespace().next()?)
    };
    let (all, awake) = (age("uptime (elapsed):")?, age("uptime (uptime):")?);
    let time = all.saturating_sub(awake).checked_mul(MS)?;
    (!text.contains("Runtime restarted")).then_some(time)
}

/// Android's form of a duration: `+1d2h3m4s5ms`.
fn milliseconds(text: &str) -> Option<u64> {
    let (mut rest, mut total) = (text.strip_prefix('+')?.strip_suffix("ms")?, 0u64);
    for (unit, seconds) in [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)] {
        if let Some((count, smaller)) = rest.split_once(unit) {
            total += u64::from(count.parse::<u32>().ok()?) * seconds * 1000;
            rest = smaller;
        }
    }
    total.checked_add(rest.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alarm_service_tells_it_unless_the_runtime_restarted() {
        let ages =
            "  Runtime uptime (elapsed): +1d0h3m4s5ms\n  Runtime uptime (uptime): +2m1s900ms";
        assert_eq!(in_alarm_dump(ages), Some(86_462_105 * MS));
        let restarted = format!("RuntimeStarted=2024-01-01  (Runtime restarted)\n{ages}");
        assert_eq!(in_alarm_dump(&restarted), None);
        assert_eq!(in_alarm_dump("Can't find service: alarm"), None);
    }
}
