//! The overview as one JSON object. The fields' names are its documented keys.

mod counts;
mod findings;

use std::io::{Result, Write};

use serde::Serialize;

use self::counts::{Counts, Frames, Package, Section};
use self::findings::{Causes, Verdicts};
use super::apps::App;
use super::overview::Overview;
use super::{processes, startups, story};
use crate::escape::write_json;

#[derive(Serialize)]
struct Root<'a> {
    #[serde(flatten)]
    causes: Option<Causes<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    story: Option<story::Json>,
    #[serde(flatten)]
    first: OneApp<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runs: Option<usize>,
    /// Empty for a single app.
    apps: Vec<OneApp<'a>>,
    packages: Vec<Package<'a>>,
    processes: Vec<processes::Json<'a>>,
    startups: Vec<startups::Json<'a>>,
    sections: Vec<Section<'a>>,
    warnings: Vec<String>,
    #[serde(flatten)]
    verdicts: Option<Verdicts<'a>>,
}

#[derive(Serialize)]
struct OneApp<'a> {
    package: Option<&'a str>,
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    frames: Frames,
}

pub fn write(out: &mut dyn Write, overview: &Overview) -> Result<()> {
    let describe = |app: Option<_>| one_app(overview, app);
    let mut first = describe(overview.apps.first());
    let drawing = &overview.scope.profile.timeline;
    let traced_name = drawing
        .chosen()
        .map(|it| &*it.name)
        .find(|it| !it.is_empty());
    first.package = first.package.or(traced_name);
    let mut runs = None;
    if let Some(history) = overview.packages.first()
        && overview.timeline().frames.is_empty()
    {
        (first.package, runs) = (Some(&*history.package), Some(history.runs));
        first.counts = Counts::of(&history.statistics);
    }
    let apps = overview.apps.iter().filter(|_| overview.apps.len() > 1);
    let root = Root {
        causes: (overview.has_findings())
            .then(|| Causes::of(overview.scope, &overview.worst_explained())),
        story: (overview.story())
            .map(|(frame, it)| story::Json::of(overview.scope.profile, frame, it)),
        first,
        runs,
        apps: apps.map(Some).map(describe).collect(),
        packages: overview.packages.iter().map(Package::of).collect(),
        processes: drawing.processes.iter().map(processes::Json::of).collect(),
        startups: overview.startups.iter().map(startups::Json::of).collect(),
        sections: overview.sections.totals.iter().map(Section::of).collect(),
        warnings: overview.warnings(),
        verdicts: overview.selected.and_then(|it| Verdicts::of(it.findings())),
    };
    write_json(out, &root)
}

fn one_app<'a>(overview: &Overview, app: Option<&'a App>) -> OneApp<'a> {
    let timeline = app.map_or(overview.timeline(), |it| &it.timeline);
    let statistics = overview.statistics(timeline);
    let mut counts = Counts::of(&statistics);
    // Without frames, a count of 0 would pass for a smooth run.
    if statistics.total == 0 {
        (counts.janky, counts.janky_percent) = (None, None);
    }
    OneApp {
        package: app.map(|it| &*it.package).filter(|it| !it.is_empty()),
        counts,
        frames: Frames::of(overview, timeline),
    }
}
