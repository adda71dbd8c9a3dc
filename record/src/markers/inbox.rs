//! The socket to which a launched command sends its buffers. A buffer that waits there outlives its
//! process, however short that one's life.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::mem;
#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use frameperf_markers::layout::{ADDRESS_BYTES, INVITATION};

use crate::kernel::sys;

pub struct Inbox {
    socket: UnixDatagram,
    /// The address, which every user can see, and then a password.
    invitation: String,
}

impl Inbox {
    /// With `shortest_section`, the command is asked to time its functions.
    pub fn open(shortest_section: Option<u64>) -> io::Result<Inbox> {
        let mut random = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut random)?;
        let mut invitation = format!("frameperf-{:032x}", u128::from_ne_bytes(random));
        invitation.extend(shortest_section.map(|it| format!("+{it}")));
        let address = SocketAddr::from_abstract_name(&invitation[..ADDRESS_BYTES])?;
        let socket = UnixDatagram::bind_addr(&address)?;
        let (fd, yes) = (socket.as_raw_fd(), 1i32);
        // SAFETY: the option is an int.
        sys::check(unsafe {
            libc::setsockopt(
                fd,
                libc::SOL_SOCKET,
                libc::SO_PASSCRED,
                (&raw const yes).cast(),
                4,
            )
        })?;
        Ok(Inbox { socket, invitation })
    }

    pub fn invitation(&self) -> (OsString, OsString) {
        (INVITATION.into(), (&self.invitation).into())
    }

    /// The next message, if one waits: its sender and file, unless it is a stranger's.
    pub fn receive(&self) -> Option<Option<(u32, File)>> {
        let (mut text, mut control) = ([0u8; 64], [0u64; 8]);
        let (mut pid, mut file) = (None, None);
        let mut vector = libc::iovec {
            iov_base: text.as_mut_ptr().cast(),
            iov_len: text.len(),
        };
        // SAFETY: the message points to buffers of the stated sizes, in which the kernel leaves
        // well-formed parts. Each descriptor there is new, and gets one owner.
        let len = unsafe {
            let mut message: libc::msghdr = mem::zeroed();
            (message.msg_iov, message.msg_iovlen) = (&raw mut vector, 1);
            message.msg_control = control.as_mut_ptr().cast();
            message.msg_controllen = size_of_val(&control) as _;
            let flags = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
            let len = usize::try_from(libc::recvmsg(self.socket.as_raw_fd(), &mut message, flags))
                .ok()?;
            let mut next = libc::CMSG_FIRSTHDR(&message);
            while let Some(part) = next.as_ref() {
                let data = libc::CMSG_DATA(next).cast::<RawFd>();
                if part.cmsg_type == libc::SCM_CREDENTIALS {
                    pid = Some(data.read() as u32);
                } else if part.cmsg_type == libc::SCM_RIGHTS {
                    for at in 0..(part.cmsg_len as u32 - libc::CMSG_LEN(0)) / 4 {
                        file = Some(File::from_raw_fd(data.add(at as usize).read()));
                    }
                }
                next = libc::CMSG_NXTHDR(&message, next);
            }
            len
        };
        Some(
            pid.zip(file)
                .filter(|_| text[..len] == *self.invitation.as_bytes()),
        )
    }
}
