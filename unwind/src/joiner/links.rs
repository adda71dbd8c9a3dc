//! Which frame of a thread was called by which, and when that can be trusted.

use frameperf_symbols::lookup::{PairMap, prefetch};

use crate::chain::StackFrame;

/// How far from a sample's time a link may have been seen.
pub const FRESH_NS: u64 = 500_000_000;
/// How long a frame is distrusted after its caller has changed.
const DISTRUST_NS: u64 = 10_000_000_000;

struct Link {
    frame: StackFrame,
    /// `None` at the entry point.
    caller: Option<StackFrame>,
    /// The span in which it has been seen, with no long gap.
    first_seen: u64,
    last_seen: u64,
    distrusted_until: u64,
}

impl Link {
    fn see(&mut self, frame: StackFrame, caller: Option<StackFrame>, time: u64) {
        // Two frames that share a key make each other distrusted, which is safe.
        if (self.frame, self.caller) != (frame, caller) {
            (self.frame, self.caller) = (frame, caller);
            self.first_seen = time;
            self.distrusted_until = time.saturating_add(DISTRUST_NS);
        } else if time.saturating_sub(self.last_seen) > 2 * FRESH_NS {
            self.first_seen = time;
        }
        self.last_seen = time;
    }

    fn holds_at(&self, time: u64) -> bool {
        let fresh =
            self.first_seen.saturating_sub(FRESH_NS)..=self.last_seen.saturating_add(FRESH_NS);
        fresh.contains(&time) && time >= self.distrusted_until
    }
}

#[derive(Default)]
pub struct Links {
    all: Vec<Link>,
    indices: PairMap,
}

impl Links {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Takes frames with their callers. The first two passes let all their waits overlap.
    pub fn see(
        &mut self,
        links: impl Iterator<Item = (StackFrame, Option<StackFrame>)> + Clone,
        time: u64,
    ) {
        let keys = links.clone().map(|(frame, _)| key(frame));
        keys.clone().for_each(|key| self.indices.prefetch(key));
        let known = keys.filter_map(|key| self.indices.get(key));
        known.for_each(|index| prefetch(&self.all, index as usize));
        for (frame, caller) in links {
            let index = (self.indices).get_or_insert(key(frame), self.all.len() as u32);
            match self.all.get_mut(index as usize) {
                Some(link) => link.see(frame, caller, time),
                None => self.all.push(Link {
                    frame,
                    caller,
                    first_seen: time,
                    last_seen: time,
                    distrusted_until: 0,
                }),
            }
        }
    }

    /// `None` if that is in doubt, and `Some(None)` at the entry point.
    pub fn caller_at(&self, frame: StackFrame, time: u64) -> Option<Option<StackFrame>> {
        let link = &self.all[self.indices.get(key(frame))? as usize];
        (link.frame == frame && link.holds_at(time)).then_some(link.caller)
    }

    pub fn drop_older_half(&mut self) {
        let mut times: Vec<u64> = self.all.iter().map(|link| link.last_seen).collect();
        let (_, &mut median, _) = times.select_nth_unstable(self.all.len() / 2);
        self.all.retain(|link| link.last_seen > median);
        self.indices.clear();
        self.index();
    }

    pub fn shrink_to_fit(&mut self) {
        self.all.shrink_to_fit();
        self.indices = PairMap::default();
        self.index();
    }

    fn index(&mut self) {
        for (index, link) in (0..).zip(&self.all) {
            self.indices.get_or_insert(key(link.frame), index);
        }
    }
}

fn key(frame: StackFrame) -> [u32; 2] {
    [frame.address as u32, frame.sp as u32]
}
