//! The build-ids that another tool lists by path, though one path can stand for several files.

use std::collections::{BTreeMap, BTreeSet};

use frameperf_perfdata::{Dialect, FileId, Recording};
use frameperf_symbols::{Binary, BuildId};
use rustc_hash::FxHashMap;

use crate::kernel::KERNEL_PATH;
use crate::namesakes::is_of_running_kernel;

pub const VDSO_PATH: &[u8] = b"[vdso]";

/// `None` for a path that is listed with two ids, as the same path in two containers is.
#[derive(Default)]
pub struct ListedIds<'a>(FxHashMap<&'a [u8], Option<BuildId>>);

impl<'a> ListedIds<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let mut ids = Self::default();
        // Our own table may tell of another file that once had a mapping's path.
        if recording.dialect() == Dialect::Frameperf {
            return ids;
        }
        for entry in recording.build_ids() {
            if let Some(id) = BuildId::new(&entry.build_id) {
                let listed = ids.0.entry(&entry.path).or_insert(Some(id.clone()));
                listed.take_if(|listed| *listed != id);
            }
        }
        if is_of_running_kernel(recording) {
            let running = BuildId::of_running_kernel();
            let listed = ids.0.entry(KERNEL_PATH.as_bytes());
            if *listed.or_insert(running.clone()) == running {
                let own = || Binary::own_vdso()?.build_id();
                ids.0.entry(VDSO_PATH).or_insert_with(own);
            }
        }
        ids
    }

    pub fn get(&self, path: &[u8]) -> Option<BuildId> {
        self.0.get(path)?.clone()
    }

    /// Of each path whose one listed build gave names to several files.
    /// `opened` holds the path, the printable name and the identity of each image with a binary.
    pub fn warnings<'i>(
        &self,
        opened: impl Iterator<Item = (&'i [u8], &'i str, &'i FileId)>,
    ) -> Vec<String> {
        let mut inodes: BTreeMap<&str, BTreeSet<u64>> = BTreeMap::new();
        for (_, name, file) in opened.filter(|it| self.get(it.0).is_some()) {
            if let FileId::Inode { inode, .. } = *file {
                inodes.entry(name).or_default().insert(inode);
            }
        }
        let shared = inodes.into_iter().filter(|(_, inodes)| inodes.len() > 1);
        let warn = |(path, inodes): (&str, BTreeSet<u64>)| {
            format!(
                "{path} stood for {} files, but the recording has one build-id for it: if they \
                 were different builds, names are wrong; give Linux perf --buildid-mmap",
                inodes.len()
            )
        };
        shared.map(warn).collect()
    }
}
