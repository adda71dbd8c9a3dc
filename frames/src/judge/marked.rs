//! Frames that were seen inside the program: against its own budget, or else the cadence of their starts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::cadence::cadences;
use crate::capture::MarkedFrame;
use crate::ids::{Pid, Tid};
use crate::statistics::median;
use crate::time::Time;
use crate::timeline::{Frame, Target, Who, Work};
use crate::units::SIXTY_HZ;

pub fn judge(marked: &[&MarkedFrame], forced: Option<u64>) -> Vec<Frame> {
    let mut loops: BTreeMap<_, Vec<&MarkedFrame>> = BTreeMap::new();
    for &frame in marked {
        loops.entry(frame.game_loop()).or_default().push(frame);
    }
    let frames = loops.into_values().flat_map(|it| judge_loop(it, forced));
    frames.collect()
}

/// The frames of the process that presents most, and of those that ran before or after it, as a
/// launcher does. Also how many other processes present.
pub fn of_main_presenters(mut presents: Vec<&MarkedFrame>) -> (Vec<&MarkedFrame>, usize) {
    let mut processes: BTreeMap<u32, (usize, Range<u64>)> = BTreeMap::new();
    for frame in &presents {
        let (count, span) = (processes.entry(frame.pid)).or_insert((0, frame.start..frame.start));
        (*count, *span) = (
            *count + 1,
            span.start.min(frame.start)..span.end.max(frame.start),
        );
    }
    let mut processes = Vec::from_iter(processes);
    processes.sort_by_key(|(_, (count, _))| Reverse(*count));
    let mut chosen: BTreeMap<u32, &Range<u64>> = BTreeMap::new();
    for (pid, (_, span)) in &processes {
        if (chosen.values()).all(|it| it.end <= span.start || span.end <= it.start) {
            chosen.insert(*pid, span);
        }
    }
    presents.retain(|frame| chosen.contains_key(&frame.pid));
    (presents, processes.len() - chosen.len())
}

fn judge_loop(mut marked: Vec<&MarkedFrame>, forced: Option<u64>) -> Vec<Frame> {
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
        let is_janky = duration(it) > limit && !it.is_shutdown;
        let (start, end) = (Time(it.start), Time(it.end.max(it.start)));
        Frame {
            pid: Pid(it.pid).known(),
            start,
            end,
            budget,
            target: stated.map(Target::Stated),
            is_janky,
            is_exempt: it.is_unfinished && !is_janky,
            is_unfinished: it.is_unfinished,
            work: vec![Work {
                thread: Who::Tid(Tid(it.tid)),
                phase: "frame",
                start,
                end,
            }],
            ..Frame::default()
        }
    };
    marked.iter().enumerate().map(judge).collect()
}
