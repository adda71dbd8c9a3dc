//! Removes the files that a runtime wrote only because `run` asked for names.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::libraries::sandboxes::Guest;

pub struct Leftovers {
    pub pid: u32,
    pub own_pid: u32,
    /// When the process began.
    pub started: SystemTime,
    /// Its map and its jitdump.
    pub files: Vec<PathBuf>,
    /// Keeps those paths valid.
    pub _guest: Option<Guest>,
}

impl Leftovers {
    /// What cannot be removed stays, and costs the recording nothing.
    pub fn remove(&self) {
        for file in &self.files {
            let companions = file.parent().map(|it| self.companions_in(it, file));
            for path in companions.iter().flatten().chain([file]) {
                let written = fs::symlink_metadata(path).and_then(|it| it.modified());
                if written.is_ok_and(|it| it >= self.started) {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }

    /// Beside its map, .NET before version 9 lists its assemblies. Beside its jitdump, V8 starts a
    /// log for each thread, which is the user's if it holds the ticks of `--prof`.
    fn companions_in(&self, folder: &Path, file: &Path) -> Vec<PathBuf> {
        if file.extension().is_some_and(|it| it == "map") {
            return vec![folder.join(format!("perfinfo-{}.map", self.own_pid))];
        }
        let ending = format!("-{}-v8.log", self.own_pid);
        let is_unused_log = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let has_ticks = |text: Vec<u8>| memchr::memmem::find(&text, b"\ntick,").is_some();
            name.starts_with("isolate-")
                && name.ends_with(&ending)
                && path.is_file()
                && !fs::read(path).is_ok_and(has_ticks)
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|it| it.path()).filter(is_unused_log).collect()
    }
}
