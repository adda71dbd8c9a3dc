//! The numbers of what the user picked, within the command line's selection.

use anyhow::Result;
use frameperf_analysis::aggregate::{CallTree, Depth, Grouping, Label, Labels, Weight};
use frameperf_analysis::{FrameChoice, Quality, Selected, weighed_samples};
use frameperf_profile::{Event, Function, Id, Library, Pid, Profile, Tid};
use frameperf_views::Annotations;
use frameperf_views::export::function_labels;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Choice {
    pub event: Id<Event>,
    /// A pid and a tid.
    pub thread: Option<(Pid, Tid)>,
    pub frames: Option<FrameChoice>,
}

impl Choice {
    /// `base` must hold a sample.
    pub fn first(base: &Selected) -> Self {
        let event = base.samples().map(|sample| sample.event).min();
        Self {
            event: event.unwrap_or(Id::new(0)),
            thread: None,
            frames: base.chosen_frames(),
        }
    }

    pub fn select<'a>(self, base: &Selected<'a>) -> Result<Selected<'a>> {
        let mut selection = base.selection().clone();
        selection.frames = self.frames;
        if let Some((pid, tid)) = self.thread {
            (selection.pids.include, selection.tids.include) = (vec![pid], vec![tid]);
        }
        Ok(Selected::new(base.profile, &selection)?.of_event(self.event))
    }
}

pub struct View<'a> {
    pub choice: Choice,
    pub selected: Selected<'a>,
    pub labels: Labels,
    pub tree: CallTree,
    pub quality: String,
    pub warnings: Vec<String>,
    /// What is known of the chosen frames, in a line.
    pub frames: Option<String>,
    annotations: Option<Annotations<'a>>,
}

impl<'a> View<'a> {
    pub fn new(choice: Choice, selected: Selected<'a>, shows_jank: bool) -> Self {
        let profile = selected.profile;
        let labels = function_labels(profile);
        let annotations = shows_jank.then(|| Annotations::of(&selected)).flatten();
        let excess = annotations.as_ref().and_then(Annotations::excess);
        let samples = weighed_samples(selected.indices(), excess, false);
        let tree = CallTree::with_moments(
            &selected,
            samples,
            &labels,
            Grouping::default(),
            Depth::Whole,
        );
        let quality = Quality::of(&selected);
        Self {
            choice,
            labels,
            tree,
            quality: quality.summary(),
            warnings: quality.warnings(),
            frames: (annotations.as_ref()).map(|it| describe_frames(it, choice.frames)),
            annotations,
            selected,
        }
    }

    pub fn profile(&self) -> &'a Profile {
        self.selected.profile
    }

    pub fn function(&self, label: Id<Label>) -> &'a Function {
        self.profile().function_at(self.labels.location(label))
    }

    pub fn library(&self, label: Id<Label>) -> &'a Library {
        &self.profile().libraries[self.function(label).library]
    }

    /// Whether janky frames can be set against smooth ones.
    pub fn has_jank(&self) -> bool {
        (self.annotations.as_ref()).is_some_and(|it| it.excess().is_some())
    }

    /// The excess in janky frames, in nanoseconds, if it is more than sampling error explains.
    pub fn jank(&self, weight: Weight) -> Option<f64> {
        self.annotations.as_ref()?.excess()?.significant(weight)
    }
}

fn describe_frames(annotations: &Annotations, choice: Option<FrameChoice>) -> String {
    let mut frames = annotations.frames().iter();
    match frames.find(|it| choice == Some(FrameChoice::Number(it.number))) {
        Some(frame) => {
            let (number, ms) = (frame.number, frame.duration() as f64 / 1e6);
            let cause = annotations.cause_of(frame).unwrap_or_default();
            format!("Frame {number} took {ms:.1} ms. {cause}")
        }
        None if choice.is_some() => annotations.summary(),
        None => format!("{}. {}", annotations.top_cause(), annotations.summary()),
    }
}
