//! The answer, in one screen: how the run went, and what made its frames late.

use std::io::Result;

use frameperf_analysis::{Cause, Finding, FrameChoice, Selected};
use frameperf_profile::Profile;
use itertools::Itertools;

use super::timing_hint;
use crate::escape::printable;
use crate::finding_words::{details, finding_text, main_parts, notes, part_text, summary};
use crate::styled::TextOut;
use crate::units::{duration, wrapped};

const FINDINGS_LISTED: usize = 6;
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
            "{late:>9} {frames:7}  {} more, which --json lists",
            rest.len()
        )?;
    }
    if !listed.is_empty() {
        writeln!(out)?;
    }
    let notes = notes(findings);
    notes.iter().try_for_each(|it| writeln!(out, "{it}"))?;
    write_parts(out, selected.profile, &findings.typical_frame, 2)?;
    let worst = listed
        .first()
        .filter(|_| selected.chosen_frames().is_none());
    if let Some(worst_frame) = worst.map(Finding::worst_frame) {
        writeln!(
            out,
            "One frame in depth: frameperf frames --frames {worst_frame}"
        )?;
        if let Some(hint) = timing_hint::of(selected.profile, listed) {
            writeln!(out, "{hint}")?;
        }
    }
    if worst.is_some() || !notes.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}

fn write_parts(
    out: &mut dyn TextOut,
    profile: &Profile,
    parts: &[(Cause, u64)],
    indent: usize,
) -> Result<()> {
    let mut lines =
        main_parts(parts).map(|it| wrapped(&part_text(profile, it), indent, indent + 10));
    lines.try_for_each(|it| writeln!(out, "{it}"))
}
