//! From the log's times to the samples' clock.
//!
//! The log is on the wall clock, and `logcat -v monotonic` only guesses from the kernel's log, which
//! the shell may not read. So the wall clock is measured against the boot clock at a tick of
//! `/proc/uptime`, and the boot clock is ahead of the monotonic one by the time spent suspended.

use anyhow::Result;

use crate::device::Device;
use crate::script::Script;
use crate::units::MS;

const SECOND: u64 = 1000 * MS;
/// Every time zone is a multiple of this away from UTC.
const ZONE_STEP: u64 = 15 * 60 * SECOND;
/// How long before the reading a time may lie.
const SLACK: u64 = 10 * SECOND;

/// Prints wall times before and after each of five ticks. The loop starts no program.
const READ: &str = "for i in 1 2 3 4 5; do p=$EPOCHREALTIME; read a x </proc/uptime || break; \
    while t=$EPOCHREALTIME; read b x </proc/uptime && [ $a = $b ]; do p=$t; done; \
    echo tick $p $EPOCHREALTIME $b; done";

/// One instant on both clocks.
#[derive(Debug, PartialEq, Eq)]
pub struct Clocks {
    wall: u64,
    monotonic: u64,
}

impl Clocks {
    pub fn read(device: &Device) -> Result<Option<Clocks>> {
        let Some(suspended) = device.time_suspended()? else {
            return Ok(None);
        };
        let ticks = device.shell(&Script::code(READ, &[]))?.text;
        Ok(Clocks::parse(&ticks, suspended))
    }

    fn parse(text: &str, suspended: u64) -> Option<Clocks> {
        let mut ticks = Vec::new();
        for line in text.lines() {
            if let ["tick", before, after, boot] = Vec::from_iter(line.split_whitespace())[..] {
                let (before, after) = (nanoseconds(before)?, nanoseconds(after)?);
                let width = after.checked_sub(before)?;
                ticks.push((width, before + width / 2, nanoseconds(boot)?));
            }
        }
        let (_, wall, boot) = ticks.into_iter().min()?;
        let monotonic = boot.checked_sub(suspended)?;
        Some(Clocks { wall, monotonic })
    }

    /// For a local time, counted from its full hour, that comes soon after the reading.
    pub fn monotonic(&self, local: u64) -> u64 {
        let passed = (local + SLACK + ZONE_STEP - self.wall % ZONE_STEP) % ZONE_STEP;
        (self.monotonic + passed).saturating_sub(SLACK)
    }
}

/// Seconds with a fraction.
pub fn nanoseconds(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.')?;
    let fraction: u32 = format!("{fraction:0<9}").get(..9)?.parse().ok()?;
    Some(u64::from(whole.parse::<u32>().ok()?) * SECOND + u64::from(fraction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sharpest_tick_counts_in_any_time_zone() {
        // 14:59 past a full hour of UTC, on a device that has slept for 40 s.
        let said = "tick 3600898.000000 3600898.009000 99.01\n\
                    tick 3600898.999900 3600899.000100 100.00";
        let clocks = Clocks::parse(said, 40 * SECOND).unwrap();
        for minute in [15, 45, 0] {
            let local = minute * 60 * SECOND + 1500 * MS;
            assert_eq!(clocks.monotonic(local), 62_500 * MS);
        }
        assert_eq!(Clocks::parse("tick 5.00", 0), None);
    }
}
