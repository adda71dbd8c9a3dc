//! When this machine and its processes started, to tell their files from older ones.

use std::fs;
use std::time::{Duration, SystemTime};

/// `/proc` counts in hundredths of a second on every architecture that we read.
const TICK: Duration = Duration::from_millis(10);

pub fn boot_time() -> Option<SystemTime> {
    let now = SystemTime::now();
    let uptime = fs::read_to_string("/proc/uptime").ok()?;
    let seconds = uptime.split(' ').next()?.parse().ok()?;
    now.checked_sub(Duration::try_from_secs_f64(seconds).ok()?)
}

/// Errs early, as the times of files do. `None` if no such process runs.
pub fn process_start(pid: u32) -> Option<SystemTime> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)?..]).ok()?;
    let ticks: u64 = after_name.split(' ').nth(20)?.parse().ok()?;
    boot_time()?.checked_add(TICK.mul_f64(ticks.saturating_sub(2) as f64))
}
