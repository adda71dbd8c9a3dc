//! Counts what a recording holds.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::Read;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use frameperf_perfdata::{Record, Recording};
use rustc_hash::{FxHashSet, FxHasher};

#[derive(Default)]
pub struct Census {
    /// Of the first event. The others tell thread states.
    pub samples: f64,
    /// What those stand for, in nanoseconds.
    pub weight: f64,
    pub switches: f64,
    pub lost: f64,
    pub shortened: f64,
    /// Different call chains, by their addresses.
    pub chains: f64,
    pub bytes: f64,
}

impl Census {
    pub fn of(path: &Path) -> Result<Census> {
        let recording = Recording::open(path)?;
        let (mut census, mut chains) = (Census::default(), FxHashSet::default());
        recording.read(|event, record| match record {
            Record::Sample(sample) if event == 0 => {
                census.weight += sample.period as f64;
                let mut hasher = FxHasher::default();
                sample.callchain.iter().for_each(|it| hasher.write_u64(it));
                chains.insert(hasher.finish());
                census.samples += 1.0;
            }
            Record::Switch(_) => census.switches += 1.0,
            Record::Lost { count, .. } => census.lost += *count as f64,
            _ => {}
        })?;
        ensure!(census.samples > 0.0, "{} has no samples", path.display());
        if let Some(stats) = recording.stats() {
            census.lost = census
                .lost
                .max((stats.lost_in_kernel + stats.dropped_by_recorder) as f64);
            census.shortened = stats.shortened_stacks as f64;
        }
        census.chains = chains.len() as f64;
        census.bytes = fs::metadata(path)?.len() as f64;
        Ok(census)
    }

    pub fn percent_lost(&self) -> f64 {
        100.0 * self.lost / (self.samples + self.lost)
    }

    pub fn bytes_per_sample(&self) -> f64 {
        self.bytes / self.samples
    }
}

/// The floor of every report: the time in which one thread reads the file and does nothing with it.
pub fn seconds_to_read(path: &Path) -> Result<f64> {
    let (start, mut buffer) = (Instant::now(), vec![0; 256 << 10]);
    let mut file = File::open(path)?;
    while file.read(&mut buffer)? > 0 {}
    Ok(start.elapsed().as_secs_f64())
}
