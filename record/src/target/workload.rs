//! The command that the recorder starts. It never outlives the recorder's last word.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::kernel::{open_files, sys};

/// How long the command has to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

pub struct Workload {
    name: OsString,
    child: Child,
}

impl Workload {
    pub fn start(
        name: &OsString,
        arguments: &[OsString],
        variables: Vec<(OsString, OsString)>,
    ) -> Result<Workload> {
        let mut command = Command::new(name);
        open_files::restore_limit_in(&mut command);
        let child = command
            .args(arguments)
            .envs(variables)
            .spawn()
            .map_err(|error| {
                let remedy = match error.kind() {
                    io::ErrorKind::NotFound if is_path_of_file(name) => {
                        "it exists, so its interpreter or loader is missing; `file` names that"
                    }
                    io::ErrorKind::NotFound => {
                        "check its spelling, or give its path, such as ./NAME"
                    }
                    _ => "check that it is an executable program",
                };
                anyhow!("cannot run {name:?}: {error}; {remedy}")
            })?;
        let name = name.clone();
        Ok(Workload { name, child })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// The status as a shell would give it, 0 if the command still runs, and a warning of a failure.
    pub fn outcome(&mut self) -> (u8, Option<String>) {
        let status = self.status().unwrap_or_default();
        let name = &self.name;
        match (status.code(), status.signal()) {
            (Some(code @ 1..), _) => (
                code as u8,
                Some(format!("{name:?} exited with status {code}")),
            ),
            (_, Some(signal)) => {
                let signal_name = signal_hook::low_level::signal_name(signal).unwrap_or("unknown");
                let warning = format!("{name:?} was killed by signal {signal} ({signal_name})");
                // Ctrl-C reaches the command too, and is the usual way to stop.
                (
                    128 + signal as u8,
                    (signal != libc::SIGINT).then_some(warning),
                )
            }
            _ => (0, None),
        }
    }
}

/// A bare name is looked for in `PATH`, not here.
fn is_path_of_file(name: &OsStr) -> bool {
    name.as_encoded_bytes().contains(&b'/') && Path::new(name).is_file()
}

impl Drop for Workload {
    fn drop(&mut self) {
        if self.status().is_some() {
            return;
        }
        sys::terminate(self.child.id());
        let asked = Instant::now();
        while self.status().is_none() && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
