//! atrace at work beside the recorder.
//!
//! As with the recorder, a shell's input is the lifeline: when it ends, for whatever reason, the
//! shell stops atrace and saves the trace on the device.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use frameperf_frames::Capture;

use crate::layout::{TRACE, TRACE_PART};
use crate::process::{Heard, Process};
use crate::script::{Script, split_status};
use crate::session::Session;
use crate::units::MS;
use crate::wait::wait_until;
use crate::{interrupt, settings};

const CATEGORIES: [&str; 4] = ["view", "gfx", "dalvik", "sched"];
/// For each CPU. When it is full, the oldest events go.
const BUFFER_KB: &str = "16384";
const PATIENCE: Duration = Duration::from_secs(60);
const STARTED: &str = "frameperf-tracing";
/// A start that fails halfway is stopped too. The trace's first line names its clock.
const TRACING: &str = "trap '' HUP PIPE; part={}; cat /dev/null > $part || exit; \
    {} </dev/null && echo {} && { cat /sys/kernel/tracing/trace_clock || \
    cat /sys/kernel/debug/tracing/trace_clock || echo; } 2>/dev/null > $part; \
    [ -s $part ] && read line; {} </dev/null >> $part 2>/dev/null; mv $part {}";
/// Readings of the two clocks differ by their rounding, and by the time between them.
const SAME_OFFSET: i64 = 2 * MS as i64;

/// Stops atrace when dropped.
pub struct Tracer(Process);

impl Tracer {
    pub fn start(session: &mut Session, package: &str) -> Result<Tracer> {
        let device = session.device.clone();
        let tags = device.property(settings::ATRACE[0].name())?;
        ensure!(
            tags.trim_start_matches(['0', 'x']).is_empty(),
            "another trace is under way on {}; end it (`adb shell atrace --async_stop`), or leave \
             out --atrace",
            device.serial
        );
        // atrace refuses to start if one category is beyond this kernel or this user.
        let offered = Script::new(["atrace", "--list_categories"]);
        let offered = device.require("run atrace", &offered)?;
        let is_offered = |name: &&str| {
            let mut lines = offered.lines();
            lines.any(|line| line.split_whitespace().next() == Some(name))
        };
        // Old versions apply their options when they stop too, and would shrink the buffer.
        let [start, stop] = ["--async_start", "--async_stop"].map(|verb| {
            let words = ["atrace", verb, "-b", BUFFER_KB, "-a", package].into_iter();
            Script::new(words.chain(CATEGORIES.into_iter().filter(is_offered)))
        });
        for setting in settings::ATRACE {
            session.remember(setting)?;
        }
        let [part, started, trace] = [TRACE_PART, STARTED, TRACE].map(|it| Script::new([it]));
        let script = Script::around(TRACING, &[&part, &start, &started, &stop, &trace]);
        let tracer = Tracer(device.spawn_shell(&script)?);
        let mut said = String::new();
        loop {
            match tracer.0.listen(PATIENCE) {
                Heard::Line(line) if line.ends_with(STARTED) => return Ok(tracer),
                Heard::Line(line) if split_status(&line).is_none() => said.extend([&line, "\n"]),
                _ => bail!(device.failure("start atrace", &said)),
            }
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.0.wind_up(PATIENCE);
    }
}

/// The trace that the device holds, if any, on the samples' clock.
pub fn fetch(session: &mut Session, suspended: Vec<i64>) -> Result<Option<Capture>> {
    let device = session.device.clone();
    let is_saved = wait_until(PATIENCE.as_secs(), || {
        interrupt::check()?;
        device.succeeds(&Script::code("[ ! -e {} ]", &[TRACE_PART]))
    })?;
    if !is_saved {
        device.warn("atrace did not finish; stop it with `adb shell atrace --async_stop`");
        return device.remove(TRACE_PART).map(|()| None);
    }
    if !device.succeeds(&Script::code("[ -s {} ]", &[TRACE]))? {
        return Ok(None);
    }
    let local = tempfile::NamedTempFile::new()?.into_temp_path();
    if !session.pull_protected(TRACE, &local, None)? {
        device.warn(format!("the trace is left out: cannot pull {TRACE}"));
        return Ok(None);
    }
    let bytes = std::fs::read(&local)?;
    let (clocks, trace) = bytes.split_at(bytes.iter().position(|&it| it == b'\n').unwrap_or(0));
    let offset = clock_offset(&String::from_utf8_lossy(clocks), suspended);
    if offset.is_none() {
        device.warn("the trace's clock could not be measured, so its sections may be shifted");
    }
    let capture = Capture::parse_trace(trace, offset);
    let unread = |error: &_| device.warn(format!("the trace is left out: {error}"));
    Ok(capture.inspect_err(unread).ok())
}

/// The trace's clock less CLOCK_MONOTONIC, in nanoseconds. `None` also if the device was
/// suspended meanwhile, since no one offset is right then.
fn clock_offset(clocks: &str, mut suspended: Vec<i64>) -> Option<i64> {
    if clocks.contains("[mono]") {
        return Some(0);
    }
    suspended.sort_unstable();
    let median = *suspended.get(suspended.len() / 2)?;
    let count = suspended.len();
    suspended.retain(|it| (it - median).abs() <= SAME_OFFSET);
    // Android cuts both clocks to milliseconds at random phases, so the mean is finer than a reading.
    let excess: i64 = suspended.iter().map(|it| it - median).sum();
    let mean = median + excess / suspended.len() as i64;
    (clocks.contains("[boot]") && suspended.len() * 10 >= count * 8).then_some(mean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_depends_on_the_clock_and_ignores_a_stray_reading() {
        let in_ms = |all: &[i64]| Vec::from_iter(all.iter().map(|it| it * MS as i64));
        let readings = || in_ms(&[500, 501, 500, 540, 500]);
        assert_eq!(clock_offset("mono [boot]", readings()), Some(500_250_000));
        assert_eq!(clock_offset("[mono] boot", Vec::new()), Some(0));
        assert_eq!(clock_offset("[global] mono", readings()), None);
        assert_eq!(clock_offset("[boot]", Vec::new()), None);
        assert_eq!(clock_offset("[boot]", in_ms(&[500, 9000])), None);
    }
}
