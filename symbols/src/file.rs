//! Opens files that a recording names, and notices when one changes under its mapping.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::time::SystemTime;

use crate::error::Error;

/// Opening a FIFO blocks and opening a device can have effects, so neither is opened.
pub(crate) fn open_regular(path: &Path) -> Result<File, Error> {
    if !path.metadata()?.is_file() {
        return Err(Error::NotRegular);
    }
    let mut options = OpenOptions::new();
    // In case the path was swapped since the check.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY,
    );
    Ok(options.read(true).open(path)?)
}

/// An open file, and what it looked like then.
pub(crate) struct HeldFile {
    file: File,
    len: u64,
    modified: Option<SystemTime>,
}

impl HeldFile {
    pub fn new(file: File) -> Result<HeldFile, Error> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Error::NotRegular);
        }
        // Also the files of /proc, which cannot be mapped.
        if metadata.len() == 0 {
            return Err(Error::NotElf);
        }
        Ok(HeldFile {
            file,
            len: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Deleting or renaming a file leaves it unchanged; writing to it does not.
    pub fn is_unchanged(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|now| now.len() == self.len && now.modified().ok() == self.modified)
    }
}
