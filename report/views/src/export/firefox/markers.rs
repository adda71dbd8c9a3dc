//! A thread's frames and sections, as markers that last from a start to an end.

use frameperf_frames::Section;
use frameperf_profile::Profile;
use serde_json::{Value, json};

use super::tables::{Category, Tables};
use super::{Clock, milliseconds};
use crate::export::plain;
use crate::export::stretches::Judged;

const INTERVAL_PHASE: u8 = 1;

/// How the profiler shows each type of marker. Only janky frames stand above a thread's track.
pub fn schema() -> Value {
    let unfinished = json!({ "key": "unfinished", "label": "Unfinished", "format": "string" });
    let frame = |name, display: &[&str]| {
        json!({
            "name": name,
            "display": display,
            "chartLabel": "{marker.data.number} {marker.data.cause}",
            "tableLabel": "{marker.data.number} {marker.data.cause}",
            "tooltipLabel": "{marker.name} {marker.data.number}",
            "fields": [
                { "key": "number", "label": "Number", "format": "integer" },
                { "key": "frameTime", "label": "Frame time", "format": "duration" },
                { "key": "budget", "label": "Budget", "format": "duration" },
                { "key": "cause", "label": "Cause", "format": "string" },
                { "key": "culprit", "label": "Culprit", "format": "string" },
                { "key": "verdict", "label": "Verdict", "format": "string" },
                unfinished,
            ],
        })
    };
    json!([
        frame("Frame", &["marker-chart", "marker-table"]),
        frame("JankyFrame", &["marker-chart", "marker-table", "timeline-overview"]),
        {
            "name": "Section",
            "display": ["marker-chart", "marker-table"],
            "chartLabel": "{marker.name}",
            "fields": [unfinished],
        },
    ])
}

struct Marker {
    name: usize,
    category: Category,
    start: f64,
    end: f64,
    data: Value,
}

#[derive(Default)]
pub struct Markers(Vec<Marker>);

impl Markers {
    pub fn add_frame(
        &mut self,
        profile: &Profile,
        judged: &Judged,
        clock: Clock,
        tables: &mut Tables,
    ) {
        let frame = judged.frame;
        let mut data = json!({
            "type": if judged.is_janky() { "JankyFrame" } else { "Frame" },
            "number": frame.number,
            "frameTime": milliseconds(frame.duration()),
            "budget": milliseconds(frame.budget),
        });
        if let Some(cause) = &judged.cause {
            data["cause"] = cause.as_str().into();
        }
        if let Some(culprit) = judged.culprit {
            data["culprit"] = plain(profile.functions[culprit].name()).into();
        }
        if let Some(verdict) = judged.verdict {
            data["verdict"] = verdict.name().into();
        }
        self.0.push(Marker {
            name: tables.string(judged.name()),
            category: Category::Frames,
            start: clock.at(frame.start),
            end: clock.at(frame.end),
            data: with_ending(data, frame.is_unfinished),
        });
    }

    pub fn add_section(&mut self, section: &Section, clock: Clock, tables: &mut Tables) {
        self.0.push(Marker {
            name: tables.string(&section.name),
            category: Category::Sections,
            start: clock.at(section.start),
            end: clock.at(section.end),
            data: with_ending(json!({ "type": "Section" }), section.is_unfinished),
        });
    }

    pub fn has_frames(&self) -> bool {
        (self.0.iter()).any(|marker| matches!(marker.category, Category::Frames))
    }

    pub fn into_json(mut self) -> Value {
        self.0.sort_by(|a, b| a.start.total_cmp(&b.start));
        let column = |cell: fn(&Marker) -> Value| self.0.iter().map(cell).collect::<Value>();
        json!({
            "length": self.0.len(),
            "name": column(|it| it.name.into()),
            "category": column(|it| (it.category as u8).into()),
            "startTime": column(|it| it.start.into()),
            "endTime": column(|it| it.end.into()),
            "phase": column(|_| INTERVAL_PHASE.into()),
            "data": column(|it| it.data.clone()),
        })
    }
}

fn with_ending(mut data: Value, is_unfinished: bool) -> Value {
    if is_unfinished {
        data["unfinished"] = "yes".into();
    }
    data
}
