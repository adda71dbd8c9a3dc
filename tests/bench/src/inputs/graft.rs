//! Makes new stacks out of real ones.
//!
//! Plain repeats of a recording would bring no new stacks, which flatters every cache. A *grafted*
//! sample keeps its frames up to a random call, and takes the callers of another sample of its
//! process that passed through the same call. The stack may be new, yet each of its calls did happen.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use frameperf_perfdata::{CpuMode, Record, Recording, context};

#[derive(Default)]
pub struct Grafter {
    /// Of each sample: its process, its mode and its address.
    places: Vec<(u32, CpuMode, u64)>,
    /// Each is a context marker, the leaf, and then the callers.
    chains: Vec<Vec<u64>>,
    /// By process and call: the chains that pass through it, and where.
    passages: HashMap<(u32, u64), Vec<(u32, u32)>>,
    random: u64,
}

impl Grafter {
    const FIRST_CALLER: usize = 2;

    /// Learns the samples of the first event.
    pub fn of(recording: &Recording) -> Result<Grafter> {
        let mut grafter = Grafter::default();
        recording.read(|event, record| {
            if let (0, Record::Sample(it)) = (event, record) {
                grafter.places.push((it.stamp.pid, it.mode, it.ip));
                grafter.learn(it.stamp.pid, it.callchain.iter().collect());
            }
        })?;
        ensure!(grafter.len() > 0, "the recording has no samples");
        Ok(grafter)
    }

    pub fn len(&self) -> usize {
        self.chains.len()
    }

    /// Replaces `bytes` with a sample's chain. Returns the sample's mode and address.
    pub fn write_chain(
        &mut self,
        index: usize,
        is_grafted: bool,
        bytes: &mut Vec<u8>,
    ) -> (CpuMode, u64) {
        let (pid, mode, ip) = self.places[index];
        let parts = match is_grafted {
            true => self.graft(pid, index),
            false => [&self.chains[index][..], &[]],
        };
        bytes.clear();
        bytes.extend(parts.into_iter().flatten().flat_map(|it| it.to_le_bytes()));
        (mode, ip)
    }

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
