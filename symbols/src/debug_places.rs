//! Where a system keeps the debug files of its stripped binaries, by GDB's conventions.

use std::path::{Path, PathBuf};

use crate::binary::Binary;
use crate::paths::{path_from, under};

pub(crate) const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";

/// Within a folder of debug files, and without an ending.
pub(crate) fn by_build_id(hex: &str) -> Option<String> {
    let (first, rest) = hex.split_at_checked(2)?;
    Some(format!(".build-id/{first}/{rest}"))
}

/// The places near a binary of the file that its debug link names.
pub(crate) fn beside(binary: &Path, name: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let places = (binary.parent()).map(|it| [it.join(name), it.join(".debug").join(name)]);
    places.into_iter().flatten()
}

impl Binary {
    /// The file name in its debug link, and that file's checksum. A link cannot lead elsewhere.
    pub(crate) fn linked_name(&self) -> Option<(PathBuf, u32)> {
        let (link, checksum) = self.debug_link()?;
        Some((path_from(&link).file_name()?.into(), checksum))
    }

    /// Its debug file in the file system in which it has this `path`, whose files `open` opens.
    pub fn installed_debug_file(
        &self,
        path: &Path,
        open: impl Fn(&Path) -> Option<Binary>,
    ) -> Option<Binary> {
        let (id, link, system) = (
            self.build_id(),
            self.linked_name(),
            Path::new(SYSTEM_DEBUG_DIR),
        );
        let by_id = id.as_ref().and_then(|it| by_build_id(&it.to_string()));
        let mut places = Vec::from_iter(by_id.map(|it| system.join(it + ".debug")));
        if let Some((name, _)) = &link {
            places.extend(beside(path, name).chain([under(system, &path.with_file_name(name))]));
        }
        let is_its_half = |copy: &Binary| match (&id, &link) {
            (None, Some((_, checksum))) => crc32fast::hash(copy.bytes()) == *checksum,
            _ => copy.build_id() == id,
        };
        let mut copies = places.iter().filter_map(|it| open(it));
        copies.find(|it| it.has_full_symbols() && is_its_half(it))
    }
}
