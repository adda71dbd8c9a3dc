//! System calls that the standard library does not wrap.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::null_mut;
use std::time::Duration;

pub fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(result)
}

pub fn page_size() -> usize {
    // SAFETY: takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn user_id() -> u32 {
    // SAFETY: takes no pointer.
    unsafe { libc::geteuid() }
}

/// False for a zombie. A look into `/proc` would cost as much as a sample, and under `run-as`
/// SELinux logs a denial for each signal 0. Asking for a priority needs no permission.
pub fn is_gone(pid: u32) -> bool {
    // SAFETY: takes no pointer. Unlike libc's function, the call is negative only if it fails.
    let priority = unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, pid) };
    priority < 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

/// Nanoseconds on the samples' clock.
pub fn monotonic_time() -> u64 {
    time_on(libc::CLOCK_MONOTONIC)
}

/// How long ago a moment was that `/proc` gives in clock ticks since boot.
pub fn time_since_tick(tick: u64) -> Duration {
    // SAFETY: takes no pointer.
    let ticks_a_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) }.max(1) as u64;
    let then = tick.saturating_mul(1_000_000_000 / ticks_a_second);
    Duration::from_nanos(time_on(libc::CLOCK_BOOTTIME).saturating_sub(then))
}

/// How far CLOCK_BOOTTIME is ahead of the samples' clock, in nanoseconds.
pub fn time_suspended() -> u64 {
    // Each reading is too small by the time between its two calls.
    let read = |_| time_on(libc::CLOCK_BOOTTIME).saturating_sub(monotonic_time());
    (0..4).map(read).max().unwrap_or(0)
}

fn time_on(clock: libc::clockid_t) -> u64 {
    // SAFETY: all zeros is a valid timespec, and the call writes only to it.
    let now = unsafe {
        let mut now: libc::timespec = zeroed();
        libc::clock_gettime(clock, &mut now);
        now
    };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// What `uname -m` and `uname -r` print.
pub fn machine_and_release() -> (String, String) {
    // SAFETY: all zeros is a valid utsname, and the kernel ends each field with a NUL.
    unsafe {
        let mut name: libc::utsname = zeroed();
        libc::uname(&mut name);
        let text = |field| CStr::from_ptr(field).to_string_lossy().into_owned();
        (text(name.machine.as_ptr()), text(name.release.as_ptr()))
    }
}

/// Waits until one of a fixed set of descriptors is readable.
pub struct Poller(Vec<libc::pollfd>);

impl Poller {
    pub fn new<'a>(descriptors: impl Iterator<Item = BorrowedFd<'a>>) -> Poller {
        let entry = |fd: BorrowedFd| libc::pollfd {
            fd: fd.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        Poller(descriptors.map(entry).collect())
    }

    /// May also return early, on a signal.
    pub fn wait(&mut self, timeout: Duration) {
        let (entries, count) = (self.0.as_mut_ptr(), self.0.len());
        // SAFETY: the pointer and the count describe the vector.
        unsafe { libc::poll(entries, count as _, timeout.as_millis() as c_int) };
    }

    /// Whether the first descriptor ended the last wait.
    pub fn is_first_ready(&self) -> bool {
        self.0.first().is_some_and(|entry| entry.revents != 0)
    }
}

/// Asks that the calling thread run soon after it wakes, as far as this user may.
pub fn hurry_this_thread() {
    /// `struct sched_attr`, as first released.
    #[repr(C)]
    #[derive(Default)]
    struct Scheduling {
        size: u32,
        policy: u32,
        flags: u64,
        nice: i32,
        priority: u32,
        runtime: u64,
        deadline: u64,
        period: u64,
    }
    // SAFETY: neither call takes a pointer.
    let nice = unsafe {
        libc::setpriority(libc::PRIO_PROCESS, 0, -20);
        libc::getpriority(libc::PRIO_PROCESS, 0)
    };
    // From Linux 6.12 anyone may ask for a short slice, with which a waking thread preempts others.
    let scheduling = Scheduling {
        size: size_of::<Scheduling>() as u32,
        nice,
        runtime: 100_000,
        ..Scheduling::default()
    };
    // SAFETY: the kernel reads the structure, whose size it is told.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const scheduling, 0) };
}

/// While this lives, the calling thread does not take a CPU from another as it wakes. It keeps its
/// fair share, so a busy machine does not starve it. A policy that the user has chosen stays.
pub struct Patience {
    was_ordinary: bool,
}

impl Patience {
    const ORDINARY: c_int = 0;
    const BATCH: c_int = 3;

    pub fn begin() -> Patience {
        // SAFETY: the call takes no pointer. musl has only stubs for it and the one below.
        let policy = unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) };
        let was_ordinary = policy == Self::ORDINARY as libc::c_long;
        let patience = Patience { was_ordinary };
        patience.set(Self::BATCH);
        patience
    }

    fn set(&self, policy: c_int) {
        let priority: c_int = 0;
        if self.was_ordinary {
            // SAFETY: the kernel's `sched_param` is that one integer, which it only reads.
            unsafe { libc::syscall(libc::SYS_sched_setscheduler, 0, policy, &raw const priority) };
        }
    }
}

