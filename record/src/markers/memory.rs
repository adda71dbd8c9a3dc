//! Finds, opens and maps another process's buffers.
#![allow(unsafe_code)]

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use frameperf_markers::java;
use frameperf_markers::layout::{self, Buffer};
use frameperf_markers::timing::{self, Table};
use memmap2::{MmapMut, MmapRaw};

use super::mirror::Mirror;
use crate::kernel::sys;

pub struct Memory {
    pub file_id: u64,
    map: MmapRaw,
    /// Only a Java program's buffer has one. `map` is then its copy.
    pub mirror: Option<Mirror>,
    is_leased: bool,
}

impl Memory {
    /// Never maps a file that could shrink, since reading its lost pages would kill us.
    pub fn map(file: &File) -> Option<Memory> {
        // SAFETY: it only asks about a descriptor that we own.
        let seals = sys::check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GET_SEALS) });
        let found = file.metadata().ok()?;
        let (map, mirror) = if seals.is_ok_and(|it| it & libc::F_SEAL_SHRINK != 0) {
            (MmapRaw::map_raw(file).ok()?, None)
        } else {
            // We write to it, so it must be no file that anyone could still want.
            (found.is_file() && found.nlink() == 0).then_some(())?;
            let copy = MmapMut::map_anon(found.len().min(timing::BYTES as u64) as usize).ok()?;
            (copy.into(), Some(Mirror::new(file.try_clone().ok()?)))
        };
        [layout::BYTES, timing::BYTES]
            .contains(&map.len())
            .then_some(())?;
        let mut memory = Memory {
            file_id: file_id(&found),
            map,
            mirror,
            is_leased: false,
        };
        memory.refresh_events();
        memory.refresh_table();
        Some(memory)
    }

    pub fn buffer(&self) -> Buffer<'_> {
        buffer_in(&self.map)
    }

    /// Only a buffer of timed functions has one.
    pub fn table(&self) -> Option<Table<'_>> {
        // SAFETY: as in `buffer_in`, for the size that is checked here.
        (self.map.len() == timing::BYTES).then(|| Table(unsafe { &*self.map.as_ptr().cast() }))
    }

    /// Brings all of a copy but its table up to date.
    pub fn refresh_events(&mut self) {
        if let Some(mirror) = &mut self.mirror {
            mirror.pull_events(buffer_in(&self.map));
        }
    }

    /// The same for the part of the table that the last refresh of events found in use.
    pub fn refresh_table(&self) {
        if let Some((mirror, table)) = self.mirror.as_ref().zip(self.table()) {
            for words in java::table_words(table.known()) {
                mirror.pull(table.0, words);
            }
        }
    }

    /// Sets a word for the app to see.
    pub fn store(&self, word: usize, value: u64) {
        let words: &[AtomicU64] = self.table().map_or(self.buffer().0, |it| it.0);
        words[word].store(value, Relaxed);
        if let Some(mirror) = &self.mirror {
            mirror.send(word, &value.to_le_bytes());
        }
    }

    /// Asks the app to go on writing, also while this recorder is paused.
    pub fn hold_lease(&mut self, now: u64) {
        self.is_leased = true;
        self.store(layout::LEASE, now + layout::RECORDING_LEASE_NS);
    }
}

impl Drop for Memory {
    /// Lets the app stop writing soon, unless another recorder goes on.
    fn drop(&mut self) {
        if self.is_leased {
            self.store(layout::LEASE, sys::monotonic_time() + layout::LEASE_NS);
        }
    }
}

fn buffer_in(map: &MmapRaw) -> Buffer<'_> {
    // SAFETY: a `Memory`'s mapping is aligned and keeps at least that size, and atomics may hold and
    // become anything.
    Buffer(unsafe { &*map.as_ptr().cast() })
}

fn file_id(file: &Metadata) -> u64 {
    file.ino() ^ file.dev().rotate_left(32)
}

/// The descriptors that are named as buffers, each with its file's id, or 0 if that is hidden.
pub fn descriptors(pid: u32) -> impl Iterator<Item = (RawFd, u64)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter();
    entries.flatten().flatten().filter_map(|entry| {
        let link = fs::read_link(entry.path()).ok()?;
        let path = link.as_os_str().as_bytes().strip_suffix(b" (deleted)")?;
        let name = path.rsplit(|&byte| byte == b'/').next()?;
        let is_native = name.strip_prefix(b"memfd:") == Some(layout::FILE_NAME.to_bytes());
        (is_native || name.starts_with(java::FILE_PREFIX)).then_some(())?;
        let id = fs::metadata(entry.path()).map_or(0, |it| file_id(&it));
        Some((entry.file_name().to_str()?.parse().ok()?, id))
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
