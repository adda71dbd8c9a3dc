//! Fills a cache from a list of sources, with the best copy of each binary.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::layout::{KALLSYMS, KALLSYMS_ID, folder_of, kallsyms_of};
use super::store::Store;
use crate::apk::{map_file, split_apk_path};
use crate::binary::Binary;
use crate::build_id::BuildId;
use crate::bytes::Bytes;
use crate::finder::android::{bytecode_in, file_of, has_all};
use crate::finder::{Finder, Found, KnownSymbol, SearchOptions, Wanted, choose};
use crate::names::printable;
use crate::paths::{path_from, show};
use crate::table::SymbolTable;

/// A file that a recording touches.
#[derive(Clone, Debug, Default)]
pub struct Needed<'a> {
    pub wanted: Wanted<'a>,
    pub is_dex: bool,
    pub known: Vec<KnownSymbol<'a>>,
}

#[derive(Default)]
pub struct Fetched {
    /// Copies of the ELF file, which the collector checks against the recording.
    pub binaries: Vec<Bytes>,
    /// The dex or vdex file, or the archive around what is needed.
    pub container: Option<Bytes>,
    pub warnings: Vec<String>,
}

/// A place that binaries come from.
pub trait Source {
    /// `is_held` says that an earlier source had the code, so that a slow one can pass.
    /// Files may be left in `scratch`, under names of their own, until the run ends.
    fn fetch(&mut self, needed: &Needed, is_held: bool, scratch: &Path) -> Fetched;

    /// The `/proc/kallsyms` of a machine that runs this kernel.
    fn kallsyms(&mut self, kernel: &BuildId) -> Option<Vec<u8>>;
}

/// This machine: the cache itself, the user's folders, and the recorded paths.
pub struct LocalSource(Finder);

impl LocalSource {
    pub fn new(options: SearchOptions) -> LocalSource {
        LocalSource(Finder::new(options))
    }
}

impl Source for LocalSource {
    fn fetch(&mut self, needed: &Needed, _is_held: bool, _scratch: &Path) -> Fetched {
        let Needed { wanted, known, .. } = needed;
        if needed.is_dex {
            let found = self.0.find_dex(wanted.path, known);
            return Fetched {
                container: found.file,
                warnings: found.warnings,
                ..Fetched::default()
            };
        }
        let found = self.0.find_with_symbols(wanted, known);
        let archive = split_apk_path(wanted.path).filter(|_| wanted.build_id.is_none());
        let archive = archive.and_then(|(archive, _)| self.0.find_apk(archive));
        let binaries = found.code.iter().chain(&found.debug);
        Fetched {
            binaries: binaries.map(|binary| binary.shared()).collect(),
            container: archive.and_then(|(_, path)| map_file(&path).ok()),
            warnings: found.warnings,
        }
    }

    fn kallsyms(&mut self, kernel: &BuildId) -> Option<Vec<u8>> {
        let is_running = BuildId::of_running_kernel()? == *kernel;
        is_running.then(|| std::fs::read("/proc/kallsyms").ok())?
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Copied,
    UpToDate,
    Missing,
}

#[derive(Debug)]
pub struct Collected {
    /// One for each needed file, in their order.
    pub outcomes: Vec<Outcome>,
    pub kallsyms: Option<Outcome>,
    pub warnings: Vec<String>,
}

/// Brings the cache at `root` up to date. `kernel` asks for that kernel's kallsyms too.
pub fn collect(
    root: &Path,
    needed: &[Needed],
    kernel: Option<&BuildId>,
    sources: &mut [&mut dyn Source],
) -> io::Result<Collected> {
    let mut run = Run {
        store: Store::open(root)?,
        warnings: Vec::new(),
    };
    if let Err(error) = run.store.hide_kallsyms() {
        run.warnings.push(format!(
            "other users can read the kernel's addresses in {}: {error}; have its owner run \
             `chmod 600` on it",
            show(&root.join(KALLSYMS))
        ));
    }
    let mut outcomes = Vec::new();
    for needed in needed {
        outcomes.push(match run.add(needed, sources) {
            Ok(outcome) => outcome,
            Err(error) if error.kind() == ErrorKind::StorageFull => return Err(error),
            // One path that cannot be written must not cost the others.
            Err(error) => {
                let path = printable(needed.wanted.path);
                run.warnings.push(format!("cannot cache {path}: {error}"));
                Outcome::Missing
            }
        });
    }
    let kallsyms = kernel.map(|kernel| run.add_kallsyms(root, kernel, sources));
    run.store.write_list()?;
    Ok(Collected {
        outcomes,
        kallsyms: kallsyms.transpose()?,
        warnings: run.warnings,
    })
}

struct Run {
    store: Store,
    warnings: Vec<String>,
}

impl Run {
    fn add(&mut self, needed: &Needed, sources: &mut [&mut dyn Source]) -> io::Result<Outcome> {
        let path = needed.wanted.path;
        let mut found = Found::default();
        let mut container = None;
        for source in sources {
            let is_held = found.code.is_some() || container.is_some();
            let fetched = source.fetch(needed, is_held, &self.store.scratch());
            found = choose(&needed.wanted, found, fetched.binaries);
            self.warnings.extend(fetched.warnings);
            self.warnings.append(&mut found.warnings);
            let fits = |file: &Bytes| {
                let read = || bytecode_in(file, path, &needed.known);
                !needed.is_dex || read().is_ok_and(|(_, methods)| has_all(&methods, &needed.known))
            };
            container = container.or(fetched.container.filter(fits));
        }
        let mut is_new = self.add_binaries(&needed.wanted, &found)?;
        if let Some(container) = &container {
            is_new |= self.store.write_recorded(&file_of(path), container)?;
        }
        Ok(if is_new {
            Outcome::Copied
        } else if found.debug.is_some() || container.is_some() {
            Outcome::UpToDate
        } else {
            Outcome::Missing
        })
    }