impl Drop for Patience {
    fn drop(&mut self) {
        self.set(Self::ORDINARY);
    }
}

/// Gives the calling thread mounts of its own, with tracefs among them. They end with it.
pub fn mount_tracefs_privately() -> io::Result<()> {
    let (tracefs, place) = (c"tracefs".as_ptr(), c"/sys/kernel/tracing".as_ptr());
    let (none, private) = (std::ptr::null(), libc::MS_REC | libc::MS_PRIVATE);
    // SAFETY: the pointers are null where that is allowed, or else static C strings.
    unsafe {
        check(libc::unshare(libc::CLONE_NEWNS))?;
        check(libc::mount(none, c"/".as_ptr(), none, private, null_mut()))?;
        check(libc::mount(tracefs, place, tracefs, 0, null_mut())).map(drop)
    }
}

pub fn terminate(pid: u32) {
    // SAFETY: takes no pointer.
    unsafe { libc::kill(pid as libc::pid_t, libc::SIGTERM) };
}

/// Whether the parent asked us to ignore a signal, as `nohup` does.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid sigaction, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null_mut(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Fills the start of `buffer` from another process's memory, and returns how far.
pub fn read_memory(pid: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: buffer.len(),
    };
    let address = usize::try_from(address).map_err(|_| io::ErrorKind::InvalidInput)?;
    let remote = libc::iovec {
        iov_base: std::ptr::without_provenance_mut(address),
        iov_len: buffer.len(),
    };
    // SAFETY: the kernel writes only to `buffer`, and checks the other process's address itself.
    let len = unsafe { libc::process_vm_readv(pid as libc::pid_t, &local, 1, &remote, 1, 0) };
    usize::try_from(len).map_err(|_| io::Error::last_os_error())
}

/// Whether the file's system reports other device numbers to `stat` than in mappings.
pub fn has_virtual_device(file: &File) -> bool {
    const OVERLAYFS: u32 = 0x794c_7630;
    const BTRFS: u32 = 0x9123_683e;
    // SAFETY: all zeros is a valid statfs, and the call writes only to it.
    let system = unsafe {
        let mut system: libc::statfs = zeroed();
        libc::fstatfs(file.as_raw_fd(), &mut system);
        system
    };
    [OVERLAYFS, BTRFS].contains(&(system.f_type as u32))
}

/// Makes the lost part of a mapped file that someone truncates read as zeros, instead of
/// killing the recorder. Whoever read it learns of that from `Binary::is_intact`.
pub fn survive_truncated_files() {
    extern "C" fn replace_page(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        let size = page_size();
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the kernel passes a valid siginfo. BUS_ADRERR means that the page has nothing
        // behind it, so replacing it destroys no data. These calls take no lock.
        unsafe {
            let page = (*info).si_addr().map_addr(|address| address & !(size - 1));
            if (*info).si_code != libc::BUS_ADRERR
                || libc::mmap(page, size, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED
            {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
    // SAFETY: all zeros is a valid sigaction, and the handler has the type that SA_SIGINFO needs.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = replace_page as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, null_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use frameperf_symbols::Bytes;

    #[test]
    fn a_process_is_gone_only_once_it_is_reaped() {
        let mut child = std::process::Command::new("true").spawn().unwrap();
        assert!(!super::is_gone(child.id()));
        child.wait().unwrap();
        assert!(super::is_gone(child.id()));
    }

    #[test]
    fn a_file_truncated_under_its_mapping_reads_as_zeros() {
        super::survive_truncated_files();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[7; 100_000]).unwrap();
        let mapped = Bytes::map(&file).unwrap();
        file.set_len(0).unwrap();
        assert_eq!(mapped[90_000], 0);
    }
}
