//! The part of a profile that a view shows.

mod criteria;
mod frames;

pub use criteria::{Filter, NamePattern, TimeRange};
pub use frames::FrameChoice;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use frameperf_frames::Frame;

use self::frames::Sections;
use crate::Error;
use crate::jank::{Attribution, ThreadChoice};
use crate::profile::{Event, Function, Id, Profile, Sample, Thread};

/// Which samples to keep: those that pass every field. An empty field passes all.
#[derive(Debug, Default, Clone)]
pub struct Selection {
    pub pids: Filter<u32>,
    pub tids: Filter<u32>,
    pub process_names: Filter<NamePattern>,
    pub thread_names: Filter<NamePattern>,
    /// Whole thread names.
    pub comms: Vec<String>,
    /// Paths or file names of the library that a sample hit.
    pub dsos: Vec<String>,
    /// Names of the function that a sample hit.
    pub symbols: Vec<String>,
    pub cpus: Vec<std::ops::RangeInclusive<u16>>,
    /// Event names, with or without their `:u`, `:k` or perf's `/TERMS/`.
    pub events: Vec<String>,
    pub time: Option<TimeRange>,
    pub frames: Option<FrameChoice>,
    /// Whole names of sections, each of which holds samples of its own thread only.
    pub sections: Vec<String>,
    /// The threads that count for frames, in place of those named by their source or inferred.
    pub frame_threads: Vec<ThreadChoice>,
}

impl Selection {
    /// Whether it chooses frames, sections or a range of time.
    pub fn is_a_stretch(&self) -> bool {
        self.frames.is_some() || self.time.is_some() || !self.sections.is_empty()
    }

    pub(crate) fn keeps_thread(&self, thread: &Thread) -> bool {
        let process_name = &thread.process_name;
        self.pids.keeps(|&pid| pid == thread.pid)
            && self.tids.keeps(|&tid| tid == thread.tid)
            && self.process_names.keeps(|name| name.is_in(process_name))
            && self.thread_names.keeps(|name| name.is_in(&thread.name))
            && allows(&self.comms, |comm| *comm == thread.name)
    }

    fn keeps_function(&self, profile: &Profile, function: &Function) -> bool {
        let library = &profile.libraries[function.library];
        let is_library = |dso: &String| *dso == library.path || dso == library.file_name();
        let is_function =
            |name: &String| name.as_bytes() == function.raw_name() || name == function.name();
        allows(&self.dsos, is_library) && allows(&self.symbols, is_function)
    }

    fn keeps_event(&self, event: &Event) -> bool {
        allows(&self.events, |name| is_called(event, name))
    }
}

fn allows<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

fn is_called(event: &Event, name: &str) -> bool {
    let is_modifier = |rest: &str| {
        let letters = rest.strip_prefix(':');
        letters.is_some_and(|letters| {
            letters
                .chars()
                .all(|letter| "ukhpGHPISDWeb".contains(letter))
        })
    };
    let rest = event.name.strip_prefix(name);
    rest.is_some_and(|rest| rest.is_empty() || is_modifier(rest) || rest.starts_with('/'))
}

impl Profile {
    /// Fails only if the recording lacks what is chosen by, such as an event, a frame or the
    /// samples' CPUs. The result may be empty.
    pub fn select(&self, selection: &Selection) -> Result<Selected<'_>, Error> {
        self.check_event_names(&selection.events)?;
        if self.lacks_cpus && !selection.cpus.is_empty() {
            return Err(Error::NoCpus("--cpu"));
        }
        if self.lacks_times && selection.time.is_some() {
            return Err(Error::NoTimes);
        }
        frames::check_threads(self, &selection.frame_threads)?;
        let sections = Sections::named(self, &selection.sections)?;
        let events = self.events.map(|event| selection.keeps_event(event));
        let threads = self.threads.map(|thread| selection.keeps_thread(thread));
        let functions = self.functions.map(|it| selection.keeps_function(self, it));
        let mut selected = Selected::all(self);
        let first_time = selected.span.start;

