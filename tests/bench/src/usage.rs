//! What a process takes in time and memory.

use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io, thread};

const MEMORY_INTERVAL: Duration = Duration::from_millis(10);

/// Times are in seconds, and sizes in bytes.
#[derive(Clone, Default)]
pub struct Usage {
    pub wall: f64,
    /// Since 1970.
    pub ended_at: f64,
    /// Of all its threads, without its children.
    pub cpu: f64,
    /// With the pages of mapped files.
    pub peak_resident: f64,
    /// Without them, at regular intervals.
    pub private: Vec<f64>,
}

impl Usage {
    pub fn peak_private(&self) -> f64 {
        peak(&self.private)
    }
}

pub fn peak(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NAN, f64::max)
}

/// Waits for a child that was started at `start`.
///
/// `wait4` would not do: its CPU time includes a recorder's workload, and its peak memory includes
/// ours from before the `exec`.
pub fn watch(mut child: Child, start: Instant) -> io::Result<(ExitStatus, Usage)> {
    let pid = child.id();
    let (running, ended) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let mut usage = Usage::default();
        while ended.recv_timeout(MEMORY_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            if let [Some(peak), Some(anonymous), Some(shared)] =
                ["VmHWM:", "RssAnon:", "RssShmem:"].map(|label| bytes_in(&status, label))
            {
                usage.peak_resident = peak;
                usage.private.push(anonymous + shared);
            }
        }
        usage
    });
    let cpu = cpu_time_at_exit(pid)?;
    let wall = start.elapsed().as_secs_f64();
    let ended_at = SystemTime::now().duration_since(UNIX_EPOCH);
    let ended_at = ended_at.map_err(io::Error::other)?.as_secs_f64();
    drop(running);
    let memory = watcher.join().expect("the watcher does not panic");
    Ok((
        child.wait()?,
        Usage {
            wall,
            ended_at,
            cpu,
            ..memory
        },
    ))
}

fn bytes_in(status: &str, label: &str) -> Option<f64> {
    let value = status.lines().find_map(|line| line.strip_prefix(label))?;
    Some(1024.0 * value.trim().strip_suffix(" kB")?.parse::<f64>().ok()?)
}

/// Leaves the child a zombie, whose clock can still be read.
#[allow(unsafe_code)]
fn cpu_time_at_exit(pid: u32) -> io::Result<f64> {
    // SAFETY: zeros are valid for these plain structures, which outlive the calls that fill them.
    unsafe {
        let (mut info, mut clock, mut time) = std::mem::zeroed::<(_, _, libc::timespec)>();
        if libc::waitid(libc::P_PID, pid, &mut info, libc::WEXITED | libc::WNOWAIT) != 0
            || libc::clock_getcpuclockid(pid as libc::pid_t, &mut clock) != 0
            || libc::clock_gettime(clock, &mut time) != 0
        {
            return Err(io::Error::last_os_error());
        }
        Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
    }
}
