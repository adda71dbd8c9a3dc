//! Perfetto at work beside the recorder.
//!
//! A shell's input is the lifeline, as with the recorder. A connection over Wi-Fi can die without
//! closing, so the shell also stops Perfetto when no line has come for a quarter of a minute.

mod config;
mod dependencies;
mod trim;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use frameperf_frames::Capture;

use super::request::FrameRequest;
use crate::adb::one_line;
use crate::device::Device;
use crate::interrupt;
use crate::layout::{PERFETTO_PID, SYSTEM_TRACE};
use crate::process::{Heard, Process};
use crate::sampled::Sampled;
use crate::script::{Script, split_status};
use crate::session::Session;
use crate::wait::wait_until;

const TICK: Duration = Duration::from_millis(50);
const START_PATIENCE: Duration = Duration::from_secs(15);
const STOP_PATIENCE: Duration = Duration::from_secs(30);
const STARTED: &str = "frameperf-tracing";
/// SELinux lets Perfetto read its config from a pipe but not from our folder, and lets the shell
/// send it SIGTERM but neither SIGKILL nor signal 0. Android 12 has no `--background-wait`, so the
/// trace has started once the service has written to the file and has turned atrace's tags on.
const TRACING: &str = "command -v perfetto >/dev/null || { echo the device has none; exit 1; }; \
    trap '' HUP PIPE; f={}; exec 3<&0; \
    echo {} | base64 -d | TERM= perfetto -c - -o $f 3<&- & p=$!; echo $p > {}; \
    (while read -t 15 line <&3 && [ -n \"$line\" ]; do :; done; kill $p) >/dev/null 2>&1 & w=$!; \
    (until [ -s $f ] && getprop debug.atrace.tags.enableflags | grep -q '[1-9a-f]'; do \
    [ -d /proc/$p ] && sleep 0.1 || exit; done; echo {}) & r=$!; \
    wait $p; s=$?; kill -9 $w $r 2>/dev/null; exit $s";
/// Succeeds if ours was still running. Its command line tells it from a later owner of its number.
const STOP: &str = "read p < {} && grep -qF {} /proc/$p/cmdline && kill $p";

/// Stops Perfetto when dropped.
pub struct SystemTrace {
    process: Process,
    since: Instant,
    said: String,
    has_started: bool,
    has_ended: bool,
}

impl SystemTrace {
    /// The inner error says why this device gives no trace.
    pub fn start(device: &Device, request: &FrameRequest) -> Result<Result<SystemTrace, String>> {
        let config = BASE64_STANDARD.encode(config::encode(request));
        let script = Script::code(TRACING, &[SYSTEM_TRACE, &config, PERFETTO_PID, STARTED]);
        let mut trace = SystemTrace {
            process: device.spawn_shell(&script)?,
            since: Instant::now(),
            said: String::new(),
            has_started: false,
            has_ended: false,
        };
        while !trace.has_started {
            interrupt::check()?;
            let is_overdue = trace.since.elapsed() > START_PATIENCE;
            let overdue = is_overdue.then(|| "it did not start tracing in time".into());
            if let Some(reason) = trace.attend(TICK).or(overdue) {
                drop(trace);
                device.remove(SYSTEM_TRACE)?;
                return Ok(Err(reason));
            }
        }
        trace.said.clear();
        trace.since = Instant::now();
        Ok(Ok(trace))
    }

    /// Must be called every few seconds, or the trace stops. Says why Perfetto ended, once it has.
    pub fn attend(&mut self, patience: Duration) -> Option<String> {
        self.process.send("go on");
        loop {
            match self.process.listen(patience) {
                Heard::Nothing => return None,
                Heard::End => return Some("the connection to it broke".into()),
                Heard::Line(line) if line.ends_with(STARTED) => self.has_started = true,
                Heard::Line(line) => match split_status(&line) {
                    Some((_, status)) => {
                        self.has_ended = true;
                        return Some(self.explain_end(status));
                    }
                    None => self.said.extend([&line, "\n"]),
                },
            }
        }
    }

    pub fn age(&self) -> Duration {
        self.since.elapsed()
    }

    fn explain_end(&self, status: u8) -> String {
        match one_line(&self.said) {
            _ if status > 128 => format!("signal {} ended it", status - 128),
            said if said.ends_with("Trace written into the output file") => format!(
                "it ends by itself at {} MB, after {} minutes, or when the disk is full",
                config::LARGEST_MB,
                config::LONGEST_MINUTES
            ),
            said if said.is_empty() => format!("it ended with status {status}"),
            said => said,
        }
    }
}

impl Drop for SystemTrace {
    fn drop(&mut self) {
        // Polling cannot wait for a child of Perfetto's that keeps the shell open.
        let patience = if self.has_ended { TICK } else { STOP_PATIENCE };
        self.process.wind_up(patience);
    }
}

/// Ends a Perfetto that a run which was cut off left behind, and removes its files.
pub fn clear_up() -> Script {
    let remove = Script::new(["rm", "-f", SYSTEM_TRACE, PERFETTO_PID]);
    let stop = Script::code(STOP, &[PERFETTO_PID, SYSTEM_TRACE]);
    Script::around("{ {}; {}; } 2>/dev/null", &[&stop, &remove])
}

/// What the device's trace, if it has one, tells of the sampled app.
pub fn fetch(session: &mut Session, sampled: &Sampled, output: &Path) -> Result<Option<Capture>> {
    let device = session.device.clone();
    if !device.succeeds(&Script::code("[ -s {} ]", &[SYSTEM_TRACE]))? {
        return Ok(None);
    }
    // A trace that is still being written can be read as far as it goes.
    wait_until(STOP_PATIENCE.as_secs(), || {
        interrupt::check()?;
        Ok(!device.succeeds(&Script::code(STOP, &[PERFETTO_PID, SYSTEM_TRACE]))?)
    })?;
    // The folder for temporary files is often small, or in memory.
    let local = tempfile::Builder::new()
        .prefix(".frameperf-trace-")
        .tempfile_in(output.with_file_name("."))?
        .into_temp_path();
    let is_pulled = session.pull_protected(SYSTEM_TRACE, &local, None)?;
    let trace = (is_pulled.then_some(()))
        .with_context(|| format!("cannot pull {SYSTEM_TRACE}"))
        .and_then(|()| read(&local));
    Ok(Some(match trace {
        Ok(trace) => trim::to_app(trace, sampled),
        Err(error) => Capture {
            warnings: vec![format!(
                "the Perfetto trace and its frames are left out: {error:#}; to do without one, \
                 record with `--frame-source gfxinfo` or `surfaceflinger`"
            )],
            ..Capture::default()
        },
    }))
}

fn read(path: &Path) -> Result<Capture> {
    Ok(frameperf_frames::perfetto::read(std::fs::File::open(path)?)?.capture)
}
