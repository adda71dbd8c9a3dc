//! Lists the files that a recording's samples and call chains touch, for the binary cache.

use std::path::Path;

use frameperf_perfdata::{BinaryKind, Dialect, Record, Recording};
use frameperf_profile::{Library, Origin, Profile};
use frameperf_symbols::cache::Needed;
use frameperf_symbols::{BuildId, Wanted, is_dex_path, printable, split_apk_path};
use rustc_hash::FxHashSet;

use crate::error::Error;
use crate::images::known_symbols;
use crate::kernel::KERNEL_PATH;
use crate::namesakes;

/// What simpleperf's cache calls the kernel.
const KERNEL_FILE: &str = "vmlinux";

pub struct NeededFile<'a> {
    pub library: &'a Library,
    pub needed: Needed<'a>,
    /// Why this machine's file at its path will not do.
    pub refusal: Option<String>,
}

/// Each library of `profile` that has a file, with all that `recording` knows of it.
pub fn needed_files<'a>(
    recording: &'a Recording,
    profile: &'a Profile,
) -> Result<Vec<NeededFile<'a>>, Error> {
    let libraries = profile.libraries.iter().map(|(_, library)| library);
    let files = libraries.filter(|it| !matches!(it.origin, Origin::Jit | Origin::Unknown));
    let mut mapped = FxHashSet::default();
    recording.read(|_, record| {
        if let Record::Mmap(mmap) = record {
            mapped.insert((mmap.path.to_vec(), mmap.file.clone()));
        }
    })?;
    let described = files.filter_map(|library| {
        let needed = describe(recording, library)?;
        let wanted = &needed.wanted;
        let is_identified = wanted.build_id.is_some() || wanted.fingerprint.is_some();
        let archive = split_apk_path(wanted.path).map(|(archive, _)| archive);
        let doubt = (mapped.iter())
            .filter(|(path, _)| {
                !is_identified && (path == wanted.path || Some(&path[..]) == archive)
            })
            .find_map(|(path, file)| namesakes::doubt(recording, path, file));
        Some(NeededFile {
            library,
            needed,
            refusal: doubt.map(|doubt| namesakes::refusal(&library.path, doubt)),
        })
    });
    Ok(described.collect())
}

fn describe<'a>(recording: &'a Recording, library: &'a Library) -> Option<Needed<'a>> {
    let has_its_path = |path: &[u8]| printable(path) == library.path;
    let embedded = recording.binaries().iter().find(|binary| {
        let id = BuildId::new(&binary.build_id);
        has_its_path(&binary.path) && (id.is_none() || id == library.build_id)
    });
    let path = match embedded {
        _ if library.path == KERNEL_PATH => KERNEL_FILE.as_bytes(),
        Some(binary) => &binary.path,
        None => library.path.as_bytes(),
    };
    // An id that was read from an APK is of no use to a reader who lacks that APK.
    let mut listed = recording.build_ids().iter();
    let is_recorded = split_apk_path(path).is_none()
        || embedded.is_some()
        || listed.any(|entry| has_its_path(&entry.path));
    let build_id = library.build_id.clone().filter(|_| is_recorded);
    let fingerprint = embedded.map(|it| it.fingerprint).filter(|&it| it != 0);
    let is_dex = embedded.map_or(is_dex_path(path), |it| it.kind == BinaryKind::Dex);
    // Our recorder identifies every ELF file that it can read.
    let is_nameable = recording.dialect() != Dialect::Frameperf || is_dex || !is_recorded;
    let is_file = Path::new(&library.path).has_root() && is_nameable;
    (is_file || build_id.is_some() || fingerprint.is_some()).then(|| Needed {
        wanted: Wanted {
            path,
            build_id,
            fingerprint,
            ..Wanted::default()
        },
        is_dex,
        known: embedded.map(known_symbols).unwrap_or_default(),
    })
}
