//! Where a command's result goes: standard output, or a file that is replaced only on success.

mod pager;
mod terminal;
mod watched;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use frameperf_symbols::inputs;
use frameperf_views::styled::{Palette, TextOut};

use self::terminal::Terminal;
use self::watched::{Ending, Watched};
use crate::messages;

#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

static MAY_PAGE: AtomicBool = AtomicBool::new(true);

/// From now on results go straight to the terminal, however long they are.
pub fn forgo_pager() {
    MAY_PAGE.store(false, Ordering::Relaxed);
}

/// Whether a result sent to `path` would appear on a terminal.
pub fn is_terminal(path: Option<&Path>) -> bool {
    file_path(path).is_none() && io::stdout().is_terminal()
}

/// The same, or that `path` names a terminal. Binary results ask this.
pub fn reaches_terminal(path: Option<&Path>) -> bool {
    is_terminal(path) || path.is_some_and(is_terminal_device)
}

/// Such as `/dev/tty`. Nothing outside `/dev` is opened, since a named pipe would notice.
fn is_terminal_device(path: &Path) -> bool {
    let device = path.canonicalize().ok().filter(|it| it.starts_with("/dev"));
    let file = device.and_then(|it| File::options().append(true).open(it).ok());
    file.is_some_and(|file| file.is_terminal())
}

/// Runs `produce` into the file at `path`, or into standard output if there is none or it is `-`.
///
/// A closed pipe is no failure: the command goes on in silence, and so keeps its exit status.
pub fn write(
    path: Option<&Path>,
    produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
) -> Result<()> {
    write_for(Readers::Anyone, path, produce)
}

/// The same for what only its owner may read, also in a file that the shell has opened.
pub fn write_private(
    path: Option<&Path>,
    produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
) -> Result<()> {
    write_for(Readers::Owner, path, produce)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    /// As the umask, or the file that is replaced, allows.
    Anyone,
    Owner,
}

fn write_for(
    readers: Readers,
    path: Option<&Path>,
    produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
) -> Result<()> {
    let Some(path) = file_path(path) else {
        restrict(Path::new("/dev/stdout"), readers);
        return write_stdout(produce).context("cannot write to standard output");
    };
    spare_inputs(Some(path))?;
    write_file(path, readers, produce).with_context(|| format!("cannot write {}", path.display()))
}

/// Sets the mode of a regular file that was opened for us.
fn restrict(path: &Path, readers: Readers) {
    if readers == Readers::Owner && path.is_file() {
        #[cfg(unix)]
        if let Err(error) = fs::set_permissions(path, PermissionsExt::from_mode(OWNER_ONLY)) {
            messages::warning(format_args!(
                "cannot hide the result from other users: {error}; name a file with -o"
            ));
        }
    }
}

/// Refuses a result that would replace an input, a recording or a binary. [`write`] asks this
/// too; a command asks before long work, to fail early.
pub fn spare_inputs(path: Option<&Path>) -> Result<()> {
    let Some(path) = file_path(path) else {
        return Ok(());
    };
    refuse_input(path)?;
    let shown = path.display();
    ensure!(
        !frameperf_perfdata::is_recording(path),
        "{shown} is a recording, which this would destroy; give -o another name"
    );
    ensure!(
        !inputs::is_binary(path),
        "{shown} is a binary, which this would destroy; give -o another name"
    );
    Ok(())
}

pub fn refuse_input(path: &Path) -> Result<()> {
    ensure!(
        !inputs::contains(path),
        "{} is among the files being read; give -o another name",
        path.display()
    );
    Ok(())
}

/// Standard output, devices, pipes and open descriptors are written to, never replaced.
pub fn is_stream(path: &Path) -> bool {
    let is_special = fs::metadata(path).is_ok_and(|it| !it.is_file());
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    is_special || path.as_os_str() == "-" || descriptors.iter().any(|it| path.starts_with(it))
}

fn file_path(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| path.as_os_str() != "-")
}

fn write_stdout(produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>) -> io::Result<()> {
    if io::stdout().is_terminal() {
        let mut terminal = Terminal::new(MAY_PAGE.load(Ordering::Relaxed));
        // Who quits the pager early should still hear how good the numbers were.
        let palette = terminal.palette;
        let outcome = Watched::stream(&mut terminal, palette).fill(produce);
        terminal.finish().or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        })?;
        return outcome.map(drop);
    }
    if fs::metadata("/dev/stdout").is_ok_and(|it| it.is_file()) {
        let file = Watched::file(io::stdout().lock(), "the result");
        return file.fill(produce).map(drop);
    }
    write_stream(io::stdout().lock(), produce)
}

fn write_stream(
    sink: impl Write,
    produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
) -> io::Result<()> {
    if Watched::stream(sink, Palette::Plain).fill(produce)? == Ending::Closed {
        messages::hush();
    }
    Ok(())
}

fn write_file(
    path: &Path,
    readers: Readers,
    produce: impl FnOnce(&mut dyn TextOut) -> io::Result<()>,
) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if is_stream(path) {
        restrict(path, readers);
        return write_stream(File::options().append(true).open(path)?, produce);
    }
    // A link keeps pointing at the result.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().unwrap_or(Path::new(""));
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if readers == Readers::Owner {
        options.mode(OWNER_ONLY);
    }
    let draft = tempfile::Builder::new()
        .prefix(".frameperf-")
        .make_in(folder, |path| options.open(path))?;
    if let Some(existing) = existing.filter(|_| readers == Readers::Anyone) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Watched::file(draft.as_file(), path.display()).fill(produce)?;
    draft.persist(&target)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_a_file_only_on_success() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(Some(&path), |out| out.write_all(b"first")).unwrap();
        let failed = write(Some(&path), |out| {
            out.write_all(b"second")?;
            Err(io::Error::other("stopped"))
        });
        assert!(failed.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        write(Some(&path), |out| out.write_all(b"third")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"third");
    }

    #[test]
    fn never_overwrites_the_input() {
        let folder = tempfile::tempdir().unwrap();
        let input = folder.path().join("perf.data");
        fs::write(&input, "samples").unwrap();
        inputs::note(&input);
        let alias = folder.path().join(".").join("perf.data");
        assert!(write(Some(&alias), |out| out.write_all(b"text")).is_err());
        assert_eq!(fs::read(&input).unwrap(), b"samples");
    }
}
