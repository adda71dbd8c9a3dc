//! A recorder at work on the device.
//!
//! Its input is the lifeline. A line or the end of input stops it, so it also finishes its file
//! when the cable is pulled or this program is killed.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use crate::app::not_debuggable;
use crate::device::{Device, is_disk_full};
use crate::interrupt;
use crate::layout::{RECORDER_PID, RECORDING, STARTED, UNFETCHED};
use crate::process::{Heard, Process};
use crate::script::{Script, split_status};
use crate::session::Session;

const TICK: Duration = Duration::from_millis(50);
/// What simpleperf logs when the app may be launched, unless `--log` forbids it.
const SIMPLEPERF_WAITS: &str = "] Waiting for process of app ";
const SIMPLEPERF_START: Duration = Duration::from_secs(10);
/// While it waits for an app in the app's sandbox, simpleperf heeds only a terminal that hangs up.
const HANG_UP_AFTER: Duration = Duration::from_secs(1);
/// After this long, the user is told what the recorder is waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(2);
const ABANDON_WAIT: Duration = Duration::from_secs(5);

/// A background command's input is /dev/null unless it comes by another descriptor.
const WITH_OURS: &str = "exec 3<&0; TERM=dumb {} <&3 3<&- & echo $! > {}; wait $!";
/// One shell watches the input for simpleperf, and another the file that tells of its start. They
/// must outlive their output. The empty line ends whatever a command has printed.
const WITH_SIMPLEPERF: &str = "f={}; rm -f $f; trap '' HUP PIPE; exec 3<&0; \
    (trap - HUP; exec {} </dev/null 3<&- 7>$f) & p=$!; echo $p > {}; \
    (read line <&3; kill $p) >/dev/null 2>&1 & w=$!; \
    tell() { [ -s $f ] && print '\\nstarted'; }; \
    (until tell; do sleep 0.05; done) & r=$!; \
    wait $p; s=$?; kill -9 $w $r 2>/dev/null; tell; rm -f $f; exit $s";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    AwaitingApp(Instant),
    AwaitingUser,
    Recording,
}

pub struct Run {
    device: Device,
    process: Process,
    package: Option<String>,
    stage: Stage,
    is_ours: bool,
    stopping_since: Option<Instant>,
    is_interrupted: bool,
    has_ended: bool,
    /// Stays `None` if the connection is lost.
    status: Option<u8>,
    complaints: String,
}

