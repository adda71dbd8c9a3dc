//! Reads a file that the user named, which may be the wrong one: a disk image, or endless.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

const LARGEST: u64 = 2 << 30;

/// Refuses more than 2 GB, unread if the size is known.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    crate::inputs::note(path);
    let size = file.metadata()?.len();
    check(size)?;
    read_into(Vec::with_capacity(size as usize), file)
}

/// Refuses more than 2 GB.
pub fn read_stream(source: impl Read) -> io::Result<Vec<u8>> {
    read_into(Vec::new(), source)
}

fn read_into(mut bytes: Vec<u8>, source: impl Read) -> io::Result<Vec<u8>> {
    source.take(LARGEST + 1).read_to_end(&mut bytes)?;
    check(bytes.len() as u64).map(|()| bytes)
}

fn check(size: u64) -> io::Result<()> {
    let text = "it is larger than 2 GB; check that it is the right file";
    let refusal = || io::Error::new(ErrorKind::FileTooLarge, text);
    (size <= LARGEST).then_some(()).ok_or_else(refusal)
}
