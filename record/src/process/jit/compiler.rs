//! One program with code that no file holds: its map, its jitdump and its code.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use frameperf_perfdata::{Mmap, Writer};
use frameperf_symbols::{
    JIT_ATTACHMENT, JIT_CODE_ATTACHMENT, JitBatch, JitFunction, JitReader, WantedCode,
    process_start,
};
use frameperf_unwind::Generated;

use super::copies::{Asker, Copies};
use super::leftovers::Leftovers;
use crate::kernel::{procfs, sys};
use crate::libraries::sandboxes::Guest;

pub struct Compiler {
    pid: u32,
    /// In a container, a process knows itself by another number.
    own_pid: u32,
    guest: Option<Guest>,
    /// A file last written before this is another program's.
    started: SystemTime,
    owner: Option<u32>,
    /// Where its map may be.
    places: Vec<PathBuf>,
    /// Both are read, since a dump may break off or lag behind.
    map: Option<(JitReader, PathBuf)>,
    dump: Option<(JitReader, PathBuf)>,
    dump_read_at: u64,
    unstored: Vec<JitFunction>,
    copies: Copies,
    /// Whether it names its code only because we asked it to.
    was_asked: bool,
}

impl Compiler {
    pub fn new(pid: u32, guest: Option<Guest>, begun: SystemTime, keeps_raw: bool) -> Compiler {
        let seen = || guest.as_ref()?.own_pid;
        let mut compiler = Compiler {
            pid,
            own_pid: procfs::id_in_own_namespace(pid)
                .or_else(seen)
                .unwrap_or(pid),
            guest,
            started: process_start(pid).unwrap_or(begun),
            owner: procfs::user_of(pid),
            places: Vec::new(),
            map: None,
            dump: None,
            dump_read_at: 0,
            unstored: Vec::new(),
            copies: Copies::default(),
            was_asked: false,
        };
        compiler.copies.unstored = keeps_raw.then(Vec::new);
        compiler.expect_map_in(Path::new("/tmp"));
        if compiler.guest.is_some() {
            compiler.places.push(format!("/tmp/perf-{pid}.map").into());
        }
        compiler
    }

    pub fn has_dump(&self) -> bool {
        self.dump.is_some()
    }

    pub fn set_dump(&mut self, file: File, mmap: &Mmap) {
        let path = Path::new(OsStr::from_bytes(mmap.path));
        let reader = JitReader::new(file, true).keeping(WantedCode::WithTables);
        self.dump = Some((reader, self.our_path(path)));
        // .NET moves both files to the folder that it is given.
        path.parent()
            .into_iter()
            .for_each(|it| self.expect_map_in(it));
    }

    pub fn open_map(&mut self) {
        let open = |place: &PathBuf| {
            fs::symlink_metadata(place).ok().filter(|it| it.is_file())?;
            let mut options = OpenOptions::new();
            options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
            let file = options.read(true).open(place).ok()?;
            let found = file.metadata().ok()?;
            // Anyone may write to /tmp.
            let is_owned = found.uid() == 0 || self.owner.is_none_or(|it| it == found.uid());
            let is_own = is_owned && found.modified().ok()? >= self.started;
            is_own.then(|| (JitReader::new(file, false), place.clone()))
        };
        if self.map.is_none() {
            self.map = self.places.iter().find_map(open);
        }
    }

    pub fn code_at(&mut self, asker: &Asker, address: u64) -> Generated {
        if self.dump_read_at < asker.time {
            self.read_dump(asker.time);
        }
        self.copies.at(asker, address)
    }

    /// Takes what was announced since the last call. `marks` are those of [`crate::Plan`].
    pub fn read(&mut self, now: u64, marks: &[&str]) {
        self.read_dump(now);
        self.open_map();
        // The report tells of the addresses that a damaged file leaves without names.
        let functions = self.map.as_mut().and_then(|it| it.0.read_new().ok());
        self.unstored.extend(functions.into_iter().flatten());
        let has_mark = |it: &JitFunction| {
            (marks.iter()).any(|mark| memchr::memmem::find(&it.name, mark.as_bytes()).is_some())
        };
        self.was_asked = self.was_asked || self.unstored.iter().any(has_mark);
    }

    /// After an exec the map is the next program's, so what was last read of it does not count.
    pub fn read_after_exec(&mut self, now: u64, marks: &[&str]) {
        self.read_dump(now);
        let own = self.unstored.len();
        self.read(now, marks);
        self.unstored.truncate(own);
    }

    pub fn store(&mut self, since: u64, writer: &mut Writer) -> io::Result<()> {
        for code in self.copies.unstored.iter_mut().flat_map(std::mem::take) {
            writer.add_attachment(JIT_CODE_ATTACHMENT, &code.to_bytes(self.pid))?;
        }
        let batch = JitBatch {
            pid: self.pid,
            since,
            functions: std::mem::take(&mut self.unstored),
        };
        match batch.functions.is_empty() {
            true => Ok(()),
            false => writer.add_attachment(JIT_ATTACHMENT, &batch.to_bytes()),
        }
    }

    /// The files that it wrote only for us.
    pub fn into_leftovers(self) -> Option<Leftovers> {
        let files = [self.map, self.dump].into_iter().flatten();
        self.was_asked.then(|| Leftovers {
            pid: self.pid,
            own_pid: self.own_pid,
            started: self.started,
            files: files.map(|it| it.1).collect(),
            _guest: self.guest,
        })
    }

    fn read_dump(&mut self, now: u64) {
        let Some((dump, _)) = &mut self.dump else {
            return;
        };
        self.dump_read_at = sys::monotonic_time();
        self.unstored.extend(dump.read_new().into_iter().flatten());
        for mut code in dump.take_code() {
            if code.time == 0 {
                code.time = now;
            }
            self.copies.add(code);
        }
    }

    fn expect_map_in(&mut self, folder: &Path) {
        let place = self.our_path(&folder.join(format!("perf-{}.map", self.own_pid)));
        if !self.places.contains(&place) {
            self.places.push(place);
        }
    }

    fn our_path(&self, its: &Path) -> PathBuf {
        (self.guest.as_ref()).map_or_else(|| its.to_owned(), |it| it.sandbox.path(its))
    }
}
