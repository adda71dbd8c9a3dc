//! Finds where a thread stayed for long in one function, as it does when it spins.

use std::ops::Range;

use frameperf_profile::{Function, Id, Span, State, Tid, Time};
use rustc_hash::FxHashMap;

use crate::activity::{Activities, Ledger, Ran, Role, Usual, WaitKind};

/// A spin may call several functions in turn, so it is the innermost that has this share of the gain.
const MOST: f64 = 0.7;
const FEWEST_POLLS: usize = 4;
const LONGEST_POLL: u64 = 12_000_000;
/// A thread that wants its CPU keeps it for longer than this.
const BRIEF_TURN: u64 = 100_000;
/// A thread runs no further ahead of its frames than this.
const LONGEST_OVERHANG: u64 = 100_000_000;

pub struct Stay {
    pub function: Option<Id<Function>>,
    pub start: Time,
    /// From its last sample to the next sign of the thread.
    pub end: Range<Time>,
    pub yields: bool,
    /// Whether a thread that only lacked a CPU might look the same.
    pub is_doubtful: bool,
}

/// In the function that gained most on what is `usual`. The ledger is of one thread in `time`.
pub fn longest_stay(
    activities: &Activities,
    ledger: &Ledger,
    usual: Option<&Usual>,
    tid: Tid,
    time: Range<Time>,
) -> Option<Stay> {
    let (code, samples) = (&activities.code, &ledger.samples);
    let mut gains: FxHashMap<Id<Function>, (f64, usize)> = FxHashMap::default();
    for (calls, spent) in code.by_calls(samples.iter().map(|it| (it.stack, it.nanoseconds))) {
        for (depth, &function) in calls.functions.iter().enumerate() {
            let first = || (-usual.map_or(0.0, |it| it.time_in(function)), depth);
            gains.entry(function).or_insert_with(first).0 += spent;
        }
    }
    let top = gains.values().map(|it| it.0).fold(0.0, f64::max);
    let large = gains.iter().filter(|it| it.1.0 > MOST * top);
    // Of those, a helper that other work goes through too would join that work to the stay.
    let rarity = |function| std::cmp::Reverse(usual.map_or(0, |it| it.time_in(function) as u64));
    let (&function, _) =
        large.max_by_key(|it| (code.role(*it.0) == Role::Own, rarity(*it.0), it.1.1, it.0))?;

    let inside = (0..samples.len())
        .filter(|&it| code.calls(samples[it].stack).functions.contains(&function));
    let inside = Vec::from_iter(inside);
    let runs = inside.chunk_by(|before, after| after - before <= 2);
    let run = runs.max_by_key(|it| samples[it[it.len() - 1]].time - samples[it[0]].time)?;
    let (first, last) = (run[0], run[run.len() - 1]);
    let before = first
        .checked_sub(1)
        .map_or(time.start, |it| samples[it].time);
    let woken = ledger
        .waits
        .iter()
        .map(|it| it.span.end)
        .rfind(|&it| it <= samples[first].time);
    // The stay may outlast the time in question.
    let later = activities.samples(tid, samples[last].time..Time::MAX);
    let mut end = samples[last].time..Time::MAX;
    for sample in later {
        let mut spans = activities.states?.of_thread(tid, end.start..sample.time);
        let blocked = spans.find(|it| it.state == State::Blocked);
        if blocked.is_some()
            || !code.calls(sample.stack).functions.contains(&function)
            || sample.time > time.end + LONGEST_OVERHANG
        {
            end.end = blocked.map_or(sample.time, |it| it.start);
            break;
        }
        end.start = sample.time;
    }
    let within = |span: &Span| span.start >= samples[first].time && span.end <= samples[last].time;
    let blocked: u64 = ledger
        .waits
        .iter()
        .filter(|it| within(&it.span))
        .map(|it| it.span.length())
        .sum();
    let length = samples[last].time - samples[first].time;
    let yields = run.iter().any(|&it| code.yields(samples[it].stack));
    let end = end.start..if end.end == Time::MAX {
        end.start + 1
    } else {
        end.end
    };
    // Ordinary work that only lacked a CPU lasts long too, but gains nothing, or has no clear end.
    let is_clear = gains[&function].0 > length as f64 / 6.0
        && end.end - end.start <= length.max(LONGEST_POLL) / 2;
    (blocked <= length / 3 && (yields || is_clear)).then_some(Stay {
        function: Some(function),
        start: before.max(woken.unwrap_or(before)),
        end,
        yields,
        is_doubtful: false,
    })
}

/// The longest row of brief sleeps in one function, as of a thread that polls.
pub fn polling(activities: &Activities, ledger: &Ledger) -> Option<Stay> {
    let seen = Vec::from_iter(ledger.waits.iter().filter(|it| it.place.kind.is_some()));
    let rows = seen.chunk_by(|a, b| a.place == b.place);
    let rows =
        rows.filter(|it| it.len() >= FEWEST_POLLS && it[0].place.kind == Some(WaitKind::Sleep));
    let row = rows.max_by_key(|it| it[it.len() - 1].span.end - it[0].span.start)?;
    let last = row[row.len() - 1].span;
    let next = ledger
        .waits
        .iter()
        .filter(|it| it.span.start >= last.end && it.span.end < last.end + LONGEST_POLL);
    Some(Stay {
        function: Some(activities.code.function(row[0].place.stack?)),
        start: row[0].span.start,
        // Polls without a stack may follow.
        end: last.start
            ..next
                .take_while(|it| it.place.kind.is_none())
                .last()
                .map_or(last.end, |it| it.span.end),
        yields: true,
        is_doubtful: false,
    })
}

/// The longest time in which a thread gave its CPU away each time that it got it. Among other
/// threads it then runs too little to be sampled.
pub fn yielding(activities: &Activities, ledger: &Ledger, time: Range<Time>) -> Option<Stay> {
    let code = &activities.code;
    let yields = ledger.samples.iter().filter(|it| code.yields(it.stack));
    let function = yields.clone().next().map(|it| code.calls(it.stack).place);
    let is_inside = |it: &&Ran| {
        function.is_some_and(|function| code.calls(it.stack).functions.contains(&function))
    };
    let brief_turns = ledger
        .runnable
        .windows(2)
        .filter(|it| it[1].start - it[0].end < BRIEF_TURN);
    let mut signs = Vec::from_iter(
        brief_turns
            .map(|it| it[1].start)
            .chain(yields.map(|it| it.time)),
    );
    signs.sort_unstable();
    let others = ledger
        .samples
        .iter()
        .filter(|it| !is_inside(it))
        .map(|it| it.time);
    let mut edges = Vec::from_iter(
        others.chain(
            ledger
                .waits
                .iter()
                .flat_map(|it| [it.span.start, it.span.end]),
        ),
    );
    edges.extend([time.start, time.end]);
    edges.sort_unstable();
    let within = |gap: &[Time]| {
        &signs[signs.partition_point(|it| *it < gap[0])..signs.partition_point(|it| *it < gap[1])]
    };
    let gaps = edges.windows(2).filter(|it| !within(it).is_empty());
    let gap = gaps.max_by_key(|it| it[1] - it[0])?;
    // The awaited work ended in the last turn that was given away.
    let last = *within(gap).last()?;
    Some(Stay {
        function,
        start: gap[0],
        end: last..gap[1],
        yields: true,
        is_doubtful: within(gap).len() < FEWEST_POLLS - 1,
    })
}
