//! The user's own gestures, played from this machine while the device records.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use frameperf_device::Device;

/// A program's file, or else a line for this machine's shell.
#[derive(Debug, Clone)]
pub struct Gestures(String);

impl Gestures {
    /// Refuses, before the device is touched, a file that could not be run.
    pub fn parse(text: &str) -> Result<Gestures> {
        ensure!(!text.trim().is_empty(), "it names no script");
        let path = Path::new(text);
        let is_one_path = text.contains('/') && !text.contains([' ', '$', '~']);
        ensure!(
            path.is_file() || !is_one_path,
            "there is no such file; check the path"
        );
        #[cfg(unix)]
        ensure!(
            !path.is_file() || std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o111 != 0,
            "it is not executable; run `chmod +x` on it, or put its interpreter before it"
        );
        frameperf_symbols::inputs::note(path);
        Ok(Gestures(text.to_owned()))
    }

    pub fn play(&self, device: &Device) -> Result<Playing> {
        let mut command = if Path::new(&self.0).is_file() {
            Command::new(std::path::absolute(&self.0)?)
        } else {
            let (shell, flag) = if cfg!(windows) {
                ("cmd", "/C")
            } else {
                ("sh", "-c")
            };
            let mut command = Command::new(shell);
            command.args([flag, &self.0]);
            command
        };
        // Standard output is for results.
        command.stdout(Stdio::from(std::io::stderr()));
        let child = command.env("ANDROID_SERIAL", device.serial()).spawn();
        let name = self.0.clone();
        let child = child.with_context(|| format!("cannot run `{name}`; check its #! line"))?;
        Ok(Playing { child, name })
    }
}

/// Killed when dropped.
pub struct Playing {
    child: Child,
    name: String,
}

impl Playing {
    /// `None` while it runs.
    pub fn outcome(&mut self) -> Option<Result<()>> {
        Some(match self.child.try_wait().transpose()? {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(anyhow!("the script `{}` failed ({status})", self.name)),
            Err(error) => Err(error.into()),
        })
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
