//! A thread's frames and sections, as markers that last from a start to an end.

use std::ops::Range;

use frameperf_frames::Section;
use frameperf_profile::{Profile, Time};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::tables::{Category, Tables, milliseconds_from};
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

#[derive(Clone, Copy)]
enum Subject<'a> {
    Frame(&'a Judged<'a>),
    Section(&'a Section),
}

pub struct Marker<'a> {
    name: usize,
    subject: Subject<'a>,
}

impl<'a> Marker<'a> {
    pub fn of_frame(judged: &'a Judged, tables: &mut Tables) -> Self {
        Self {
            name: tables.string(judged.name()),
            subject: Subject::Frame(judged),
        }
    }

    pub fn of_section(section: &'a Section, tables: &mut Tables) -> Self {
        Self {
            name: tables.string(&section.name),
            subject: Subject::Section(section),
        }
    }

    pub fn is_frame(&self) -> bool {
        matches!(self.subject, Subject::Frame(_))
    }

    fn category(&self) -> Category {
        match self.subject {
            Subject::Frame(_) => Category::Frames,
            Subject::Section(_) => Category::Sections,
        }
    }

    fn time(&self) -> Range<Time> {
        match self.subject {
            Subject::Frame(it) => it.frame.start..it.frame.end,
            Subject::Section(it) => it.start..it.end,
        }
    }

    fn data(&self, profile: &Profile) -> Data {
        match self.subject {
            Subject::Frame(judged @ Judged { frame, .. }) => Data {
                r#type: match judged.is_janky() {
                    true => "JankyFrame",
                    false => "Frame",
                },
                frame: Some(FrameData {
                    number: frame.number,
                    frame_time: milliseconds(frame.duration()),
                    budget: milliseconds(frame.budget),
                    cause: judged.cause(profile),
                    culprit: judged
                        .culprit()
                        .map(|it| plain(profile.functions[it].name())),
                    verdict: judged.verdict().map(|it| it.name()),
                }),
                unfinished: frame.is_unfinished.then_some("yes"),
            },
            Subject::Section(section) => Data {
                r#type: "Section",
                frame: None,
                unfinished: section.is_unfinished.then_some("yes"),
            },
        }
    }
}

/// Each column is made as it is written, since an hour has millions of markers.
pub struct MarkerTable<'a> {
    pub profile: &'a Profile,
    pub first_sample: Time,
    /// In order of their starts.
    pub markers: Vec<Marker<'a>>,
}

impl Serialize for MarkerTable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = &self.markers[..];
        let time = |time| milliseconds_from(self.first_sample, time);
        let mut table = serializer.serialize_struct("MarkerTable", 7)?;
        table.serialize_field("length", &all.len())?;
        table.serialize_field("name", &Column(all, &|it| it.name))?;
        table.serialize_field("category", &Column(all, &|it| it.category() as u8))?;
        table.serialize_field("startTime", &Column(all, &|it| time(it.time().start)))?;
        table.serialize_field("endTime", &Column(all, &|it| time(it.time().end)))?;
        table.serialize_field("phase", &Column(all, &|_| INTERVAL_PHASE))?;
        table.serialize_field("data", &Column(all, &|it| it.data(self.profile)))?;
        table.end()
    }
}

struct Column<'c, 'a, T>(&'c [Marker<'a>], &'c dyn Fn(&Marker<'a>) -> T);

impl<T: Serialize> Serialize for Column<'_, '_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}
