//! The file beside the output that holds each poll's answers until the recording is home.
//!
//! The device keeps the number in its name, so that frames never join another run's samples.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use frameperf_frames::Capture;

use crate::device::Device;
use crate::layout::SPOOL_NUMBER;
use crate::script::Script;

const FRAMES: u8 = b'F';
const SUSPENDED: u8 = b'N';

pub enum Note {
    Frames(Box<Capture>),
    /// How far CLOCK_BOOTTIME was ahead of CLOCK_MONOTONIC, in nanoseconds.
    Suspended(i64),
}

impl Note {
    /// Every report of the recording repeats it.
    pub fn warning(text: String) -> Note {
        Note::Frames(Box::new(Capture {
            warnings: vec![text],
            ..Capture::default()
        }))
    }
}

pub struct Spool(File);

impl Spool {
    pub fn create(device: &Device, output: &Path) -> Result<Spool> {
        let number = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
        let save = Script::code("echo {} | cat > {}", &[&number.to_string(), SPOOL_NUMBER]);
        device.require("prepare for frames", &save)?;
        let path = path_of(output, number);
        let mut options = File::options();
        // As private as the recording that it will be part of.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&path);
        Ok(Spool(file.with_context(|| {
            format!("cannot write {}", path.display())
        })?))
    }

    /// Each note is its kind, its length and its bytes.
    pub fn add(&mut self, notes: &[Note]) -> io::Result<()> {
        notes.iter().try_for_each(|note| {
            let (kind, bytes) = match note {
                Note::Frames(capture) => (FRAMES, capture.encode()),
                Note::Suspended(time) => (SUSPENDED, time.to_le_bytes().to_vec()),
            };
            let length = (bytes.len() as u32).to_le_bytes();
            self.0.write_all(&[&[kind], &length[..], &bytes].concat())
        })
    }
}

fn path_of(output: &Path, number: u128) -> PathBuf {
    output.with_file_name(format!(".frameperf-frames-{number}"))
}

/// Where the spool of the device's last run should be, if it had one.
pub fn find(device: &Device, output: &Path) -> Result<Option<PathBuf>> {
    let number = device.read(SPOOL_NUMBER)?.and_then(|it| it.parse().ok());
    Ok(number.map(|number| path_of(output, number)))
}

/// The frames without repeats, and the readings of the clocks. A torn last note is left out.
pub fn read(mut bytes: &[u8]) -> (Capture, Vec<i64>) {
    let (mut all, mut suspended) = (Capture::default(), Vec::new());
    while let Some(([kind, length @ ..], rest)) = bytes.split_first_chunk::<5>()
        && let Some((note, rest)) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        if *kind == SUSPENDED {
            suspended.extend(note.try_into().map(i64::from_le_bytes));
        } else if let (FRAMES, Ok(capture)) = (*kind, Capture::decode(note)) {
            all.merge(capture);
        }
        bytes = rest;
    }
    (all, suspended)
}
