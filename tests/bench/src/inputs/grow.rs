//! Makes a long recording out of a short real one.
//!
//! The real one is played again and again, as new processes. Plain repeats would bring no new
//! stacks, which flatters every cache. So a sample can be *grafted*: it keeps its frames up to a
//! random call, and takes the callers of another sample of its process that passed through the same
//! call. The stack may be new, yet each of its calls did happen.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use frameperf_perfdata::{Record, Recording, Sample, Words, Writer, context};

/// Linux gives no process a number this high.
const PIDS_PER_PASS: u32 = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Stacks {
    /// Only those of the real recording.
    Repeated,
    /// After the first pass, every second sample is grafted.
    Grafted,
}

pub fn grow(real: &Path, samples: usize, stacks: Stacks, output: &Path) -> Result<()> {
    let real = Recording::open(real)?;
    let mut writer = Writer::new(File::create(output)?, real.events())?;
    writer.set_host(real.host())?;
    for binary in real.binaries() {
        writer.add_binary(binary.clone())?;
    }
    let (mut grafter, mut first, mut last) = (Grafter::default(), u64::MAX, 0);
    real.read(|_, record| {
        if record.time() > 0 {
            (first, last) = (first.min(record.time()), last.max(record.time()));
        }
        if let Record::Sample(sample) = record {
            grafter.learn(sample.stamp.pid, sample.callchain.iter().collect());
        }
    })?;
    ensure!(!grafter.chains.is_empty(), "the recording has no samples");

    let (mut written, mut outcome, mut bytes) = (0, Ok(()), Vec::new());
    for pass in 0..samples.div_ceil(grafter.chains.len()) {
        let mut index = 0;
        real.read(|event, record| {
            if written == samples || outcome.is_err() {
                return;
            }
            let mut record = record.clone();
            if let Record::Sample(sample) = record {
                if stacks == Stacks::Grafted && pass > 0 && (index + pass) % 2 == 0 {
                    bytes.clear();
                    for part in grafter.graft(sample.stamp.pid, index) {
                        part.iter().for_each(|it| bytes.extend(it.to_le_bytes()));
                    }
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

#[derive(Default)]
struct Grafter {
    /// Each is a context marker, the leaf, and then the callers.
    chains: Vec<Vec<u64>>,
    /// By process and call: the chains that pass through it, and where.
    passages: HashMap<(u32, u64), Vec<(u32, u32)>>,
    random: u64,
}

impl Grafter {
    const FIRST_CALLER: usize = 2;

    fn learn(&mut self, pid: u32, chain: Vec<u64>) {
        for (at, &call) in chain.iter().enumerate().skip(Self::FIRST_CALLER) {
            if call < context::MAX {
                let passages = self.passages.entry((pid, call)).or_default();
                passages.push((self.chains.len() as u32, at as u32));
            }
        }
        self.chains.push(chain);
    }

    /// The inner part of chain `index`, and the outer part of another.
    fn graft(&mut self, pid: u32, index: usize) -> [&[u64]; 2] {
        let [place, donor] = [self.next_random(), self.next_random()];
        let chain = &self.chains[index];
        let at = Self::FIRST_CALLER + place % chain.len().saturating_sub(Self::FIRST_CALLER).max(1);
        let passages = chain.get(at).and_then(|it| self.passages.get(&(pid, *it)));
        let Some(passages) = passages else {
            return [chain, &[]];
        };
        let (donor, from) = passages[donor % passages.len()];
        [&chain[..at], &self.chains[donor as usize][from as usize..]]
    }

    fn next_random(&mut self) -> usize {
        self.random = self.random.wrapping_mul(6364136223846793005);
        self.random = self.random.wrapping_add(1442695040888963407);
        (self.random >> 33) as usize
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_graft_takes_callers_only_from_the_same_call_in_the_same_process() {
        let mut grafter = Grafter::default();
        grafter.learn(1, vec![context::USER, 10, 50, 60]);
        grafter.learn(1, vec![context::USER, 11, 12, 50, 70]);
        grafter.learn(2, vec![context::USER, 13, 50, 80]);
        let grafts = (0..100).map(|_| grafter.graft(1, 0).concat()[1..].to_vec());
        assert_eq!(
            grafts.collect::<BTreeSet<_>>(),
            BTreeSet::from([vec![10, 50, 60], vec![10, 50, 70]])
        );
    }
}
