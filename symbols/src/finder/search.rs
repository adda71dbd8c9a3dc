//! Judges the candidates for one binary: a copy is taken only if it proves to be the same build.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::found::Found;
use super::wanted::Wanted;
use crate::apk::{map_file, read_entry, split_apk_path};
use crate::binary::Binary;
use crate::bytes::Bytes;
use crate::error::Error;
use crate::paths::{path_from, show};

/// One binary's search: the best copies so far.
#[derive(Default)]
pub(super) struct Search<'a> {
    /// Gains the identity of the first copy with code, which all later ones must share.
    pub wanted: Wanted<'a>,
    pub found: Found,
    pub code_path: Option<PathBuf>,
    pub debug_path: Option<PathBuf>,
    tried: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(wanted: &Wanted<'a>) -> Self {
        Search {
            wanted: wanted.clone(),
            ..Search::default()
        }
    }

    pub fn is_complete(&self) -> bool {
        let debug = self.found.debug.as_deref();
        // MinGW's C runtime brings DWARF of its own into a program whose lines are in a PDB file.
        let is_all =
            |it: &Binary| it.has_lines() && it.has_full_symbols() && it.pdb_path().is_none();
        self.found.code.is_some() && debug.is_some_and(is_all)
    }

    pub fn try_paths(&mut self, paths: Vec<PathBuf>) {
        for path in paths {
            if self.is_complete() || self.tried.contains(&path) {
                continue;
            }
            self.tried.push(path.clone());
            let Some(binary) = self.open(&path) else {
                continue;
            };
            match self.mismatch(&binary) {
                None => self.accept(binary, Some(path)),
                // The same library built for another architecture is no surprise.
                Some(_) if self.found.code.is_some() && !self.has_same_arch(&binary) => {}
                Some(reason) => self.reject(&path, &reason),
            }
        }
    }

    /// Without a build-id, the checksum in `.gnu_debuglink` is what ties a debug file to its code.
    pub fn try_linked_paths(&mut self, paths: Vec<PathBuf>, crc: u32) {
        for path in paths {
            if self.code_path.as_ref() == Some(&path) {
                continue;
            }
            let Some(binary) = self.open(&path) else {
                continue;
            };
            if crc32fast::hash(binary.bytes()) == crc {
                return self.accept(binary, Some(path));
            }
            self.reject(&path, "its checksum is not the one in .gnu_debuglink");
        }
    }

    /// Every kernel has its own vdso, so only a build-id can tell that this is the one.
    pub fn try_own_vdso(&mut self) {
        if self.wanted.build_id.is_some()
            && let Some(vdso) = Binary::own_vdso()
            && vdso.build_id() == self.wanted.build_id
        {
            self.accept(vdso, None);
        }
    }

    fn open(&mut self, path: &Path) -> Option<Binary> {
        let error = match open_binary(path) {
            Ok(binary) => return Some(binary),
            Err(error) => error,
        };
        let is_expected = match &error {
            Error::Io(_) => is_absent(&error),
            // Programs also map devices and data files as code.
            Error::NotRegular | Error::NotElf => {
                self.wanted.build_id.is_none() && self.wanted.fingerprint.is_none()
            }
            Error::Damaged(_) | Error::DamagedPdb(_) => false,
        };
        if !is_expected {
            self.reject(path, &error.to_string());
        }
        None
    }

    fn has_same_arch(&self, binary: &Binary) -> bool {
        self.found.code.as_ref().and_then(|code| code.arch()) == binary.arch()
    }

    /// Why `binary` is not the wanted one, if it is not.
    fn mismatch(&self, binary: &Binary) -> Option<String> {
        if let Some(wanted) = &self.wanted.build_id {
            return match binary.build_id() {
                Some(id) if id == *wanted => None,
                Some(id) => Some(format!("its build-id is {id}, not the recorded {wanted}")),
                None => Some(format!("it lacks the recorded build-id {wanted}")),
            };
        }
        if let Some(wanted) = self.wanted.arch
            && !binary.arch().is_some_and(|arch| wanted.runs(arch))
        {
            return Some(format!("it is not built for {wanted}"));
        }
        // The first copy with code is the best guide there is to the others.
        let code = self.found.code.as_ref();
        let fingerprint = self.wanted.fingerprint.or(code.map(|c| c.fingerprint()))?;
        if !binary.has_code() {
            return Some("it has neither code nor a build-id to check".to_owned());
        }
        (binary.fingerprint() != fingerprint).then(|| "its code is not what ran".to_owned())
    }

    fn accept(&mut self, binary: Binary, path: Option<PathBuf>) {
        let binary = Arc::new(binary);
        if self.wanted.build_id.is_none() {
            self.wanted.build_id = binary.build_id();
        }
        if self.found.code.is_none() && binary.has_code() {
            self.found.code = Some(Arc::clone(&binary));
            self.code_path = path.clone();
        }
        let richness = |binary: &Binary| {
            let has_packed_symbols = binary.headers.section(".gnu_debugdata").is_some();
            (
                binary.is_pdb(),
                binary.has_full_symbols(),
                binary.has_lines(),
                has_packed_symbols,
            )
        };
        let best = self.found.debug.as_deref();
        if best.is_none_or(|best| richness(&binary) > richness(best)) {
            self.found.debug = Some(binary);
            self.debug_path = path;
        }
    }

    pub fn reject(&mut self, path: &Path, reason: &str) {
        let warning = format!("not using {}: {reason}", show(path));
        if !self.found.warnings.contains(&warning) {
            self.found.warnings.push(warning);
        }
    }
}

/// The best of `found` and of those `copies` that are the wanted binary.
pub(crate) fn choose(wanted: &Wanted, found: Found, copies: Vec<Bytes>) -> Found {
    let mut search = Search::new(wanted);
    let learned = found.debug.as_ref().and_then(|binary| binary.build_id());
    search.wanted.build_id = wanted.build_id.clone().or(learned);
    search.found = found;
    let path = path_from(wanted.path);
    for copy in copies {
        let link = search.found.code.as_ref().and_then(|it| it.debug_link());
        let is_linked = || link.is_some_and(|(_, crc)| crc32fast::hash(&copy) == crc);
        match Binary::from_shared(copy.clone()) {
            Ok(binary) => match search.mismatch(&binary) {
                Some(reason) if !is_linked() => search.reject(&path, &reason),
                _ => search.accept(binary, None),
            },
            Err(error) => search.reject(&path, &error.to_string()),
        }
    }
    search.found
}

/// Opens a file, or an entry of an archive.
pub(super) fn open_binary(path: &Path) -> Result<Binary, Error> {
    let data = match split_apk_path(path.as_os_str().as_encoded_bytes()) {
        // simpleperf's cache can have a folder named `base.apk!`.
        Some((archive, entry)) if !path.exists() => {
            read_entry(map_file(&path_from(archive))?, entry)
        }
        _ => return Binary::open_unheld(path),
    };
    Binary::from_shared(data?)
}

pub(super) fn is_absent(error: &Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    let kinds = [NotFound, NotADirectory, InvalidFilename, InvalidInput];
    matches!(error, Error::Io(error) if kinds.contains(&error.kind()))
}
