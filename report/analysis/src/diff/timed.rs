//! What was timed and not sampled: sections, thread states, frames and their findings.

use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_frames::{Source, section_stem};
use frameperf_profile::{Pid, State, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame_times::FrameTimes;
use super::missing::Correction;
use super::names;
use super::seen::Seen;
use super::sum::{MS, Sum};
use crate::select::{Selected, cut};

pub(super) const STATES: [State; 3] = [State::Running, State::Runnable, State::Blocked];
/// A section with this many calls is taken to have had more among the lost markers.
const RECURRING_CALLS: u64 = 10;

/// One run's times within its selection, in milliseconds.
pub(super) struct Timed {
    /// Includes timed functions.
    pub sections: BTreeMap<String, Calls>,
    /// By thread, in the order of [`STATES`].
    pub states: Option<BTreeMap<String, [Sum; 3]>>,
    /// Whether the recording has any, selected or not.
    pub has_frames: bool,
    pub times: FrameTimes,
    pub findings: Vec<Seen>,
    pub unseen_markers: Correction,
    pub source: Source,
    pub budget: u64,
}

#[derive(Default)]
pub(super) struct Calls {
    pub count: u64,
    unfinished: u64,
    pub time: Sum,
    /// Timed functions count their own calls, so lost markers take nothing from them.
    is_counted: bool,
}

impl Calls {
    pub fn is_mostly_unfinished(&self) -> bool {
        2 * self.unfinished >= self.count.max(1)
    }
}

impl Timed {
    pub fn of(selected: &Selected) -> Self {
        let timeline = &selected.profile.timeline;
        let windows = Windows::of(selected);
        Self {
            sections: sections(selected, &windows),
            states: states(selected, &windows),
            has_frames: !timeline.frames.is_empty(),
            times: FrameTimes::of(selected),
            findings: Seen::all(selected),
            unseen_markers: Correction::for_markers(selected.profile),
            source: timeline.source,
            budget: timeline.statistics().budget,
        }
    }

    pub fn unseen_frames(&self) -> Correction {
        self.times.missing.correction
    }

    pub fn unseen_calls(&self, section: &str) -> Correction {
        match self.sections.get(section_stem(section)) {
            Some(calls) if calls.count >= RECURRING_CALLS && !calls.is_counted => {
                self.unseen_markers
            }
            _ => Correction::NONE,
        }
    }
}

/// The selected threads, and the selected time of each.
struct Windows<'a> {
    /// The last name of each thread, by tid.
    threads: FxHashMap<Tid, &'a str>,
    time: Range<Time>,
    kept: &'a [Range<Time>],
    frames: Option<Vec<Range<Time>>>,
    sections: Option<FxHashMap<Tid, Vec<Range<Time>>>>,
}

impl<'a> Windows<'a> {
    fn of(selected: &'a Selected) -> Self {
        let (profile, selection) = (selected.profile, selected.selection());
        let threads = || profile.threads.iter().map(|(_, thread)| thread);
        // The scheduler's records also name the rest of the system's threads.
        let mut is_sampled = profile.threads.map(|_| false);
        (profile.samples.iter()).for_each(|it| is_sampled[it.thread.index()] = true);
        let sampled = profile.threads.iter().zip(is_sampled).filter(|it| it.1);
        let mut pids: FxHashSet<Pid> = sampled.map(|((_, thread), _)| thread.pid).collect();
        // Dumps have no samples, and know only the processes that drew or had sections.
        if profile.samples.is_empty() {
            pids.extend(threads().filter_map(|it| it.pid.known()));
        }
        let threads = threads().filter(|it| pids.contains(&it.pid) && selection.keeps_thread(it));
        let frames = selected.chosen_frames().map(|choice| {
            let mut spans = Vec::new();
            let chosen = profile.timeline.frames.iter().filter(|it| choice.keeps(it));
            chosen.for_each(|frame| extend(&mut spans, frame.start..frame.end));
            spans
        });
        let sections = (!selection.sections.is_empty()).then(|| {
            let mut spans: FxHashMap<Tid, Vec<_>> = FxHashMap::default();
            for it in &profile.timeline.sections {
                if selection.names_section(&it.name) {
                    extend(spans.entry(it.tid).or_default(), it.start..it.end);
                }
            }
            spans
        });
        Self {
            threads: threads.map(|it| (it.tid, it.name.as_str())).collect(),
            time: selection.time.map_or(Time::ALL, |_| selected.time_span()),
            kept: selected.kept_times(),
            frames,
            sections,
        }
    }

