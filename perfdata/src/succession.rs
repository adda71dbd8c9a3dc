//! How a new recording takes an earlier one's name without costing anyone a recording.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::header::{self, Header};
use crate::record::raw::{HEADER_SIZE, kind};

/// Where the earlier recording goes.
pub fn old_path(output: &Path) -> PathBuf {
    with_suffix(output, ".old")
}

/// Marks a file as being written, until it is closed. False if another process has done so.
pub fn claim(file: &File) -> bool {
    // A file system without locks still deserves the recording.
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// Fails if a recorder is writing `output`, or the file that it would replace in turn.
pub fn ensure_unclaimed(output: &Path) -> io::Result<()> {
    let is_claimed = |path: &Path| {
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    };
    match is_claimed(output) || is_claimed(&old_path(output)) {
        true => Err(being_written()),
        false => Ok(()),
    }
}

pub fn being_written() -> io::Error {
    io::Error::other("another recorder is writing it")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Newcomer {
    WithSamples,
    /// Never pushes out a file with samples, and becomes `NAME.empty` instead.
    WithoutSamples,
    /// Of a program that failed at once. Users make several in a row, so it lets the larger of the
    /// two earlier files stay.
    FalseStart,
}

/// Gives `new` the name `output`, and makes an earlier file `NAME.old`. Returns the name that it got
/// instead, if it had to stand aside.
pub fn succeed(new: &Path, output: &Path, kind: Newcomer) -> io::Result<Option<PathBuf>> {
    ensure_unclaimed(output)?;
    if may_have_samples(output) && kind == Newcomer::WithoutSamples {
        let aside = with_suffix(output, ".empty");
        return fs::rename(new, &aside).map(|()| Some(aside));
    }
    let old = old_path(output);
    let size = |path: &Path| path.metadata().map_or(0, |it| it.len());
    let keeps_old = may_have_samples(&old)
        && (!may_have_samples(output) || kind == Newcomer::FalseStart && size(&old) > size(output));
    if output.exists() && !keeps_old {
        fs::rename(output, old)?;
    }
    fs::rename(new, output).map(|()| None)
}

/// False for a missing or empty file, and for a recording that certainly has none.
pub fn may_have_samples(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.len() > 0) && lacks_samples(path) != Some(true)
}

fn lacks_samples(path: &Path) -> Option<bool> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let mut start = [0; header::SIZE];
    file.read_exact(&mut start).ok()?;
    // A killed perf leaves the size at 0.
    let data = Some(Header::parse(&start).ok()??.data).filter(|it| it.size > 0)?;
    let mut offset = file.seek(SeekFrom::Start(data.offset)).ok()?;
    while offset < data.end() {
        let mut record = [0; HEADER_SIZE];
        file.read_exact(&mut record).ok()?;
        let [a, b, c, d, _, _, low, high] = record;
        let kind = u32::from_le_bytes([a, b, c, d]);
        // Other tools' own records can hold samples, as compressed ones do.
        if kind == kind::SAMPLE || kind > kind::FINISHED_ROUND {
            return Some(false);
        }
        let body = u16::from_le_bytes([low, high]).checked_sub(HEADER_SIZE as u16)?;
        file.seek_relative(body.into()).ok()?;
        offset += u64::from(body) + HEADER_SIZE as u64;
    }
    Some(true)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
