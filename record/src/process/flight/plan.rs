//! Decides which stretches of time are kept.
//!
//! Time is cut into slots, from one frame's start to the next. A slot is kept if it touches a janky
//! frame or its neighbours, or is no ordinary frame at all: a start-up, a pause or a freeze. Of the
//! others, one at random in every [`BASELINE`] is kept, and stands for all of them.

use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_frames::{Frame, MarkedFrame, Who, judge_marked};

pub const BASELINE: u64 = 100;
const LONGEST_SLOT_NS: u64 = 1_000_000_000;
/// Earlier frames show the rule what is usual.
const HISTORY_NS: u64 = 10_000_000_000;
const MOST_HISTORY: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub start: u64,
    pub end: u64,
    /// How many like it this one stands for; 0 if it is dropped.
    pub weight: u64,
}

#[derive(Default)]
pub struct Planner {
    recent: Vec<MarkedFrame>,
    pub decided_until: u64,
    smooth_slots: u64,
}

impl Planner {
    pub fn add(&mut self, frames: Vec<MarkedFrame>) {
        self.recent.extend(frames);
    }

    /// The next stretches, in order. They reach `until`, or the start of the slot that holds it.
    pub fn decide(&mut self, until: u64) -> Vec<Stretch> {
        let frames = judge_marked(&self.recent);
        let threads = by_thread(&frames);
        let wanted: Vec<_> = threads.iter().flat_map(|it| wanted_times(it)).collect();
        let busiest = threads.iter().max_by_key(|it| it.len());
        let mut stretches = Vec::new();
        for pair in busiest.into_iter().flat_map(|it| it.windows(2)) {
            let (start, end) = (pair[0].start.0, pair[1].start.0);
            if start < self.decided_until || end > until {
                continue;
            }
            self.extend(&mut stretches, start, 1);
            let is_wanted = end - start > LONGEST_SLOT_NS
                || wanted.iter().any(|it| it.start < end && start < it.end);
            let weight = if is_wanted { 1 } else { self.draw() };
            self.extend(&mut stretches, end, weight);
        }
        if until.saturating_sub(self.decided_until) > LONGEST_SLOT_NS {
            self.extend(&mut stretches, until, 1);
        }
        self.forget_old_frames();
        stretches
    }

    /// Keeps all that is undecided before `until`.
    pub fn give_up(&mut self, until: u64) -> Vec<Stretch> {
        let mut stretches = self.decide(until);
        self.extend(&mut stretches, until, 1);
        stretches
    }

    fn extend(&mut self, stretches: &mut Vec<Stretch>, end: u64, weight: u64) {
        let start = self.decided_until;
        if end <= start {
            return;
        }
        self.decided_until = end;
        match stretches.last_mut().filter(|it| it.weight == weight) {
            Some(last) => last.end = end,
            None => stretches.push(Stretch { start, end, weight }),
        }
    }

    /// Another place in each round, since a game may do a chore every so many frames.
    fn draw(&mut self) -> u64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let (round, place) = (self.smooth_slots / BASELINE, self.smooth_slots % BASELINE);
        self.smooth_slots += 1;
        let mixed = (round + 1).wrapping_mul(GOLDEN_RATIO);
        let chosen = ((mixed ^ mixed >> 29).wrapping_mul(GOLDEN_RATIO) >> 32) % BASELINE;
        if place == chosen { BASELINE } else { 0 }
    }

    fn forget_old_frames(&mut self) {
        let frames = &mut self.recent;
        let mut excess = frames.len().saturating_sub(MOST_HISTORY);
        frames.retain(|frame| {
            let age = self.decided_until.saturating_sub(frame.end);
            let is_spare = age > 0 && excess > 0;
            excess -= usize::from(is_spare);
            age < HISTORY_NS && !is_spare
        });
    }
}

fn by_thread(frames: &[Frame]) -> Vec<Vec<&Frame>> {
    let mut threads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for frame in frames {
        if let Some(Who::Tid(tid)) = frame.work.first().map(|it| it.thread) {
            threads.entry(tid).or_default().push(frame);
        }
    }
    threads.into_values().collect()
}

/// One thread's janky frames with their neighbours, and the frame that it may be stuck in.
fn wanted_times(frames: &[&Frame]) -> Vec<Range<u64>> {
    let around = |index: usize| {
        let end = frames.get(index + 1).map_or(u64::MAX, |it| it.end.0);
        frames[index.saturating_sub(1)].start.0..end
    };
    let janky = (0..frames.len()).filter(|&index| !frames[index].is_smooth());
    let after_last = frames.last().map(|it| it.start.0..u64::MAX);
    janky.map(around).chain(after_last).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOT: u64 = 10_000_000;

    /// Plays frames 1 to `frames`, and then none for 20 s. Returns each slot's weight.
    fn play(frames: u64, is_janky: impl Fn(u64) -> bool) -> Vec<u64> {
        let (mut planner, mut stretches) = (Planner::default(), Vec::new());
        for number in 1..frames + 2000 {
            planner.add(Vec::from_iter((number <= frames).then(|| MarkedFrame {
                tid: 1,
                start: number * SLOT,
                end: number * SLOT + if is_janky(number) { SLOT - 1 } else { 1 },
                budget: SLOT / 2,
                ..MarkedFrame::default()
            })));
            if number % 25 == 0 {
                stretches.extend(planner.decide(number.saturating_sub(200) * SLOT));
                assert!(planner.recent.len() < 1300);
            }
        }
        stretches.extend(planner.give_up((frames + 2000) * SLOT));
        assert!(stretches.windows(2).all(|it| it[0].end == it[1].start));
        let slots = |it: &Stretch| vec![it.weight; ((it.end - it.start) / SLOT) as usize];
        stretches.iter().flat_map(slots).collect()
    }

    #[test]
    fn janky_frames_neighbours_and_a_freeze_are_kept_and_weights_add_up() {
        let weights = play(5000, |number| number % 100 == 50);
        for janky in (50..5000).step_by(100) {
            assert_eq!(weights[janky - 1..=janky + 1], [1, 1, 1]);
        }
        assert!(weights[5000..].iter().all(|&it| it == 1));
        let kept = weights[..5000].iter().filter(|&&it| it > 0).count();
        assert!((198..=201).contains(&kept), "{kept}");
        assert!(weights.iter().sum::<u64>().abs_diff(7000) < BASELINE);
    }

    #[test]
    fn without_frames_all_is_kept() {
        assert_eq!(play(0, |_| false), [1; 2000]);
    }
}
