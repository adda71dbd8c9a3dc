//! Finds what a process's JIT compiler announced, and refuses what another process left behind.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use frameperf_perfdata::{Dialect, Mmap, Recording, sample_type};
use frameperf_symbols::{
    JIT_ATTACHMENT, JIT_CODE_ATTACHMENT, JitBatch, JitCode, JitFunction, JitReader, SearchOptions,
    WantedCode, printable, process_start, undisputed,
};
use frameperf_unwind::{AddressSpace, Mapping};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::clock::is_monotonic;
use crate::namesakes::is_other_file;

/// A process that perf stops with a signal may write a little after perf has.
const GRACE: Duration = Duration::from_secs(1);

pub struct JitSources<'a> {
    recording: &'a Recording,
    /// By process and the time at which its program began.
    embedded: FxHashMap<(u32, u64), Vec<JitFunction>>,
    /// By process, in order of time.
    code: FxHashMap<u32, VecDeque<JitCode>>,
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
        let copies = recording.attachments(JIT_CODE_ATTACHMENT);
        let mut copies = Vec::from_iter(copies.filter_map(JitCode::parse));
        copies.sort_by_key(|it| it.1.time);
        let mut code: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
        (copies.into_iter()).for_each(|(pid, it)| code.entry(pid).or_default().push_back(it));
        let symfs = search.symfs.iter();
        let symfs = symfs.flat_map(|root| [root.join("tmp"), root.clone()]);
        let span = |file: Metadata| Some((file.created().ok()?, file.modified().ok()?));
        Self {
            recording,
            embedded,
            code,
            folders: symfs.chain(search.symdirs.clone()).collect(),
            span: path.metadata().ok().and_then(span),
            warnings: Vec::new(),
        }
    }

    /// The next code of the process that the recording has from before `time`.
    pub fn take_code(&mut self, pid: u32, time: u64) -> Option<JitCode> {
        let coming = self.code.get_mut(&pid)?;
        coming.front().filter(|it| it.time <= time)?;
        coming.pop_front()
    }

    /// A function without a name ends the one before it.
    pub fn in_order(&mut self, pid: u32, functions: Vec<JitFunction>) -> Vec<JitFunction> {
        if is_monotonic(self.recording) && functions.iter().any(|it| it.time != 0) {
            return dump_and_map_in_order(functions);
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

    /// From the jitdump that the process mapped, or else from its map. What the recording itself
    /// has of both comes with the first call.
    pub fn read(
        &mut self,
        pid: u32,
        since: u64,
        dump: Option<&Mmap>,
    ) -> Option<(Vec<JitFunction>, Vec<JitCode>)> {
        if let Some(functions) = self.embedded.get_mut(&(pid, since)) {
            return Some((std::mem::take(functions), Vec::new()));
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
        let wanted_code = self.wanted_code();
        let read = || {
            if given.is_none() && !is_own {
                let doubt = "it may be another process's; if not, pass its folder to --symdir";
                return Err(doubt.to_owned());
            }
            let reader = JitReader::open(path, dump.is_some()).map_err(|it| it.to_string())?;
            let mut reader = reader.keeping(wanted_code);
            let functions = reader.read_finished().map_err(|it| it.to_string())?;
            Ok((functions, reader.take_code()))
        };
        let warn = |why| (self.warnings).push(format!("not using {}: {why}", path.display()));
        read().map_err(warn).ok()
    }

    fn wanted_code(&self) -> WantedCode {
        let mut events = self.recording.events().iter();
        match events.any(|it| it.attr.samples(sample_type::STACK_USER)) {
            true => WantedCode::All,
            false => WantedCode::None,
        }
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

/// What only the map lists came after the dump's last function, since a dump breaks off or lags
/// behind. From then on, it is not known which of two functions has an address.
fn dump_and_map_in_order(functions: Vec<JitFunction>) -> Vec<JitFunction> {
    let (mut dumped, mut mapped): (Vec<_>, Vec<_>) =
        functions.into_iter().partition(|it| it.time != 0);
    dumped.sort_by_key(|it| it.time);
    let places = FxHashSet::from_iter(dumped.iter().map(|it| (it.address, it.size)));
    mapped.retain(|it| !places.contains(&(it.address, it.size)));
    let mut occupied = AddressSpace::default();
    for function in dumped.iter().filter(|_| !mapped.is_empty()) {
        occupied.insert(Mapping {
            start: function.address,
            end: function.end(),
            file_offset: 0,
            value: (),
        });
    }
    let occupied = occupied.iter().as_slice();
    let (mut rivals, alone): (Vec<_>, Vec<_>) = mapped.into_iter().partition(|it| {
        let next = occupied.get(occupied.partition_point(|old| old.end <= it.address));
        next.is_some_and(|old| old.start < it.end())
    });
    let last = dumped.last().map_or(0, |it| it.time);
    for rival in &mut rivals {
        (rival.time, rival.name) = (last, Vec::new());
    }
    [undisputed(&alone).0, dumped, rivals].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_adds_to_a_dump_but_overrules_nothing() {
        let function = |time, address, size, name: &str| JitFunction {
            time,
            address,
            size,
            name: name.into(),
        };
        let dumped = [function(5, 0x10, 8, "old"), function(7, 0x20, 8, "kept")];
        let mapped = [
            function(0, 0x20, 8, "kept"),
            function(0, 0x14, 8, "new"),
            function(0, 0x30, 8, "late"),
        ];
        let expected = [&mapped[2..], &dumped, &[function(7, 0x14, 8, "")]].concat();
        assert_eq!(
            dump_and_map_in_order([&mapped[..], &dumped].concat()),
            expected
        );
    }
}
