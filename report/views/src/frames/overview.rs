//! The frames and sections of a recording or of dumps, ready to be printed.

use std::cmp::Reverse;

use frameperf_analysis::{Breakdown, FrameChoice, LateFrame, Selected, Story};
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
    pub(super) scope: &'a Selected<'a>,
    /// The apps that have framestats in the dumps.
    pub(super) apps: Vec<App>,
    pub(super) packages: &'a [History],
    pub(super) sections: Sections<'a>,
    pub(super) startups: Vec<Breakdown<'a>>,
    /// `None` for dumps that hold nothing but frame times, and so explain none.
    pub(super) selected: Option<&'a Selected<'a>>,
    pub(super) limits: Limits,
}

impl<'a> Overview<'a> {
    pub fn of_recording(selected: &'a Selected<'a>, limits: Limits) -> Self {
        Self {
            scope: selected,
            apps: Vec::new(),
            packages: &[],
            sections: Sections::of(selected.profile, limits.sections),
            startups: Breakdown::all(selected.profile),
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
        let profile = scope.profile;
        let has_evidence = !profile.samples.is_empty()
            || !profile.timeline.sections.is_empty()
            || !profile.capture.timeline_frames.is_empty()
            || profile.states().is_some();
        let apps = App::all(scope, rules);
        Self {
            selected: (has_evidence && apps.len() < 2).then_some(scope),
            scope,
            apps,
            packages,
            sections: Sections::of(scope.profile, limits.sections),
            startups: Breakdown::all(scope.profile),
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

    /// Several apps in one dump have nothing in common to be found.
    pub(super) fn has_findings(&self) -> bool {
        self.apps.len() <= 1 && !self.scope.profile.timeline.frames.is_empty()
    }

    /// Of the one frame that was chosen.
    pub(super) fn story(&self) -> Option<(&'a Frame, Story)> {
        let Some(FrameChoice::Number(number)) = self.scope.chosen_frames() else {
            return None;
        };
        Some((
            self.scope.profile.timeline.frame(number)?,
            self.scope.story(number)?,
        ))
    }

    /// The longest of the selected frames that were late or janky.
    pub(super) fn worst_explained(&self) -> Vec<(&'a Frame, &'a LateFrame)> {
        let (timeline, chosen) = (
            &self.scope.profile.timeline,
            self.scope.findings().chosen_frames(),
        );
        let mut worst =
            Vec::from_iter(chosen.filter_map(|it| Some((timeline.frame(it.number)?, it))));
        worst.sort_by_key(|it| Reverse(it.0.duration()));
        worst.truncate(self.limits.worst_frames);
        worst
    }
}
