//! An execute breakpoint in a debug register. It reports each call of a function without changing
//! the process, and any user may set it in their own processes.

use std::io;
use std::os::fd::AsFd;

use frameperf_perfdata::{Attr, AttrFlag, sample_type as field};
use frameperf_symbols::Arch;
use rustc_hash::FxHashSet;

use super::events::COMMON_FIELDS;
use super::perf_event::{PerfEvent, Subject};
use super::setup::Setup;
use super::sources::Source;
use super::{open_files, procfs, refusal};

/// How many a thread can have on x86. ARM has between 2 and 16.
pub const SLOTS: usize = 4;
const TYPE_BREAKPOINT: u32 = 5;
const ON_EXECUTE: u32 = 4;
/// A thread is missed only if its parent had no breakpoint yet, so a few scans catch them all.
const MOST_SCANS: usize = 4;

/// Is removed when dropped. Threads and processes that start later inherit it.
pub struct Breakpoint {
    events: Vec<PerfEvent>,
    ids: FxHashSet<u64>,
}

impl Breakpoint {
    /// Each hit reports the call's `argument`, 0 or 1, if that is passed in a register.
    pub fn set(setup: &Setup, pid: u32, address: u64, argument: Option<usize>) -> io::Result<Self> {
        let mut attr = attr_for(setup, address, argument.filter(|_| !procfs::is_32_bit(pid)));
        let mut breakpoint = Breakpoint {
            events: Vec::new(),
            ids: FxHashSet::default(),
        };
        let mut seen = FxHashSet::default();
        for scan in 0..MOST_SCANS {
            let mut threads = procfs::threads(pid);
            threads.retain(|&tid| seen.insert(tid));
            if threads.is_empty() {
                break;
            }
            for tid in threads {
                match breakpoint.add_thread(setup, &mut attr, tid) {
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                    // A thread that was born meanwhile has inherited its breakpoints.
                    Err(error) if scan > 0 && error.raw_os_error() == Some(libc::ENOSPC) => {}
                    result => result?,
                }
            }
        }
        open_files::ensure_room(open_files::SPARE)?;
        // Twice, since a thread born during the first pass can inherit a disabled event.
        for event in breakpoint.events.iter().chain(&breakpoint.events) {
            event.set_enabled(true)?;
        }
        Ok(breakpoint)
    }

    pub fn has_id(&self, id: u64) -> bool {
        self.ids.contains(&id)
    }

    fn add_thread(&mut self, setup: &Setup, attr: &mut Attr, tid: u32) -> io::Result<()> {
        for rings in &setup.outlets {
            let open = |attr: &Attr| PerfEvent::open(attr, Subject::Thread(tid), rings.cpu);
            let event = open(attr).or_else(|error| match error.kind() {
                // Before Linux 5.13 the breakpoint outlasts an exec, and keeps its slot.
                io::ErrorKind::InvalidInput if attr.flag(AttrFlag::RemoveOnExec) => {
                    attr.set_flag(AttrFlag::RemoveOnExec, false);
                    open(attr)
                }
                _ => Err(error),
            })?;
            // Not among the samples, where a burst of stack copies would push hits out.
            event.write_into(rings.side.as_fd())?;
            let id = event.read()?.id;
            setup.sources.insert(id, Source::Breakpoint);
            self.ids.insert(id);
            self.events.push(event);
        }
        Ok(())
    }
}

fn attr_for(setup: &Setup, address: u64, argument: Option<usize>) -> Attr {
    let mut attr = setup.basis.idle.clone();
    attr.set_kind(TYPE_BREAKPOINT);
    attr.set_config(0);
    attr.set_breakpoint_type(ON_EXECUTE);
    attr.set_config1(address);
    attr.set_config2(match setup.arch {
        Arch::X86_64 => 8,
        // Only Thumb code has such addresses.
        Arch::Arm | Arch::Arm64 if !address.is_multiple_of(4) => 2,
        _ => 4,
    });
    attr.set_sample_period(1);
    for flag in [
        AttrFlag::Inherit,
        AttrFlag::ExcludeHv,
        AttrFlag::RemoveOnExec,
    ] {
        attr.set_flag(flag, true);
    }
    // In perf's numbering: rdi and rsi, or x0 and x1.
    let registers = match setup.arch {
        Arch::X86_64 => [5, 4],
        _ => [0, 1],
    };
    if let Some(argument) = argument {
        attr.set_sample_type(COMMON_FIELDS | field::REGS_USER);
        attr.set_sample_regs_user(1 << registers[argument]);
    }
    attr
}

/// Why [`Breakpoint::set`] failed, and what to do about it.
pub fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOSPC) => {
            "a debugger or another profiler holds the CPU's breakpoints; detach it".into()
        }
        Some(libc::EMFILE) => refusal::too_many_files(),
        _ if refusal::is_denial(error) => "the process forbids inspection; record as root".into(),
        _ => format!(
            "this kernel or virtual machine has no hardware breakpoints ({error}); mark the frames \
             with frameperf.h"
        ),
    }
}
