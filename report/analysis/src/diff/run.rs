//! What a comparison needs of one recording, so that only one profile is in memory at a time.

use std::ops::Range;

use frameperf_frames::{Section, section_stem};
pub(super) use frameperf_profile::Numbering;
use frameperf_profile::{Event, Origin, Profile, Sample, Tid, Time};
use rustc_hash::FxHashMap;

use super::frame_times::why_no_frames;
use super::missing::{Correction, KeptFrames, MissingSamples};
use super::names;
use super::refusal::Refusal;
use super::sum::Sum;
use super::timed::Timed;
use crate::quality::Quality;
use crate::select::{Selected, cut};
use crate::statistics::median;

/// How many frames count as the first ones.
pub(super) const FIRST_FRAMES: usize = 30;

/// What amounts are divided by.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Per {
    #[default]
    Run,
    Second,
    Frame,
}

impl Per {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Second => "second",
            Self::Frame => "frame",
        }
    }
}

pub struct Run {
    pub(super) name: String,
    pub(super) event: Event,
    pub(super) arch: String,
    pub(super) seconds: f64,
    /// The `--duration` that it was recorded with, unless the selection sets its length.
    pub(super) set_duration: Option<String>,
    pub(super) samples: usize,
    /// The weight of a usual sample.
    pub(super) period: f64,
    /// The mean weight of a frame that `--keep` let stand for many, or 0.
    pub(super) kept_frame: f64,
    pub(super) missing: MissingSamples,
    /// Selecting by frame or section misses the samples of those that went unseen.
    pub(super) unselected: Correction,
    pub(super) main_thread: Option<String>,
    /// As recorded. Every other thread name here has its numbers replaced by `#`.
    pub(super) thread_names: Vec<String>,
    /// One for each of the profile's functions.
    pub(super) codes: Vec<Code>,
    /// For each of the profile's stacks, its parent and its leaf's index in `codes`.
    pub(super) stacks: Vec<(Option<u32>, u32)>,
    pub(super) places: Vec<Place>,
    pub(super) cells: Vec<Cell>,
    pub(super) timed: Timed,
}

pub(super) struct Code {
    /// `None` where no symbol covers the address.
    pub name: Option<String>,
    pub library: String,
    pub origin: Origin,
}

/// The samples of one stack in one place.
pub(super) struct Cell {
    pub place: u32,
    pub stack: u32,
    pub sum: Sum,
}

/// Where and when work was done.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub thread: String,
    /// The outermost one.
    pub section: Option<String>,
    pub stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// Also all of a run without frames.
    NoFrameYet,
    FirstFrames,
    LaterFrames,
    AnyFrames,
}

impl Run {
    /// Takes the samples of one event; see [`Selected::of_leading_event`].
    pub fn of(name: &str, selected: &Selected) -> Result<Self, Refusal> {
        let (profile, selection) = (selected.profile, selected.selection());
        if profile.events.is_empty() {
            return Self::of_dumps(name, selected);
        }
        let selected = &selected.of_leading_event();
        // A function or a janky frame may well be missing from one build.
        let may_be_empty = selection.frames.is_some()
            || selected.chosen_functions().is_some()
            || !selection.symbols.is_empty();
        let event = selected.events().first();
        let event = event.filter(|_| !selected.is_empty() || may_be_empty);
        let name = name.to_owned();
        let Some(&event) = event.filter(|_| !selected.rows().is_empty()) else {
            let reason = Quality::of(selected).summary();
            return Err(Refusal::Empty { name, reason });
        };
        let of_event = |it: &Sample| it.event == event;
        let unthinned = |it: Sample| it.weight / profile.thinning.weight_at(it.time);
        let weights: Vec<u64> = match selected.event_table()[event].includes_off_cpu {
            true if profile.work_is_time() && profile.work().next().is_some() => {
                profile.work().map(|it| unthinned(it.1)).collect()
            }
            _ => (selected.rows().iter().filter(of_event).map(unthinned)).collect(),
        };
        let is_whole = selection.time.is_none() && selection.sections.is_empty();
        let kept = KeptFrames::of(selected);
        let (places, cells) = tally(selected, &kept);
        let timed = Timed::of(selected);
        let unselected = match (&selection.frames, &selection.sections[..]) {
            (Some(_), _) => timed.unseen_frames().as_estimate(),
            (None, [_, ..]) => timed.unseen_calls(&selection.sections[0]),
            (None, []) => Correction::NONE,
        };
        Ok(Self {
            name,
            event: selected.event_table()[event].clone(),
            arch: profile.arch.clone(),
            seconds: seconds(selected),
            set_duration: set_duration(&profile.cmdline).filter(|_| is_whole),
            samples: selected.len(),
            period: median(weights).max(1) as f64,
            kept_frame: kept.weight,
            missing: MissingSamples::of(selected, event),
            unselected,
            main_thread: main_thread(profile),
            thread_names: profile.threads.map(|it| it.name.clone()),
            codes: codes(profile),
            stacks: profile.stacks.map(|stack| {
                let function = profile.locations[stack.location].function;
                let parent = stack.parent.map(|it| it.index() as u32);
                (parent, function.index() as u32)
            }),
            places,
            cells,
            timed,
        })
    }

