//! Follows the switch records as they leave the rings, and chooses the blocked threads whose
//! stacks are to be read.
//!
//! The records are not yet in order here, so a choice may be wrong. That only costs a snapshot,
//! since each is checked later against the ordered records.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::batch::{RECORD_EXIT, RECORD_SWITCH, time_of};
use crate::kernel::ring::RingRecord;

/// How often threads are chosen.
pub const ROUND: Duration = Duration::from_millis(4);
/// A wait of this age is chosen in the next round. That leaves the last third of a wait of 12 ms
/// for the recorder's threads to get a CPU.
const LONG_WAIT_NS: u64 = 4_000_000;
/// A thread in a younger wait is chosen if it was blocked for this long since it was last chosen.
const SHORT_WAITS_NS: u64 = 2_000_000;
/// A thread that blocked so often in one round is in a burst of waits, as of I/O to a fast disk.
const BURST: u32 = 6;
const MOST_SHORT_IN_A_ROUND: usize = 2;
pub const TRIES_IN_A_BURST: u64 = 3;
/// Bounds the cost: 6,000 snapshots a second, and a reserve for many threads that block at once.
const NS_FOR_A_SNAPSHOT: u64 = 1_000_000_000 / 6000;
const MOST_SAVED: u64 = 512;

/// Bits of a switch record's header.
const IS_OUT: u64 = 1 << (32 + 13);
const IS_PREEMPTED: u64 = 1 << (32 + 14);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
    /// Its waits are so brief that a reader needs several tries to meet one.
    pub is_in_burst: bool,
}

#[derive(Default)]
struct Track {
    pid: u32,
    switched_at: u64,
    /// Whether it is blocked, and was not yet chosen in this wait.
    is_candidate: bool,
    /// The length of its waits that ended since it was last chosen.
    unseen: u64,
    /// How often it blocked in this round.
    waits: u32,
}

#[derive(Default)]
pub struct BlockedThreads {
    tracks: FxHashMap<u32, Track>,
    /// The switches of this round: when, whose, and whether it blocked. `None` is an exit.
    changes: Vec<(u64, Thread, Option<bool>)>,
    last_round: u64,
    /// The time up to which the allowance of snapshots is used.
    spent_until: u64,
}

impl BlockedThreads {
    /// Takes any record.
    pub fn see(&mut self, record: RingRecord) {
        let header = record.word(0);
        let (pid, tid, is_blocked) = match header as u32 {
            RECORD_SWITCH => {
                let is_blocked = header & (IS_OUT | IS_PREEMPTED) == IS_OUT;
                (record.word(8), record.word(8) >> 32, Some(is_blocked))
            }
            RECORD_EXIT => (record.word(8), record.word(16), None),
            _ => return,
        };
        let thread = Thread {
            pid: pid as u32,
            tid: tid as u32,
            is_in_burst: false,
        };
        self.changes.push((time_of(record), thread, is_blocked));
    }

    pub fn time_to_next_round(&self, now: u64) -> Duration {
        ROUND.saturating_sub(Duration::from_nanos(now.saturating_sub(self.last_round)))
    }

    /// The threads to read now, most urgent first. None is chosen twice in one wait.
    pub fn choose(&mut self, now: u64) -> Vec<Thread> {
        self.last_round = now;
        self.follow_changes();
        let age = |track: &Track| now.saturating_sub(track.switched_at);
        let candidates = self
            .tracks
            .iter_mut()
            .filter(|it| it.1.is_candidate || it.1.waits >= BURST);
        let (mut long, mut short): (Vec<_>, Vec<_>) =
            candidates.partition(|(_, track)| age(track) >= LONG_WAIT_NS);
        long.sort_unstable_by_key(|(_, track)| track.switched_at);
        // A thread whose waits are long is left to the rule for those.
        short.retain(|(_, track)| track.unseen > 0 && track.unseen + age(track) >= SHORT_WAITS_NS);
        short.sort_unstable_by_key(|(_, track)| std::cmp::Reverse(track.unseen));
        short.truncate(MOST_SHORT_IN_A_ROUND);

        let oldest_saving = now.saturating_sub(MOST_SAVED * NS_FOR_A_SNAPSHOT);
        self.spent_until = self.spent_until.max(oldest_saving);
        let allowed = now.saturating_sub(self.spent_until) / NS_FOR_A_SNAPSHOT;
        let mut chosen = Vec::new();
        for (&tid, track) in long.into_iter().chain(short).take(allowed as usize) {
            (track.is_candidate, track.unseen) = (false, 0);
            self.spent_until += NS_FOR_A_SNAPSHOT
                * if track.waits >= BURST {
                    TRIES_IN_A_BURST
                } else {
                    1
                };
            let pid = track.pid;
            chosen.push(Thread {
                pid,
                tid,
                is_in_burst: track.waits >= BURST,
            });
        }
        chosen
    }

