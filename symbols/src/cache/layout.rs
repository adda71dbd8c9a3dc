//! Where a cache lies, and where its files lie in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::build_id::BuildId;
use crate::paths::under;
use crate::text::decode_text;

/// The cache's name, in the folder of the recording.
const FOLDER: &str = "binary_cache";

pub(super) const LIST: &str = "build_id_list";

pub(super) const KALLSYMS: &str = "kallsyms";

/// Tells which kernel the listing is of.
pub(super) const KALLSYMS_ID: &str = "kallsyms.build_id";

const ID_DIGITS: usize = 40;

pub fn beside(recording: &Path) -> PathBuf {
    recording.with_file_name(FOLDER)
}

/// The cache's kallsyms listing, if it is known to be of this kernel.
pub fn kallsyms_of(root: &Path, kernel: &BuildId) -> Option<PathBuf> {
    let id = fs::read(root.join(KALLSYMS_ID)).ok()?;
    let id = decode_text(&id);
    Some(root.join(KALLSYMS)).filter(|path| id.trim() == folder_of(kernel) && path.is_file())
}

/// An id as perf.data stores it: cut or padded to 20 bytes.
pub(super) fn folder_of(id: &BuildId) -> String {
    format!("{:0<ID_DIGITS$.ID_DIGITS$}", id.to_string())
}

/// Where a cache keeps its files for each build-id.
pub struct Catalog {
    root: PathBuf,
    listed: Vec<(String, PathBuf)>,
}

impl Catalog {
    pub fn read(root: &Path) -> Catalog {
        let list = crate::apk::map_file(&root.join(LIST)).unwrap_or_default();
        let parse = |line: &str| {
            let (id, path) = line.split_once('=')?;
            let id = id.trim().to_ascii_lowercase();
            let id = format!("{:0<ID_DIGITS$}", id.trim_start_matches("0x"));
            Some((id, under(root, Path::new(path.trim()))))
        };
        let text = decode_text(&list);
        Catalog {
            root: root.to_owned(),
            listed: text.lines().filter_map(parse).collect(),
        }
    }

    /// The path of its list, if it has one of which no line could be read.
    pub fn useless_list(&self) -> Option<PathBuf> {
        Some(self.root.join(LIST)).filter(|list| self.listed.is_empty() && list.is_file())
    }

    pub fn with_build_id(&self, id: &BuildId) -> Vec<PathBuf> {
        let id = folder_of(id);
        let mut paths = sorted_entries(&self.root.join(&id));
        let listed = self.listed.iter().filter(|(listed, _)| *listed == id);
        paths.extend(listed.map(|(_, path)| path.clone()));
        paths
    }
}

pub(super) fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
