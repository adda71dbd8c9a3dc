//! Brings a recording into memory: a file, standard input, or a directory of `perf --threads`.

use std::fs::{self, DirEntry, File};
use std::io::{self, IsTerminal, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memmap2::Mmap;

use crate::error::{Error, Fault};
use crate::header;

/// The file of a directory that holds the header.
const MAIN_FILE: &str = "data";

pub enum Bytes {
    Mapped(Mmap),
    Streamed(Vec<u8>),
}

impl Bytes {
    /// Takes a part of a mapped file out of this process's memory, until it is read again.
    pub fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Bytes::Mapped(map) = self
            && map.get(range.clone()).is_some()
        {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the range lies in a shared, read-only mapping of a file, whose pages come
            // back with the same contents. A refusal only costs memory.
            #[allow(unsafe_code)]
            let _ = unsafe { map.unchecked_advise_range(advice, range.start, range.len()) };
        }
        #[cfg(not(unix))]
        let _ = range;
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Mapped(bytes) => bytes,
            Bytes::Streamed(bytes) => bytes,
        }
    }
}

/// The file that holds the header.
pub fn main_file(path: &Path) -> PathBuf {
    let main = path.join(MAIN_FILE);
    if main.is_file() { main } else { path.into() }
}

pub fn written(path: &Path) -> Option<SystemTime> {
    let file = match path.as_os_str() == "-" {
        true => "/dev/stdin".into(),
        false => main_file(path),
    };
    let metadata = file.metadata().ok().filter(|it| it.is_file())?;
    metadata.modified().ok()
}

pub fn load(path: &Path) -> Result<Bytes, Error> {
    let bytes = if path.as_os_str() == "-" {
        if io::stdin().is_terminal() {
            return Err(not_a_file(path, "a terminal"));
        }
        stream(io::stdin().lock()).map_err(|cause| failure(path, cause))?
    } else if path == Path::new("/dev/stdin") || path.starts_with("/dev/fd") {
        File::open(path)
            .and_then(stream)
            .map_err(|cause| failure(path, cause))?
    } else {
        map(&main_file(path))?
    };
    if bytes.is_empty() {
        let path = path.to_owned();
        return Err(Error::Empty { path });
    }
    Ok(bytes)
}

/// Whether the file is longer now than when `bytes` were mapped from it.
pub fn has_grown(path: &Path, bytes: &Bytes) -> bool {
    let length = main_file(path).metadata().map_or(0, |it| it.len());
    matches!(bytes, Bytes::Mapped(mapped) if length > mapped.len() as u64)
}

/// `data.0`, `data.1` and so on, if `path` is a directory.
pub fn load_parts(path: &Path) -> Result<Vec<Bytes>, Error> {
    let number_of = |entry: DirEntry| {
        let name = entry.file_name();
        let suffix = name.to_str()?.strip_prefix(MAIN_FILE)?;
        suffix.strip_prefix('.')?.parse::<u32>().ok()
    };
    let entries = path.read_dir().into_iter().flatten().flatten();
    let last = entries.filter_map(number_of).max();
    let load_part = |number| {
        let part = path.join(format!("{MAIN_FILE}.{number}"));
        map(&part).map_err(|error| match error {
            Error::Missing { .. } => {
                Fault::Damaged("one of its numbered files is missing").at(path)
            }
            other => other,
        })
    };
    last.into_iter()
        .flat_map(|last| 0..=last)
        .map(load_part)
        .collect()
}

/// Stops early at what is no recording, since such a stream may never end.
fn stream(mut source: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    source
        .by_ref()
        .take(header::TELLING_SIZE)
        .read_to_end(&mut bytes)?;
    if header::is_start(&bytes) {
        source.read_to_end(&mut bytes)?;
    }
    Ok(Bytes::Streamed(bytes))
}

fn map(path: &Path) -> Result<Bytes, Error> {
    let failed = |cause| failure(path, cause);
    // Asked before opening, which on a pipe would wait for a writer.
    let metadata = fs::metadata(path).map_err(failed)?;
    if metadata.is_dir() {
        return Err(not_a_file(path, "a directory"));
    }
    if !metadata.is_file() {
        return Err(not_a_file(path, "a pipe or a device"));
    }
    if metadata.len() == 0 {
        return Ok(Bytes::Streamed(Vec::new()));
    }
    let file = File::open(path).map_err(failed)?;
    // SAFETY: a recorder only appends, and rewrites the start of the file, which is copied on
    // opening. Every read is checked against the mapping's fixed length. Only another program
    // that truncates the file meanwhile can do harm, by SIGBUS.
    #[allow(unsafe_code)]
    unsafe { Mmap::map(&file) }
        .map(Bytes::Mapped)
        .map_err(failed)
}

fn not_a_file(path: &Path, what: &'static str) -> Error {
    let path = path.to_owned();
    Error::NotAFile { path, what }
}

fn failure(path: &Path, cause: io::Error) -> Error {
    let path = path.to_owned();
    match cause.kind() {
        io::ErrorKind::NotFound => Error::Missing { path },
        _ => Error::Unreadable { path, cause },
    }
}