        let keeps = |sample: Sample| {
            let elapsed = sample.time - first_time;
            events[sample.event.index()]
                && threads[sample.thread.index()]
                && allows(&selection.cpus, |cpus| cpus.contains(&sample.cpu))
                && selection.time.is_none_or(|range| range.contains(elapsed))
                && sections.as_ref().is_none_or(|it| it.hold(self, sample))
        };
        selected.selection = Arc::new(selection.clone());
        Arc::make_mut(&mut selected.indices)
            .retain(|&index| keeps(self.samples.get(index as usize)));
        selected.events.retain(|event| events[event.index()]);
        if functions.contains(&false) {
            let with_any_leaf = selected.indices.to_vec();
            Arc::make_mut(&mut selected.indices).retain(|&index| {
                let leaf = self.stacks[self.samples.get(index as usize).stack].location;
                functions[self.locations[leaf].function.index()]
            });
            selected.by_function = Some(Arc::new(ByFunction {
                functions,
                with_any_leaf,
            }));
        }
        if let Some(choice) = selection.frames {
            choice.check(self)?;
            selected = selected.in_frames(choice);
        }
        Ok(selected)
    }

    fn check_event_names(&self, names: &[String]) -> Result<(), Error> {
        let events = || self.events.iter().map(|(_, event)| event);
        let is_unknown = |name: &&String| !events().any(|event| is_called(event, name));
        let Some(name) = names.iter().find(is_unknown) else {
            return Ok(());
        };
        let known: Vec<&str> = events().map(|event| event.name.as_str()).collect();
        Err(Error::UnknownEvent {
            name: name.clone(),
            known: known.join(", "),
        })
    }
}

/// The samples of a profile that passed a selection.
#[derive(Clone)]
pub struct Selected<'a> {
    pub profile: &'a Profile,
    events: Vec<Id<Event>>,
    indices: Arc<Vec<u32>>,
    by_function: Option<Arc<ByFunction>>,
    /// The frames that were chosen, and the samples that they were chosen from.
    by_frame: Option<(FrameChoice, Arc<Selected<'a>>)>,
    /// That of the whole profile.
    span: Range<u64>,
    selection: Arc<Selection>,
    attribution: Arc<OnceLock<Attribution>>,
}

/// What a selection of libraries or functions chose, and what it chose from.
struct ByFunction {
    functions: Vec<bool>,
    with_any_leaf: Vec<u32>,
}

impl<'a> Selected<'a> {
    pub fn all(profile: &'a Profile) -> Self {
        Self {
            profile,
            events: profile.events.iter().map(|(id, _)| id).collect(),
            indices: Arc::new((0..profile.samples.len() as u32).collect()),
            by_function: None,
            by_frame: None,
            span: profile.sampled_span(),
            selection: Arc::default(),
            attribution: Arc::default(),
        }
    }

    fn in_frames(self, choice: FrameChoice) -> Self {
        let (frames, attribution) = (&self.profile.timeline.frames, self.attribution());
        let keeps = |index: &u32| {
            let frame = attribution.frame_of(*index as usize);
            frame.is_some_and(|frame| choice.keeps(&frames[frame]))
        };
        let mut kept = self.clone();
        Arc::make_mut(&mut kept.indices).retain(keeps);
        kept.by_function = self.by_function.as_ref().map(|it| {
            Arc::new(ByFunction {
                functions: it.functions.clone(),
                with_any_leaf: it.with_any_leaf.iter().copied().filter(keeps).collect(),
            })
        });
        kept.by_frame = Some((choice, Arc::new(self)));
        kept
    }

    pub fn chosen_frames(&self) -> Option<FrameChoice> {
        Some(self.by_frame.as_ref()?.0)
    }

