//! The output file. It takes an earlier recording's place only once it is worth as much.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use frameperf_perfdata::succession::{self, Newcomer};

/// A command that fails sooner has made a false start.
const FALSE_START: Duration = Duration::from_secs(1);

pub struct Output {
    path: PathBuf,
    /// Where the file is until it gets its name.
    staged: Option<PathBuf>,
    /// Keeps the file claimed until it has its name, though the writer may have closed it.
    _claim: File,
    created_at: Instant,
    has_begun: bool,
}

impl Output {
    /// `command` is what will be run, whose files the output must not replace.
    pub fn create(path: &Path, command: &[OsString]) -> Result<(Output, File)> {
        let failure = || format!("cannot create {path:?} (choose another place with -o)");
        if path == Path::new("-") {
            bail!("a recording cannot go to standard output; name a file with -o");
        }
        let path = follow_links(path);
        let staged = match path.metadata().map(|file| file.file_type()) {
            Ok(kind) if kind.is_char_device() => None,
            Ok(kind) if !kind.is_file() => {
                bail!("{path:?} is not a regular file; name one with -o")
            }
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(failure);
            }
            _ if path.as_os_str().as_bytes().ends_with(b"/") => {
                bail!("{path:?} names a folder; name a file with -o")
            }
            _ => Some(staging_place(&path)),
        };
        let file = match &staged {
            Some(staged) => {
                for replaced in [path.clone(), succession::old_path(&path)] {
                    ensure!(
                        !is_input(&replaced, command),
                        "{replaced:?} is a program or the command's input, which this would \
                         replace; give -o another name"
                    );
                }
                create_claimed(staged)
            }
            None => OpenOptions::new().write(true).open(&path),
        };
        let file = file.with_context(failure)?;
        ensure!(
            !file.is_terminal(),
            "{path:?} is a terminal; name a file with -o"
        );
        let output = Output::of(&file, path, staged)?;
        // Only now, since another recorder's claim moves from the staged name to this one.
        succession::ensure_unclaimed(&output.path).with_context(failure)?;
        Ok((output, file))
    }

    /// The file that the shell's recorder opened for us, since an app may not create it.
    pub fn inherited() -> Result<(Output, File)> {
        let file = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
        Ok((Output::of(&file, PathBuf::new(), None)?, file))
    }

    fn of(file: &File, path: PathBuf, staged: Option<PathBuf>) -> Result<Output> {
        Ok(Output {
            path,
            staged,
            _claim: file
                .try_clone()
                .context("cannot open the output; raise `ulimit -n`")?,
            created_at: Instant::now(),
            has_begun: false,
        })
    }

    /// To be called once recording has begun, and then now and again. Gives the file its name as
    /// soon as that can cost no recording that is worth more.
    pub fn advance(&mut self, has_samples: impl FnOnce(&Path) -> bool) -> Result<()> {
        self.has_begun = true;
        let Some(staged) = &self.staged else {
            return Ok(());
        };
        let may_yet_fail = self.created_at.elapsed() < FALSE_START;
        let is_due = !succession::may_have_samples(&self.path)
            || !(may_yet_fail && succession::old_path(&self.path).exists()) && has_samples(staged);
        match is_due {
            true => self.take_name(Newcomer::WithSamples),
            false => Ok(()),
        }
    }

    /// Fails if the recording has no samples, and an earlier one with samples keeps the name.
    pub fn finish(
        &mut self,
        has_samples: impl FnOnce(&Path) -> bool,
        has_failed_after: Option<Duration>,
    ) -> Result<()> {
        let Some(staged) = self.staged.as_ref().filter(|_| self.has_begun) else {
            return Ok(());
        };
        self.take_name(match has_failed_after {
            _ if !has_samples(staged) => Newcomer::WithoutSamples,
            Some(time) if time < FALSE_START => Newcomer::FalseStart,
            _ => Newcomer::WithSamples,
        })
    }

    fn take_name(&mut self, kind: Newcomer) -> Result<()> {
        // Whatever happens now, the file is not to be removed.
        let (Some(staged), output) = (self.staged.take(), self.path.clone()) else {
            return Ok(());
        };
        let aside = succession::succeed(&staged, &output, kind).with_context(|| {
            format!("cannot replace {output:?}, so the recording is {staged:?}; move it, and next time choose another name with -o")
        })?;
        match aside {
            Some(aside) => Err(frameperf_perfdata::Error::WithoutSamples { output, aside }.into()),
            None => Ok(()),
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // The error that brought us here matters more than any of these.
        let _ = self.finish(succession::may_have_samples, Some(Duration::ZERO));
        if let Some(staged) = &self.staged {
            let _ = fs::remove_file(staged);
        }
    }
}

/// The same for all recorders of one output, so that they meet there.
fn staging_place(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or_default().as_bytes();
    let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, name);
    output.with_file_name(format!(".frameperf-{:08x}.new", hash as u32))
}

fn create_claimed(path: &Path) -> io::Result<File> {
    let is_there = |file: &File| is_same_file(file.metadata(), path.symlink_metadata());
    // A recorder that was killed in its first moments leaves its file.
    let mut existing = OpenOptions::new();
    existing
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    if let Ok(left) = existing.open(path)
        && succession::claim(&left)
        && is_there(&left)
    {
        fs::remove_file(path)?;
    }
    // Stacks and paths are private, and raw stacks can hold secrets.
    match OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
    {
        Ok(file) if succession::claim(&file) && is_there(&file) => Ok(file),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Err(succession::being_written()),
    }
}

/// A recording does not count, since it stays as `NAME.old`.
fn is_input(path: &Path, command: &[OsString]) -> bool {
    let is_named = |word| is_same_file(path.metadata(), Path::new(word).metadata());
    frameperf_symbols::inputs::is_binary(path)
        || path.is_file() && command.iter().any(is_named) && !frameperf_perfdata::is_recording(path)
}

fn is_same_file(one: io::Result<fs::Metadata>, other: io::Result<fs::Metadata>) -> bool {
    let identity = |file: io::Result<fs::Metadata>| file.ok().map(|it| (it.dev(), it.ino()));
    identity(one).is_some_and(|it| Some(it) == identity(other))
}

/// So that a link keeps pointing at the newest recording, also if that is the first.
fn follow_links(path: &Path) -> PathBuf {
    /// The kernel's own limit, at which a loop of links becomes an error.
    const MOST_LINKS: usize = 40;
    if path.exists() {
        return fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    }
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else {
            break;
        };
        path.set_file_name(next);
    }
    path
}
