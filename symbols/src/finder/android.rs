//! Finds the files of an Android app that have no build-id: its bytecode and its APK.

use std::path::PathBuf;

use super::Finder;
use super::search::is_absent;
use super::wanted::KnownSymbol;
use super::warnings::unproven;
use crate::apk::{Apk, has_extension, map_file, read_entry, split_apk_path};
use crate::bytes::Bytes;
use crate::dex::catalog::Catalog;
use crate::dex::{DexMethod, dex_methods};
use crate::error::Error;
use crate::names::printable;
use crate::paths::{is_host_path, path_from, show, under};
use crate::stack_maps::LoadedDex;

/// More than an app has. Bounds the work for an archive that lists one entry many times.
const MOST_DEX_ENTRIES: usize = 64;

#[derive(Default)]
pub struct FoundDex {
    /// The whole file: the archive, if the bytecode is one of its entries.
    pub file: Option<Bytes>,
    /// What the offsets of the methods count from.
    pub bytecode: Option<Bytes>,
    pub methods: Vec<DexMethod>,
    pub warnings: Vec<String>,
}

impl Finder {
    /// A copy counts if it has each of the `known` methods in its place. With none known, only
    /// one that stands for the recorded path counts, with a warning.
    pub fn find_dex(&self, recorded: &[u8], known: &[KnownSymbol]) -> FoundDex {
        let mut found = FoundDex::default();
        let mut paths = self.stand_ins(recorded);
        let vouched = paths.len();
        paths.extend_from_slice(self.index(&mut found.warnings).bytecode_files());
        let name = printable(recorded);
        let file_name = file_of(recorded).file_name().map(ToOwned::to_owned);
        for (position, path) in paths.iter().enumerate() {
            let is_vouched = position < vouched;
            let read = || {
                let file = map_file(path)?;
                let (bytecode, methods) = bytecode_in(&file, recorded, known)?;
                Ok::<_, Error>((methods, file, bytecode))
            };
            let outcome = if known.is_empty() && !is_vouched {
                Err(
                    "nothing in the recording ties it to the run; if it is the file that ran, \
                     pass its folder to --symfs"
                        .to_owned(),
                )
            } else {
                match read() {
                    Err(error) if is_absent(&error) => continue,
                    Err(error) => Err(error.to_string()),
                    Ok((methods, ..)) if methods.is_empty() => Err("it has no bytecode".into()),
                    Ok(read) if has_all(&read.0, known) => Ok(read),
                    Ok(_) => Err("its methods are not the recorded ones".to_owned()),
                }
            };
            match outcome {
                Ok((methods, file, bytecode)) => {
                    if known.is_empty() {
                        found.warnings.push(unproven(path, &name));
                    }
                    (found.methods, found.file) = (methods, Some(file));
                    found.bytecode = Some(bytecode);
                    break;
                }
                Err(reason) if is_vouched || path.file_name() == file_name.as_deref() => {
                    let warning = format!("not using {} for {name}: {reason}", show(path));
                    found.warnings.push(warning);
                }
                Err(_) => {}
            }
        }
        found
    }

    /// Whichever of these dex files can be found. Their signatures prove them.
    pub fn find_loaded_dex(&self, loaded: &[LoadedDex]) -> Catalog {
        let mut catalog = Catalog::default();
        // The user's APK comes first: in a vdex file, calls may no longer name their methods.
        let mut paths = self.index(&mut Vec::new()).bytecode_files().to_vec();
        paths.extend(loaded.iter().flat_map(|it| self.stand_ins(it.path)));
        let mut tried = rustc_hash::FxHashSet::default();
        for path in paths.iter().filter(|&it| tried.insert(it)) {
            if loaded.iter().all(|it| catalog.has(it.signature)) {
                break;
            }
            let is_wanted = |found: &[u8; 20]| loaded.iter().any(|it| it.signature == found);
            if let Ok(file) = map_file(path) {
                each_dex_entry(file, |data| catalog.add(data, is_wanted));
            }
        }
        catalog
    }

    /// The archive that stands for a recorded path, and the file it was read from.
    pub fn find_apk(&self, recorded: &[u8]) -> Option<(Apk, PathBuf)> {
        let open = |path: PathBuf| Some((Apk::from_bytes(map_file(&path).ok()?).ok()?, path));
        self.stand_ins(recorded).into_iter().find_map(open)
    }

    /// Where the file at a recorded path, or a copy that the user vouches for, would be.
    fn stand_ins(&self, recorded: &[u8]) -> Vec<PathBuf> {
        let path = file_of(recorded);
        let mut paths = Vec::new();
        if let Some(symfs) = &self.options.symfs {
            paths.push(under(symfs, &path));
            paths.extend(path.file_name().map(|name| symfs.join(name)));
        } else if is_host_path(&path) {
            paths.push(path.clone());
        }
        paths.extend(self.options.cache.iter().map(|cache| under(cache, &path)));
        paths
    }
}

/// The file that holds what a recording names: the archive, for one of its entries.
pub(crate) fn file_of(recorded: &[u8]) -> PathBuf {
    path_from(split_apk_path(recorded).map_or(recorded, |(archive, _)| archive))
}

/// Those of an archive, unpacked; or else the file itself.
fn each_dex_entry(file: Bytes, mut visit: impl FnMut(&Bytes)) {
    let Ok(apk) = Apk::from_bytes(file.clone()) else {
        return visit(&file);
    };
    let entries = (apk.entries().iter()).filter(|it| has_extension(&it.name, &["dex"]));
    let entries = entries.take(MOST_DEX_ENTRIES);
    (entries.filter_map(|it| apk.read(it).ok())).for_each(|it| visit(&it));
}

/// The part of `file` that a recording names, and its methods.
pub(crate) fn bytecode_in(
    file: &Bytes,
    recorded: &[u8],
    known: &[KnownSymbol],
) -> Result<(Bytes, Vec<DexMethod>), Error> {
    let with_methods = |bytes: Bytes| (bytes.clone(), dex_methods(&bytes));
    if let Some((_, entry)) = split_apk_path(recorded) {
        return Ok(with_methods(read_entry(file.clone(), entry)?));
    }
    let whole = with_methods(file.clone());
    // A dex file that was seen only in memory may be any entry of an archive.
    let unpacked = || {
        let apk = Apk::from_bytes(file.clone()).ok()?;
        let entries = (apk.entries().iter()).filter(|it| has_extension(&it.name, &["dex"]));
        let entries = entries.take(MOST_DEX_ENTRIES);
        let mut read = entries.filter_map(|it| apk.read(it).ok()).map(with_methods);
        read.find(|(_, methods)| has_all(methods, known))
    };
    let is_in_memory = recorded.starts_with(b"dexfile_in_memory");
    Ok(is_in_memory.then(unpacked).flatten().unwrap_or(whole))
}

/// Shared code may be known by any of its methods, or by a list that begins with one.
pub(crate) fn has_all(methods: &[DexMethod], known: &[KnownSymbol]) -> bool {
    fn first(name: &[u8]) -> &[u8] {
        name.split(|&byte| byte == b' ').next().unwrap_or(name)
    }
    let all = methods
        .iter()
        .map(|it| (it.offset, it.size, first(&it.name)));
    let all: rustc_hash::FxHashSet<_> = all.collect();
    (known.iter()).all(|it| all.contains(&(it.address, it.size, first(it.name))))
}
