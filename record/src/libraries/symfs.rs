//! The folder given with `--symfs`: fuller copies of stripped libraries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use frameperf_symbols::Binary;
use frameperf_symbols::cache::Catalog;

pub struct Symfs {
    folder: PathBuf,
    catalog: Catalog,
}

impl Symfs {
    pub fn new(folder: PathBuf) -> Symfs {
        Symfs {
            catalog: Catalog::read(&folder),
            folder,
        }
    }

    /// The copy that has the build-id of `binary`, which is mapped from `path`.
    pub fn debug_half(&self, binary: &Binary, path: &[u8]) -> Option<Binary> {
        let id = binary.build_id()?;
        let path = Path::new(OsStr::from_bytes(path));
        let by_name = [path.strip_prefix("/").ok(), path.file_name().map(Path::new)];
        let by_name = by_name.into_iter().flatten().map(|it| self.folder.join(it));
        // Of two files with one id, the debug file is listed later.
        (self.catalog.with_build_id(&id).into_iter().rev())
            .chain(by_name)
            .filter_map(|place| Binary::open(&place).ok())
            .find(|copy| copy.build_id().as_ref() == Some(&id))
    }
}
