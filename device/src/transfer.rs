//! Moves files to and from a device, with a progress bar on a terminal.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;

use crate::device::{Device, is_disk_full};
use crate::interrupt;
use crate::process::Ended;
use crate::script::Script;

impl Device {
    /// The file gets its name only once it is whole. Apps can read it.
    pub(crate) fn push(&self, local: &Path, remote: &str, label: &str) -> Result<()> {
        let size = local.metadata()?.len();
        let part = format!("{remote}.part");
        let bar = bar(format!("pushing {label}"), Some(size));
        let source = without_verbatim_prefix(local);
        let arguments = [OsStr::new("push"), &source, part.as_ref()];
        // adb shows its own progress only to a terminal.
        let sent = || (!bar.is_hidden()).then(|| self.size_of(&part)).flatten();
        let ended = self.transfer(arguments, &bar, sent)?;
        let purpose = format!("push {label}");
        if !ended.is_success {
            self.remove(&part)?;
            bail!(self.failure(&purpose, &ended.text));
        }
        // Without -f, Android 5's mv would ask before it replaces a file that root pushed.
        let publish = Script::code("chmod 755 {} && mv -f {} {}", &[&part, &part, remote]);
        self.require(&purpose, &publish).map(drop)
    }

    /// Pushes what `write` produces.
    pub(crate) fn push_made(
        &self,
        remote: &str,
        label: &str,
        write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
    ) -> Result<()> {
        let made = NamedTempFile::new().and_then(|mut file| write(&mut file).map(|()| file));
        let made =
            made.context("cannot write a temporary file; set TMPDIR to a folder with room")?;
        self.push(&made.into_temp_path(), remote, label)
    }

    /// False if adbd may not read the file.
    pub(crate) fn pull(&self, remote: &str, local: &Path, label: &str) -> Result<bool> {
        let bar = bar(format!("pulling {label}"), None);
        if let Some(size) = (!bar.is_hidden()).then(|| self.size_of(remote)).flatten() {
            bar.set_length(size);
        }
        let target = without_verbatim_prefix(local);
        let arguments = [OsStr::new("pull"), remote.as_ref(), &target];
        let received = || local.metadata().ok().map(|it| it.len());
        let ended = self.transfer(arguments, &bar, received)?;
        ensure!(
            !is_disk_full(&ended.text),
            "cannot pull {label}: this machine's disk is full; free some space"
        );
        Ok(ended.is_success)
    }

    fn transfer(
        &self,
        arguments: [&OsStr; 3],
        bar: &ProgressBar,
        done: impl Fn() -> Option<u64>,
    ) -> Result<Ended> {
        interrupt::check()?;
        let device = [OsStr::new("-s"), self.serial.as_ref()];
        self.adb
            .spawn(device.into_iter().chain(arguments))?
            .finish(|| {
                bar.set_position(done().unwrap_or(bar.position()));
                interrupt::check()
            })
    }

    /// `None` also on Android 5, which has no `stat`.
    fn size_of(&self, remote: &str) -> Option<u64> {
        let reply = self.shell(&Script::new(["stat", "-L", "-c", "%s", remote]));
        reply.ok()?.ok()?.parse().ok()
    }
}

/// Windows begins a resolved path with `\\?\`, and some C runtimes that adb is built with take
/// that `?` for a wildcard.
fn without_verbatim_prefix(path: &Path) -> OsString {
    match path.to_str().and_then(|it| it.strip_prefix(r"\\?\")) {
        Some(rest) if rest.get(1..2) == Some(":") => rest.into(),
        Some(rest) if rest.starts_with(r"UNC\") => rest.replacen("UNC", r"\", 1).into(),
        _ => path.into(),
    }
}

/// Clears itself when dropped.
fn bar(message: String, size: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes} of {total_bytes}, {eta}")
        .expect("the template is valid");
    let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style)
        .with_message(frameperf_symbols::printable(message.as_bytes()).to_string())
}

pub(crate) fn size_text(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adb_gets_windows_paths_in_their_usual_form() {
        for (path, usual) in [
            (r"\\?\C:\tools\recorder", r"C:\tools\recorder"),
            (r"\\?\UNC\host\share\a", r"\\host\share\a"),
            (r"\\?\Volume{1}\a", r"\\?\Volume{1}\a"),
            ("/tmp/a", "/tmp/a"),
        ] {
            assert_eq!(without_verbatim_prefix(Path::new(path)), usual);
        }
    }
}
