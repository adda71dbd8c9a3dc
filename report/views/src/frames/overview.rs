//! The frames and sections of a recording or of dumps, ready to be printed.

use std::cmp::Reverse;

use frameperf_analysis::{LateFrame, Selected};
use frameperf_frames::{Capture, Frame, History, Rules, Timeline};

use super::apps::App;
use super::sections::Sections;

/// How many are listed.
#[derive(Clone, Copy)]
pub struct Limits {
    pub worst_frames: usize,
    pub sections: usize,
}

pub struct Overview<'a> {
    whole: &'a Timeline,
    /// The apps that have framestats in the dumps.
    pub(super) apps: Vec<App>,
    pub(super) packages: &'a [History],
    pub(super) sections: Sections<'a>,
    /// Dumps alone have no samples to explain them.
    pub(super) selected: Option<&'a Selected<'a>>,
    pub(super) limits: Limits,
}

impl<'a> Overview<'a> {
    pub fn of_recording(selected: &'a Selected<'a>, limits: Limits) -> Self {
        Self {
            whole: &selected.profile.timeline,
            apps: Vec::new(),
            packages: &[],
            sections: Sections::of(&selected.profile.capture, limits.sections),
            selected: Some(selected),
            limits,
        }
    }

    /// `packages` are the device's own counts.
    pub fn of_dumps(
        capture: &'a Capture,
        timeline: &'a Timeline,
        packages: &'a [History],
        rules: &Rules,
        limits: Limits,
    ) -> Self {
        Self {
            whole: timeline,
            apps: App::all(capture, timeline, rules),
            packages,
            sections: Sections::of(capture, limits.sections),
            selected: None,
            limits,
        }
    }

    pub fn overhead_warning(&self) -> Option<String> {
        self.sections.warning()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.whole
            .warnings
            .iter()
            .cloned()
            .chain(self.overhead_warning())
            .collect()
    }

    /// Of several apps, that of the first.
    pub(super) fn timeline(&self) -> &Timeline {
        self.apps.first().map_or(self.whole, |app| &app.timeline)
    }

    pub(super) fn worst<'t>(&self, timeline: &'t Timeline) -> Vec<&'t Frame> {
        let mut worst: Vec<&Frame> = timeline.frames.iter().filter(|it| it.is_janky).collect();
        worst.sort_by_key(|it| Reverse(it.duration()));
        worst.truncate(self.limits.worst_frames);
        worst
    }

    /// The longest of the selected janky frames.
    pub(super) fn worst_explained(
        &self,
        selected: &'a Selected<'a>,
    ) -> Vec<(&'a Frame, &'a LateFrame)> {
        let frames = selected.profile.timeline.frames.iter();
        let chosen = frames.filter(|it| {
            selected
                .chosen_frames()
                .is_none_or(|choice| choice.keeps(it))
        });
        let mut worst =
            Vec::from_iter(chosen.filter_map(|it| Some((it, selected.findings().on(it)?))));
        worst.sort_by_key(|it| Reverse(it.0.duration()));
        worst.truncate(self.limits.worst_frames);
        worst
    }
}
