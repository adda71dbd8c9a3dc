//! The samples and waits of a profile that passed a selection.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use frameperf_profile::{
    Event, Frame, Function, Id, Profile, Sample, Samples, Table, Thread, Time,
};

use super::bounds::Bounds;
use super::flaws::Flaws;
use super::frames::{FrameChoice, check_threads};
use super::late_paths::LatePaths;
use super::selection::Selection;
use super::weighing::{OffCpuMode, Weighed, Weighing};
use crate::answer::Findings;
use crate::attribution::Attribution;
use crate::error::Error;
use crate::explanation::Explanation;
use crate::lateness::{Lateness, was_sampled};

/// A sample's index is its place in [`Self::rows`], which may differ from that in the profile.
#[derive(Clone)]
pub struct Selected<'a> {
    pub profile: &'a Profile,
    events: Vec<Id<Event>>,
    indices: Arc<Vec<u32>>,
    flaws: Arc<OnceLock<Flaws>>,
    shared: Arc<Shared<'a>>,
}

/// What stays the same when a view narrows a selection to one event.
struct Shared<'a> {
    selection: Selection,
    bounds: Bounds,
    weighed: Weighed<'a>,
    by_function: Option<ByFunction>,
    /// That of the whole profile.
    span: Range<Time>,
    explained: Arc<OnceLock<(Explanation, Attribution)>>,
    frame_of_row: OnceLock<Vec<Option<Id<Frame>>>>,
    findings: Arc<OnceLock<Findings>>,
}

/// What a selection of libraries or functions chose, and what it chose from.
struct ByFunction {
    functions: Vec<bool>,
    with_any_leaf: Vec<u32>,
}

impl<'a> Selected<'a> {
    /// Fails only if the recording lacks what is chosen by, such as an event, a frame or the
    /// samples' CPUs. The result may be empty.
    pub fn new(profile: &'a Profile, selection: &Selection) -> Result<Self, Error> {
        Self::with_answers(profile, selection, Arc::default(), Arc::default())
    }

    /// The same selection for another view. What was found out is not worked out again.
    pub fn reweighed(&self, weighing: Weighing) -> Result<Self, Error> {
        let selection = Selection {
            weighing,
            ..self.selection().clone()
        };
        let Shared {
            explained,
            findings,
            ..
        } = &*self.shared;
        Self::with_answers(
            self.profile,
            &selection,
            explained.clone(),
            findings.clone(),
        )
    }

    fn with_answers(
        profile: &'a Profile,
        selection: &Selection,
        explained: Arc<OnceLock<(Explanation, Attribution)>>,
        findings: Arc<OnceLock<Findings>>,
    ) -> Result<Self, Error> {
        check_threads(profile, &selection.frame_threads)?;
        let explain = || explained.get_or_init(|| explain(profile, selection));
        let weighing = Weighing {
            added_counters: selection.weighing.added_counters || !selection.events.is_empty(),
            ..selection.weighing
        };
        let mut weighed = Weighed::new(profile, weighing, || {
            LatePaths::of(profile, &explain().0, &explain().1.threads)
        })?;
        let events = selection.kept_events(&weighed.events)?;
        let span = profile.sampled_span();
        let bounds = Bounds::new(profile, selection, span.start)?;
        let chosen = match selection.frames {
            Some(choice) => {
                choice.check(profile)?;
                Some((choice, &explain().1))
            }
            None => None,
        };
        let mut indices = keep(profile, &mut weighed, &events, &bounds, chosen);

        let functions = profile
            .functions
            .map(|it| selection.keeps_function(profile, it));
        let by_function = functions.contains(&false).then(|| {
            let with_any_leaf = indices.clone();
            indices.retain(|&index| {
                let leaf = profile.stacks[weighed.samples.get(index as usize).stack].location;
                functions[profile.locations[leaf].function.index()]
            });
            ByFunction {
                functions,
                with_any_leaf,
            }
        });
        let ids = weighed.events.iter().map(|(id, _)| id);
        Ok(Self {
            profile,
            events: ids.filter(|id| events[id.index()]).collect(),
            indices: Arc::new(indices),
            flaws: Arc::default(),
            shared: Arc::new(Shared {
                selection: selection.clone(),
                bounds,
                weighed,
                by_function,
                span,
                explained,
                frame_of_row: OnceLock::new(),
                findings,
            }),
        })
    }

    /// All samples on a CPU.
    pub fn all(profile: &'a Profile) -> Self {
        Self::new(profile, &Selection::default()).expect("an empty selection asks for nothing")
    }

    pub fn selection(&self) -> &Selection {
        &self.shared.selection
    }

    pub fn chosen_frames(&self) -> Option<FrameChoice> {
        self.selection().frames
    }

    /// Whether a frame fell in the time that was sampled, and lost nothing.
    pub(crate) fn has_sampled(&self, frame: &Frame) -> bool {
        was_sampled(self.profile, &self.shared.span, frame)
    }

