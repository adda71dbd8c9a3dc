//! The question to gfxinfo, and what its answer needs beyond parsing.

use std::collections::BTreeMap;

use frameperf_frames::{FrameStats, Gap};

use crate::script::Script;
use crate::units::MS;

const ANSWERED: &str = "frameperf-answered ";
/// `/proc/uptime` is cut to this.
const UPTIME_STEP_MS: u64 = 10;

/// The answer ends with the boot clock's time.
pub fn question(package: &str) -> Script {
    let ask = "dumpsys gfxinfo {} framestats; read t x </proc/uptime; echo; echo {}$t";
    Script::code(ask, &[package, ANSWERED])
}

/// The monotonic clock and the boot clock when the dump began, in milliseconds.
fn heading(answer: &str) -> Option<(u64, u64)> {
    let line = answer.lines().find_map(|it| it.strip_prefix("Uptime: "))?;
    let (monotonic, boot) = line.split_once(" Realtime: ")?;
    Some((monotonic.parse().ok()?, boot.parse().ok()?))
}

pub fn time_suspended(answer: &str) -> Option<i64> {
    let (monotonic, boot) = heading(answer)?;
    (boot as i64)
        .checked_sub(monotonic as i64)?
        .checked_mul(MS as i64)
}

/// When the app can have been busy with this answer.
pub fn time_of_poll(answer: &str) -> Option<Gap> {
    let (monotonic, boot) = heading(answer)?;
    let seconds = answer.lines().find_map(|it| it.strip_prefix(ANSWERED));
    let answered = seconds.and_then(|it| it.parse::<f64>().ok());
    let length = answered.map_or(0, |it| ((it * 1e3).round() as u64).saturating_sub(boot));
    let end = monotonic.checked_add(length)?.checked_add(UPTIME_STEP_MS)?;
    Some(Gap {
        start: monotonic.checked_mul(MS)?,
        end: end.checked_mul(MS)?,
    })
}

/// Before Android 12, rows do not state the display's period. Each gets the one of the poll that
/// first saw it. By intended vsync.
#[derive(Default)]
pub struct Periods(BTreeMap<u64, u64>);

impl Periods {
    pub fn fill_in(&mut self, rows: &mut [FrameStats], period_now: u64) {
        let known = std::mem::take(&mut self.0);
        for row in rows.iter_mut().filter(|row| row.interval == 0) {
            row.interval = *known.get(&row.intended_vsync).unwrap_or(&period_now);
            self.0.insert(row.intended_vsync, row.interval);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_lasts_from_its_heading_to_the_tick_after_its_end() {
        let answer = "Uptime: 60104 Realtime: 100104\nrows\n\nframeperf-answered 100.13\n";
        let (start, end) = (60_104 * MS, 60_140 * MS);
        assert_eq!(time_of_poll(answer), Some(Gap { start, end }));
        assert_eq!(time_suspended(answer), Some(40_000 * MS as i64));
        assert_eq!(time_of_poll("No process found for: a\n"), None);
    }

    #[test]
    fn a_row_keeps_the_period_of_the_poll_that_first_saw_it() {
        let mut periods = Periods::default();
        let mut poll = |vsyncs: [u64; 2], period| {
            let mut rows = vsyncs.map(|intended_vsync| FrameStats {
                intended_vsync,
                ..FrameStats::default()
            });
            periods.fill_in(&mut rows, period);
            rows.map(|row| row.interval)
        };
        assert_eq!(poll([1, 2], 16), [16, 16]);
        assert_eq!(poll([2, 3], 8), [16, 8]);
        assert_eq!(poll([3, 4], 16), [8, 16]);
    }
}
