//! Turns the kernel's refusals into one line with the cause and the fix.

use std::io;

use frameperf_perfdata::{Attr, AttrFlag, event_names};

use super::perf_event::Subject;
use super::settings;

pub fn is_denial(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EACCES | libc::EPERM))
}

/// The thread has ended, or the CPU is offline or of a kind without this event.
pub fn is_absence(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::ESRCH | libc::ENODEV | libc::ENOENT)
    )
}

/// For the least demanding event that there is.
pub fn of_any_event(error: &io::Error) -> String {
    let cause = match error.raw_os_error() {
        Some(libc::EMFILE) => too_many_files(),
        Some(libc::ENOSYS) => "this kernel has none; use one built with CONFIG_PERF_EVENTS".into(),
        _ if is_denial(error) => too_paranoid(2).unwrap_or_else(|| blocked_by_policy(error)),
        _ => format!("{error}; check that the kernel or sandbox supports perf_event_open"),
    };
    format!("cannot open perf events: {cause}")
}

pub fn of_event(name: &str, attr: &Attr, subject: Subject, error: &io::Error) -> String {
    let is_counted_by_hardware =
        ![event_names::SOFTWARE, event_names::TRACEPOINT].contains(&attr.kind());
    let cause = match error.raw_os_error() {
        _ if is_denial(error) => denial(attr, subject, error),
        Some(libc::EMFILE) => too_many_files(),
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV | libc::EINVAL)
            if is_counted_by_hardware =>
        {
            "this CPU or virtual machine has no such counter; use -e task-clock".into()
        }
        _ => format!("{error}; try -e task-clock:u, or --call-graph fp on an old kernel"),
    };
    let of = match subject {
        Subject::CallingThread => String::new(),
        Subject::Thread(tid) => format!(" of thread {tid}"),
        Subject::Everyone => " of the whole system".into(),
    };
    format!("cannot record {name}{of}: {cause}")
}

pub fn of_buffers(size: usize, error: &io::Error) -> String {
    format!(
        "cannot lock {} KB a CPU for sample buffers: {error}; {MORE_LOCKED_MEMORY}",
        size >> 10
    )
}

pub const MORE_LOCKED_MEMORY: &str =
    "raise `ulimit -l`, or run `sudo sysctl kernel.perf_event_mlock_kb=4608`";

pub fn too_many_files() -> String {
    "too many open files, at one for each thread, CPU and event; raise `ulimit -n`, or choose \
     threads with -t"
        .into()
}

fn denial(attr: &Attr, subject: Subject, error: &io::Error) -> String {
    let highest_allowed = match subject {
        _ if attr.kind() == event_names::TRACEPOINT => -1,
        Subject::Everyone => 0,
        _ if !attr.flag(AttrFlag::ExcludeKernel) => 1,
        _ => 2,
    };
    too_paranoid(highest_allowed).unwrap_or_else(|| match subject {
        Subject::Thread(_) => {
            "it belongs to another user, or forbids inspection; run as root".into()
        }
        _ => blocked_by_policy(error),
    })
}

fn too_paranoid(highest_allowed: i64) -> Option<String> {
    let level = settings::read("perf_event_paranoid").filter(|level| *level > highest_allowed)?;
    let fix = if settings::is_android() && highest_allowed >= 1 {
        "adb shell setprop security.perf_harden 0".into()
    } else {
        format!("sudo sysctl kernel.perf_event_paranoid={highest_allowed}")
    };
    Some(format!(
        "kernel.perf_event_paranoid is {level}; run as root, or run `{fix}`"
    ))
}

fn blocked_by_policy(error: &io::Error) -> String {
    format!("{error}, from SELinux or a container's policy; run as root, or with CAP_PERFMON")
}
