//! Copies the names that JIT compilers announce into the recording, so that it stands alone, and
//! gives the unwinder their code.

mod compiler;
mod copies;
mod leftovers;

use std::io;
use std::time::SystemTime;

use frameperf_perfdata::{Mmap, Record, Writer};
use frameperf_symbols::{JitReader, may_hold_generated_code};
use frameperf_unwind::Generated;
use rustc_hash::FxHashMap;

use self::compiler::Compiler;
pub use self::copies::Asker;
use self::leftovers::Leftovers;
use crate::libraries::map_name;
use crate::libraries::sandboxes::Sandboxes;
use crate::plan::Plan;

pub struct Jit {
    begun: SystemTime,
    keeps_raw: bool,
    marks: Vec<&'static str>,
    /// The time of the latest record.
    now: u64,
    /// When each process was forked or last called exec, if that was seen.
    since: FxHashMap<u32, u64>,
    compilers: FxHashMap<u32, Compiler>,
    /// Of programs that their process has replaced. The next one may still use the same files.
    leftovers: Vec<Leftovers>,
}

impl Jit {
    pub fn new(plan: &Plan) -> Jit {
        Jit {
            begun: SystemTime::now(),
            keeps_raw: !plan.unwinds,
            marks: plan.marks_of_asked_runtimes.clone(),
            now: 0,
            since: FxHashMap::default(),
            compilers: FxHashMap::default(),
            leftovers: Vec::new(),
        }
    }

    pub fn map(&mut self, mmap: &Mmap, sandboxes: &Sandboxes) {
        let is_dump = JitReader::is_dump_path(mmap.path);
        if !is_dump && !is_memory(mmap.path) && !may_hold_generated_code(mmap.path) {
            return;
        }
        let compiler = self.compiler(mmap.pid, sandboxes);
        if is_dump
            && !compiler.has_dump()
            && let Some(file) = sandboxes.open(mmap, None)
        {
            compiler.set_dump(file, mmap);
        }
        compiler.open_map();
    }

    /// For an address in a mapping that has no module.
    pub fn code_at(&mut self, asker: &Asker, address: u64) -> Generated {
        let image = asker.space.find(address).and_then(|it| it.value.as_ref());
        let is_generated = image.is_none_or(|it| may_hold_generated_code(&it.path));
        match self.compilers.get_mut(&asker.pid).filter(|_| is_generated) {
            Some(compiler) => compiler.code_at(asker, address),
            None => Generated::No,
        }
    }

    /// Whether a sample of the process may meet generated code.
    pub fn has_compiler(&self, pid: u32) -> bool {
        self.compilers.contains_key(&pid)
    }

    pub fn follow(
        &mut self,
        record: &Record,
        now: u64,
        sandboxes: &mut Sandboxes,
        writer: &mut Writer,
    ) -> io::Result<()> {
        self.now = now;
        let (pid, parent_pid) = match record {
            Record::Comm(comm) if comm.is_exec => (comm.pid, None),
            Record::Fork(task) if task.pid != task.parent_pid && task.pid == task.tid => {
                (task.pid, Some(task.parent_pid))
            }
            _ => return Ok(()),
        };
        let since = self.since.insert(pid, now).unwrap_or(0);
        if let Some(mut ended) = self.compilers.remove(&pid) {
            ended.read_after_exec(now, &self.marks);
            ended.store(since, writer)?;
            self.leftovers.extend(ended.into_leftovers());
        }
        if let Some(parent_pid) = parent_pid {
            sandboxes.fork(parent_pid, pid);
            // The child has its parent's code, and may add to it without mapping more.
            if self.has_compiler(parent_pid) {
                self.compiler(pid, sandboxes);
            }
        }
        Ok(())
    }

    /// Reads the last names of a process that ended at `time`, unless its id is in use again.
    pub fn end(
        &mut self,
        pid: u32,
        time: u64,
        sandboxes: &mut Sandboxes,
        writer: &mut Writer,
    ) -> io::Result<()> {
        if self.since.get(&pid).is_some_and(|&since| since > time) {
            return Ok(());
        }
        sandboxes.forget(pid);
        let since = self.since.remove(&pid).unwrap_or(0);
        if let Some(mut ended) = self.compilers.remove(&pid) {
            ended.read(self.now, &self.marks);
            ended.store(since, writer)?;
            self.leftovers.extend(ended.into_leftovers());
        }
        (self.leftovers.extract_if(.., |it| it.pid == pid)).for_each(|it| it.remove());
        Ok(())
    }

    /// Writes what was announced since the last call.
    pub fn store(&mut self, writer: &mut Writer) -> io::Result<()> {
        for (pid, compiler) in &mut self.compilers {
            compiler.read(self.now, &self.marks);
            compiler.store(self.since.get(pid).copied().unwrap_or(0), writer)?;
        }
        Ok(())
    }

    fn compiler(&mut self, pid: u32, sandboxes: &Sandboxes) -> &mut Compiler {
        let new = || Compiler::new(pid, sandboxes.of(pid).cloned(), self.begun, self.keeps_raw);
        self.compilers.entry(pid).or_insert_with(new)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        let running = self
            .compilers
            .drain()
            .filter_map(|it| it.1.into_leftovers());
        (running.chain(self.leftovers.drain(..))).for_each(|it| it.remove());
    }
}

/// The kernel's own pages, such as `[vdso]`, hold no generated code.
fn is_memory(path: &[u8]) -> bool {
    !map_name::is_file(path) && !path.starts_with(b"[v")
}
