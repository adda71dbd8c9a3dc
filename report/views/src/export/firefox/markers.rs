//! A thread's frames and sections, as markers that last from a start to an end.

use frameperf_frames::Section;
use serde::Serialize;

use super::tables::{Category, Tables};
use crate::escape::plain;
use crate::export::stretches::Judged;
use crate::units::milliseconds;

const INTERVAL_PHASE: u8 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    name: &'static str,
    display: &'static [&'static str],
    chart_label: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    table_label: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tooltip_label: Option<&'static str>,
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    key: &'static str,
    label: &'static str,
    format: &'static str,
}

/// How the profiler shows each type of marker. Only janky frames stand above a thread's track.
pub fn schema() -> [Schema; 3] {
    let field = |key, label, format| Field { key, label, format };
    let unfinished = || field("unfinished", "Unfinished", "string");
    let label = "{marker.data.number} {marker.data.cause}";
    let frame = |name, display| Schema {
        name,
        display,
        chart_label: label,
        table_label: Some(label),
        tooltip_label: Some("{marker.name} {marker.data.number}"),
        fields: vec![
            field("number", "Number", "integer"),
            field("frameTime", "Frame time", "duration"),
            field("budget", "Budget", "duration"),
            field("cause", "Cause", "string"),
            field("culprit", "Culprit", "string"),
            field("verdict", "Verdict", "string"),
            unfinished(),
        ],
    };
    let places = &["marker-chart", "marker-table", "timeline-overview"];
    let section = Schema {
        name: "Section",
        display: &places[..2],
        chart_label: "{marker.name}",
        table_label: None,
        tooltip_label: None,
        fields: vec![unfinished()],
    };
    [
        frame("Frame", &places[..2]),
        frame("JankyFrame", places),
        section,
    ]
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MarkerTable {
    length: usize,
    name: Vec<usize>,
    category: Vec<u8>,
    start_time: Vec<f64>,
    end_time: Vec<f64>,
    phase: Vec<u8>,
    data: Vec<Data>,
}

#[derive(Serialize)]
struct Data {
    r#type: &'static str,
    #[serde(flatten)]
    frame: Option<FrameData>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unfinished: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FrameData {
    number: u32,
    frame_time: f64,
    budget: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    culprit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'static str>,
}

pub struct Marker {
    name: usize,
    category: Category,
    start: f64,
    end: f64,
    data: Data,
}

impl Marker {
    pub fn of_frame(judged: &Judged, tables: &mut Tables) -> Self {
        let (frame, functions) = (judged.frame, &tables.profile.functions);
        let data = Data {
            r#type: match judged.is_janky() {
                true => "JankyFrame",
                false => "Frame",
            },
            frame: Some(FrameData {
                number: frame.number,
                frame_time: milliseconds(frame.duration()),
                budget: milliseconds(frame.budget),
                cause: judged.cause.clone(),
                culprit: judged.culprit.map(|it| plain(functions[it].name())),
                verdict: judged.verdict.map(|it| it.name()),
            }),
            unfinished: frame.is_unfinished.then_some("yes"),
        };
        Self {
            name: tables.string(judged.name()),
            category: Category::Frames,
            start: tables.time(frame.start),
            end: tables.time(frame.end),
            data,
        }
    }

    pub fn of_section(section: &Section, tables: &mut Tables) -> Self {
        Self {
            name: tables.string(&section.name),
            category: Category::Sections,
            start: tables.time(section.start),
            end: tables.time(section.end),
            data: Data {
                r#type: "Section",
                frame: None,
                unfinished: section.is_unfinished.then_some("yes"),
            },
        }
    }

    pub fn is_frame(&self) -> bool {
        self.data.frame.is_some()
    }
}

pub fn table(mut all: Vec<Marker>) -> MarkerTable {
    all.sort_by(|a, b| a.start.total_cmp(&b.start));
    MarkerTable {
        length: all.len(),
        name: all.iter().map(|it| it.name).collect(),
        category: all.iter().map(|it| it.category as u8).collect(),
        start_time: all.iter().map(|it| it.start).collect(),
        end_time: all.iter().map(|it| it.end).collect(),
        phase: vec![INTERVAL_PHASE; all.len()],
        data: all.into_iter().map(|it| it.data).collect(),
    }
}
