//! The answer, in one screen: how the run went, and what made its frames late.

use std::io::Result;

use frameperf_analysis::{Cause, Finding, FindingKind, FrameChoice, Selected, short_name};
use frameperf_profile::{Frame, Profile};
use itertools::Itertools;

use crate::annotations::finding_text;
use crate::escape::printable;
use crate::styled::TextOut;
use crate::units::{duration, wrapped};

const FINDINGS_LISTED: usize = 6;
const MOMENTS_LISTED: usize = 3;
const PARTS_LISTED: usize = 4;
/// Where the column of causes begins.
const CAUSE: usize = 19;

pub fn write(out: &mut dyn TextOut, selected: &Selected) -> Result<()> {
    let findings = selected.findings();
    // One frame's story stands in the summary's place.
    if !matches!(selected.chosen_frames(), Some(FrameChoice::Number(_))) {
        writeln!(out, "{}\n", wrapped(&summary(selected), 0, 0))?;
    }
    let least = findings.ranked.first().map_or(0, |it| it.late / 100);
    let worth_a_row = findings.ranked.partition_point(|it| it.late >= least);
    let (listed, rest) = findings.ranked.split_at(worth_a_row.min(FINDINGS_LISTED));
    if !listed.is_empty() {
        out.heading("     Late  Frames  Cause")?;
    }
    for finding in listed {
        let late = out.palette().jank(format!("{:>9}", duration(finding.late)));
        let text = wrapped(&finding_text(selected.profile, finding), CAUSE, CAUSE + 2);
        writeln!(out, "{late}{:8}  {}", finding.frames.len(), &text[CAUSE..])?;
        let details = details(selected, finding).join("; ");
        writeln!(
            out,
            "{}",
            wrapped(&printable(&details), CAUSE + 2, CAUSE + 2)
        )?;
        write_parts(out, selected.profile, &finding.breakdown, CAUSE + 2)?;
    }
    if !rest.is_empty() {
        let late = duration(rest.iter().map(|it| it.late).sum());
        let frames = rest.iter().flat_map(|it| &it.frames).unique().count();
        writeln!(
            out,
            "{late:>9}{frames:8}  {} more, which --json lists",
            rest.len()
        )?;
    }
    if !listed.is_empty() {
        writeln!(out)?;
    }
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
    notes.iter().try_for_each(|it| writeln!(out, "{it}"))?;
    write_parts(out, selected.profile, &findings.typical_frame, 2)?;
    let worst = listed
        .first()
        .filter(|_| selected.chosen_frames().is_none());
    if let Some(Finding { worst_frame, .. }) = worst {
        writeln!(
            out,
            "One frame in depth: frameperf frames --frames {worst_frame}"
        )?;
    }
    if worst.is_some() || !notes.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}

fn summary(selected: &Selected) -> String {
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

/// Where in the code, on which threads, and when.
fn details(selected: &Selected, finding: &Finding) -> Vec<String> {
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

fn write_parts(
    out: &mut dyn TextOut,
    profile: &Profile,
    parts: &[(Cause, u64)],
    indent: usize,
) -> Result<()> {
    let total: u64 = parts.iter().map(|it| it.1).sum();
    for (cause, time) in parts
        .iter()
        .take(PARTS_LISTED)
        .filter(|it| it.1 >= total / 25)
    {
        let text = format!(
            "{:>7} of each frame: {}",
            duration(*time),
            cause.text(profile)
        );
        writeln!(out, "{}", wrapped(&text, indent, indent + 10))?;
    }
    Ok(())
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
