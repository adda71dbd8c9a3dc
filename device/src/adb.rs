//! Finds the adb program, and the device that the user means.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::process::{Ended, Process};

/// Long enough for a slow phone, or for its owner to answer su's question.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Adb {
    program: PathBuf,
}

impl Adb {
    /// `$ADB`, else the one on the path, else the Android SDK's.
    pub fn find() -> Result<Adb> {
        if let Some(program) = env::var_os("ADB").filter(|it| !it.is_empty()) {
            let program = program.into();
            return Ok(Adb { program });
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let named = ["ANDROID_HOME", "ANDROID_SDK_ROOT"].map(env::var_os);
        let usual = [
            "Android/Sdk",
            "Library/Android/sdk",
            "AppData/Local/Android/Sdk",
        ]
        .map(|folder| Some(env::home_dir()?.join(folder)));
        let sdks = named
            .map(|it| it.map(PathBuf::from))
            .into_iter()
            .chain(usual);
        let tools = sdks.flatten().map(|sdk| sdk.join("platform-tools"));
        let name = format!("adb{}", env::consts::EXE_SUFFIX);
        let mut candidates = env::split_paths(&path)
            .chain(tools)
            .map(|it| it.join(&name));
        let program = candidates.find(|it| it.is_file()).context(
            "adb was not found; install Android's platform-tools, and put adb on PATH or set \
             ANDROID_HOME",
        )?;
        Ok(Adb { program })
    }

    pub fn path(&self) -> &Path {
        &self.program
    }

    pub fn version(&self) -> Result<String> {
        let text = self.run(&["version"])?.text;
        Ok(text.lines().next().unwrap_or_default().to_owned())
    }

    pub(crate) fn spawn<Word: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = Word>,
    ) -> Result<Process> {
        let mut command = Command::new(&self.program);
        command.args(arguments);
        Process::spawn(command)
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Ended> {
        let start = Instant::now();
        self.spawn(arguments)?.finish(|| {
            ensure!(
                start.elapsed() < PATIENCE,
                "adb gave no answer for {} s; reconnect the device, or run `adb kill-server`",
                PATIENCE.as_secs()
            );
            Ok(())
        })
    }

    /// The serial of the device to use, if it is ready.
    pub(crate) fn choose(&self, wanted: Option<&str>) -> Result<String> {
        let listing = self.run(&["devices"])?;
        ensure!(
            listing.is_success,
            "`adb devices` failed: {}",
            one_line(&listing.text)
        );
        choose_from(&listing.text, wanted.filter(|it| !it.is_empty()))
    }
}

/// The end of what a program said, fit for a message.
pub(crate) fn one_line(text: &str) -> String {
    const MOST_LINES: usize = 4;
    let is_telling = |line: &&str| !line.is_empty() && !line.starts_with("at ");
    let lines: Vec<_> = text.lines().map(str::trim).filter(is_telling).collect();
    lines[lines.len().saturating_sub(MOST_LINES)..].join("; ")
}

fn choose_from(listing: &str, wanted: Option<&str>) -> Result<String> {
    let devices: Vec<_> = listing
        .lines()
        .filter_map(|it| it.split_once('\t'))
        .collect();
    let describe = |(serial, state): &(&str, &str)| match *state {
        "device" => serial.to_string(),
        _ => format!("{serial} ({state})"),
    };
    let all = Vec::from_iter(devices.iter().map(describe)).join(", ");
    let (serial, state) = match (wanted, &devices[..]) {
        (_, []) => bail!(
            "no device is attached; connect one with USB debugging on (Settings > Developer \
             options), or start an emulator"
        ),
        (None, [only]) => *only,
        (None, _) => {
            bail!("several devices are attached: {all}; choose one with -s or ANDROID_SERIAL")
        }
        (Some(wanted), _) => *devices.iter().find(|it| it.0 == wanted).with_context(|| {
            format!("no device has the serial {wanted}; give -s or ANDROID_SERIAL one of: {all}")
        })?,
    };
    match state {
        "device" => Ok(serial.to_owned()),
        "unauthorized" | "authorizing" => bail!(
            "{serial} is unauthorized; unlock it and accept the \"Allow USB debugging\" question"
        ),
        "offline" | "connecting" => {
            bail!("{serial} is offline; plug it in again, or run `adb reconnect offline`")
        }
        _ if state.starts_with("no permissions") => bail!(
            "you have no permission to use {serial} over USB; install Android's udev rules, join \
             the plugdev group, and plug it in again"
        ),
        _ => bail!("{serial} is in {state} mode; start Android on it with `adb reboot`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(devices: &str, wanted: Option<&str>) -> String {
        let listing =
            format!("* daemon started successfully\nList of devices attached\n{devices}\n");
        choose_from(&listing, wanted).unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn takes_the_only_device_or_the_named_one() {
        assert_eq!(choose("A\tdevice", None), "A");
        assert_eq!(choose("A\toffline\nB b\tdevice", Some("B b")), "B b");
    }

    #[test]
    fn each_obstacle_has_its_own_fix() {
        for (devices, wanted, fix) in [
            ("", None, "USB debugging on"),
            (
                "A\tdevice\nB\toffline",
                None,
                "A, B (offline); choose one with -s",
            ),
            ("A\tdevice", Some("B"), "one of: A"),
            ("A\tunauthorized", None, "accept"),
            ("A\toffline", None, "adb reconnect"),
            ("A\tno permissions (missing udev rules?)", None, "plugdev"),
            ("A\trecovery", None, "adb reboot"),
        ] {
            let message = choose(devices, wanted);
            assert!(message.contains(fix), "{message}");
        }
    }
}
