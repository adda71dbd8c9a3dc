//! The file systems of processes that have their own, as under Flatpak, Steam or Docker.
//!
//! Records arrive some time after what they tell, and a sandbox's mounts vanish with its last
//! process. So its root and its namespace are held open until all its records are taken.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use frameperf_perfdata::{Mmap, Record};
use frameperf_symbols::Binary;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{map_name, mapped_file};
use crate::kernel::{open_files, procfs};

/// The inode of a mount namespace, and the device and inode of a root.
type Identity = [u64; 3];

pub struct Sandbox {
    identity: Identity,
    root: File,
    _namespace: Option<File>,
}

impl Sandbox {
    /// Our path for the one that its processes use. It holds as long as `self` lives.
    pub fn path(&self, inside: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/self/fd/{}", self.root.as_raw_fd()));
        root.join(inside.strip_prefix("/").unwrap_or(inside))
    }
}

#[derive(Clone)]
pub struct Guest {
    pub sandbox: Rc<Sandbox>,
    /// The number by which the process knows itself.
    pub own_pid: Option<u32>,
}

pub struct Sandboxes {
    ours: Option<Identity>,
    guests: FxHashMap<u32, Guest>,
}

impl Sandboxes {
    pub fn new() -> Sandboxes {
        Sandboxes {
            ours: identity_of("self"),
            guests: FxHashMap::default(),
        }
    }

    pub fn of(&self, pid: u32) -> Option<&Guest> {
        self.guests.get(&pid)
    }

    /// Looks at the processes that map something in `changes`. A look costs more than a sample, so
    /// each gets one, and none if its main thread, through which it is seen, has ended since.
    pub fn preview(&mut self, changes: &[Record]) {
        let mut pids = FxHashSet::default();
        for change in changes {
            match change {
                Record::Mmap(mmap) => _ = pids.insert(mmap.pid),
                Record::Exit(task) if task.tid == task.pid => _ = pids.remove(&task.pid),
                _ => {}
            }
        }
        pids.into_iter().for_each(|pid| self.look_at(pid));
    }

    /// Finds out where the process lives now. If it has ended, what was known of it stays.
    pub fn look_at(&mut self, pid: u32) {
        let Some(identity) = identity_of(&pid.to_string()) else {
            return;
        };
        if Some(identity) == self.ours {
            return self.forget(pid);
        }
        let is_known = |it: &Guest| it.sandbox.identity == identity && it.own_pid.is_some();
        if self.of(pid).is_some_and(is_known) {
            return;
        }
        let mut held = self.guests.values().map(|it| &it.sandbox);
        let shared = held.find(|it| it.identity == identity).cloned();
        if let Some(sandbox) = shared.or_else(|| hold(pid, identity)) {
            let own_pid = procfs::id_in_own_namespace(pid).or(Some(pid));
            self.guests.insert(pid, Guest { sandbox, own_pid });
        }
    }

    /// A child that ended before it could be looked at most likely lived where its parent does.
    pub fn fork(&mut self, parent_pid: u32, pid: u32) {
        if let Some(sandbox) = self.of(parent_pid).map(|it| Rc::clone(&it.sandbox)) {
            let own_pid = None;
            self.guests.entry(pid).or_insert(Guest { sandbox, own_pid });
            self.look_at(pid);
        }
    }

    pub fn forget(&mut self, pid: u32) {
        self.guests.remove(&pid);
    }

    /// Like [`mapped_file::open`], but also after the process has ended.
    pub fn open(&self, mmap: &Mmap, mapped_at: Option<u64>) -> Option<File> {
        let path = Path::new(OsStr::from_bytes(map_name::without_deleted(mmap.path)));
        let inside = self.of(mmap.pid).map(|it| it.sandbox.path(path));
        (inside.and_then(|it| mapped_file::open_at(&it, mmap, mapped_at)))
            .or_else(|| mapped_file::open(mmap, mapped_at))
    }

    /// The debug file of a stripped binary that the process has mapped from `path`. No report
    /// could look there.
    pub fn debug_half(&self, pid: u32, binary: &Binary, path: &[u8]) -> Option<Binary> {
        let guest = self.of(pid).filter(|_| !binary.has_full_symbols())?;
        binary.installed_debug_file(Path::new(OsStr::from_bytes(path)), |place| {
            Binary::from_file(mapped_file::open_regular(&guest.sandbox.path(place))?).ok()
        })
    }
}

fn identity_of(process: &str) -> Option<Identity> {
    let root = fs::metadata(format!("/proc/{process}/root")).ok()?;
    let namespace = fs::metadata(format!("/proc/{process}/ns/mnt"));
    Some([namespace.map_or(0, |it| it.ino()), root.dev(), root.ino()])
}

fn hold(pid: u32, identity: Identity) -> Option<Rc<Sandbox>> {
    open_files::ensure_room(2).ok()?;
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_DIRECTORY);
    Some(Rc::new(Sandbox {
        identity,
        root: options.open(format!("/proc/{pid}/root")).ok()?,
        _namespace: File::open(format!("/proc/{pid}/ns/mnt")).ok(),
    }))
}
