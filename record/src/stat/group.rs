//! Opens events that the kernel switches on and off together, so that their counts compare.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};

use anyhow::{Result, bail};
use frameperf_perfdata::{Attr, AttrFlag, read_format};

use crate::kernel::events::Sampled;
use crate::kernel::perf_event::{PerfEvent, Subject};
use crate::kernel::{refusal, sys};

/// A descriptor for each of `events`, or none if the thread has ended or the CPU lacks one of them.
pub fn open(events: &[Sampled], subject: Subject, cpu: u32, inherit: bool) -> Result<Vec<File>> {
    let is_command = subject == Subject::CallingThread;
    let mut leader: Option<PerfEvent> = None;
    let mut members = Vec::new();
    for event in events {
        let mut attr = event.attr.clone();
        attr.set_read_format(
            read_format::TOTAL_TIME_ENABLED | read_format::TOTAL_TIME_RUNNING | read_format::ID,
        );
        // The members wait for their leader.
        attr.set_flag(AttrFlag::Disabled, leader.is_none());
        attr.set_flag(AttrFlag::EnableOnExec, is_command && leader.is_none());
        attr.set_flag(
            AttrFlag::Inherit,
            is_command || (inherit && subject != Subject::Everyone),
        );
        let opened = match &leader {
            Some(leader) => join(leader, &attr, subject, cpu).map(|it| members.push(it)),
            None => PerfEvent::open(&attr, subject, cpu).map(|it| leader = Some(it)),
        };
        match opened {
            Ok(()) => {}
            Err(error) if refusal::is_absence(&error) => return Ok(Vec::new()),
            Err(error) if leader.is_some() && error.kind() == io::ErrorKind::InvalidInput => bail!(
                "the CPU has no counter left for {} in its group; make the --group smaller",
                event.name
            ),
            Err(error) => bail!(refusal::of_event(&event.name, &attr, subject, &error)),
        }
    }
    let Some(leader) = leader else {
        return Ok(members);
    };
    if !is_command {
        leader.set_enabled(true)?;
    }
    match leader.as_fd().try_clone_to_owned() {
        Ok(descriptor) => members.insert(0, descriptor.into()),
        Err(_) => bail!(refusal::too_many_files()),
    }
    Ok(members)
}

fn join(leader: &PerfEvent, attr: &Attr, subject: Subject, cpu: u32) -> io::Result<File> {
    let pid = match subject {
        Subject::CallingThread => 0,
        Subject::Thread(tid) => tid as libc::pid_t,
        Subject::Everyone => -1,
    };
    let (mut bytes, leader) = (*attr.as_bytes(), leader.as_fd().as_raw_fd());
    let (call, attr) = (libc::SYS_perf_event_open, bytes.as_mut_ptr());
    // SAFETY: the kernel touches no more of the attr than the size that the attr states.
    let fd = sys::check(unsafe { libc::syscall(call, attr, pid, cpu, leader, 0usize) } as _)?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    let member = unsafe { File::from_raw_fd(fd) };
    // Unlike the first, a copy is closed when the command starts.
    member.try_clone()
}
