//! Watches a cold start, and stores it in the recording as a section.
//!
//! `am start -W` tells how long a start took but not when, and nothing of `reportFullyDrawn`.
//! framestats need Android 6 and a window of views. The log has both ends on every version, for
//! every kind of app, so it is the one source.

mod clock;
mod compilation;
mod log;
mod milestone;
mod stored;

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};

use self::clock::Clocks;
use self::log::{Event, Line};
use self::stored::Observed;
use crate::device::Device;
use crate::interrupt;
use crate::process::{Heard, Process};
use crate::script::Script;
use crate::session::Session;
use crate::units::MS;

pub use self::milestone::Milestone;
pub use self::stored::attach_startup;

const TICK: Duration = Duration::from_millis(50);
const LOG_PATIENCE: Duration = Duration::from_secs(15);
/// The log is read until this program's end of the connection closes.
const FOLLOW_LOG: &str = "logcat -v threadtime -b main -b system -b events -s ActivityManager:I \
    ActivityTaskManager:I am_proc_start:I am_proc_died:I am_crash:I frameperf:I </dev/null & \
    p=$!; log -p i -t frameperf {}; read line; kill $p";

#[derive(Clone, Copy, Debug)]
pub struct StartupRequest {
    pub until: Milestone,
    /// At most [`StartupRequest::LONGEST_TIMEOUT_S`].
    pub timeout: Duration,
}

impl StartupRequest {
    /// The log's times are told apart only within a quarter of an hour.
    pub const LONGEST_TIMEOUT_S: u64 = 600;
}

pub struct StartupWatch {
    device: Device,
    package: String,
    request: StartupRequest,
    log: Process,
    clocks: Option<Clocks>,
    /// When the wait began: at the first poll.
    since: Option<Instant>,
    observed: Observed,
    first_frame_ms: Option<u64>,
    /// `Err` says why the milestone will not come.
    outcome: Option<Result<(), String>>,
}

impl StartupWatch {
    /// Call this before the app is started.
    pub fn start(session: &Session, package: &str, request: StartupRequest) -> Result<Self> {
        let device = session.device.clone();
        let compilation = compilation::describe(&device, package)?;
        let clocks = Clocks::read(&device)?;
        Ok(StartupWatch {
            log: follow_log(&device)?,
            device,
            package: package.to_owned(),
            request,
            clocks,
            since: None,
            observed: Observed {
                notes: vec![compilation],
                ..Observed::default()
            },
            first_frame_ms: None,
            outcome: None,
        })
    }

    /// `None` while the start-up goes on, then whether it reached its milestone. Never waits.
    pub fn poll(&mut self) -> Option<bool> {
        self.read_log(Duration::ZERO);
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        if self.outcome.is_none() && waited > self.request.timeout {
            self.outcome = Some(Err(self.explain_timeout()));
        }
        self.outcome.as_ref().map(Result::is_ok)
    }

    /// Leaves what was seen beside the device's recording, and gives the fault if the milestone was
    /// not reached.
    pub fn finish(mut self) -> Result<Option<anyhow::Error>> {
        // The recorder learns of the app's death before the log does.
        self.read_log(Duration::from_secs(1));
        let outcome = self.outcome.take().unwrap_or_else(|| {
            Err(format!(
                "the recording ended before {}: the app left, --duration passed or Ctrl-C came",
                self.request.until.name()
            ))
        });
        if let Err(reason) = &outcome {
            (self.observed.notes).insert(0, format!("the start-up is unfinished: {reason}"));
        }
        self.observed.save(&self.device)?;
        Ok(outcome.err().map(anyhow::Error::msg))
    }

    fn read_log(&mut self, patience: Duration) {
        while self.outcome.is_none()
            && let Heard::Line(text) = self.log.listen(patience)
        {
            if let Some(line) = Line::parse(&text, &self.package) {
                self.hear(line);
            }
        }
    }

    fn hear(&mut self, line: Line) {
        let (package, main) = (&self.package, self.observed.pid);
        match line.event {
            Event::Started { pid, for_activity } if for_activity && main.is_none() => {
                self.observed.pid = Some(pid);
            }
            Event::Drawn { milestone, ms } if milestone == self.request.until => {
                let reached = format!(
                    "cold start to {}: {ms} ms, by Android's log",
                    milestone.name()
                );
                self.observed.notes.insert(0, reached);
                let end = self.clocks.as_ref().map(|it| it.monotonic(line.time));
                self.observed.span = end.map(|end| end.saturating_sub(ms * MS)..end);
                self.outcome = Some(Ok(()));
                if end.is_none() {
                    self.observed.notes.push(
                        "the device does not tell its clocks, so the `startup` section is the whole recording".into(),
                    );
                }
                self.observed.is_finished = true;
            }
            Event::Drawn {
                milestone: Milestone::FirstFrame,
                ms,
            } if self.first_frame_ms.is_none() => {
                self.first_frame_ms = Some(ms);
                (self.observed.notes).insert(0, format!("the first frame came after {ms} ms"));
            }
            Event::Crashed { ids, cause } if main.is_some_and(|pid| ids.contains(&pid)) => {
                self.outcome = Some(Err(format!(
                    "{package} crashed as it started ({cause}); see `adb logcat -d -b crash`"
                )));
            }
            Event::Died { pid } if main == Some(pid) => {
                self.outcome = Some(Err(format!(
                    "{package} ended before {}; see `adb logcat -d`",
                    self.request.until.name()
                )));
            }
            _ => {}
        }
    }

    fn explain_timeout(&self) -> String {
        let (package, seconds) = (&self.package, self.request.timeout.as_secs());
        match self.first_frame_ms {
            Some(_) => format!(
                "{package} drew, but did not call reportFullyDrawn() within {seconds} s; use \
                 --until first-frame, or raise --timeout"
            ),
            None => format!(
                "{package} showed no frame within {seconds} s; wake and unlock the device, or \
                 raise --timeout"
            ),
        }
    }
}

/// The log from now on. A line of our own shows where the earlier starts end.
fn follow_log(device: &Device) -> Result<Process> {
    let mark = format!("launch-{}", SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    let log = device.spawn_shell(&Script::code(FOLLOW_LOG, &[&mark]))?;
    let start = Instant::now();
    while start.elapsed() < LOG_PATIENCE {
        interrupt::check()?;
        match log.listen(TICK) {
            // Before Android 8, `log` adds a space.
            Heard::Line(line) if line.trim_end().ends_with(&mark) => return Ok(log),
            Heard::End => return Err(device.lost("")),
            _ => {}
        }
    }
    bail!(
        "--until reads Android's log, and that of {} is silent; turn it on (Developer options > \
         Logger buffer sizes), or leave out --until",
        device.serial
    )
}
