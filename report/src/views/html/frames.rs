//! The frames, with the culprits and the verdict of each janky one.

use std::ops::Range;

use frameperf_frames::Frame;
use serde_json::{Map, Value, json};

use super::{Calls, Columns, text, texts};
use crate::verdict::{HINT, Kind, Times};
use crate::views::annotations::Annotations;
use crate::views::of_leading_event;
use crate::{Culprit, Selected, Verdict, Verdicts};

pub struct Frames<'a> {
    selected: Selected<'a>,
    /// Those that reach into the selected time. Android's history can go back much further.
    shown: Vec<&'a Frame>,
    /// By the profile's frame.
    places: Vec<Option<usize>>,
    verdicts: Option<Verdicts<'a>>,
    /// For each that is shown. Empty without thread states.
    judged: Vec<Verdict>,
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
        let verdicts = Verdicts::of(selected);
        let judged = (verdicts.iter()).flat_map(|it| shown.iter().map(|frame| it.of_frame(frame)));
        Self {
            places,
            judged: judged.collect(),
            shown,
            verdicts,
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

    /// Of the frame that a sample worked on, as `--frames` decides it.
    pub fn place_of(&self, sample: usize) -> Option<usize> {
        if self.shown.is_empty() {
            return None;
        }
        self.places[self.selected.attribution().frame_of(sample)?]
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
        // All frames' time in one state, and then in the next.
        let states = 0..Times::default().parts().len();
        let times =
            states.flat_map(|it| (self.judged.iter()).map(move |of| of.times.parts()[it].1));
        columns.add_values("frame-states", times);
    }

    /// `null` without frames.
    pub fn jank(&self, calls: &Calls) -> Value {
        let selected = of_leading_event(&self.selected);
        let Some(annotations) = Annotations::of(&selected) else {
            return Value::Null;
        };
        let (jank, timeline) = (annotations.jank(), &selected.profile.timeline);
        let culprits = |list: Vec<Culprit>| -> Value {
            list.iter().map(|it| self.culprit(it, calls)).collect()
        };
        let janky = self.shown.iter().enumerate().filter(|it| it.1.is_janky);
        let janky = janky.map(|(place, frame)| {
            let findings = json!({
                "causes": frame.causes.iter().map(|it| it.name()).collect::<Value>(),
                "culprits": culprits(jank.culprits_of(frame)),
                "verdict": self.judged.get(place).map(verdict),
            });
            (frame.number.to_string(), findings)
        });
        let statistics = timeline.statistics();
        json!({
            "source": timeline.source.name(),
            "total": statistics.total,
            "janky": statistics.janky,
            "lost": timeline.lost_frames,
            "budget": statistics.budget,
            "longest": annotations.longest(),
            "percentiles": statistics.percentiles,
            "compared": [jank.janky_frames().len(), jank.smooth_frame_count()],
            "culprits": culprits(jank.culprits()),
            "whyNoCulprit": annotations.why_no_culprit(),
            "frames": janky.collect::<Map<_, _>>(),
        })
    }

    /// The verdicts that belong to no single frame, and what all verdicts lack.
    pub fn verdicts(&self) -> Value {
        let Some(verdicts) = &self.verdicts else {
            return json!({ "hasStates": false, "others": [], "missing": [HINT] });
        };
        let others = verdicts.of_stuck_sections().into_iter();
        let others = others.chain(verdicts.of_selection());
        let others = others.map(|(name, it)| json!({ "of": text(&name), "verdict": verdict(&it) }));
        json!({
            "hasStates": true,
            "others": others.collect::<Value>(),
            "missing": texts(&verdicts.missing()),
        })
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
        "time": it.time,
        "isExcess": it.is_excess,
        "thread": text(&it.thread),
        "states": parts.map(part).collect::<Value>(),
        "details": it.details(),
    })
}
