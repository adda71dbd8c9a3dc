//! The frames, with the cause of each janky one.

use std::ops::Range;

use frameperf_analysis::{Culprit, Kind, NO_STATES_HINT, Selected, Verdict};
use frameperf_profile::Frame;
use serde_json::{Map, Value, json};

use super::calls::Calls;
use super::columns::Columns;
use super::{text, texts};
use crate::annotations::longest;

pub struct Frames<'a> {
    selected: Selected<'a>,
    /// Those that reach into the selected time. Android's history can go back much further.
    shown: Vec<&'a Frame>,
    /// By the profile's frame.
    places: Vec<Option<usize>>,
}

impl<'a> Frames<'a> {
    pub fn new(selected: &Selected<'a>) -> Self {
        let (time, mut shown) = (selected.time_span(), Vec::new());
        let places = selected.profile.timeline.frames.iter().map(|frame| {
            (frame.start < time.end && time.start < frame.end).then(|| {
                shown.push(frame);
                shown.len() - 1
            })
        });
        let places = places.collect();
        Self {
            places,
            shown,
            selected: selected.clone(),
        }
    }

    /// A span of time that also holds all of each frame.
    pub fn widen(&self, time: Range<u64>) -> Range<u64> {
        let frames = self.shown.iter();
        frames.fold(time, |time, it| {
            time.start.min(it.start)..time.end.max(it.end)
        })
    }

    /// Of the profile's frame with this index, if it is shown.
    pub fn place_of(&self, frame: usize) -> Option<usize> {
        self.places[frame]
    }

    pub fn add_columns(&self, start: u64, columns: &mut Columns) {
        let frames = || self.shown.iter();
        columns.add_times("frame-start", start, frames().map(|it| it.start));
        let lengths = frames().map(|it| it.end.saturating_sub(it.start));
        columns.add_values("frame-length", lengths);
        columns.add_values("frame-time", frames().map(|it| it.duration()));
        columns.add_values("frame-budget", frames().map(|it| it.budget));
        columns.add_values("frame-number", frames().map(|it| it.number.into()));
        let flags = frames().map(|it| {
            u64::from(it.is_janky) | u64::from(it.is_exempt) << 1 | u64::from(it.is_unfinished) << 2
        });
        columns.add_values("frame-flags", flags);
    }

    /// `null` without frames.
    pub fn jank(&self, calls: &Calls) -> Value {
        let profile = self.selected.profile;
        let timeline = &profile.timeline;
        if timeline.frames.is_empty() {
            return Value::Null;
        }
        let findings = self.selected.findings();
        let culprits =
            |list: &[Culprit]| -> Value { list.iter().map(|it| self.culprit(it, calls)).collect() };
        let janky = self.shown.iter().filter_map(|frame| {
            let late = findings.on(frame)?;
            let about = json!({
                "cause": late.cause.text(profile),
                "late": late.late,
                "androidCauses": frame.causes.iter().map(|it| it.name()).collect::<Value>(),
                "culprits": culprits(&late.culprits),
                "verdict": late.verdict.as_ref().map(verdict),
            });
            Some((frame.number.to_string(), about))
        });
        let statistics = timeline.statistics();
        json!({
            "source": timeline.source.name(),
            "total": statistics.total,
            "janky": statistics.janky,
            "lost": timeline.lost_frames,
            "budget": statistics.budget,
            "longest": longest(&timeline.frames),
            "percentiles": statistics.percentiles,
            "compared": findings.compared,
            "culprits": culprits(&findings.culprits),
            "whyNoCulprit": findings.why_no_culprit,
            "frames": janky.collect::<Map<_, _>>(),
        })
    }

    /// The verdicts that belong to no single frame, and what all verdicts lack.
    pub fn verdicts(&self) -> Value {
        let findings = self.selected.findings();
        let others = findings.stuck_sections.iter().chain(&findings.selection);
        let others =
            others.map(|it| json!({ "of": text(&it.subject), "verdict": verdict(&it.verdict) }));
        let missing = match findings.has_states {
            true => texts(&findings.missing_evidence),
            false => vec![NO_STATES_HINT.to_owned()],
        };
        json!({ "others": others.collect::<Value>(), "missing": missing })
    }

    fn culprit(&self, it: &Culprit, calls: &Calls) -> Value {
        let profile = self.selected.profile;
        json!({
            "name": calls.name_of(it.function),
            "root": calls.root_of(it.thread),
            "function": text(profile.functions[it.function].name()),
            "thread": text(&profile.threads[it.thread].name),
            "excessMs": it.excess_ms,
            "intervalMs": [it.interval_ms.low, it.interval_ms.high],
            "perJankyMs": it.ms_per_janky_frame,
            "perSmoothMs": it.ms_per_smooth_frame,
            "frames": it.frames,
        })
    }
}

fn verdict(it: &Verdict) -> Value {
    let parts = it.times.parts().into_iter().filter(|(_, time)| *time > 0);
    let part = |(kind, time): (Kind, u64)| json!([kind.state_name(), time]);
    json!({
        "kind": it.kind.name(),
        "headline": it.headline(),
        "states": parts.map(part).collect::<Value>(),
        "details": it.details(),
    })
}