    fn of_dumps(name: &str, selected: &Selected) -> Result<Self, Refusal> {
        let (name, timed) = (name.to_owned(), Timed::of(selected));
        // One build may well have no janky frame.
        let may_be_empty = selected.chosen_frames().is_some();
        if timed.times.frames.is_empty() && timed.sections.is_empty() && !may_be_empty {
            let reason = why_no_frames(selected);
            return Err(Refusal::Empty { name, reason });
        }
        Ok(Self {
            name,
            event: Event::default(),
            arch: String::new(),
            seconds: seconds(selected),
            set_duration: None,
            samples: 0,
            period: 1.0,
            kept_frame: 0.0,
            missing: MissingSamples::none(),
            unselected: Correction::NONE,
            main_thread: None,
            thread_names: selected.profile.threads.map(|it| it.name.clone()),
            codes: Vec::new(),
            stacks: Vec::new(),
            places: Vec::new(),
            cells: Vec::new(),
            timed,
        })
    }

    /// Whether it is a recording, and not dumps alone.
    pub(super) fn has_samples(&self) -> bool {
        !self.codes.is_empty()
    }

    pub(super) fn divisor(&self, per: Per) -> f64 {
        match per {
            Per::Run => 1.0,
            Per::Second => self.seconds,
            Per::Frame => self.timed.times.frames.len() as f64 * self.timed.unseen_frames().factor,
        }
    }

    pub(super) fn selected_amount(&self) -> f64 {
        self.cells.iter().map(|cell| cell.sum.amount).sum()
    }

    pub(super) fn has_stacks(&self) -> bool {
        self.stacks.iter().any(|(parent, _)| parent.is_some())
    }
}

fn seconds(selected: &Selected) -> f64 {
    let recorded = |kept: Range<Time>| {
        let inside = |it: &Range<Time>| it.end.min(kept.end) - it.start.max(kept.start);
        let paused: u64 = selected.profile.pauses.iter().map(inside).sum();
        (kept.end - kept.start).saturating_sub(paused)
    };
    let kept = cut(selected.kept_times(), selected.time_span());
    kept.map(recorded).sum::<u64>() as f64 / 1e9
}

fn set_duration(cmdline: &str) -> Option<String> {
    let mut words = cmdline.split([' ', '=']);
    words.find(|&word| word == "--duration")?;
    Some(words.next()?.parse::<f64>().ok()?.to_string())
}

/// The name under which a process's first thread has the most samples.
fn main_thread(profile: &Profile) -> Option<String> {
    let mut counts = profile.threads.map(|_| 0_usize);
    for sample in profile.samples.iter() {
        counts[sample.thread.index()] += 1;
    }
    let mains = profile.threads.iter().filter(|(_, it)| it.is_main());
    let (_, busiest) = mains.max_by_key(|(id, _)| counts[id.index()])?;
    Some(names::thread(&busiest.name))
}

fn codes(profile: &Profile) -> Vec<Code> {
    let libraries = profile.libraries.map(|library| match library.origin {
        Origin::Jit => "JIT".to_owned(),
        _ => names::library(library.file_name()),
    });
    profile.functions.map(|function| Code {
        name: (function.is_resolved).then(|| names::function(function.name()).to_owned()),
        library: libraries[function.library.index()].clone(),
        origin: profile.libraries[function.library].origin,
    })
}

fn tally(selected: &Selected, kept: &KeptFrames) -> (Vec<Place>, Vec<Cell>) {
    let profile = selected.profile;
    let sections = outermost_sections(profile);
    let start_of = |frame: usize| profile.timeline.frames.get(frame).map(|it| it.start);
    let (first, later) = (start_of(0), start_of(FIRST_FRAMES));
    let mut places = Numbering::default();
    let mut sums: FxHashMap<(u32, u32), Sum> = FxHashMap::default();
    for (sample, leaf) in selected.samples_and_leaves() {
        let section = sections
            .get(&profile.threads[sample.thread].tid)
            .and_then(|all| all.get(all.partition_point(|it| it.end <= sample.time)))
            .filter(|it| it.start <= sample.time);
        // A section belongs to the stage in which it began, since `startup` outlasts the first frame.
        let time = section.map_or(sample.time, |it| it.start);
        let stage = match (first, later) {
            (_, Some(later)) if time >= later => Stage::LaterFrames,
            (Some(first), _) if time >= first => Stage::FirstFrames,
            _ => Stage::NoFrameYet,
        };
        let section = section.map(|it| section_stem(&it.name));
        let place = places.insert_full((sample.thread, section, stage)).0 as u32;
        let mut sum = Sum::of(sample.weight as f64);
        if profile.thinning.weight_at(sample.time) > 1 {
            sum.squares *= kept.dispersion(leaf.index());
        }
        *sums
            .entry((place, sample.stack.index() as u32))
            .or_default() += sum;
    }
    let places = places.iter().map(|&(thread, section, stage)| Place {
        thread: names::thread(&profile.threads[thread].name),
        section: section.map(str::to_owned),
        stage,
    });
    let cells = sums.into_iter();
    let cells = cells.map(|((place, stack), sum)| Cell { place, stack, sum });
    (places.collect(), cells.collect())
}

/// By tid, in time order.
fn outermost_sections(profile: &Profile) -> FxHashMap<Tid, Vec<&Section>> {
    let mut by_thread: FxHashMap<Tid, Vec<&Section>> = FxHashMap::default();
    for section in &profile.timeline.sections {
        let kept = by_thread.entry(section.tid).or_default();
        kept.pop_if(|last| last.start == section.start && last.end < section.end);
        if kept.last().is_none_or(|last| last.end < section.end) {
            kept.push(section);
        }
    }
    by_thread
}
