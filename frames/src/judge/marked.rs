//! Frames that were seen inside the program: against its own budget, or else the cadence of their starts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::cadence::{UNNOTICED, budgets, pace, ramp, steps};
use crate::capture::{Boundary, Gap, MarkedFrame};
use crate::ids::{Pid, Tid};
use crate::statistics::median;
use crate::time::Time;
use crate::timeline::{Frame, Source, Target, Who, Work};
use crate::units::SIXTY_HZ;

/// The paces, in budgets, from which frames are janky for the pace alone, and at which all are.
const SLOW_FOR_STATED: Range<f64> = 1.1..1.3;
/// An uncapped game's pace follows the scene, and promises less.
const SLOW_FOR_INFERRED: Range<f64> = 1.25..1.5;

pub fn bounded_by(marked: &[MarkedFrame], boundary: Boundary) -> Vec<&MarkedFrame> {
    (marked.iter())
        .filter(|it| it.boundary() == boundary)
        .collect()
}

/// Those of the user's frame function, or else of markers. Either goes before every other source.
pub fn of_program(marked: &[MarkedFrame]) -> Option<(Source, Vec<&MarkedFrame>)> {
    let sources = [
        (Source::FrameFunction, Boundary::Function),
        (Source::Markers, Boundary::Marker),
    ];
    (sources.into_iter())
        .map(|(source, boundary)| (source, bounded_by(marked, boundary)))
        .find(|it| !it.1.is_empty())
}

pub fn judge(marked: &[&MarkedFrame], gaps: &[Gap], forced: Option<u64>) -> Vec<Frame> {
    let mut loops: BTreeMap<_, Vec<&MarkedFrame>> = BTreeMap::new();
    for &frame in marked {
        loops.entry(frame.game_loop()).or_default().push(frame);
    }
    let frames = loops
        .into_values()
        .flat_map(|it| judge_loop(it, gaps, forced));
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

fn judge_loop(mut marked: Vec<&MarkedFrame>, gaps: &[Gap], forced: Option<u64>) -> Vec<Frame> {
    marked.sort_by_key(|it| it.start);
    let intervals = Vec::from_iter(marked.windows(2).map(|it| it[1].start - it[0].start));
    let budgets = budgets(&intervals);
    let judge = |index: usize, around: &Stretch| {
        let it = marked[index];
        let stated = forced.or((it.budget != 0).then_some(it.budget));
        let inferred = budgets.get(index).or(budgets.last()).copied();
        let budget = stated.or(inferred).unwrap_or(SIXTY_HZ);
        let limit = match stated {
            Some(_) => around.limit(budget, SLOW_FOR_STATED),
            None => around
                .limit(budget, SLOW_FOR_INFERRED)
                .clamp(UNNOTICED, Frame::PAUSE - 1),
        };
        let is_janky = duration(it) > limit && !it.is_shutdown;
        let (start, end) = (Time(it.start), Time(it.end.max(it.start)));
        let gap = gaps.get(gaps.partition_point(|gap| gap.end <= it.start));
        let is_seen = |&interval: &u64| gap.is_none_or(|gap| it.start + interval <= gap.start);
        let interval = intervals.get(index).copied().filter(is_seen);
        Frame {
            pid: Pid(it.pid).known(),
            start,
            end,
            interval: interval.or(inferred.map(|pace| pace.max(end - start))),
            budget,
            target: stated.map(Target::Stated),
            is_janky,
            is_exempt: it.is_unfinished && !is_janky,
            is_unfinished: it.is_unfinished,
            is_pause: is_janky && it.boundary() == Boundary::Present && end - start >= Frame::PAUSE,
            work: vec![Work {
                thread: Who::Tid(Tid(it.tid)),
                phase: "frame",
                start,
                end,
            }],
            ..Frame::default()
        }
    };
    let mut frames = Vec::with_capacity(marked.len());
    for (own, around) in steps(marked.len()) {
        let around = Stretch::of(&marked[around]);
        frames.extend(own.map(|index| judge(index, &around)));
    }
    frames
}

fn duration(frame: &MarkedFrame) -> u64 {
    frame.end.saturating_sub(frame.start)
}

/// Some consecutive frames of a loop.
struct Stretch {
    /// The shortest first.
    durations: Vec<u64>,
    usual: f64,
    /// The share of the time that lies inside frames.
    covered: f64,
}

impl Stretch {
    fn of(frames: &[&MarkedFrame]) -> Self {
        let mut durations = Vec::from_iter(frames.iter().map(|it| duration(it)));
        durations.sort_unstable();
        let usual = pace(&durations).max(1) as f64;
        let between = (frames.windows(2)).map(|it| it[1].start.saturating_sub(it[0].end));
        Self {
            durations,
            usual,
            covered: median(between).map_or(0.0, |between| usual / (usual + between as f64)),
        }
    }

    /// The longest frame that is not janky.
    ///
    /// Frames that include the wait for their turn all last about one budget, half of them a little
    /// more. Such a frame is late when it is nearer to the next turn than to its own. As the pace
    /// drops through `slow`, ever more of the others are late too, the longest first.
    fn limit(&self, budget: u64, slow: Range<f64>) -> u64 {
        let budget_ns = budget.max(1) as f64;
        let load = self.usual / budget_ns;
        let includes_wait = ramp(self.covered, 0.92, 0.96) * ramp(load, 0.85, 0.97);
        let smooth = (1.0 - ramp(load, slow.start, slow.end)) * self.durations.len() as f64;
        let longest_smooth = match smooth.round() as usize {
            0 => 0.0,
            count if count == self.durations.len() => f64::MAX,
            count => self.durations[count - 1] as f64,
        };
        let slack = longest_smooth.clamp(slow.start * budget_ns, 1.5 * budget_ns) - budget_ns;
        budget.saturating_add((includes_wait * slack) as u64)
    }
}
