//! Finds what a process's JIT compiler announced, and refuses what another process left behind.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use frameperf_perfdata::{Dialect, Mmap, Recording};
use frameperf_symbols::{
    JIT_ATTACHMENT, JitBatch, JitFunction, JitReader, SearchOptions, printable, process_start,
    undisputed,
};
use rustc_hash::FxHashMap;

use crate::clock::is_monotonic;
use crate::namesakes::is_other_file;

/// A process that perf stops with a signal may write a little after perf has.
const GRACE: Duration = Duration::from_secs(1);

pub struct JitSources<'a> {
    recording: &'a Recording,
    /// By process and the time at which its program began.
    embedded: FxHashMap<(u32, u64), Vec<JitFunction>>,
    /// The user vouches for the files in these.
    folders: Vec<PathBuf>,
    /// When the recording was begun and ended.
    span: Option<(SystemTime, SystemTime)>,
    pub warnings: Vec<String>,
}

impl<'a> JitSources<'a> {
    pub fn new(recording: &'a Recording, path: &Path, search: &SearchOptions) -> Self {
        let mut embedded: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let batches = recording.attachments(JIT_ATTACHMENT);
        for batch in batches.filter_map(JitBatch::parse) {
            let functions = embedded.entry((batch.pid, batch.since)).or_default();
            functions.extend(batch.functions);
        }
        let symfs = search.symfs.iter();
        let symfs = symfs.flat_map(|root| [root.join("tmp"), root.clone()]);
        let span = |file: Metadata| Some((file.created().ok()?, file.modified().ok()?));
        Self {
            recording,
            embedded,
            folders: symfs.chain(search.symdirs.clone()).collect(),
            span: path.metadata().ok().and_then(span),
            warnings: Vec::new(),
        }
    }

    pub fn in_order(&mut self, pid: u32, mut functions: Vec<JitFunction>) -> Vec<JitFunction> {
        if is_monotonic(self.recording) && functions.iter().all(|it| it.time != 0) {
            functions.sort_by_key(|it| it.time);
            return functions;
        }
        let (functions, is_disputed) = undisputed(&functions);
        if is_disputed {
            self.warnings.push(format!(
                "process {pid} reused addresses of JIT code, which are left unnamed; to tell them \
                 apart, have it write a jitdump (node --perf-prof), and give Linux perf -k mono"
            ));
        }
        functions
    }

    /// From the jitdump that the process mapped, or else from its map.
    pub fn read(&mut self, pid: u32, since: u64, dump: Option<&Mmap>) -> Option<Vec<JitFunction>> {
        if let Some(functions) = self.embedded.get(&(pid, since)) {
            return Some(functions.clone());
        }
        let recorded = PathBuf::from(match dump {
            Some(dump) => printable(dump.path).into_owned(),
            None => format!("/tmp/perf-{pid}.map"),
        });
        let name = recorded.file_name()?;
        let mut given = self.folders.iter().map(|folder| folder.join(name));
        let given = given.find(|path| path.is_file());
        // Our recorder has already taken all that it could prove to be the process's.
        if given.is_none() && self.recording.dialect() != Dialect::LinuxPerf {
            return None;
        }
        let path = given.as_ref().unwrap_or(&recorded);
        let Ok(file) = path.metadata() else {
            let missing = format!(
                "{} was not found; pass its folder to --symdir",
                path.display()
            );
            self.warnings.extend(dump.map(|_| missing));
            return None;
        };
        let is_replaced = dump.is_some_and(|dump| is_other_file(&file, &dump.file));
        let is_own = !is_replaced && self.was_written_by(pid, &file);
        let read = || {
            if given.is_none() && !is_own {
                let doubt = "it may be another process's; if not, pass its folder to --symdir";
                return Err(doubt.to_owned());
            }
            let reader = JitReader::open(path, dump.is_some()).map_err(|it| it.to_string())?;
            reader.read_finished().map_err(|it| it.to_string())
        };
        let warn = |why| (self.warnings).push(format!("not using {}: {why}", path.display()));
        read().map_err(warn).ok()
    }

    /// Only while the recorded process had the number is it sure that no other did.
    fn was_written_by(&self, pid: u32, file: &Metadata) -> bool {
        let (Some((begun, ended)), Ok(written)) = (self.span, file.modified()) else {
            return false;
        };
        match process_start(pid) {
            Some(started) if started <= ended && begun <= ended => written >= started,
            _ => (begun..=ended + GRACE).contains(&written),
        }
    }
}
