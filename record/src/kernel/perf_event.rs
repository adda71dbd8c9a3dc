//! One descriptor from `perf_event_open`.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};

use frameperf_perfdata::Attr;
#[cfg(not(target_arch = "arm"))]
use perf_event_open_sys as raw;

use self::raw::bindings::{DISABLE, ENABLE, SET_OUTPUT};
use super::sys::check;

/// perf-event-open-sys has no bindings for 32-bit ARM, so the little that we use is repeated here.
#[cfg(target_arch = "arm")]
mod raw {
    use std::ffi::{c_int, c_ulong, c_void};

    pub mod bindings {
        pub const ENABLE: libc::Ioctl = libc::_IO(b'$' as u32, 0);
        pub const DISABLE: libc::Ioctl = libc::_IO(b'$' as u32, 1);
        pub const SET_OUTPUT: libc::Ioctl = libc::_IO(b'$' as u32, 5);
    }

    pub unsafe fn perf_event_open(
        attr: *mut c_void,
        pid: libc::pid_t,
        cpu: c_int,
        group: c_int,
        flags: c_ulong,
    ) -> c_int {
        // SAFETY: the caller vouches for the attr.
        unsafe { libc::syscall(libc::SYS_perf_event_open, attr, pid, cpu, group, flags) as c_int }
    }
}

/// Whose events a descriptor gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    CallingThread,
    Thread(u32),
    Everyone,
}

/// What `read` gives for an attr whose format is `ID`, with or without `LOST`.
pub struct Reading {
    pub id: u64,
    pub lost: u64,
}

pub struct PerfEvent(File);

impl PerfEvent {
    pub fn open(attr: &Attr, subject: Subject, cpu: u32) -> io::Result<PerfEvent> {
        PerfEvent::open_in_group(attr, subject, cpu, None)
    }

    /// A member counts only while its `leader` does.
    pub fn open_in_group(
        attr: &Attr,
        subject: Subject,
        cpu: u32,
        leader: Option<&PerfEvent>,
    ) -> io::Result<PerfEvent> {
        #[repr(align(8))]
        struct Aligned([u8; Attr::SIZE]);

        let mut bytes = Aligned(*attr.as_bytes());
        let pid = match subject {
            Subject::CallingThread => 0,
            Subject::Thread(tid) => tid as libc::pid_t,
            Subject::Everyone => -1,
        };
        let group = leader.map_or(-1, |leader| leader.0.as_raw_fd());
        let (attr, no_flags) = (bytes.0.as_mut_ptr().cast(), 0);
        // SAFETY: the kernel touches no more of the attr than the size that the attr states.
        let fd = check(unsafe { raw::perf_event_open(attr, pid, cpu as _, group, no_flags) })?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let event = PerfEvent(unsafe { File::from_raw_fd(fd) });
        // Kernels before 3.14 refuse the flag that would do this at once.
        // SAFETY: F_SETFD takes no pointer.
        check(unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) })?;
        Ok(event)
    }

    /// Also switches the copies that new threads have inherited.
    pub fn set_enabled(&self, enabled: bool) -> io::Result<()> {
        let request = if enabled { ENABLE } else { DISABLE };
        // SAFETY: neither request takes a pointer.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), request as _, 0usize) }).map(drop)
    }

    /// Sends this event's records to the ring buffer of another event on the same CPU.
    pub fn write_into(&self, owner: BorrowedFd) -> io::Result<()> {
        // SAFETY: the request takes a descriptor, which is borrowed for the call.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), SET_OUTPUT as _, owner.as_raw_fd()) })
            .map(drop)
    }

    pub fn read(&self) -> io::Result<Reading> {
        let mut words = [[0; 8]; 3];
        let len = (&self.0).read(words.as_flattened_mut())?;
        if len < 16 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let [_count, id, lost] = words.map(u64::from_ne_bytes);
        Ok(Reading { id, lost })
    }
}

/// The counter's value, as its attr's format lays it out.
impl Read for &PerfEvent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0).read(buffer)
    }
}

impl AsFd for PerfEvent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