    /// Also the samples that were left out only for their frame.
    pub fn with_any_frame(&self) -> Self {
        match (&self.by_frame, &self.events[..]) {
            (Some((_, wider)), &[event]) => wider.of_event(event),
            (Some((_, wider)), _) => Self::clone(wider),
            (None, _) => self.clone(),
        }
    }

    /// Whether a frame fell in the time that was sampled and selected.
    pub fn covers(&self, frame: &Frame) -> bool {
        let [start, end] = [frame.start, frame.end].map(|it| it.saturating_sub(self.span.start));
        let is_during = |pause: &Range<u64>| pause.start <= frame.start && frame.end <= pause.end;
        !frame.is_damaged
            && frame.start < self.span.end
            && frame.end > self.span.start
            && self.profile.thinning.kept_after(frame.start) >= frame.duration()
            && !self.profile.pauses.iter().any(is_during)
            && self
                .selection
                .time
                .is_none_or(|it| it.start <= start && end <= it.end)
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The selected time on the samples' clock, as far as anything was recorded.
    pub(crate) fn time_span(&self) -> Range<u64> {
        let last_switch = self.profile.schedule.ends.last().copied();
        let end = self.span.end.max(last_switch.unwrap_or(0));
        let at = |elapsed: u64| self.span.start.saturating_add(elapsed).min(end);
        (self.selection.time).map_or(self.span.start..end, |it| at(it.start)..at(it.end))
    }

    pub(crate) fn attribution(&self) -> &Attribution {
        (self.attribution)
            .get_or_init(|| Attribution::new(self.profile, &self.selection.frame_threads))
    }

    /// Only the samples of one event.
    pub fn of_event(&self, event: Id<Event>) -> Self {
        let samples = &self.profile.samples;
        let mut kept = self.clone();
        if kept.events != [event] {
            kept.events = vec![event];
            Arc::make_mut(&mut kept.indices)
                .retain(|&index| samples.get(index as usize).event == event);
        }
        kept
    }

    /// Whether each function is among the chosen ones, if only some are.
    pub fn chosen_functions(&self) -> Option<&[bool]> {
        Some(&self.by_function.as_ref()?.functions)
    }

    /// Also the samples that were left out only for the function that they hit.
    pub fn samples_with_any_leaf(&self) -> impl Iterator<Item = Sample> + '_ {
        self.indices_with_any_leaf()
            .map(|index| self.profile.samples.get(index))
    }

    pub fn indices_with_any_leaf(&self) -> impl Iterator<Item = usize> + '_ {
        let wider = self.by_function.as_ref().map(|it| &it.with_any_leaf);
        wider.unwrap_or(&self.indices).iter().map(|&i| i as usize)
    }

    /// The samples' places in the profile, in time order.
    pub fn indices(&self) -> impl Iterator<Item = usize> + '_ {
        self.indices.iter().map(|&i| i as usize)
    }

    /// The events that the selection allows, whether or not they have samples.
    pub fn events(&self) -> &[Id<Event>] {
        &self.events
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// In time order.
    pub fn samples(&self) -> impl Iterator<Item = Sample> + '_ {
        let samples = &self.profile.samples;
        self.indices.iter().map(|&i| samples.get(i as usize))
    }

    /// Each sample with the function that it hit, whose rows are fetched some samples ahead.
    pub(crate) fn samples_and_leaves(&self) -> impl Iterator<Item = (Sample, Id<Function>)> + '_ {
        const AHEAD: usize = 16;
        let Profile {
            samples,
            stacks,
            locations,
            ..
        } = self.profile;
        let stack_at = |at: usize| Some(samples.get(*self.indices.get(at)? as usize).stack);
        self.samples().enumerate().map(move |(at, sample)| {
            if let (Some(near), Some(far)) = (stack_at(at + AHEAD), stack_at(at + 2 * AHEAD)) {
                stacks.prefetch(far);
                locations.prefetch(stacks[near].location);
            }
            (sample, locations[stacks[sample.stack].location].function)
        })
    }
}
