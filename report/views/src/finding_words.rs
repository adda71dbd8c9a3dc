//! Findings in words, for every view that lists them.

use frameperf_analysis::{Cause, Finding, FindingKind, Findings, Selected, Step, short_name};
use frameperf_profile::{Frame, Profile, State};
use itertools::Itertools;

use crate::units::duration;

const MOMENTS_LISTED: usize = 3;
const PARTS_LISTED: usize = 4;

/// How the run went, in a sentence or two.
pub fn summary(selected: &Selected) -> String {
    let (statistics, ranked) = (selected.statistics(), &selected.findings().ranked);
    let mut figures = Vec::new();
    let mut text = counted(statistics.total as usize, "frame");
    if let Some(rate) = statistics.rate {
        text += &format!(" in {}", duration(rate.time));
        figures.push(format!(
            "{:.0} fps, 1% low {:.0} fps",
            rate.average_fps, rate.low_fps
        ));
    }
    let typical = statistics.exact_percentiles.get(&50);
    figures.extend(typical.map(|&it| format!("typical frame {}", duration(it))));
    if !figures.is_empty() {
        text += &format!(": {}", figures.join(", "));
    }
    let late = duration(ranked.iter().map(|it| it.late).sum());
    let is_chosen = selected.chosen_frames().is_some();
    match (
        ranked.iter().flat_map(|it| &it.frames).unique().count(),
        is_chosen,
    ) {
        (0, false) => format!("{text}. None was late."),
        (0, true) => format!("{text}. No chosen frame was late."),
        (1, false) => format!("{text}. 1 was late, by {late}."),
        (count, false) => format!("{text}. {count} were late, by {late} in all."),
        (count, true) => format!("{text}. Late among the chosen: {count}, by {late}."),
    }
}

/// What is no finding, and still worth knowing. A typical frame's parts follow the last.
pub fn notes(findings: &Findings) -> Vec<String> {
    let mut notes = Vec::new();
    if !findings.start_up.is_empty() {
        let (frames, time) = (
            counted(findings.start_up.len(), "long frame"),
            duration(findings.start_up_time),
        );
        notes.push(format!("Start-up is not counted: {frames}, by {time}."));
    }
    if !findings.typical_frame.is_empty() {
        notes.push(
            "No budget is known, and --fps gives one. A typical frame misses 60 fps:".to_owned(),
        );
    }
    notes
}

pub fn finding_text(profile: &Profile, finding: &Finding) -> String {
    match finding.kind {
        FindingKind::Hitch => finding.cause.text(profile),
        FindingKind::Freeze if finding.is_possible => {
            "possible freeze: present times alone cannot tell it from an idle screen".to_owned()
        }
        FindingKind::Freeze => format!("freeze: {}", finding.cause.text(profile)),
        FindingKind::Slowdown => format!("slowdown: {}", finding.cause.text(profile)),
        FindingKind::TooSlow => format!("too slow: {}", finding.cause.text(profile)),
    }
}

/// Where in the code, on which threads, and when.
pub fn details(selected: &Selected, finding: &Finding) -> Vec<String> {
    let mut details = places(selected.profile, finding);
    details.push(moments(selected, finding));
    details
}

/// Where in the code, on which threads, and under what throttling.
pub fn places(profile: &Profile, finding: &Finding) -> Vec<String> {
    let cause = &finding.cause;
    let name = |function| short_name(profile.functions[function].name());
    let mut details = Vec::from_iter(site(profile, cause));
    match &cause.awaited {
        Some(awaited) => {
            let verb = if awaited.is_spin { "spins" } else { "waits" };
            let place = awaited.place.map(|it| format!(" in {}", name(it)));
            let place = place.or(awaited
                .section
                .as_ref()
                .map(|it| format!(" in section {it}")));
            let on = awaited.on.as_ref().map(|it| format!(" on {it}"));
            details.push(format!(
                "thread {} {verb}{}",
                awaited.waiter,
                on.or(place).unwrap_or_default()
            ));
        }
        None => details.extend(finding.threads.first().map(|it| format!("on {it}"))),
    }
    details.extend(finding.throttling.iter().cloned());
    details
}

/// Such as `at 0.3, 0.7 s`.
pub fn moments(selected: &Selected, finding: &Finding) -> String {
    let timeline = &selected.profile.timeline;
    let frames = finding.frames.iter().filter_map(|&it| timeline.frame(it));
    let (frames, origin) = (Vec::from_iter(frames), selected.origin());
    let at = |frame: &&Frame| format!("{:.1}", (frame.start - origin) as f64 / 1e9);
    let span = |part: &[&Frame]| {
        format!(
            "{} to {:.1}",
            at(&part[0]),
            (part[part.len() - 1].end - origin) as f64 / 1e9
        )
    };
    let (lead, moments) = match finding.kind {
        FindingKind::Hitch | FindingKind::Freeze => {
            ("at", Vec::from_iter(frames.iter().map(at).dedup()))
        }
        _ => (
            "from",
            Vec::from_iter(
                frames
                    .chunk_by(|a, b| b.start - a.end < 500_000_000)
                    .map(span),
            ),
        ),
    };
    let more = match moments.len().saturating_sub(MOMENTS_LISTED) {
        0 => "",
        _ => ", …",
    };
    let listed = moments.iter().take(MOMENTS_LISTED).join(", ");
    format!("{lead} {listed} s{more}")
}

/// Such as `nav.cpp:88, under World::update`. A library's function is placed by its caller's line.
fn site(profile: &Profile, cause: &Cause) -> Option<String> {
    let site = cause.site?;
    let line = site.line.map(|it| {
        let path = &profile.source_files[it.file];
        format!(
            "{}:{}",
            path.rsplit(['/', '\\']).next().unwrap_or(path),
            it.line
        )
    });
    let caller = site
        .caller
        .map(|it| format!("under {}", short_name(profile.functions[it].name())));
    match (line, caller) {
        (Some(line), Some(caller)) if site.is_line_the_callers => {
            Some(format!("{caller} ({line})"))
        }
        (Some(line), Some(caller)) => Some(format!("{line}, {caller}")),
        (line, caller) => line.or(caller),
    }
}

/// Of a typical frame, those that are worth a line.
pub fn main_parts(parts: &[(Cause, u64)]) -> impl Iterator<Item = &(Cause, u64)> {
    let total: u64 = parts.iter().map(|it| it.1).sum();
    parts
        .iter()
        .take(PARTS_LISTED)
        .filter(move |it| it.1 >= total / 25)
}

pub fn part_text(profile: &Profile, (cause, time): &(Cause, u64)) -> String {
    format!(
        "{:>7} of each frame: {}",
        duration(*time),
        cause.text(profile)
    )
}

/// One step of a frame's path.
pub fn step_text(profile: &Profile, step: &Step) -> String {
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
            .map(|(_, it)| format!(", while {it} waits for it{doubt}")),
    );
    text
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
