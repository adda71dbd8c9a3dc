//! Frames that the program marked: against its own budget, or else the cadence of their starts.

use std::collections::BTreeMap;

use super::SIXTY_HZ;
use crate::cadence::cadences;
use crate::statistics::median;
use crate::{Frame, MarkedFrame, Who, Work};

pub fn judge(marked: &[MarkedFrame], forced: Option<u64>) -> Vec<Frame> {
    let mut threads: BTreeMap<_, Vec<&MarkedFrame>> = BTreeMap::new();
    for frame in marked {
        threads
            .entry((frame.pid, frame.tid))
            .or_default()
            .push(frame);
    }
    threads
        .into_values()
        .flat_map(|it| judge_thread(it, forced))
        .collect()
}

fn judge_thread(mut marked: Vec<&MarkedFrame>, forced: Option<u64>) -> Vec<Frame> {
    marked.sort_by_key(|it| it.start);
    let duration = |it: &MarkedFrame| it.end.saturating_sub(it.start);
    let intervals: Vec<u64> = marked
        .windows(2)
        .map(|it| it[1].start - it[0].start)
        .collect();
    let cadences = cadences(&intervals);
    let usual = median(marked.iter().map(|it| duration(it))).unwrap_or(0);
    let between = marked
        .windows(2)
        .map(|it| it[1].start.saturating_sub(it[0].end));
    let is_back_to_back = median(between).is_some_and(|between| between <= usual / 20);
    let judge = |(index, it): (usize, &&MarkedFrame)| {
        let stated = forced.or((it.budget != 0).then_some(it.budget));
        let cadence = cadences.get(index).or(cadences.last()).copied();
        let budget = stated.or(cadence).unwrap_or(SIXTY_HZ);
        // Frames that include the wait for their turn all last about one budget, half of them a
        // little more. Such a frame is late when it is nearer to the next turn than to its own.
        let includes_wait =
            is_back_to_back && (stated.is_none() || usual.abs_diff(budget) <= budget / 32);
        let limit = budget.saturating_add(if includes_wait { budget / 2 } else { 0 });
        let is_janky = duration(it) > limit;
        let (start, end) = (it.start, it.end.max(it.start));
        Frame {
            pid: it.pid,
            start,
            end,
            budget,
            is_janky,
            is_exempt: it.is_unfinished && !is_janky,
            is_unfinished: it.is_unfinished,
            work: vec![Work {
                thread: Who::Tid(it.tid),
                phase: "frame",
                start,
                end,
            }],
            ..Frame::default()
        }
    };
    marked.iter().enumerate().map(judge).collect()
}
