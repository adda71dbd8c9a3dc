//! An index of the ELF files under some folders, by build-id and by file name.
//!
//! A library inside an archive has a path like `app.apk!/lib/x86/libgame.so`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::apk::{Apk, is_archive_path, map_file};
use crate::binary::Binary;
use crate::build_id::BuildId;
use crate::dex::is_dex_path;
use crate::paths::{path_from, show};

#[derive(Default)]
pub(crate) struct DirectoryIndex {
    by_build_id: FxHashMap<BuildId, Vec<PathBuf>>,
    by_name: FxHashMap<OsString, Vec<PathBuf>>,
    bytecode_files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl DirectoryIndex {
    pub fn new(roots: &[PathBuf]) -> DirectoryIndex {
        let mut index = DirectoryIndex::default();
        // Links are followed, since build systems make trees of them, but each folder only once.
        let mut seen = FxHashSet::default();
        let mut pending: Vec<PathBuf> = roots.iter().rev().cloned().collect();
        while let Some(path) = pending.pop() {
            if path.is_file() {
                index.add_file(path);
            } else if roots.contains(&path) || path.is_dir() {
                let real = path.canonicalize().unwrap_or_else(|_| path.clone());
                if seen.insert(real) {
                    pending.extend(index.list(&path).into_iter().rev());
                }
            }
        }
        index
    }

    /// Sorted, so that the choice among equal copies is the same on every run.
    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        match folder.read_dir() {
            Ok(entries) => {
                let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
                paths.sort();
                paths
            }
            Err(error) => {
                let folder = show(folder);
                self.warnings
                    .push(format!("cannot search {folder} for symbols: {error}"));
                Vec::new()
            }
        }
    }

    fn add_file(&mut self, path: PathBuf) {
        let name = path.as_os_str().as_encoded_bytes();
        if is_dex_path(name) {
            self.bytecode_files.push(path.clone());
        }
        if let Ok(binary) = Binary::open(&path) {
            self.add_binary(path, &binary);
        } else if is_archive_path(name) {
            match map_file(&path).and_then(Apk::from_bytes) {
                Ok(apk) => self.add_archive(name, &apk),
                Err(error) => self
                    .warnings
                    .push(format!("cannot search {}: {error}", show(&path))),
            }
        }
    }

    fn add_archive(&mut self, path: &[u8], apk: &Apk) {
        // An app bundle keeps debug files as `libgame.so.dbg` or `libgame.so.sym`.
        let endings: [&[u8]; 3] = [b".so", b".so.dbg", b".so.sym"];
        for entry in apk.entries() {
            if endings.iter().any(|ending| entry.name.ends_with(ending))
                && let Ok(binary) = apk.read(entry).and_then(Binary::from_shared)
            {
                self.add_binary(path_from(&entry.path_in(path)), &binary);
            }
        }
    }

    fn add_binary(&mut self, path: PathBuf, binary: &Binary) {
        if let Some(id) = binary.build_id() {
            self.by_build_id.entry(id).or_default().push(path.clone());
        }
        if let Some(name) = path.file_name() {
            self.by_name.entry(name.into()).or_default().push(path);
        }
    }

    pub fn with_build_id(&self, id: &BuildId) -> &[PathBuf] {
        self.by_build_id.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn bytecode_files(&self) -> &[PathBuf] {
        &self.bytecode_files
    }

    pub fn named(&self, name: &OsStr) -> &[PathBuf] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}
