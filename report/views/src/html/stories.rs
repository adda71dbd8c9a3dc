//! The late frames' paths and grown sections, for the lanes to draw.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_analysis::{Selected, Story, short_name};
use frameperf_profile::{Frame, Tid, Time};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::escape::plain;
use crate::finding_words::step_text;

/// A game that is too slow has no frame that is not late, and their stories are alike.
const MOST_STORIES: usize = 2000;
const MOST_GROWN: usize = 6;
const MOST_MARKS: usize = 50;

#[derive(Serialize)]
pub struct StoryFacts {
    typical: u64,
    steps: Vec<StepFacts>,
    grown: Vec<GrowthFacts>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepFacts {
    time: [f64; 2],
    tid: Option<u32>,
    waiter: Option<u32>,
    text: String,
    label: String,
    is_inferred: bool,
    is_woken: bool,
}

#[derive(Serialize)]
struct GrowthFacts {
    name: String,
    thread: String,
    time: u64,
    typical: u64,
    count: usize,
    /// The longest of them, each with its tid.
    sections: Vec<(u32, [f64; 2])>,
}

/// The indices of the frames that get a story: each finding's worst, and then the latest.
pub fn worst_first(selected: &Selected) -> Vec<usize> {
    let (findings, frames) = (selected.findings(), &selected.profile.timeline.frames);
    let worst = FxHashSet::from_iter(findings.ranked.iter().map(|it| it.worst_frame()));
    let late = (frames.iter().enumerate()).filter_map(|it| Some((it.0, findings.on(it.1)?)));
    let mut late = Vec::from_iter(late);
    late.sort_by_cached_key(|(_, it)| Reverse((worst.contains(&it.number), it.late)));
    late.into_iter().take(MOST_STORIES).map(|it| it.0).collect()
}

/// By frame number.
pub struct Stories(BTreeMap<u32, StoryFacts>);

impl Stories {
    pub fn new(selected: &Selected) -> Self {
        let (told, frames) = (worst_first(selected), &selected.profile.timeline.frames);
        if told.is_empty() {
            return Self(BTreeMap::new());
        }
        let stories = selected.stories();
        let tell = |index: usize| (frames[index].number, describe(selected, stories.of(index)));
        Self(told.into_iter().map(tell).collect())
    }

    /// The threads that some path crosses.
    pub fn tids(&self) -> impl Iterator<Item = Tid> + '_ {
        let steps = self.0.values().flat_map(|it| &it.steps);
        steps.flat_map(|it| [it.tid, it.waiter]).flatten().map(Tid)
    }

    pub fn take(&mut self, frame: &Frame) -> Option<StoryFacts> {
        self.0.remove(&frame.number)
    }
}

fn describe(selected: &Selected, story: Story) -> StoryFacts {
    let (profile, origin) = (selected.profile, selected.origin());
    let span = |time: &Range<Time>| [time.start, time.end].map(|it| it.relative_to(origin));
    let name = |function| plain(&short_name(profile.functions[function].name()));
    let steps = story.steps.iter().map(|it| StepFacts {
        time: span(&it.time),
        tid: it.tid.map(|it| it.0),
        waiter: it.waiter.as_ref().map(|it| it.0.0),
        text: plain(&step_text(profile, it)),
        label: it.function.map(name).unwrap_or_default(),
        is_inferred: it.is_inferred,
        is_woken: it.is_woken,
    });
    let grown = story.grown.into_iter().take(MOST_GROWN).map(|mut it| {
        it.sections.sort_by_key(|it| Reverse(it.1.end - it.1.start));
        let longest = it.sections.iter().take(MOST_MARKS);
        GrowthFacts {
            name: plain(&it.name),
            thread: plain(&it.thread),
            time: it.time,
            typical: it.typical,
            count: it.sections.len(),
            sections: longest.map(|(tid, time)| (tid.0, span(time))).collect(),
        }
    });
    StoryFacts {
        typical: story.typical,
        steps: steps.collect(),
        grown: grown.collect(),
    }
}