    /// Whether all of a frame was sampled and lies in the selected time.
    pub fn covers(&self, frame: &Frame) -> bool {
        let time = self.time_limits();
        self.has_sampled(frame)
            && time.start <= frame.start.max(self.shared.span.start)
            && frame.end <= time.end
    }

    /// The time from which `--time` counts.
    pub fn origin(&self) -> Time {
        self.shared.span.start
    }

    /// What `--time` leaves, on the samples' clock.
    pub fn time_limits(&self) -> Range<Time> {
        self.shared.bounds.time()
    }

    /// The selected time, as far as anything was recorded.
    pub fn time_span(&self) -> Range<Time> {
        let (span, time) = (&self.shared.span, self.time_limits());
        let end = span.end.max(self.profile.schedule.last_own_change);
        time.start.clamp(span.start, end)..time.end.clamp(span.start, end)
    }

    pub(crate) fn bounds(&self) -> &Bounds {
        &self.shared.bounds
    }

    pub(crate) fn attribution(&self) -> &Attribution {
        &self.explained().1
    }

    pub(crate) fn explanation(&self) -> &Explanation {
        &self.explained().0
    }

    fn explained(&self) -> &(Explanation, Attribution) {
        (self.shared.explained).get_or_init(|| explain(self.profile, self.selection()))
    }

    pub(crate) fn stored_findings(&self) -> &OnceLock<Findings> {
        &self.shared.findings
    }

    /// The index of the frame that a sample worked on, or in which most of a wait lies.
    pub fn frame_of(&self, index: usize) -> Option<usize> {
        self.profile.timeline.frames.first()?;
        let frames = self.shared.frame_of_row.get_or_init(|| {
            let mut frames = self.attribution().frames_of(self.rows());
            for (row, frame) in frames.iter_mut().enumerate() {
                if let Some(wait) = self.wait_at(row) {
                    let parts = self.attribution().parts(self.sample(row).thread, wait);
                    *frame = (parts.max_by_key(|it| it.end - it.start)).map(|it| Id::new(it.frame));
                }
            }
            frames
        });
        frames[index].map(Id::index)
    }

    /// The selected time of a row that stands for a wait.
    pub fn wait_at(&self, index: usize) -> Option<Range<Time>> {
        self.shared.weighed.wait_at(index)
    }

    /// Whether it shows only the waits on late frames' paths, unless told to keep the idle ones.
    pub fn sets_idle_waits_apart(&self) -> bool {
        (self.selection().weighing.mode(self.profile)).is_ok_and(|it| it == OffCpuMode::LateFrames)
    }

    /// Whether a row is a wait that only [`Weighing::keeps_idle_waits`] kept.
    pub fn is_idle(&self, index: usize) -> bool {
        self.shared.weighed.idle.get(index) == Some(&true)
    }

    /// Whether a thread has work of its own in frames. Any other counts for a frame while the frame
    /// awaits it, or through all of the frame if both are chosen.
    pub fn makes_frames(&self, thread: Id<Thread>) -> bool {
        self.attribution().makes_frames(thread)
    }

    /// [`Self::wait_at`] in parts, each with the index of its frame if it has one.
    pub fn wait_parts(&self, index: usize) -> Vec<(Range<Time>, Option<usize>)> {
        let Some(wait) = self.wait_at(index) else {
            return Vec::new();
        };
        let (mut parts, mut reached) = (Vec::new(), wait.start);
        for part in self
            .attribution()
            .parts(self.sample(index).thread, wait.clone())
        {
            parts.extend([
                (reached..part.start, None),
                (part.start..part.end, Some(part.frame)),
            ]);
            reached = part.end;
        }
        parts.push((reached..wait.end, None));
        parts.retain(|it| !it.0.is_empty());
        parts
    }

    /// Only the samples of one event.
    pub fn of_event(&self, event: Id<Event>) -> Self {
        let mut kept = self.clone();
        if kept.events != [event] {
            (kept.events, kept.flaws) = (vec![event], Arc::default());
            Arc::make_mut(&mut kept.indices).retain(|&it| self.sample(it as usize).event == event);
        }
        kept
    }

    /// The samples for a view that has room for one event: those of the first that has any.
    pub fn of_leading_event(&self) -> Self {
        match self.samples().map(|sample| sample.event).min() {
            Some(event) => self.of_event(event),
            None => self.clone(),
        }
    }

    /// Whether each function is among the chosen ones, if only some are.
    pub fn chosen_functions(&self) -> Option<&[bool]> {
        Some(&self.shared.by_function.as_ref()?.functions)
    }

