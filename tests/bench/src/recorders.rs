//! frameperf and perf, set to take the same dwarf samples.

use anyhow::Result;
use frameperf_testkit::Folded;

use crate::census::Census;
use crate::lab::Lab;
use crate::workloads::{self, Run};

const AS_ORDINARY_USER: &str = "setpriv --reuid=2000 --regid=2000 --clear-groups";

/// `--no-inline` spares perf its slowest step, which frameperf leaves out by default too. Without
/// `--max-stack` it would stop at 127 frames.
pub const PERF_OPTIONS: &str = "--force --no-inline --max-stack 4096";

pub fn perf_folded(file: &str) -> String {
    format!("perf script {PERF_OPTIONS} -i {file} | inferno-collapse-perf")
}

pub fn our_folded(file: &str) -> String {
    format!("./frameperf export --format folded -i {file}")
}

/// The words that make root give up its privileges.
pub fn as_ordinary_user(lab: &Lab) -> Result<&'static str> {
    if lab.shell("id -u")?.trim() != "0" {
        return Ok("");
    }
    lab.shell("chmod -R a+rX . && chmod a+w .")?;
    Ok(AS_ORDINARY_USER)
}

#[derive(Clone, Copy)]
pub struct Recorder {
    /// Ends with the flag that takes the rate.
    command: &'static str,
    pub file: &'static str,
    folded: fn(&str) -> String,
    is_unprivileged: bool,
}

pub const FRAMEPERF: Recorder = Recorder {
    command: "./frameperf record -g -f",
    file: "ours.data",
    folded: our_folded,
    is_unprivileged: false,
};

pub const RUN: Recorder = Recorder {
    command: "./frameperf run -f",
    ..FRAMEPERF
};

/// Records as `run` does, with thread states and the search for frames, but makes no report.
pub const AS_RUN: Recorder = Recorder {
    command: "./frameperf record -g -z --shows-frames -f",
    is_unprivileged: true,
    ..FRAMEPERF
};

pub const FRAMEPERF_COMPRESSING: Recorder = Recorder {
    command: "./frameperf record -z -g -f",
    ..FRAMEPERF
};

/// perf gets buffers as large as ours, and does not copy the binaries into its cache.
/// Recent kernels refuse an ordinary user who does not ask for `--user-callchains`.
pub const PERF: Recorder = Recorder {
    command: "perf record --no-buildid-cache --user-callchains -m 4M --call-graph dwarf,65528 -F",
    file: "theirs.data",
    folded: perf_folded,
    is_unprivileged: false,
};

impl Recorder {
    /// Root first gives up its privileges.
    pub fn unprivileged(self) -> Recorder {
        Recorder {
            is_unprivileged: true,
            ..self
        }
    }

    pub fn record(self, lab: &Lab, hertz: usize, workload: &str) -> Result<(Run, Census)> {
        let Recorder { command, file, .. } = self;
        lab.shell(&format!("rm -f {file}"))?;
        let user = match self.is_unprivileged {
            true => as_ordinary_user(lab)?,
            false => "",
        };
        let launcher = format!("{user} {command} {hertz} -e task-clock:u -o {file} --");
        let run = workloads::run(lab, &launcher, workload)?;
        Ok((run, Census::of(&lab.path(file))?))
    }

    /// The last recording, as its own tool reads it.
    pub fn stacks(self, lab: &Lab) -> Result<Folded> {
        Ok(Folded::parse(&lab.shell(&(self.folded)(self.file))?))
    }

    /// perf's files are so large that writing them back to disk would disturb the next run.
    pub fn discard(self, lab: &Lab) -> Result<()> {
        Ok(std::fs::remove_file(lab.path(self.file))?)
    }
}
