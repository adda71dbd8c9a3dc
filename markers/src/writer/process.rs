//! This process's buffer: made at the first event, and anew after a fork.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixDatagram;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::{env, io, mem};

use super::atrace;
use crate::layout::{self, ADDRESS_BYTES, BYTES, Buffer};

type Place = AtomicPtr<[AtomicU64; layout::WORDS]>;

static BUFFER: Place = Place::new(null_mut());
/// The buffer from before a fork, whose ids the app still holds.
static INHERITED: Place = Place::new(null_mut());
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static FOLLOWS_FORKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static TID: Cell<u32> = const { Cell::new(0) };
}

#[inline]
pub fn buffer() -> Option<Buffer<'static>> {
    buffer_in(&BUFFER).or_else(open)
}

pub fn now() -> u64 {
    // SAFETY: zeroes are a valid time, and the call writes only there.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn tid() -> u32 {
    if TID.get() == 0 {
        // SAFETY: it takes no arguments.
        TID.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    }
    TID.get()
}

#[inline]
fn buffer_in(place: &Place) -> Option<Buffer<'static>> {
    // SAFETY: it is null, or a mapping of that size that is never unmapped.
    unsafe { place.load(Acquire).as_ref() }.map(Buffer)
}

unsafe extern "C" fn after_fork() {
    let buffer = BUFFER.swap(null_mut(), Relaxed);
    if !buffer.is_null() {
        INHERITED.store(buffer, Relaxed);
    }
    TID.set(0);
}

#[cold]
fn open() -> Option<Buffer<'static>> {
    if HAS_FAILED.load(Relaxed) {
        return None;
    }
    // A script may mark between a call that failed and its look at `errno`.
    let saved = errno::errno();
    let buffer = set_up();
    errno::set_errno(saved);
    buffer
}

fn set_up() -> Option<Buffer<'static>> {
    atrace::find();
    if !FOLLOWS_FORKS.swap(true, Relaxed) {
        // SAFETY: the handler only stores to atomics and to a plain thread-local.
        unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    }
    let Some((file, memory)) = create() else {
        HAS_FAILED.store(true, Relaxed);
        return None;
    };
    // SAFETY: the mapping has that size, and outlives this use.
    let buffer = Buffer(unsafe { &*memory.cast() });
    if let Some(inherited) = buffer_in(&INHERITED) {
        for at in (layout::NAMES..layout::RING).chain([layout::LEASE]) {
            buffer.0[at].store(inherited.word(at), Relaxed);
        }
    }
    buffer.initialize(std::process::id(), now());
    if hand_over(&file).is_some() {
        buffer.renew_lease(now());
    }
    // Threads race for it rather than wait for each other.
    match BUFFER.compare_exchange(null_mut(), memory.cast(), AcqRel, Acquire) {
        // It stays open for recorders to find.
        Ok(_) => mem::forget(file),
        // SAFETY: no other thread has seen the mapping.
        Err(_) => _ = unsafe { libc::munmap(memory, BYTES) },
    }
    buffer_in(&BUFFER)
}

/// A memory file that cannot change its size, and its mapping.
fn create() -> Option<(File, *mut libc::c_void)> {
    // Memory files count against `ulimit -f`, and the kernel kills a program that exceeds it.
    if largest_file() < BYTES as libc::rlim_t {
        return None;
    }
    let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
    let seals = libc::F_SEAL_SEAL | libc::F_SEAL_SHRINK | libc::F_SEAL_GROW;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the name ends in NUL, the descriptor is new, and the kernel places the mapping.
    unsafe {
        let fd = libc::syscall(libc::SYS_memfd_create, layout::FILE_NAME.as_ptr(), flags) as i32;
        let file = (fd >= 0).then(|| File::from_raw_fd(fd))?;
        file.set_len(BYTES as u64).ok()?;
        (libc::fcntl(fd, libc::F_ADD_SEALS, seals) == 0).then_some(())?;
        let memory = libc::mmap(null_mut(), BYTES, access, libc::MAP_SHARED, fd, 0);
        (memory != libc::MAP_FAILED).then_some((file, memory))
    }
}

fn largest_file() -> libc::rlim_t {
    // SAFETY: zeroes are a valid limit, and the call writes only there.
    unsafe {
        let mut limit: libc::rlimit = mem::zeroed();
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        limit.rlim_cur
    }
}

/// Sends the buffer to the recorder that launched us, if one did.
fn hand_over(file: &File) -> Option<()> {
    let mut invitation = env::var(layout::INVITATION).ok()?.into_bytes();
    let name = invitation.get(..ADDRESS_BYTES)?;
    let sender = UnixDatagram::unbound().ok()?;
    let mut control = [0u64; 4];
    // SAFETY: zeroes are valid for these structures, `control` has room for one descriptor, and all
    // that the message points to outlives the call.
    let sent = unsafe {
        let mut address: libc::sockaddr_un = mem::zeroed();
        address.sun_family = libc::AF_UNIX as _;
        for (to, &from) in address.sun_path[1..].iter_mut().zip(name) {
            *to = from as _;
        }
        let mut text = libc::iovec {
            iov_base: invitation.as_mut_ptr().cast(),
            iov_len: invitation.len(),
        };
        let mut message: libc::msghdr = mem::zeroed();
        message.msg_name = (&raw mut address).cast();
        message.msg_namelen = (size_of_val(&address.sun_family) + 1 + ADDRESS_BYTES) as _;
        (message.msg_iov, message.msg_iovlen) = (&raw mut text, 1);
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(4) as _;
        let rights = libc::CMSG_FIRSTHDR(&message);
        (*rights).cmsg_level = libc::SOL_SOCKET;
        (*rights).cmsg_type = libc::SCM_RIGHTS;
        (*rights).cmsg_len = libc::CMSG_LEN(4) as _;
        libc::CMSG_DATA(rights)
            .cast::<i32>()
            .write(file.as_raw_fd());
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        libc::sendmsg(sender.as_raw_fd(), &message, flags)
    };
    // With its queue full, the recorder lives, and will find the buffer by itself.
    (sent >= 0 || io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(())
}
