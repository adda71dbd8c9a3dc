//! Without root, only the app's own user may sample an app. So the recorder copies itself into a
//! debuggable app's folder, and has `run-as` start that copy with the same arguments.
//!
//! The copy can neither create the output nor be signalled. It gets the output as its standard
//! output, stops when its input closes, and reports its stages among its messages.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use frameperf_symbols::printable;

use crate::control::{Control, Stage};
use crate::kernel::sys;
use crate::plan::{App, Scope};

const INTERRUPT_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// The app as which to run, if this recorder cannot reach it itself.
pub fn needed_for(scope: &Scope) -> Option<&App> {
    (scope.app.as_ref()).filter(|app| !app.is_around_us && sys::user_id() != 0)
}

/// Returns the copy's exit status. `while_recording` is called at its start, and then now and again.
pub fn run(
    app: &App,
    control: &Control,
    output: Stdio,
    extra_arguments: &[String],
    mut while_recording: impl FnMut() -> Result<()>,
) -> Result<u8> {
    let copy = AppCopy::install(app)?;
    let mut command = run_as(app);
    command
        .arg(&copy.path)
        .args(arguments_for_copy(extra_arguments));
    command
        .stdin(Stdio::piped())
        .stdout(output)
        .stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start run-as")?;
    let mut keeps_going = child.stdin.take();
    let messages = BufReader::new(child.stderr.take().context("run-as has no error output")?);

    let (sender, lines) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        messages
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    })?;
    let mut has_started = false;
    loop {
        keeps_going.take_if(|_| control.is_interrupted());
        match lines.recv_timeout(INTERRUPT_CHECK_INTERVAL) {
            Ok(line) => match Stage::of_line(&line) {
                Some(stage) => {
                    if stage == Stage::Started {
                        while_recording()?;
                        has_started = true;
                    }
                    control.tell(stage);
                }
                None => drop(writeln!(std::io::stderr(), "{}", printable(&line))),
            },
            Err(RecvTimeoutError::Timeout) if has_started => while_recording()?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let status = child.wait()?;
    let code = status.code().with_context(|| {
        format!("the recorder in the app's sandbox ended early ({status}); what it wrote is kept")
    })?;
    Ok(code as u8)
}

struct AppCopy<'a> {
    app: &'a App,
    path: String,
}

impl<'a> AppCopy<'a> {
    /// Apps may read `/data/local/tmp`, but not run programs from there.
    fn install(app: &'a App) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find the recorder's own file")?;
        let path = format!("./frameperf-record.{}", std::process::id());
        let copied = run_as(app).arg("cp").arg(program).arg(&path).output();
        let copied = copied.context("--app needs root, or Android's run-as; elsewhere use -p")?;
        let copy = AppCopy { app, path };
        if !copied.status.success() {
            let said = [copied.stderr, copied.stdout].concat();
            bail!(
                "cannot record inside {} ({}); install a debuggable build, free some space, or run as root",
                app.package,
                String::from_utf8_lossy(&said).trim(),
            );
        }
        Ok(copy)
    }
}

impl Drop for AppCopy<'_> {
    fn drop(&mut self) {
        // A leftover only takes room, and goes with the app's data.
        let _ = run_as(self.app).args(["rm", "-f", &self.path]).output();
    }
}

fn run_as(app: &App) -> Command {
    let mut command = Command::new("run-as");
    command.arg(&app.package);
    // Android 5's run-as lacks the flag, and the first user is the default.
    if let Some(user @ 1..) = app.user {
        command.args(["--user", &user.to_string()]);
    }
    command
}

fn arguments_for_copy(extra: &[String]) -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let has_subcommand = arguments
        .first()
        .is_some_and(|it| it == "record" || it == "stat");
    let at = usize::from(has_subcommand);
    arguments.splice(at..at, extra.iter().map(OsString::from));
    arguments.insert(at, "--in-app".into());
    arguments
}
