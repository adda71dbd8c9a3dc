//! The limit on open files. Events, mapped binaries and marker buffers all take descriptors.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

/// The least that is left for binaries and marker buffers, once all events are open.
pub const SPARE: usize = 24;

static INHERITED: OnceLock<libc::rlimit> = OnceLock::new();

/// Raises this process's limit as far as it may, and returns the limit in force.
pub fn raise_limit() -> usize {
    // SAFETY: all zeros is a valid rlimit, and the call writes only to it.
    let inherited = *INHERITED.get_or_init(|| unsafe {
        let mut limit: libc::rlimit = std::mem::zeroed();
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit
    });
    let raised = libc::rlimit {
        rlim_cur: inherited.rlim_max,
        ..inherited
    };
    let limit = set_limit(&raised).map_or(inherited, |()| raised);
    usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
}

/// Gives a command the limit that it would have had without us: `select` fails above 1,024.
pub fn restore_limit_in(command: &mut Command) {
    if let Some(&inherited) = INHERITED.get() {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || set_limit(&inherited)) };
    }
}

/// Fails with `EMFILE` unless `count` more files can be opened.
pub fn ensure_room(count: usize) -> io::Result<()> {
    let files: io::Result<Vec<File>> = (0..count).map(|_| File::open("/dev/null")).collect();
    match files {
        Err(error) if error.raw_os_error() == Some(libc::EMFILE) => Err(error),
        _ => Ok(()),
    }
}

fn set_limit(limit: &libc::rlimit) -> io::Result<()> {
    // SAFETY: the call only reads the structure.
    super::sys::check(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, limit) }).map(drop)
}
