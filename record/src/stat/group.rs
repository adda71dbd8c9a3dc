//! Opens events that the kernel switches on and off together, so that their counts compare.

use std::io;

use anyhow::{Result, bail};
use frameperf_perfdata::{AttrFlag, read_format};

use crate::kernel::events::Sampled;
use crate::kernel::perf_event::{PerfEvent, Subject};
use crate::kernel::refusal;

/// A descriptor for each of `events`, or none if the thread has ended or the CPU lacks one of them.
pub fn open(
    events: &[Sampled],
    subject: Subject,
    cpu: u32,
    inherit: bool,
) -> Result<Vec<PerfEvent>> {
    let is_command = subject == Subject::CallingThread;
    let mut members = Vec::new();
    for event in events {
        let leader = members.first();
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
        match PerfEvent::open_in_group(&attr, subject, cpu, leader) {
            Ok(member) => members.push(member),
            Err(error) if refusal::is_absence(&error) => return Ok(Vec::new()),
            Err(error) if leader.is_some() && error.kind() == io::ErrorKind::InvalidInput => bail!(
                "the CPU has no counter left for {} in its group; make the --group smaller",
                event.name
            ),
            Err(error) => bail!(refusal::of_event(&event.name, &attr, subject, &error)),
        }
    }
    if let Some(leader) = members.first().filter(|_| !is_command) {
        leader.set_enabled(true)?;
    }
    Ok(members)
}
