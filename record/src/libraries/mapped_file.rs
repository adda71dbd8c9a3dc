//! Opens the very file that a process mapped, which its path may no longer name.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use frameperf_perfdata::{FileId, Mmap};

use super::map_name::without_deleted;
use crate::kernel::sys;

/// `mapped_at` is on the monotonic clock, or unknown for a mapping that exists now.
pub fn open(mmap: &Mmap, mapped_at: Option<u64>) -> Option<File> {
    let (pid, start, end) = (mmap.pid, mmap.start, mmap.start.saturating_add(mmap.len));
    let path = OsStr::from_bytes(without_deleted(mmap.path));
    let mut in_its_root = PathBuf::from(format!("/proc/{pid}/root")).into_os_string();
    in_its_root.push(path);
    let mut places = vec![in_its_root.into(), PathBuf::from(path)];
    // These two outlast deletion, but only the inode can tell that they are the right file.
    if mmap.file != FileId::Unknown {
        places.push(format!("/proc/{pid}/map_files/{start:x}-{end:x}").into());
        places.push(format!("/proc/{pid}/exe").into());
    }
    let open = |place: PathBuf| open_at(&place, mmap, mapped_at);
    places.into_iter().find_map(open).or_else(|| {
        // Only root may use `map_files`, but the process may still have a descriptor.
        let FileId::Inode { inode, .. } = mmap.file else {
            return None;
        };
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
        let places = descriptors.flatten().map(|it| it.path());
        (places.filter(|it| it.metadata().is_ok_and(|it| it.ino() == inode))).find_map(open)
    })
}

/// The file at `place`, if it is the mapped one.
pub(super) fn open_at(place: &Path, mmap: &Mmap, mapped_at: Option<u64>) -> Option<File> {
    let file = open_regular(place)?;
    (is_same(&file, &mmap.file) && WriteTime::of(&file).precedes(mapped_at)).then_some(file)
}

pub(super) fn open_regular(path: &Path) -> Option<File> {
    path.metadata().ok().filter(|found| found.is_file())?;
    let mut options = OpenOptions::new();
    options
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options.open(path).ok()
}

fn is_same(file: &File, mapped: &FileId) -> bool {
    let &FileId::Inode {
        major,
        minor,
        inode,
        ..
    } = mapped
    else {
        // Kernels before 3.12 give only the path.
        return true;
    };
    file.metadata().is_ok_and(|found| {
        let is_same_device = found.dev() == libc::makedev(major, minor);
        found.ino() == inode && (is_same_device || sys::has_virtual_device(file))
    })
}

/// When a file got its contents, on the monotonic clock; 0 if that is before boot or unknown.
#[derive(Clone, Copy, Default)]
pub struct WriteTime(pub u64);

impl WriteTime {
    pub fn of(file: &File) -> WriteTime {
        let Ok(found) = file.metadata() else {
            return WriteTime::default();
        };
        // In this order, a delay between the two can only make the file seem newer.
        let (now, monotonic_now) = (SystemTime::now(), sys::monotonic_time());
        // A time in the future comes from an archive or another machine's clock, and says nothing.
        let ages =
            [found.modified(), found.created()].map(|time| now.duration_since(time.ok()?).ok());
        let age = ages.into_iter().flatten().min();
        let time = age.and_then(|age| monotonic_now.checked_sub(age.as_nanos().try_into().ok()?));
        WriteTime(time.unwrap_or(0))
    }

    /// A file written since it was mapped is another build, even under the same inode number.
    pub fn precedes(self, mapped_at: Option<u64>) -> bool {
        mapped_at.is_none_or(|at| self.0 <= at)
    }
}
