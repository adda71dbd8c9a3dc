//! The frames and sections of a recording or of dumps, ready to be printed.

use std::cmp::Reverse;

use frameperf_analysis::{LateFrame, Selected};
use frameperf_frames::{Frame, History, Rules, Statistics, Timeline};

use super::apps::App;
use super::sections::Sections;

/// How many are listed.
#[derive(Clone, Copy)]
pub struct Limits {
    pub worst_frames: usize,
    pub sections: usize,
}

pub struct Overview<'a> {
    /// Says which frames count.
    scope: &'a Selected<'a>,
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
            scope: selected,
            apps: Vec::new(),
            packages: &[],
            sections: Sections::of(&selected.profile.capture, limits.sections),
            selected: Some(selected),
            limits,
        }
    }

    /// `packages` are the device's own counts.
    pub fn of_dumps(
        scope: &'a Selected<'a>,
        packages: &'a [History],
        rules: &Rules,
        limits: Limits,
    ) -> Self {
        Self {
            scope,
            apps: App::all(scope, rules),
            packages,
            sections: Sections::of(&scope.profile.capture, limits.sections),
            selected: None,
            limits,
        }
    }

    pub fn overhead_warning(&self) -> Option<String> {
        self.sections.warning()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        (self.scope.profile.timeline.warnings)
            .iter()
            .cloned()
            .chain(self.overhead_warning())
            .collect()
    }

    /// Of several apps, that of the first.
    pub(super) fn timeline(&self) -> &Timeline {
        self.apps
            .first()
            .map_or(&self.scope.profile.timeline, |app| &app.timeline)
    }

    pub(super) fn counted<'t>(&self, timeline: &'t Timeline) -> impl Iterator<Item = &'t Frame> {
        timeline.frames.iter().filter(|it| self.scope.counts(it))
    }

    pub(super) fn statistics(&self, timeline: &Timeline) -> Statistics {
        timeline.statistics_of(|it| self.scope.counts(it))
    }

    pub(super) fn worst<'t>(&self, timeline: &'t Timeline) -> Vec<&'t Frame> {
        let mut worst: Vec<&Frame> = self.counted(timeline).filter(|it| it.is_janky).collect();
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
