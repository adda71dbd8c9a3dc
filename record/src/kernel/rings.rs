//! Two ring buffers for each CPU, as large as the locked-memory limit allows.
//!
//! Samples have one; mappings, names and the like have the other, since a burst of samples must
//! not push out the mapping that names them. Idle events of our own hold the rings, so that they
//! outlive any recorded thread.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Result, anyhow, bail};
use frameperf_perfdata::{Attr, AttrFlag};

use super::perf_event::{PerfEvent, Subject};
use super::ring::Ring;
use super::{refusal, sys};

const LARGEST_SIDE_RING: usize = 256 << 10;
const SMALLEST_SIDE_RING: usize = 32 << 10;

pub struct CpuRings {
    pub cpu: u32,
    pub samples: Ring,
    pub side: Ring,
}

/// Lets events write into a CPU's rings, while another thread reads those.
pub struct Outlets {
    pub cpu: u32,
    pub samples: OwnedFd,
    pub side: OwnedFd,
}

impl CpuRings {
    pub fn outlets(&self) -> Result<Outlets> {
        let copy = |ring: &Ring| {
            let copied = ring.as_fd().try_clone_to_owned();
            copied.map_err(|error| anyhow!(refusal::of_any_event(&error)))
        };
        Ok(Outlets {
            cpu: self.cpu,
            samples: copy(&self.samples)?,
            side: copy(&self.side)?,
        })
    }
}

/// `idle` describes an event that never fires. Sample rings get `wanted` bytes, or a half, a
/// quarter and so on; never under `least`.
pub fn allocate(idle: &Attr, cpus: &[u32], wanted: usize, least: usize) -> Result<Vec<CpuRings>> {
    let mut size = wanted;
    loop {
        let side_size = (size / 4).clamp(SMALLEST_SIDE_RING, LARGEST_SIDE_RING);
        match allocate_all(idle, cpus, size, side_size.max(sys::page_size())) {
            Ok(rings) if rings.is_empty() => bail!("no CPU can be recorded; check `lscpu`"),
            Ok(rings) => return Ok(rings),
            Err(Failure::Open(error)) => bail!(refusal::of_any_event(&error)),
            Err(Failure::Map(_)) if size / 2 >= least => size /= 2,
            Err(Failure::Map(error)) => bail!(refusal::of_buffers(size, &error)),
        }
    }
}

enum Failure {
    Open(io::Error),
    Map(io::Error),
}

fn allocate_all(
    idle: &Attr,
    cpus: &[u32],
    size: usize,
    side_size: usize,
) -> Result<Vec<CpuRings>, Failure> {
    let mut all = Vec::new();
    for &cpu in cpus {
        let ring = |size: usize| {
            let mut attr = idle.clone();
            // Three quarters of the ring remain for the time that the reader takes to wake.
            attr.set_flag(AttrFlag::Watermark, true);
            attr.set_wakeup_watermark((size / 4) as u32);
            let owner = PerfEvent::open(&attr, Subject::CallingThread, cpu);
            Ring::map(owner.map_err(Failure::Open)?, size).map_err(Failure::Map)
        };
        match ring(side_size) {
            // The CPU went offline.
            Err(Failure::Open(error)) if error.raw_os_error() == Some(libc::ENODEV) => {}
            side => all.push(CpuRings {
                cpu,
                side: side?,
                samples: ring(size)?,
            }),
        }
    }
    Ok(all)
}
