//! The stacks that the recorder read from blocked threads, where the kernel would not sample waits.
//!
//! They are attachments and not samples, since other tools would add samples to their totals. A
//! program waits at few places, so an attachment holds each distinct stack once.

use prost::Message;
use rustc_hash::FxHashMap;

use crate::record::StackStatus;

/// The kind of the attachments.
pub const WAIT_STACKS: &str = "wait_stacks";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitStack<'a> {
    pub tid: u32,
    /// The time of the switch record with which the wait began.
    pub since: u64,
    /// When the stack was read. Its addresses belong to the mappings of that moment.
    pub seen_at: u64,
    /// The process's part of a call chain, without a context marker. Never empty.
    pub addresses: &'a [u64],
    pub status: StackStatus,
}

#[derive(Clone, PartialEq, Message)]
struct Stored {
    /// What the waits' times count from.
    #[prost(uint64, tag = "1")]
    origin: u64,
    #[prost(message, repeated, tag = "2")]
    chains: Vec<Chain>,
    #[prost(message, repeated, tag = "3")]
    waits: Vec<Wait>,
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
struct Chain {
    #[prost(uint64, repeated, tag = "1")]
    addresses: Vec<u64>,
    #[prost(uint32, tag = "2")]
    status: u32,
}

#[derive(Clone, PartialEq, Message)]
struct Wait {
    #[prost(uint32, tag = "1")]
    tid: u32,
    #[prost(sint64, tag = "2")]
    start: i64,
    #[prost(uint64, tag = "3")]
    seen_after: u64,
    #[prost(uint32, tag = "4")]
    chain: u32,
}

/// The contents of one attachment.
#[derive(Default)]
pub struct WaitStacks {
    stored: Stored,
    /// Of the chains that were pushed.
    indices: FxHashMap<Chain, u32>,
}

impl WaitStacks {
    pub fn parse(bytes: &[u8]) -> Option<WaitStacks> {
        Some(WaitStacks {
            stored: Stored::decode(bytes).ok()?,
            indices: FxHashMap::default(),
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.stored.encode_to_vec()
    }

    pub fn is_empty(&self) -> bool {
        self.stored.waits.is_empty()
    }

    pub fn push(&mut self, wait: WaitStack) {
        if self.is_empty() {
            self.stored.origin = wait.since;
        }
        let chain = Chain {
            addresses: wait.addresses.to_vec(),
            status: wait.status as u32,
        };
        let chains = &mut self.stored.chains;
        let index = self.indices.entry(chain).or_insert_with_key(|chain| {
            chains.push(chain.clone());
            chains.len() as u32 - 1
        });
        self.stored.waits.push(Wait {
            tid: wait.tid,
            start: wait.since.wrapping_sub(self.stored.origin) as i64,
            seen_after: wait.seen_at.saturating_sub(wait.since),
            chain: *index,
        });
    }

    /// Moves all waits later by `shift` nanoseconds.
    pub fn shift(&mut self, shift: u64) {
        self.stored.origin = self.stored.origin.saturating_add(shift);
    }

    /// Leaves out the waits that are damaged.
    pub fn iter(&self) -> impl Iterator<Item = WaitStack<'_>> {
        self.stored.waits.iter().filter_map(|wait| {
            let chain = self.stored.chains.get(wait.chain as usize)?;
            let since = self.stored.origin.checked_add_signed(wait.start)?;
            (!chain.addresses.is_empty()).then_some(WaitStack {
                tid: wait.tid,
                since,
                seen_at: since.checked_add(wait.seen_after)?,
                addresses: &chain.addresses,
                status: match chain.status {
                    1 => StackStatus::Whole,
                    2 => StackStatus::Joined,
                    3 => StackStatus::Cut,
                    _ => StackStatus::Unknown,
                },
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(since: u64, addresses: &[u64], status: StackStatus) -> WaitStack<'_> {
        WaitStack {
            tid: 7,
            since,
            seen_at: since + 5,
            addresses,
            status,
        }
    }

    #[test]
    fn waits_share_their_stacks_and_move_together() {
        let waits = |shift: u64| {
            [
                wait(100 + shift, &[1, 2], StackStatus::Whole),
                wait(40 + shift, &[1, 2], StackStatus::Cut),
                wait(300 + shift, &[1, 2], StackStatus::Whole),
            ]
        };
        let mut written = WaitStacks::default();
        waits(0).into_iter().for_each(|it| written.push(it));
        let mut read = WaitStacks::parse(&written.to_bytes()).unwrap();
        assert_eq!(read.stored.chains.len(), 2);
        read.shift(1000);
        assert_eq!(Vec::from_iter(read.iter()), waits(1000));
    }

    #[test]
    fn a_wait_without_a_stack_is_left_out() {
        let mut stacks = WaitStacks::default();
        stacks.push(wait(1, &[], StackStatus::Cut));
        stacks.push(wait(2, &[9], StackStatus::Cut));
        stacks.stored.waits[1].chain = 5;
        assert_eq!(stacks.iter().count(), 0);
    }
}
