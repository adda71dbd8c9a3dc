//! Finds the files of a recorded binary: where to look, and in which order.

pub(crate) mod android;
mod found;
mod search;
mod wanted;
mod warnings;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use self::search::{Search, open_binary};
use self::warnings::{nameless_oat, unproven};
use crate::apk::split_apk_path;
use crate::binary::Binary;
use crate::build_id::BuildId;
use crate::cache::layout::Catalog;
use crate::debug_places::{self, SYSTEM_DEBUG_DIR};
use crate::paths::{is_host_path, path_from, show, under};
use crate::symdirs::DirectoryIndex;

pub use self::found::Found;
pub(crate) use self::search::choose;
pub use self::wanted::{KnownSymbol, Wanted};

/// Where, in the home folder, `perf record` keeps the binaries that it sampled.
const PERF_CACHE_DIR: &str = ".debug";

#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    /// A copy of the recorded machine's file system, or a flat folder of its binaries.
    pub symfs: Option<PathBuf>,
    /// Folders searched to any depth, by build-id.
    pub symdirs: Vec<PathBuf>,
    /// A binary cache, which need not exist and may also hold files of other recordings.
    pub cache: Option<PathBuf>,
}

pub struct Finder {
    options: SearchOptions,
    index: OnceLock<DirectoryIndex>,
    catalogs: Vec<Catalog>,
}

impl Finder {
    pub fn new(options: SearchOptions) -> Finder {
        let caches = options.cache.iter().chain(&options.symfs);
        Finder {
            catalogs: caches.map(|root| Catalog::read(root)).collect(),
            options,
            index: OnceLock::new(),
        }
    }

    /// The first to ask is given the warnings.
    fn index(&self, warnings: &mut Vec<String>) -> &DirectoryIndex {
        self.index.get_or_init(|| {
            let index = DirectoryIndex::new(&self.options.symdirs);
            warnings.extend_from_slice(&index.warnings);
            if let Some(symfs) = self.options.symfs.as_ref().filter(|dir| !dir.is_dir()) {
                warnings.push(format!("--symfs {} is not a folder", show(symfs)));
            }
            // That of --symfs comes last. A cache may rightly list nothing.
            let given = self.options.symfs.as_ref().and(self.catalogs.last());
            if let Some(list) = given.and_then(Catalog::useless_list) {
                let list = show(&list);
                warnings.push(format!("not using {list}: no line of it reads ID=PATH"));
            }
            index
        })
    }

    /// A copy with another build-id or fingerprint is never used.
    pub fn find(&self, wanted: &Wanted) -> Found {
        self.find_with_symbols(wanted, &[])
    }

    /// Like [`Finder::find`], but `known` can vouch for a file that has neither.
    pub fn find_with_symbols(&self, wanted: &Wanted, known: &[KnownSymbol]) -> Found {
        let mut search = Search::new(wanted);
        let index = self.index(&mut search.found.warnings);
        let path = path_from(wanted.file());
        search.try_paths(self.paths_by_build_id(index, wanted.build_id.as_ref()));
        search.try_paths(self.paths_by_name(index, &path, wanted));
        self.try_namesakes(index, &path, known, &mut search);
        if wanted.path == b"[vdso]" {
            search.try_own_vdso();
        }
        // The code may have told a build-id that the recording lacks.
        search.try_paths(self.paths_by_build_id(index, search.wanted.build_id.as_ref()));
        self.follow_debug_link(index, &path, &mut search);
        search.try_paths(pdb_paths(index, &search));
        let nameless = nameless_oat(wanted.file(), &search.found);
        search.found.warnings.extend(nameless);
        search.found
    }

    /// Tries the files that have only their name or path to speak for them.
    fn try_namesakes(
        &self,
        index: &DirectoryIndex,
        path: &Path,
        known: &[KnownSymbol],
        search: &mut Search,
    ) {
        let named = path.file_name().map_or(&[][..], |name| index.named(name));
        let cached = self.options.cache.as_ref().map(|root| under(root, path));
        let Wanted {
            build_id,
            fingerprint,
            ..
        } = search.wanted.clone();
        for candidate in cached.iter().chain(named) {
            let is_cached = cached.as_ref() == Some(candidate);
            let can_check = search.wanted.build_id.is_some()
                || fingerprint.is_some()
                || search.found.code.is_some();
            if can_check || open_binary(candidate).is_ok_and(|it| has_functions(&it, known)) {
                search.try_paths(vec![candidate.clone()]);
            } else if is_cached {
                search.try_paths(vec![candidate.clone()]);
                if search.found.code.is_some() {
                    search.found.warnings.push(unproven(candidate, &show(path)));
                }
            } else if !known.is_empty() {
                search.reject(candidate, "its functions are not the recorded ones");
            }
        }
        if let Some(taken) = search.debug_path.as_ref().filter(|it| named.contains(it))
            && build_id.is_none()
        {
            search.found.warnings.push(format!(
                "{} has no recorded build-id, so {} was matched by name and contents; link it \
                 with -Wl,--build-id",
                show(path),
                show(taken)
            ));
        }
    }

