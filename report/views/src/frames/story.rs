//! One frame in depth: its path in order, and the sections that grew.

use std::io::Result;

use frameperf_analysis::{Selected, Story};
use frameperf_profile::{Frame, Profile, State};
use serde::Serialize;

use crate::escape::printable;
use crate::finding_words::step_text;
use crate::styled::TextOut;
use crate::units::{duration, milliseconds, wrapped};

const SECTIONS_LISTED: usize = 12;

pub fn write(
    out: &mut dyn TextOut,
    selected: &Selected,
    frame: &Frame,
    story: &Story,
) -> Result<()> {
    let (profile, start) = (selected.profile, frame.start - selected.origin());
    let mut heading = format!(
        "Frame {} at {:.2} s took {}",
        frame.number,
        start as f64 / 1e9,
        duration(frame.duration())
    );
    if story.typical > 0 {
        heading += &format!(", where a typical one takes {}", duration(story.typical));
    }
    out.heading(&format!("{heading}."))?;
    if !story.steps.is_empty() {
        out.heading("\n  From ms     Time  Its path")?;
    }
    for step in &story.steps {
        let (from, time) = (
            step.time.start.relative_to(frame.start) / 1e6,
            step.time.end - step.time.start,
        );
        let text = wrapped(&printable(&step_text(profile, step)), 20, 22);
        writeln!(out, "{from:9.1} {:>8}  {}", duration(time), &text[20..])?;
    }
    if !story.grown.is_empty() {
        out.heading("\n     Time  Typical  Count  Sections that grew")?;
    }
    for it in story.grown.iter().take(SECTIONS_LISTED) {
        let (time, typical) = (duration(it.time), duration(it.typical));
        let name = printable(&format!("{} [{}]", it.name, it.thread)).into_owned();
        writeln!(
            out,
            "{time:>9} {typical:>8} {:6}  {name}",
            it.sections.len()
        )?;
    }
    writeln!(out)
}

#[derive(Serialize)]
pub struct Json {
    number: u32,
    typical_ms: f64,
    path: Vec<JsonStep>,
    grown_sections: Vec<JsonGrowth>,
}

#[derive(Serialize)]
struct JsonStep {
    from_ms: f64,
    ms: f64,
    tid: Option<u32>,
    thread: Option<String>,
    state: Option<&'static str>,
    function: Option<String>,
    section: Option<String>,
    awaited_by: Option<String>,
    inferred: bool,
}

#[derive(Serialize)]
struct JsonGrowth {
    name: String,
    thread: String,
    ms: f64,
    typical_ms: f64,
    count: usize,
}

impl Json {
    pub fn of(profile: &Profile, frame: &Frame, story: Story) -> Self {
        let path = story.steps.into_iter().map(|it| JsonStep {
            from_ms: it.time.start.relative_to(frame.start) / 1e6,
            ms: milliseconds(it.time.end - it.time.start),
            tid: it.tid.map(|it| it.0),
            thread: it.tid.map(|_| it.thread),
            state: it.state.map(|it| match it {
                State::Running => "running",
                State::Runnable => "runnable",
                State::Blocked => "blocked",
            }),
            function: it
                .function
                .map(|it| profile.functions[it].name().to_owned()),
            section: it.section,
            awaited_by: it.waiter.map(|it| it.1),
            inferred: it.is_inferred,
        });
        let grown = story.grown.into_iter().map(|it| JsonGrowth {
            name: it.name,
            thread: it.thread,
            ms: milliseconds(it.time),
            typical_ms: milliseconds(it.typical),
            count: it.sections.len(),
        });
        Self {
            number: frame.number,
            typical_ms: milliseconds(story.typical),
            path: path.collect(),
            grown_sections: grown.collect(),
        }
    }
}
