//! A finding in words, for every view that lists them.

use frameperf_analysis::{Cause, Finding, FindingKind, Selected, short_name};
use frameperf_profile::{Frame, Profile};
use itertools::Itertools;

use crate::units::duration;

const MOMENTS_LISTED: usize = 3;
const PARTS_LISTED: usize = 4;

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
    let (profile, cause) = (selected.profile, &finding.cause);
    let name = |function| short_name(profile.functions[function].name());
    let mut details = Vec::from_iter(site(profile, cause));
    match &cause.awaited {
        Some(awaited) => {
            let verb = if awaited.is_spin { "spins" } else { "waits" };
            let place = awaited.place.map(|it| format!(" in {}", name(it)));
            let on = awaited.on.as_ref().map(|it| format!(" on {it}"));
            details.push(format!(
                "thread {} {verb}{}",
                awaited.waiter,
                on.or(place).unwrap_or_default()
            ));
        }
        None => details.extend(finding.threads.first().map(|it| format!("on {it}"))),
    }
    let frames = finding
        .frames
        .iter()
        .filter_map(|&it| profile.timeline.frame(it));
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
    details.push(format!(
        "{lead} {} s{more}",
        moments.iter().take(MOMENTS_LISTED).join(", ")
    ));
    details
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
