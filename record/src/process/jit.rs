//! Copies the names that JIT compilers announce into the recording, so that it stands alone.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::time::SystemTime;

use frameperf_perfdata::{Mmap, Record, Writer};
use frameperf_symbols::{JIT_ATTACHMENT, JitBatch, JitReader, process_start};
use rustc_hash::FxHashMap;

use crate::libraries::{map_name, mapped_file};

/// A program with code that no file holds.
struct Compiler {
    /// A file last written before this is another program's.
    started: SystemTime,
    owner: Option<u32>,
    /// Where its map would be: as it sees the file system, then as we do.
    places: [String; 2],
    reader: Option<JitReader>,
    /// A map is then not looked for, since it says less.
    has_dump: bool,
}

pub struct Jit {
    begun: SystemTime,
    /// When each process was forked or last called exec, if that was seen.
    since: FxHashMap<u32, u64>,
    compilers: FxHashMap<u32, Compiler>,
}

impl Jit {
    pub fn new() -> Jit {
        Jit {
            begun: SystemTime::now(),
            since: FxHashMap::default(),
            compilers: FxHashMap::default(),
        }
    }

    pub fn map(&mut self, mmap: &Mmap) {
        let is_dump = JitReader::is_dump_path(mmap.path);
        let is_anonymous = !map_name::is_file(mmap.path) && !mmap.path.starts_with(b"[v");
        if !is_dump && !is_anonymous && !mmap.path.starts_with(b"/memfd:") {
            return;
        }
        let (pid, begun) = (mmap.pid, self.begun);
        let compiler = self.compilers.entry(pid);
        let compiler = compiler.or_insert_with(|| Compiler::new(pid, begun));
        if is_dump
            && !compiler.has_dump
            && let Some(file) = mapped_file::open(mmap, None)
        {
            compiler.reader = Some(JitReader::new(file, true));
            compiler.has_dump = true;
        }
        compiler.open_map();
    }

    pub fn follow(&mut self, record: &Record, now: u64, writer: &mut Writer) -> io::Result<()> {
        let pid = match record {
            Record::Comm(comm) if comm.is_exec => comm.pid,
            Record::Fork(task) if task.pid != task.parent_pid && task.pid == task.tid => task.pid,
            _ => return Ok(()),
        };
        let since = self.since.insert(pid, now).unwrap_or(0);
        // The map is by now the next program's, so what is unread of it stays so.
        match self.compilers.remove(&pid).filter(|it| it.has_dump) {
            Some(mut ended) => ended.store(pid, since, writer),
            None => Ok(()),
        }
    }

    /// Reads the last names of a process that ended at `time`, unless its id is in use again.
    pub fn end(&mut self, pid: u32, time: u64, writer: &mut Writer) -> io::Result<()> {
        if self.since.get(&pid).is_some_and(|&since| since > time) {
            return Ok(());
        }
        let since = self.since.remove(&pid).unwrap_or(0);
        match self.compilers.remove(&pid) {
            Some(mut ended) => ended.store(pid, since, writer),
            None => Ok(()),
        }
    }

    /// Writes what was announced since the last call.
    pub fn store(&mut self, writer: &mut Writer) -> io::Result<()> {
        for (&pid, compiler) in &mut self.compilers {
            compiler.store(pid, self.since.get(&pid).copied().unwrap_or(0), writer)?;
        }
        Ok(())
    }
}

impl Compiler {
    fn new(pid: u32, recording_begun: SystemTime) -> Compiler {
        let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let last_of = |key| {
            let values = status.lines().find_map(|line| line.strip_prefix(key))?;
            values.split_whitespace().last()?.parse::<u32>().ok()
        };
        // In a container, a process knows itself by another number.
        let own_pid = last_of("NSpid:").unwrap_or(pid);
        let inside = format!("/proc/{pid}/root/tmp/perf-{own_pid}.map");
        Compiler {
            started: process_start(pid).unwrap_or(recording_begun),
            owner: last_of("Uid:"),
            places: [inside, format!("/tmp/perf-{pid}.map")],
            reader: None,
            has_dump: false,
        }
    }

    fn open_map(&mut self) {
        let open = |place: &String| {
            fs::symlink_metadata(place).ok().filter(|it| it.is_file())?;
            let mut options = OpenOptions::new();
            options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
            let file = options.read(true).open(place).ok()?;
            let found = file.metadata().ok()?;
            // Anyone may write to /tmp.
            let is_owned = found.uid() == 0 || self.owner.is_none_or(|it| it == found.uid());
            let is_own = is_owned && found.modified().ok()? >= self.started;
            is_own.then(|| JitReader::new(file, false))
        };
        if self.reader.is_none() && !self.has_dump {
            self.reader = self.places.iter().find_map(open);
        }
    }

    fn store(&mut self, pid: u32, since: u64, writer: &mut Writer) -> io::Result<()> {
        self.open_map();
        // The report tells of the addresses that a damaged file leaves without names.
        let functions = self.reader.as_mut().and_then(|it| it.read_new().ok());
        let Some(functions) = functions.filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let batch = JitBatch {
            pid,
            since,
            functions,
        };
        writer.add_attachment(JIT_ATTACHMENT, &batch.to_bytes())
    }
}
