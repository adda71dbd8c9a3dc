//! The output file. It takes an earlier recording's place only once recording has begun.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub struct Output {
    path: PathBuf,
    /// Where the file is until [`Output::publish`].
    staged: Option<PathBuf>,
}

impl Output {
    pub fn create(path: &Path) -> Result<(Output, File)> {
        let failure = || format!("cannot create {path:?} (choose another place with -o)");
        if path == Path::new("-") {
            bail!("a recording cannot go to standard output; name a file with -o");
        }
        let path = follow_links(path);
        let mut options = OpenOptions::new();
        // Stacks and paths are private, and raw stacks can hold secrets.
        options.write(true).mode(0o600);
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
            _ => Some(path.with_file_name(format!("frameperf.{}.new", std::process::id()))),
        };
        options.create_new(staged.is_some());
        let file = options
            .open(staged.as_ref().unwrap_or(&path))
            .with_context(failure)?;
        if file.is_terminal() {
            bail!("{path:?} is a terminal; name a file with -o");
        }
        Ok((Output { path, staged }, file))
    }

    /// The file that the shell's recorder opened for us, since an app may not create it.
    pub fn inherited() -> Result<(Output, File)> {
        let file = std::io::stdout().as_fd().try_clone_to_owned()?;
        Ok((
            Output {
                path: PathBuf::new(),
                staged: None,
            },
            file.into(),
        ))
    }

    pub fn publish(&mut self) -> Result<()> {
        let Some(staged) = &self.staged else {
            return Ok(());
        };
        let path = &self.path;
        if path.exists() {
            let old = with_suffix(path, ".old");
            fs::rename(path, &old).with_context(|| {
                format!(
                    "cannot keep the earlier recording as {old:?} (choose another name with -o)"
                )
            })?;
        }
        fs::rename(staged, path)
            .with_context(|| format!("cannot create {path:?} (choose another place with -o)"))?;
        self.staged = None;
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Some(staged) = &self.staged {
            // It holds no samples, and the error that brought us here matters more.
            let _ = fs::remove_file(staged);
        }
    }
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

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
