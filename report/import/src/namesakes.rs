//! Whether this machine's files are those of a recording that gives no build-id for them.
//!
//! Linux perf stores none in a pipe or when it is killed, nor for a library that only called others.

use std::fs::{self, Metadata};
use std::path::Path;

use frameperf_perfdata::{FileId, Recording};
use frameperf_symbols::{boot_time, printable, split_apk_path};

/// Why the file that is now at a recorded path is not the one that was mapped, if that shows.
pub fn doubt(recording: &Recording, path: &[u8], mapped: &FileId) -> Option<&'static str> {
    let holder = split_apk_path(path).map_or(path, |(archive, _)| archive);
    let holder = printable(holder);
    // The kernel marks a file that was removed or replaced while it was mapped.
    let (holder, was_removed) = match holder.strip_suffix(" (deleted)") {
        Some(holder) => (holder, true),
        None => (&*holder, false),
    };
    let file = fs::metadata(holder).ok().filter(Metadata::is_file)?;
    let times = file.modified().ok().zip(recording.written());
    if times.is_some_and(|(file, recording)| file > recording) {
        return Some("is newer than the recording");
    }
    (was_removed || is_other_file(&file, mapped)).then_some("is another file than in the recording")
}

/// The warning for a file that is `doubt`ed and has no copy.
pub fn refusal(path: &str, doubt: &str) -> String {
    format!(
        "{path} {doubt}, which has no build-id for it, and was not used; \
         if it is the same build, pass --symfs /"
    )
}

/// The same inode proves little, since file systems reuse them.
#[cfg(unix)]
pub fn is_other_file(file: &Metadata, mapped: &FileId) -> bool {
    use std::os::unix::fs::MetadataExt;
    // An overlay file system may put the number of a layer into the high bits.
    matches!(*mapped, FileId::Inode { inode, .. } if inode != 0 && inode as u32 != file.ino() as u32)
}

#[cfg(not(unix))]
pub fn is_other_file(_: &Metadata, _: &FileId) -> bool {
    false
}

/// Whether it names this host and its kernel's release, and is not from before the last boot.
pub fn is_of_running_kernel(recording: &Recording) -> bool {
    let is_ours = |setting: &str, recorded: &str| {
        let ours = fs::read_to_string(Path::new("/proc/sys/kernel").join(setting));
        ours.is_ok_and(|ours| ours.trim_end() == recorded)
    };
    (recording.host_name()).is_some_and(|name| is_ours("hostname", &name))
        && is_ours("osrelease", &recording.host().os_release)
        && (recording.written()).is_none_or(|written| Some(written) >= boot_time())
}
