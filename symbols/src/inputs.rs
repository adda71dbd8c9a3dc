//! The files that this process depends on, so that it writes no result over one of them.
//!
//! Many are found by search, deep below the command that chooses the output. The functions that
//! open them note them here.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::file::open_regular;

struct Inputs {
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

static INPUTS: Mutex<Inputs> = Mutex::new(Inputs {
    files: BTreeSet::new(),
    folders: BTreeSet::new(),
});

fn inputs() -> MutexGuard<'static, Inputs> {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `path` need not exist.
pub fn note(path: &Path) {
    inputs().files.insert(path.to_owned());
}

/// Makes an input of every file below `folder`.
pub fn note_all_under(folder: &Path) {
    inputs().folders.insert(folder.to_owned());
}

/// Whether `path` is an input, by any name or link.
pub fn contains(path: &Path) -> bool {
    // The comparison opens both, which on a named pipe would wait.
    if !path.is_file() {
        return false;
    }
    let is_same =
        |input: &PathBuf| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    let real = path.canonicalize().unwrap_or_default();
    let holds = |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| real.starts_with(it));
    let inputs = inputs();
    inputs.files.iter().any(is_same) || inputs.folders.iter().any(holds)
}

/// Whether `path` is a program, a library or a debug file, whether or not it was needed.
pub fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    open_regular(path).is_ok_and(|mut file| file.read_exact(&mut magic).is_ok())
        && magic == object::elf::ELFMAG
}
