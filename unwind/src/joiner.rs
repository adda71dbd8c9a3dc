//! Completes chains that were longer than the copied stack.
//!
//! Every chain shows some links: "the frame at this address and stack pointer was called by that
//! one". A cut chain is continued from its last frame, link by link, to the thread's entry point.
//!
//! That is an inference, since two callers can lead to the very same frame. So every link on the
//! way must have been seen close to the sample's time, and never lately with another caller.
//! Otherwise the chain stays cut. Only what was unwound counts as seen, never what was joined:
//! a wrong join cannot keep itself alive.

mod links;

use rustc_hash::FxHashMap;

use self::links::Links;
use crate::chain::{Chain, ChainEnd, MOST_FRAMES};

/// How often the links that one chain shares with the next are stamped anew.
const RESTAMP_NS: u64 = 50_000_000;
/// For each thread; about a megabyte. The older half goes when there are more.
const MOST_LINKS: usize = 2 * MOST_FRAMES;
/// For all threads together. The one with the most gives way.
const MOST_LINKS_IN_ALL: usize = 10 * MOST_LINKS;

#[derive(Default)]
pub struct Joiner {
    threads: FxHashMap<u32, History>,
    link_count: usize,
}

impl Joiner {
    pub fn new() -> Joiner {
        Joiner::default()
    }

    /// Learns from a chain fresh from the unwinder, and completes it if that is needed and safe.
    /// Times are in nanoseconds.
    pub fn join(&mut self, tid: u32, time: u64, chain: &mut Chain) {
        if matches!(chain.end, ChainEnd::Whole | ChainEnd::StackEnded) {
            let history = self.threads.entry(tid).or_default();
            self.link_count -= history.links.len();
            history.learn(time, chain);
            self.link_count += history.links.len();
            history.complete(time, chain);
        }
        if self.link_count > MOST_LINKS_IN_ALL
            && let Some(largest) = self.threads.values_mut().max_by_key(|it| it.links.len())
        {
            self.link_count -= largest.links.len();
            largest.links.drop_older_half();
            largest.links.shrink_to_fit();
            self.link_count += largest.links.len();
        }
    }

    /// Tries again with what later samples have shown. `time` is that of the chain's own sample.
    pub fn retry(&mut self, tid: u32, time: u64, chain: &mut Chain) {
        if let Some(history) = self.threads.get(&tid) {
            history.complete(time, chain);
        }
    }

    /// For when a thread exits or execs.
    pub fn forget(&mut self, tid: u32) {
        self.link_count -= self.threads.remove(&tid).map_or(0, |it| it.links.len());
    }
}

#[derive(Default)]
struct History {
    links: Links,
    previous: Chain,
    restamped: u64,
}

impl History {
    fn learn(&mut self, time: u64, chain: &Chain) {
        // Most of a chain is as it was a sample ago, and those links need no look-up.
        let mut known = 0;
        if self.links.len() > MOST_LINKS {
            self.links.drop_older_half();
        } else if time.abs_diff(self.restamped) < RESTAMP_NS && chain.end == self.previous.end {
            let previous = self.previous.frames().skip(1).rev();
            let pairs = chain.frames().rev().zip(previous);
            known = pairs.take_while(|(now, before)| now == before).count();
        }
        if known == 0 {
            self.restamped = time;
        }

        // The leaf is left out: it is at a new address nearly every time.
        let callers = chain.frames().skip(2).map(Some);
        let callers = callers.chain((chain.end == ChainEnd::Whole).then_some(None));
        let new = chain.len().saturating_sub(known + 1);
        (self.links).see(chain.frames().skip(1).zip(callers).take(new), time);
        self.previous.clone_from(chain);
    }

    fn complete(&self, time: u64, chain: &mut Chain) {
        if chain.end != ChainEnd::StackEnded {
            return;
        }
        let unwound = chain.len();
        let mut last = chain.frames().next_back();
        while let Some(frame) = last {
            let caller = self.links.caller_at(frame, time);
            let Some(caller) = caller.filter(|_| chain.len() < MOST_FRAMES) else {
                return chain.truncate(unwound);
            };
            last = caller;
            match last {
                Some(caller) => chain.push(caller),
                None => chain.end = ChainEnd::Joined,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::links::FRESH_NS;
    use super::*;
    use crate::chain::StackFrame;

    const MS: u64 = 1_000_000;

    /// `root` calls a recursion `depth` deep. The copied stack holds ten frames.
    fn sample(root: u64, depth: u64) -> Chain {
        let mut chain = Chain::default();
        for level in (0..=depth).rev().take(10) {
            let address = if level == 0 { root } else { 7 };
            chain.push(StackFrame {
                address,
                sp: 1_000_000 - 100 * level,
            });
        }
        chain.end = if depth < 10 {
            ChainEnd::Whole
        } else {
            ChainEnd::StackEnded
        };
        chain
    }

    fn joined(joiner: &mut Joiner, ms: u64, root: u64, depth: u64) -> Chain {
        let mut chain = sample(root, depth);
        joiner.join(1, ms * MS, &mut chain);
        chain
    }

    #[test]
    fn overlapping_chains_reach_any_depth() {
        let mut joiner = Joiner::new();
        joined(&mut joiner, 0, 1, 9);
        for depth in [15, 21, 27, 12] {
            let chain = joined(&mut joiner, 1, 1, depth);
            assert_eq!(chain.end(), ChainEnd::Joined);
            assert_eq!(
                chain.addresses(),
                [vec![7; depth as usize], vec![1]].concat()
            );
        }
    }

    #[test]
    fn a_frame_with_two_callers_leaves_the_chain_cut() {
        let mut joiner = Joiner::new();
        joined(&mut joiner, 0, 1, 9);
        joined(&mut joiner, 1, 2, 9);
        assert_eq!(joined(&mut joiner, 2, 2, 15), sample(2, 15));
    }

    #[test]
    fn joins_do_not_keep_an_old_caller_fresh() {
        let mut joiner = Joiner::new();
        joined(&mut joiner, 0, 1, 9);
        let is_joined = |ms: &u64| joined(&mut joiner, *ms, 1, 15).end() == ChainEnd::Joined;
        assert_eq!((1..2000).filter(is_joined).max(), Some(FRESH_NS / MS));
    }

    #[test]
    fn a_retry_uses_later_chains_of_the_same_thread_if_they_are_near() {
        for (tid, later_ms, end) in [
            (1, 100, ChainEnd::Joined),
            (2, 100, ChainEnd::StackEnded),
            (1, 900, ChainEnd::StackEnded),
        ] {
            let mut joiner = Joiner::new();
            let mut chain = joined(&mut joiner, 0, 1, 15);
            joiner.join(tid, later_ms * MS, &mut sample(1, 9));
            joiner.retry(1, 0, &mut chain);
            assert_eq!(chain.end(), end);
        }
    }

    #[test]
    fn many_threads_share_one_bound() {
        let mut joiner = Joiner::new();
        for root in 0..MOST_LINKS_IN_ALL as u64 * 2 {
            joiner.join(root as u32 % 64, root * MS, &mut sample(root, 2));
        }
        let links = joiner.threads.values().map(|it| it.links.len());
        assert!((MOST_LINKS_IN_ALL / 2..=MOST_LINKS_IN_ALL).contains(&links.sum()));
    }

    #[test]
    fn a_threads_history_is_bounded() {
        let mut joiner = Joiner::new();
        for root in 0..3 * MOST_LINKS as u64 {
            joined(&mut joiner, root, root, 2);
            assert!(joiner.threads[&1].links.len() <= MOST_LINKS + 2);
        }
    }
}
