//! One frame in depth: its path in order, and the sections that grew.

use std::io::Result;

use frameperf_analysis::{Selected, Step, Story, short_name};
use frameperf_profile::{Frame, Profile, State};
use serde::Serialize;

use crate::escape::printable;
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
        let text = wrapped(&printable(&describe(profile, step)), 20, 22);
        writeln!(out, "{from:9.1}{:>9}  {}", duration(time), &text[20..])?;
    }
    if !story.grown.is_empty() {
        out.heading("\n     Time  Typical  Count  Sections that grew")?;
    }
    for it in story.grown.iter().take(SECTIONS_LISTED) {
        let (time, typical) = (duration(it.time), duration(it.typical));
        let name = printable(&format!("{} [{}]", it.name, it.thread)).into_owned();
        writeln!(out, "{time:>9}{typical:>9}{:7}  {name}", it.count)?;
    }
    writeln!(out)
}

fn describe(profile: &Profile, step: &Step) -> String {
    if step.tid.is_none() {
        return "the app's threads were done; the GPU or the display was not".to_owned();
    }
    let function = step
        .function
        .map(|it| short_name(profile.functions[it].name()));
    let mut text = match (step.state, function) {
        (Some(State::Running), Some(function)) => format!("{} runs {function}", step.thread),
        (Some(State::Running), None) => format!("{} runs", step.thread),
        (Some(State::Runnable), _) => format!("{} waits for a CPU", step.thread),
        (Some(State::Blocked), Some(function)) => format!("{} waits in {function}", step.thread),
        (Some(State::Blocked), None) => format!("{} waits", step.thread),
        (None, _) if step.section.is_some() => step.thread.clone(),
        (None, _) => format!("{} was not seen", step.thread),
    };
    text.extend(step.section.iter().map(|it| format!(" in section {it}")));
    let doubt = if step.is_inferred { " (inferred)" } else { "" };
    text.extend(
        step.waiter
            .iter()
            .map(|it| format!(", while {it} waits for it{doubt}")),
    );
    text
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
            awaited_by: it.waiter,
            inferred: it.is_inferred,
        });
        let grown = story.grown.into_iter().map(|it| JsonGrowth {
            name: it.name,
            thread: it.thread,
            ms: milliseconds(it.time),
            typical_ms: milliseconds(it.typical),
            count: it.count,
        });
        Self {
            number: frame.number,
            typical_ms: milliseconds(story.typical),
            path: path.collect(),
            grown_sections: grown.collect(),
        }
    }
}