    /// A debug file without code goes beside the code, not in its place: unwinding needs both.
    fn add_binaries(&self, wanted: &Wanted, found: &Found) -> io::Result<bool> {
        let Some(best) = found.debug.as_deref() else {
            return Ok(false);
        };
        let half = Some(best).filter(|best| !best.has_code());
        let code = half.map_or(Some(best), |_| found.code.as_deref());
        let recorded = path_from(wanted.file());
        let mut files: Vec<(_, &Binary)> = Vec::new();
        if let Some(id) = best.build_id() {
            let name = wanted.file().rsplit(|&byte| byte == b'/').next();
            let name = plain_name(name.unwrap_or_default());
            let folder = path_from(folder_of(&id).as_bytes());
            // The half first: simpleperf may have left it where the code is about to go.
            files.extend(half.map(|half| (folder.join(format!("{name}.debug")), half)));
            files.extend(code.map(|code| (folder.join(name), code)));
        } else if let Some((half, (link, _))) = half.zip(code.and_then(Binary::debug_link)) {
            files.push((recorded.with_file_name(plain_name(&link)), half));
        }
        // Without a recorded id, readers can find the file only by its path.
        if wanted.build_id.is_none() && split_apk_path(wanted.path).is_none() {
            files.extend(code.map(|code| (recorded, code)));
        }
        files.iter().try_fold(false, |is_new, (path, binary)| {
            Ok(self.store.write_recorded(path, binary.bytes())? || is_new)
        })
    }

    fn add_kallsyms(
        &self,
        root: &Path,
        kernel: &BuildId,
        sources: &mut [&mut dyn Source],
    ) -> io::Result<Outcome> {
        if kallsyms_of(root, kernel).is_some() {
            return Ok(Outcome::UpToDate);
        }
        let mut listings = sources.iter_mut().filter_map(|it| it.kallsyms(kernel));
        // An ordinary user is shown zeros for addresses.
        let Some(text) = listings.find(|text| !SymbolTable::from_kallsyms(text).is_empty()) else {
            return Ok(Outcome::Missing);
        };
        // At no moment does an id stand beside another kernel's listing.
        let id = Path::new(KALLSYMS_ID);
        self.store.write(id, b"")?;
        self.store.write(Path::new(KALLSYMS), &text)?;
        self.store.write(id, folder_of(kernel).as_bytes())?;
        Ok(Outcome::Copied)
    }
}

/// A file name that suits every system and `build_id_list`.
fn plain_name(name: &[u8]) -> String {
    const LONGEST: usize = 60;
    let is_special = |it: char| it.is_control() || r#"/\:*?"<>|="#.contains(it);
    let name = String::from_utf8_lossy(name).replace(is_special, "_");
    let name: String = name.chars().take(LONGEST).collect();
    match name.trim_end_matches(['.', ' ']) {
        "" => "binary".to_owned(),
        name => name.to_owned(),
    }
}