    fn paths_by_build_id(&self, index: &DirectoryIndex, id: Option<&BuildId>) -> Vec<PathBuf> {
        let Some(id) = id else { return Vec::new() };
        let cached = self.catalogs.iter().flat_map(|it| it.with_build_id(id));
        let mut paths: Vec<_> = cached.collect();
        paths.extend_from_slice(index.with_build_id(id));
        let hex = id.to_string();
        // A recording may have padded a 16- or 8-byte id with zeros.
        for len in [hex.len(), 32, 16] {
            if let Some((kept, padding)) = hex.split_at_checked(len)
                && padding.bytes().all(|digit| digit == b'0')
                && let Some(name) = debug_places::by_build_id(kept)
            {
                paths.extend(
                    self.debug_dirs()
                        .map(|dir| dir.join(format!("{name}.debug"))),
                );
                if let Some(home) = std::env::home_dir() {
                    let cached = home.join(PERF_CACHE_DIR).join(&name);
                    paths.extend(["elf", "debug", "vdso"].map(|file| cached.join(file)));
                }
            }
        }
        paths
    }

    fn paths_by_name(&self, index: &DirectoryIndex, path: &Path, wanted: &Wanted) -> Vec<PathBuf> {
        let Some(name) = path.file_name() else {
            return Vec::new();
        };
        let mut paths = Vec::new();
        if let Some(symfs) = &self.options.symfs {
            paths.extend([under(symfs, path), symfs.join(name)]);
            if let Some((archive, entry)) = split_apk_path(wanted.file()) {
                let archive = archive
                    .rsplit(|&byte| byte == b'/')
                    .next()
                    .unwrap_or(archive);
                paths.push(under(symfs, &path_from(&[archive, entry].join(&b"!/"[..]))));
            }
        }
        // A name alone proves nothing, so these need something to be checked against.
        let can_check = wanted.build_id.is_some() || wanted.fingerprint.is_some();
        if can_check {
            paths.extend_from_slice(index.named(name));
        }
        // With --symfs, this machine's file of the same name is likely another's namesake.
        let is_trusted = self.options.symfs.is_none() && !wanted.is_replaced;
        if is_host_path(path) && (can_check || is_trusted) {
            paths.push(path.to_owned());
        }
        if wanted.build_id.is_some() {
            paths.extend(self.debug_dirs().map(|dir| under(&dir, path)));
        }
        paths
    }

    fn debug_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let system = Path::new(SYSTEM_DEBUG_DIR);
        let copied = self.options.symfs.iter().map(|dir| under(dir, system));
        copied.chain([system.to_owned()])
    }

    fn follow_debug_link(&self, index: &DirectoryIndex, recorded: &Path, search: &mut Search) {
        if search.is_complete() {
            return;
        }
        let link = search.found.code.as_ref().and_then(|it| it.linked_name());
        let Some((name, crc)) = &link else { return };
        let code_paths = search.code_path.iter();
        let mut paths = Vec::from_iter(code_paths.flat_map(|it| debug_places::beside(it, name)));
        let beside_recorded = recorded.with_file_name(name);
        paths.extend(self.debug_dirs().map(|dir| under(&dir, &beside_recorded)));
        paths.extend_from_slice(index.named(name.as_os_str()));
        if search.wanted.build_id.is_some() {
            search.try_paths(paths);
        } else {
            search.try_linked_paths(paths, *crc);
        }
    }
}

/// Where a Windows image's PDB file may be: beside it, where its linker wrote it, or by that name
/// in the user's folders. A file of another build is worth a warning only if it has that name.
fn pdb_paths(index: &DirectoryIndex, search: &Search) -> Vec<PathBuf> {
    let code = search.found.code.as_ref();
    let linked = code
        .filter(|it| it.build_id().is_some())
        .and_then(|it| it.pdb_path());
    let Some(linked) = linked else {
        return Vec::new();
    };
    let name = linked.rsplit(|it| b"/\\".contains(it)).next();
    let name = path_from(name.unwrap_or(linked));
    let folders = [
        search.code_path.clone(),
        Some(path_from(search.wanted.file())),
    ];
    let beside = folders.iter().flatten().map(|it| it.with_file_name(&name));
    let mut paths = Vec::from_iter(beside.chain([path_from(linked)]).filter(|it| {
        search.code_path.as_deref().and_then(Path::parent) == it.parent() || is_host_path(it)
    }));
    paths.extend_from_slice(index.named(name.as_os_str()));
    paths
}

/// Whether `binary` has the `known` functions in their places. Tools differ on PLT stubs.
fn has_functions(binary: &Binary, known: &[KnownSymbol]) -> bool {
    let mut functions = known
        .iter()
        .filter(|it| !it.name.ends_with(b"@plt"))
        .peekable();
    functions.peek().is_some()
        && functions.all(|known| {
            let symbol = binary.symbols().find(known.address);
            symbol.is_some_and(|it| (it.address, it.size) == (known.address, known.size))
        })
}
