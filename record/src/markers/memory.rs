//! Finds, opens and maps another process's buffers.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use frameperf_markers::layout::{self, Buffer};
use frameperf_markers::timing::{self, Table};
use memmap2::MmapRaw;

use crate::kernel::sys;

pub struct Memory {
    pub inode: u64,
    map: MmapRaw,
    is_leased: bool,
}

impl Memory {
    /// Refuses a file that could shrink, since reading its lost pages would kill us.
    pub fn map(file: &File) -> Option<Memory> {
        // SAFETY: it only asks about a descriptor that we own.
        let seals = sys::check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GET_SEALS) }).ok()?;
        (seals & libc::F_SEAL_SHRINK != 0).then_some(())?;
        let inode = file.metadata().ok()?.ino();
        let map = MmapRaw::map_raw(file).ok()?;
        [layout::BYTES, timing::BYTES]
            .contains(&map.len())
            .then_some(Memory {
                inode,
                map,
                is_leased: false,
            })
    }

    pub fn buffer(&self) -> Buffer<'_> {
        // SAFETY: the mapping is aligned and keeps that size, and atomics may hold and become anything.
        Buffer(unsafe { &*self.map.as_ptr().cast() })
    }

    /// Asks the app to go on writing, also while this recorder is paused.
    pub fn hold_lease(&mut self, now: u64) {
        self.is_leased = true;
        self.buffer().hold_lease(now);
    }

    /// Only a buffer of timed functions has one.
    pub fn table(&self) -> Option<Table<'_>> {
        // SAFETY: as above, for the size that is checked here.
        (self.map.len() == timing::BYTES).then(|| Table(unsafe { &*self.map.as_ptr().cast() }))
    }
}

impl Drop for Memory {
    /// Lets the app stop writing soon, unless another recorder goes on.
    fn drop(&mut self) {
        if self.is_leased {
            self.buffer().renew_lease(sys::monotonic_time());
        }
    }
}

/// The descriptors that are named as buffers, each with its inode, or 0 if that is hidden.
pub fn descriptors(pid: u32) -> impl Iterator<Item = (RawFd, u64)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter();
    entries.flatten().flatten().filter_map(|entry| {
        let link = fs::read_link(entry.path()).ok()?;
        let name = link.as_os_str().as_bytes().strip_prefix(b"/memfd:")?;
        (name.strip_suffix(b" (deleted)")? == layout::FILE_NAME.to_bytes()).then_some(())?;
        let inode = fs::metadata(entry.path()).map_or(0, |it| it.ino());
        Some((entry.file_name().to_str()?.parse().ok()?, inode))
    })
}

pub fn open(pid: u32, descriptor: RawFd) -> io::Result<File> {
    let mut options = File::options();
    // By now the descriptor may be something else, such as a terminal.
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let path = format!("/proc/{pid}/fd/{descriptor}");
    match options.read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => duplicate(pid, descriptor),
        result => result,
    }
}

/// SELinux lets `run-as` trace an app and use its memory files, but not open them. Linux 5.6 can
/// copy a descriptor, which needs only the former.
fn duplicate(pid: u32, descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the calls take plain numbers, and each returns a new descriptor.
    unsafe {
        let own = |result| sys::check(result as RawFd).map(|it| File::from_raw_fd(it));
        let process = own(libc::syscall(libc::SYS_pidfd_open, pid, 0))?;
        own(libc::syscall(
            libc::SYS_pidfd_getfd,
            process.as_raw_fd(),
            descriptor,
            0,
        ))
    }
}