impl Run {
    /// The options that a recorder needs in order to be run by [`Run::start`].
    pub(crate) fn steering(is_ours: bool) -> &'static [&'static str] {
        match is_ours {
            true => &["--stdio-controls-profiling"],
            false => &["--start_profiling_fd", "7"],
        }
    }

    pub(crate) fn start(
        session: &Session,
        command: &Script,
        is_ours: bool,
        package: Option<String>,
    ) -> Result<Run> {
        let device = session.device.clone();
        let set_aside = "rm -f {}; [ -s {} ] && mv -f {} {}";
        let set_aside = Script::code(set_aside, &[RECORDER_PID, RECORDING, RECORDING, UNFETCHED]);
        if device.succeeds(&set_aside)? {
            device.warn(format!(
                "an earlier recording was never fetched; `adb pull {UNFETCHED}` still gets it"
            ));
        }
        device.remove(RECORDING)?;
        // Made by the shell user, who can then read it whatever the umask of `su` is.
        device.require(
            "start the recorder",
            &Script::code("cat /dev/null > {}", &[RECORDER_PID]),
        )?;
        let [started, pid] = [STARTED, RECORDER_PID].map(|it| Script::new([it]));
        let script = session.privileged(&match is_ours {
            true => Script::around(WITH_OURS, &[command, &pid]),
            false => Script::around(WITH_SIMPLEPERF, &[&started, command, &pid]),
        });
        let awaits_app = !is_ours && package.is_some();
        // SELinux takes adb's socket away from simpleperf_app_runner, but leaves it a terminal.
        let process = match awaits_app && !session.is_root() {
            true => device.spawn_terminal(&script)?,
            false => device.spawn_shell(&script)?,
        };
        let mut run = Run {
            process,
            device,
            package,
            stage: Stage::Starting,
            is_ours,
            stopping_since: None,
            is_interrupted: false,
            has_ended: false,
            status: None,
            complaints: String::new(),
        };
        let start = Instant::now();
        while run.stage == Stage::Starting && run.poll(TICK)? {
            if awaits_app && start.elapsed() > SIMPLEPERF_START {
                run.note_wait();
            }
        }
        Ok(run)
    }

    pub fn is_live(&self) -> bool {
        !self.has_ended && self.stopping_since.is_none()
    }

    /// Whether samples are being taken, or the recorder still waits for its target.
    pub fn is_recording(&self) -> bool {
        self.stage == Stage::Recording
    }

    /// Whether Ctrl-C was pressed.
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted
    }

    /// Passes on what the recorder says for `period`, and stops it at Ctrl-C. False once it has
    /// ended. Work that belongs beside the recording goes between calls.
    pub fn poll(&mut self, period: Duration) -> Result<bool> {
        let start = Instant::now();
        while !self.has_ended && start.elapsed() < period {
            if interrupt::take() {
                if std::mem::replace(&mut self.is_interrupted, true) {
                    bail!("interrupted; `frameperf app --resume` fetches the recording");
                }
                self.device.note("stopping");
                self.stop();
            }
            let is_overdue = (self.stopping_since).is_some_and(|it| it.elapsed() > HANG_UP_AFTER);
            if is_overdue && !self.is_ours && !self.is_recording() {
                self.process.hang_up();
            }
            match self.process.listen(TICK.min(period)) {
                Heard::Line(line) => self.hear(&line),
                Heard::Nothing => self.explain_wait(),
                Heard::End => self.has_ended = true,
            }
        }
        Ok(!self.has_ended)
    }

    /// Asks the recorder to finish its file. Go on polling until it has.
    pub fn stop(&mut self) {
        self.stopping_since.get_or_insert_with(Instant::now);
        self.process.end_input();
    }

    /// Ends a recording of nothing. Another error is on its way to the user.
    pub(crate) fn abandon(mut self) {
        self.stop();
        let _ = self.poll(ABANDON_WAIT);
        let _ = self.device.remove(RECORDING);
    }

    /// Fails if there is nothing to fetch. Otherwise gives the fault, if any, that ended the
    /// recording early: what came before it is still good.
    pub fn outcome(self) -> Result<Option<anyhow::Error>> {
        if self.stopping_since.is_some() && !self.is_recording() {
            return self.discard(anyhow!("stopped before anything was recorded"));
        }
        let Some(status) = self.status else {
            bail!(
                "{}, then run `frameperf app --resume` to fetch the recording",
                self.device.lost(&self.complaints)
            );
        };
        let has_samples = self.stage == Stage::Recording
            && self
                .device
                .succeeds(&Script::code("[ -s {} ]", &[RECORDING]))?;
        if has_samples && self.package.is_some() && self.complaints.contains("SIGKILL") {
            // One of the ordinary ends of a recording: under run-as, the recorder is the app's.
            self.device.warn(
                "the recorder was killed, as happens when Android stops the app; what it had \
                 written is kept",
            );
            return Ok(None);
        }
        if has_samples {
            return Ok((status != 0).then(|| self.fault(status)));
        }
        self.discard(self.fault(status))
    }

    fn discard<T>(&self, reason: anyhow::Error) -> Result<T> {
        self.device.remove(RECORDING)?;
        Err(reason)
    }

    fn fault(&self, status: u8) -> anyhow::Error {
        let said = &self.complaints;
        match &self.package {
            Some(package) if said.contains("profileable") => not_debuggable(package),
            _ if said.is_empty() => anyhow!("the recorder ended with status {status}"),
            _ => self.device.failure("record", said),
        }
    }

    fn hear(&mut self, line: &str) {
        let mut line = line;
        if let Some((rest, status)) = split_status(line) {
            // A process that the target left behind may hold the connection open.
            (line, self.status, self.has_ended) = (rest, Some(status), true);
        }
        // A command shares the output, and may have left its line open.
        if self.stage == Stage::Starting
            && self.package.is_none()
            && let Some(rest) = line.strip_suffix("started")
        {
            line = rest;
            self.note_start();
        }
        let text = line.strip_prefix("frameperf: ").unwrap_or(line);
        match text {
            "" => {}
            "waiting" if self.stage == Stage::Starting => self.note_wait(),
            _ if text.contains(SIMPLEPERF_WAITS) => self.note_wait(),
            "started" if self.stage != Stage::Recording => self.note_start(),
            // simpleperf's shell repeats it, for a recording shorter than its pause.
            "started" if !self.is_ours => {}
            _ if text.starts_with("error: ") => self.complain(&text["error: ".len()..]),
            _ => {
                if is_complaint(text) {
                    self.complain(text);
                }
                self.device.note(text);
            }
        }
    }

    fn complain(&mut self, text: &str) {
        self.complaints.extend([text, "\n"]);
    }

    fn note_wait(&mut self) {
        if self.stage == Stage::Starting {
            self.stage = Stage::AwaitingApp(Instant::now());
        }
    }

    fn note_start(&mut self) {
        self.stage = Stage::Recording;
        self.device.note("recording; Ctrl-C stops early");
    }

    fn explain_wait(&mut self) {
        if let (Stage::AwaitingApp(since), Some(package)) = (self.stage, &self.package)
            && since.elapsed() > QUIET_WAIT
        {
            self.device.note(format!(
                "waiting for {package} to start; open it on the device, or use --launch"
            ));
            self.stage = Stage::AwaitingUser;
        }
    }
}

/// Whether simpleperf, its helper or adb is saying why it failed.
fn is_complaint(line: &str) -> bool {
    let starts = [
        "simpleperf E",
        "simpleperf F",
        "simpleperf_app_runner: ",
        "adb: ",
    ];
    starts.iter().any(|start| line.starts_with(start)) || is_disk_full(line)
}