    /// How much of a thread's span is selected, in milliseconds.
    fn within(&self, tid: Tid, span: Range<Time>) -> f64 {
        let sections = (self.sections.as_ref()).map(|all| all.get(&tid).map_or(&[][..], |it| it));
        let inside = clip(
            span.start.max(self.time.start)..span.end.min(self.time.end),
            sections,
        );
        let inside = inside.flat_map(|span| clip(span, Some(self.kept)));
        let inside = inside.flat_map(|span| clip(span, self.frames.as_deref()));
        inside.map(|it| (it.end - it.start) as f64).sum::<f64>() / MS
    }
}

/// Appends a span to a sorted list, joining it to the last one if they overlap.
fn extend(spans: &mut Vec<Range<Time>>, span: Range<Time>) {
    match spans.last_mut() {
        Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
        _ => spans.push(span),
    }
}

fn clip(span: Range<Time>, to: Option<&[Range<Time>]>) -> impl Iterator<Item = Range<Time>> {
    let to = to.unwrap_or(std::slice::from_ref(&Time::ALL));
    cut(to, span).filter(|it| !it.is_empty())
}

fn sections(selected: &Selected, windows: &Windows) -> BTreeMap<String, Calls> {
    let profile = selected.profile;
    let keeps_all = (profile.threads.iter()).all(|(_, it)| selected.selection().keeps_thread(it));
    let mut all: BTreeMap<&str, Calls> = BTreeMap::new();
    let mut counted_until: FxHashMap<(Tid, &str), Time> = FxHashMap::default();
    for section in &profile.timeline.sections {
        let name = section_stem(&section.name);
        let is_selected = windows.within(section.tid, section.start..section.end) > 0.0;
        if !is_selected || !(keeps_all || windows.threads.contains_key(&section.tid)) {
            continue;
        }
        // What is nested in a section of the same name counts once.
        let until = counted_until.entry((section.tid, name)).or_default();
        let calls = all.entry(name).or_default();
        calls.count += 1;
        calls.unfinished += u64::from(section.is_unfinished);
        calls.time += Sum::of(windows.within(section.tid, section.start.max(*until)..section.end));
        *until = section.end.max(*until);
    }
    // Of a timed function only the whole run's total is known.
    let selection = selected.selection();
    let is_whole = keeps_all && selection.frames.is_none() && !selection.has_scope();
    if is_whole && !profile.capture.timed_functions.is_empty() {
        for total in profile
            .capture
            .totals()
            .iter()
            .filter(|it| it.library.is_some())
        {
            let calls = all.entry(names::function(total.name)).or_default();
            let (amount, longest) = (total.time as f64 / MS, total.longest as f64 / MS);
            calls.count = calls.count.saturating_add(total.calls);
            calls.is_counted = true;
            let squares = amount * longest;
            calls.time += Sum { amount, squares };
        }
    }
    (all.into_iter()
        .map(|(name, calls)| (name.to_owned(), calls)))
    .collect()
}

fn states(selected: &Selected, windows: &Windows) -> Option<BTreeMap<String, [Sum; 3]>> {
    // Time that `--keep` dropped, or whose switches were lost, has no states and would look saved.
    if selected.profile.thinning.left_out > 0 || selected.profile.losses.side_records > 0 {
        return None;
    }
    let states = selected.profile.states()?;
    let mut all: BTreeMap<String, [Sum; 3]> = BTreeMap::new();
    for (&tid, name) in &windows.threads {
        let sums = all.entry(names::thread(name)).or_default();
        for span in states.of_thread(tid, windows.time.clone()) {
            sums[span.state as usize] += Sum::of(windows.within(tid, span.start..span.end));
        }
    }
    Some(all)
}
