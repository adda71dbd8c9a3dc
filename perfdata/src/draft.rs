//! A recording on its way to its name: private from its first byte, and never in an earlier
//! one's way until it is whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::Error;
use crate::header;
use crate::succession::{self, Newcomer};

/// A file beside the output that takes its place only when kept.
pub struct Draft {
    /// Hides the file even if another program makes it anew, as `adb pull` does.
    _folder: TempDir,
    file: PathBuf,
    output: PathBuf,
}

impl Draft {
    /// Call this before the work, to learn early that the output cannot be written.
    pub fn beside(output: &Path) -> Result<Draft, Error> {
        if output.metadata().is_ok_and(|it| !it.is_file()) {
            return Err(failure(output, "it is not a regular file"));
        }
        // A link keeps pointing at the result.
        let output = match output.is_symlink() {
            true => output.canonicalize().unwrap_or_else(|_| output.to_owned()),
            false => output.to_owned(),
        };
        succession::ensure_unclaimed(&output).map_err(|cause| failure(&output, cause))?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = (builder.prefix(".frameperf-"))
            .tempdir_in(output.parent().unwrap_or(Path::new("")))
            .map_err(|cause| failure(&output, cause.kind()))?;
        Ok(Draft {
            file: folder.path().join("perf.data"),
            _folder: folder,
            output,
        })
    }

    /// Where the recording is to be made. It may be added to until it is kept.
    pub fn path(&self) -> &Path {
        &self.file
    }

    /// Where an earlier output will go.
    pub fn old_path(&self) -> PathBuf {
        succession::old_path(&self.output)
    }

    /// Makes an earlier output `NAME.old`. On return the recording is on the disk, so that the
    /// caller may delete its source. One without samples fails to replace one with them.
    pub fn keep(self) -> Result<(), Error> {
        match self
            .publish()
            .map_err(|cause| failure(&self.output, cause))?
        {
            None => Ok(()),
            Some(aside) => Err(Error::WithoutSamples {
                output: self.output,
                aside,
            }),
        }
    }

    fn publish(&self) -> io::Result<Option<PathBuf>> {
        // File systems without permissions refuse this, and still deserve the recording.
        #[cfg(unix)]
        let _ = std::fs::set_permissions(
            &self.file,
            std::os::unix::fs::PermissionsExt::from_mode(0o600),
        );
        File::options().write(true).open(&self.file)?.sync_all()?;
        let kind = match succession::may_have_samples(&self.file) {
            true => Newcomer::WithSamples,
            false => Newcomer::WithoutSamples,
        };
        succession::succeed(&self.file, &self.output, kind)
    }
}

fn failure(path: &Path, cause: impl ToString) -> Error {
    Error::Uncreatable {
        path: path.to_owned(),
        cause: cause.to_string(),
    }
}

/// Whether `path` is a regular file that starts as a recording does, so that a command can
/// refuse to write something else over it.
pub fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: File| file.take(header::TELLING_SIZE).read_to_end(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && header::is_start(&start)
}