    /// Also the samples that were left out only for the function that they hit.
    pub fn indices_with_any_leaf(&self) -> impl Iterator<Item = usize> + '_ {
        let wider = self.shared.by_function.as_ref().map(|it| &it.with_any_leaf);
        wider.unwrap_or(&self.indices).iter().map(|&i| i as usize)
    }

    /// In time order.
    pub fn indices(&self) -> impl Iterator<Item = usize> + '_ {
        self.indices.iter().map(|&i| i as usize)
    }

    /// The events that the selection allows, whether or not they have samples.
    pub fn events(&self) -> &[Id<Event>] {
        &self.events
    }

    /// The events as the view counts them, selected or not.
    pub fn event_table(&self) -> &Table<Event> {
        &self.shared.weighed.events
    }

    /// The samples as the view weighs them, selected or not.
    #[inline]
    pub fn rows(&self) -> &Samples {
        &self.shared.weighed.samples
    }

    #[inline]
    pub fn sample(&self, index: usize) -> Sample {
        self.rows().get(index)
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// In time order.
    pub fn samples(&self) -> impl Iterator<Item = Sample> + '_ {
        let rows = self.rows();
        self.indices.iter().map(|&i| rows.get(i as usize))
    }

    pub(crate) fn flaws(&self) -> &Flaws {
        self.flaws.get_or_init(|| {
            let waits = self.indices().map(|it| self.wait_at(it).is_some());
            let samples = self.samples_and_leaves().zip(waits);
            Flaws::of(self.profile, self.event_table(), samples)
        })
    }

    /// Each sample with the function that it hit, whose rows are fetched some samples ahead.
    pub(crate) fn samples_and_leaves(&self) -> impl Iterator<Item = (Sample, Id<Function>)> + '_ {
        const AHEAD: usize = 16;
        let (
            rows,
            Profile {
                stacks, locations, ..
            },
        ) = (self.rows(), self.profile);
        let stack_at = |at: usize| Some(rows.get(*self.indices.get(at)? as usize).stack);
        self.samples().enumerate().map(move |(at, sample)| {
            if let (Some(near), Some(far)) = (stack_at(at + AHEAD), stack_at(at + 2 * AHEAD)) {
                stacks.prefetch(far);
                locations.prefetch(stacks[near].location);
            }
            (sample, locations[stacks[sample.stack].location].function)
        })
    }
}

/// The work that a late frame awaited counts for it too.
fn explain(profile: &Profile, selection: &Selection) -> (Explanation, Attribution) {
    let lateness = Lateness::of(profile);
    let mut attribution = Attribution::new(profile, &selection.frame_threads, &lateness.standings);
    let explanation = Explanation::of(profile, lateness, &attribution.threads);
    // Whoever picks both frames and threads asks what those threads did meanwhile.
    if let Some(choice) = selection.frames.filter(|_| selection.picks_threads()) {
        let threads = profile
            .threads
            .iter()
            .filter(|it| selection.keeps_thread(it.1));
        let frames = || {
            profile
                .timeline
                .frames
                .iter()
                .enumerate()
                .filter(|it| choice.keeps(it.1))
        };
        let times = threads.flat_map(|it| {
            frames().map(|(index, frame)| (it.1.tid, frame.start..frame.end, index))
        });
        attribution.add(profile, times);
    }
    let paths = explanation.frames.iter();
    attribution.add(
        profile,
        paths.flat_map(|(&index, it)| {
            it.path
                .iter()
                .map(move |leg| (leg.tid, leg.time.clone(), index))
        }),
    );
    (explanation, attribution)
}

/// The rows that pass, in time order. A wait that passes in part is clipped to that part.
fn keep(
    profile: &Profile,
    weighed: &mut Weighed,
    events: &[bool],
    bounds: &Bounds,
    chosen: Option<(FrameChoice, &Attribution)>,
) -> Vec<u32> {
    let frames = &profile.timeline.frames;
    let mut indices = Vec::from_iter(0..weighed.samples.len() as u32);
    let mut has_moved = false;
    indices.retain(|&index| {
        let sample = weighed.samples.get(index as usize);
        if !events[sample.event.index()] {
            return false;
        }
        let Some(wait) = weighed.wait_at(index as usize) else {
            return bounds.hold(profile, sample)
                && chosen.is_none_or(|(choice, attribution)| {
                    let frame = attribution.frame_at(sample.thread, sample.time);
                    frame.is_some_and(|frame| choice.keeps(&frames[frame]))
                });
        };
        let mut parts = bounds.parts(profile, sample, wait);
        if let Some((choice, attribution)) = chosen {
            let windows = (parts.into_iter()).flat_map(|it| attribution.parts(sample.thread, it));
            let kept = windows.filter(|it| choice.keeps(&frames[it.frame]));
            parts = kept.map(|it| it.start..it.end).collect();
        }
        has_moved |= parts.first().is_some_and(|it| it.start != sample.time);
        weighed.clip(index as usize, &parts)
    });
    if has_moved {
        indices.sort_by_key(|&index| weighed.samples.get(index as usize).time);
    }
    indices
}
