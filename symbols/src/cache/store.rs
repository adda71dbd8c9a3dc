//! Writes into a cache: one run at a time, each file whole or not at all, and never outside it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::layout::{KALLSYMS, KALLSYMS_ID, LIST, folder_of, sorted_entries};
use crate::apk::map_file;
use crate::binary::Binary;
use crate::paths::{show, under};

#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

const LOCK: &str = ".lock";
const SCRATCH: &str = ".incoming";
/// For kallsyms, whose addresses the kernel hides from other users.
#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

pub struct Store {
    root: PathBuf,
    _lock: File,
}

impl Store {
    /// Waits for any other run to finish.
    pub fn open(root: &Path) -> io::Result<Store> {
        fs::create_dir_all(root)?;
        let path = refuse_link(root.join(LOCK))?;
        let lock = File::options()
            .append(true)
            .read(true)
            .create(true)
            .open(path)?;
        lock.lock()?;
        let store = Store {
            root: root.to_owned(),
            _lock: lock,
        };
        // A run that was killed leaves its own behind.
        _ = fs::remove_dir_all(store.scratch());
        fs::create_dir(store.scratch())?;
        Ok(store)
    }

    /// Hides a listing that simpleperf or an earlier release left for all to read.
    pub fn hide_kallsyms(&self) -> io::Result<()> {
        #[cfg(unix)]
        {
            let path = self.root.join(KALLSYMS);
            let file = path.symlink_metadata().ok().filter(|it| it.is_file());
            if file.is_some_and(|it| it.permissions().mode() & 0o077 != 0) {
                fs::set_permissions(path, fs::Permissions::from_mode(OWNER_ONLY))?;
            }
        }
        Ok(())
    }

    /// A folder that lasts as long as this run.
    pub fn scratch(&self) -> PathBuf {
        self.root.join(SCRATCH)
    }

    /// Like [`Store::write`], for a path that a recording chose.
    pub fn write_recorded(&self, path: &Path, bytes: &[u8]) -> io::Result<bool> {
        let relative = under(Path::new(""), path);
        let is_ours = |first: &std::ffi::OsStr| {
            let ours = [LIST, KALLSYMS, KALLSYMS_ID, LOCK, SCRATCH];
            ours.iter().any(|name| first.eq_ignore_ascii_case(name))
        };
        if relative.iter().next().is_none_or(is_ours) {
            return Err(io::Error::other("the cache needs that name for itself"));
        }
        self.write(&relative, bytes)
    }

    /// False if the file had these contents already.
    pub fn write(&self, relative: &Path, bytes: &[u8]) -> io::Result<bool> {
        let target = self.root.join(relative);
        if map_file(&target).is_ok_and(|present| *present == *bytes) {
            return Ok(false);
        }
        let mut folder = self.root.clone();
        for name in relative.parent().into_iter().flatten() {
            folder = refuse_link(folder.join(name))?;
            match fs::create_dir(&folder) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        let partial = self.scratch().join(".partial");
        _ = fs::remove_file(&partial);
        let mut options = File::options();
        #[cfg(unix)]
        if relative == Path::new(KALLSYMS) {
            options.mode(OWNER_ONLY);
        }
        (options.write(true).create_new(true).open(&partial)?).write_all(bytes)?;
        fs::rename(partial, target)?;
        Ok(true)
    }

    /// Lists every binary in the cache, also those of earlier runs and of simpleperf. Of two
    /// files with one id simpleperf takes the later, which is the debug file.
    pub fn write_list(&self) -> io::Result<()> {
        let mut list = String::new();
        let mut pending = vec![self.root.clone()];
        while let Some(path) = pending.pop() {
            if path == self.root || (path.is_dir() && !path.is_symlink() && path != self.scratch())
            {
                pending.extend(sorted_entries(&path).into_iter().rev());
            } else if let Some(id) = Binary::open(&path).ok().and_then(|it| it.build_id())
                && let Some(name) = path.strip_prefix(&self.root).ok().and_then(Path::to_str)
                && !name.contains(['\n', '\r', '='])
            {
                list += &format!("0x{}={}\n", folder_of(&id), name.replace('\\', "/"));
            }
        }
        self.write(Path::new(LIST), list.as_bytes()).map(drop)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.scratch());
    }
}

fn refuse_link(path: PathBuf) -> io::Result<PathBuf> {
    if path.is_symlink() {
        let text = format!(
            "{} is a link, which could lead out of the cache",
            show(&path)
        );
        return Err(io::Error::other(text));
    }
    Ok(path)
}
