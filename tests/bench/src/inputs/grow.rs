//! Makes a long recording out of a short real one.
//!
//! The real one is played again and again, as new processes.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use frameperf_perfdata::{Record, Recording, Sample, Words, Writer};

use super::graft::Grafter;

/// Linux gives no process a number this high.
const PIDS_PER_PASS: u32 = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Stacks {
    /// Only those of the real recording.
    Repeated,
    /// After the first pass, every second sample is [grafted](super::graft).
    Grafted,
}

pub fn grow(real: &Path, samples: usize, stacks: Stacks, output: &Path) -> Result<()> {
    let real = Recording::open(real)?;
    let mut writer = Writer::new(File::create(output)?, real.events())?;
    writer.set_host(real.host())?;
    for binary in real.binaries() {
        writer.add_binary(binary.clone())?;
    }
    let (mut grafter, mut first, mut last) = (Grafter::of(&real)?, u64::MAX, 0);
    real.read(|_, record| {
        if record.time() > 0 {
            (first, last) = (first.min(record.time()), last.max(record.time()));
        }
    })?;

    let (mut written, mut outcome, mut bytes) = (0, Ok(()), Vec::new());
    for pass in 0..samples.div_ceil(grafter.len()) {
        let mut index = 0;
        real.read(|event, record| {
            if written == samples || outcome.is_err() {
                return;
            }
            let mut record = record.clone();
            if let Record::Sample(sample) = record {
                if stacks == Stacks::Grafted && pass > 0 && (index + pass) % 2 == 0 {
                    grafter.write_chain(index, true, &mut bytes);
                    record = Record::Sample(Sample {
                        callchain: Words::new(&bytes),
                        ..sample
                    });
                }
                (index, written) = (index + 1, written + 1);
            }
            record.set_time(record.time().max(first) + pass as u64 * (last - first + 1));
            if renumber(&mut record, pass as u32 * PIDS_PER_PASS) {
                outcome = writer.write(event, &record);
            }
        })?;
    }
    outcome?;
    writer.finish()?;
    Ok(())
}

/// Returns false for a record that does not belong in the copy.
fn renumber(record: &mut Record, offset: u32) -> bool {
    let (stamp, ids): (_, &mut [&mut u32]) = match record {
        Record::Sample(it) => (&mut it.stamp, &mut []),
        Record::Mmap(it) => (&mut it.stamp, &mut [&mut it.pid, &mut it.tid]),
        Record::Comm(it) => (&mut it.stamp, &mut [&mut it.pid, &mut it.tid]),
        Record::Fork(it) | Record::Exit(it) => (
            &mut it.stamp,
            &mut [
                &mut it.pid,
                &mut it.tid,
                &mut it.parent_pid,
                &mut it.parent_tid,
            ],
        ),
        _ => return false,
    };
    let shift = |id: &mut u32| *id += if *id < PIDS_PER_PASS { offset } else { 0 };
    shift(&mut stamp.pid);
    shift(&mut stamp.tid);
    ids.iter_mut().for_each(|id| shift(id));
    true
}
