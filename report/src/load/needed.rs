//! Lists the files that a recording's samples and call chains touch, for the binary cache.

use std::path::Path;

use frameperf_perfdata::{BinaryKind, Dialect, Recording};
use frameperf_symbols::cache::Needed;
use frameperf_symbols::{BuildId, Wanted, is_dex_path, printable, split_apk_path};

use super::images::known_symbols;
use super::kernel::KERNEL_PATH;
use crate::profile::{Library, Origin, Profile};

/// What simpleperf's cache calls the kernel.
const KERNEL_FILE: &str = "vmlinux";

/// Each library of `profile` that has a file, with all that `recording` knows of it.
pub fn needed_files<'a>(
    recording: &'a Recording,
    profile: &'a Profile,
) -> Vec<(&'a Library, Needed<'a>)> {
    let libraries = profile.libraries.iter().map(|(_, library)| library);
    let files = libraries.filter(|it| !matches!(it.origin, Origin::Jit | Origin::Unknown));
    let described = files.filter_map(|library| Some((library, describe(recording, library)?)));
    described.collect()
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