    fn follow_changes(&mut self) {
        self.tracks.values_mut().for_each(|it| it.waits = 0);
        self.changes.sort_by_key(|it| it.0);
        for (time, Thread { pid, tid, .. }, is_blocked) in self.changes.drain(..) {
            let Some(is_blocked) = is_blocked else {
                self.tracks.remove(&tid);
                continue;
            };
            let track = self.tracks.entry(tid).or_default();
            if time < track.switched_at {
                continue;
            }
            if track.is_candidate {
                track.unseen += time - track.switched_at;
            }
            track.waits += u32::from(is_blocked);
            (track.pid, track.switched_at, track.is_candidate) = (pid, time, is_blocked);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;
    const START: u64 = 1000 * MS;

    fn see(threads: &mut BlockedThreads, words: &[u64]) {
        let bytes: Vec<u8> = words.iter().flat_map(|it| it.to_ne_bytes()).collect();
        let (first, second) = (&bytes[..], &[][..]);
        threads.see(RingRecord { first, second });
    }

    fn switch(threads: &mut BlockedThreads, tid: u64, time: u64, bits: u64) {
        let header = u64::from(RECORD_SWITCH) | bits;
        see(threads, &[header, tid << 32 | 1, START + time, 0, 0]);
    }

    fn choose(threads: &mut BlockedThreads, time: u64) -> Vec<u32> {
        let chosen = threads.choose(START + time);
        chosen.iter().map(|it| it.tid).collect()
    }

    #[test]
    fn a_long_wait_is_chosen_once() {
        let mut threads = BlockedThreads::default();
        switch(&mut threads, 7, MS, IS_OUT);
        switch(&mut threads, 8, MS, IS_OUT | IS_PREEMPTED);
        let rounds = [4, 8, 12, 900].map(|ms| choose(&mut threads, ms * MS));
        assert_eq!(rounds, [vec![], vec![7], vec![], vec![]]);
        switch(&mut threads, 7, 901 * MS, 0);
        switch(&mut threads, 7, 902 * MS, IS_OUT);
        assert_eq!(choose(&mut threads, 908 * MS), [7]);
    }

    #[test]
    fn a_thread_that_woke_on_another_cpu_or_ended_is_not_chosen() {
        let mut threads = BlockedThreads::default();
        switch(&mut threads, 7, 2 * MS, 0);
        switch(&mut threads, 7, MS, IS_OUT);
        switch(&mut threads, 8, MS, IS_OUT);
        let exit = [RECORD_EXIT.into(), 1, 8, 0, 0, START + 2 * MS, 0, 0];
        see(&mut threads, &exit);
        assert_eq!(choose(&mut threads, 8 * MS), []);
        assert_eq!(threads.tracks.len(), 1);
    }

    #[test]
    fn of_many_short_waits_a_few_are_chosen_and_every_thread_gets_its_turn() {
        let (mut threads, mut chosen) = (BlockedThreads::default(), Vec::new());
        for step in 0..160 {
            for tid in 1..=8 {
                switch(&mut threads, tid, step * MS / 10, 0);
                switch(&mut threads, tid, step * MS / 10 + MS / 50, IS_OUT);
            }
            if step % 40 == 39 {
                chosen.extend(choose(&mut threads, step * MS / 10 + MS / 20));
            }
        }
        chosen.sort_unstable();
        assert_eq!(chosen, Vec::from_iter(1..=8));
    }

    #[test]
    fn threads_beyond_the_allowance_wait_for_later_rounds() {
        let mut threads = BlockedThreads::default();
        (1..=600).for_each(|tid| switch(&mut threads, tid, tid, IS_OUT));
        assert_eq!(choose(&mut threads, 8 * MS), Vec::from_iter(1..=512));
        assert_eq!(choose(&mut threads, 12 * MS), Vec::from_iter(513..=536));
    }
}
