//! The processes on a device.

use anyhow::Result;

use crate::device::Device;
use crate::script::Script;

#[derive(Debug, PartialEq, Eq)]
pub struct Running {
    pub pid: String,
    pub uid: u32,
    /// Its first argument.
    pub name: String,
}

/// Processes with `part` in their command line. `ps` differs on every Android, and `pidof` is new.
pub fn processes_named(device: &Device, part: &str) -> Result<Vec<Running>> {
    let list = "for f in $(grep -lF -e {} /proc/[0-9]*/cmdline 2>/dev/null); do \
                echo \"$f\" $(grep Uid: ${f%/*}/status); cat $f; echo; done 2>/dev/null";
    Ok(parse_processes(
        &device.shell(&Script::code(list, &[part]))?.text,
    ))
}

fn parse_processes(listing: &str) -> Vec<Running> {
    let parse = |(heading, command): (&str, &str)| {
        let (pid, ids) = heading
            .strip_prefix("/proc/")?
            .split_once("/cmdline Uid: ")?;
        Some(Running {
            pid: pid.parse::<u32>().ok()?.to_string(),
            uid: ids.split(' ').next()?.parse().ok()?,
            name: command.split('\0').next()?.to_owned(),
        })
    };
    listing
        .lines()
        .zip(listing.lines().skip(1))
        .filter_map(parse)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_processes_and_passes_over_those_that_ended() {
        let listing = "/proc/7/cmdline\n\n/proc/9/cmdline Uid: 1010123 1010123 1 1\ncom.a:gl\0\0\0";
        let expected = Running {
            pid: "9".into(),
            uid: 1_010_123,
            name: "com.a:gl".into(),
        };
        assert_eq!(parse_processes(listing), [expected]);
    }
}
