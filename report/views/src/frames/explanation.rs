//! What stands behind the findings: the culprits' figures and the frames' verdicts.

use std::io::Result;

use frameperf_analysis::{Culprit, Findings, FrameThread, LateFrame, Selected, short_name};
use frameperf_profile::{Frame, Profile};
use frameperf_symbols::printable;

use super::overview::Overview;
use crate::styled::TextOut;
use crate::units::{milliseconds, wrapped};

/// Of the worst frames, so many get their verdicts in full.
const VERDICTS_LISTED: usize = 3;

pub fn write_details<'a>(
    out: &mut dyn TextOut,
    overview: &Overview<'a>,
    selected: &'a Selected<'a>,
) -> Result<()> {
    let (profile, findings) = (selected.profile, selected.findings());
    let worst = overview.worst_explained();
    if !profile.timeline.frames.is_empty() {
        write_culprits(out, profile, findings)?;
        write_causes(out, profile, &worst)?;
    }
    write_verdicts(out, findings, &worst)
}

fn write_culprits(out: &mut dyn TextOut, profile: &Profile, findings: &Findings) -> Result<()> {
    if !findings.frame_threads.is_empty() {
        writeln!(out)?;
        out.heading("Frame threads:")?;
    }
    for thread in &findings.frame_threads {
        writeln!(out, "  {}", describe_thread(profile, thread))?;
    }
    if findings.culprits.is_empty() {
        return writeln!(out, "\nNo culprit: {}.", findings.why_no_culprit);
    }
    let [janky, smooth] = findings.compared;
    writeln!(out)?;
    out.heading(&format!(
        "Culprits, in {janky} late frames against {smooth} ordinary ones (ms):"
    ))?;
    out.heading("   Excess        95% interval   Per late   Per usual  Frames  Function [thread]")?;
    for it in &findings.culprits {
        let interval = format!("{:.1} to {:.1}", it.interval_ms.low, it.interval_ms.high);
        writeln!(
            out,
            "{:9.1} {interval:>19} {:10.2} {:11.2} {:7}  {}",
            it.excess_ms,
            it.ms_per_janky_frame,
            it.ms_per_smooth_frame,
            it.frames,
            name(profile, it)
        )?;
    }
    Ok(())
}

fn write_causes(
    out: &mut dyn TextOut,
    profile: &Profile,
    worst: &[(&Frame, &LateFrame)],
) -> Result<()> {
    if !worst.is_empty() {
        writeln!(out)?;
        out.heading("Causes of the worst frames:")?;
    }
    for (frame, late) in worst {
        let (number, time) = (frame.number, milliseconds(frame.duration()));
        let text = format!(
            "Frame {number} took {time:.1} ms: {}",
            late.cause.text(profile)
        );
        writeln!(out, "{}", wrapped(&text, 2, 4))?;
    }
    Ok(())
}

fn write_verdicts(
    out: &mut dyn TextOut,
    findings: &Findings,
    worst: &[(&Frame, &LateFrame)],
) -> Result<()> {
    let counts = findings.verdict_counts();
    if !counts.is_empty() {
        writeln!(out)?;
        out.heading("Verdicts on the late frames:")?;
        out.heading("   Frames       Time  Verdict")?;
    }
    for &(kind, count, time) in &counts {
        writeln!(
            out,
            "{count:9} {:8.1}ms  {}",
            milliseconds(time),
            kind.name()
        )?;
    }
    let frames = worst
        .iter()
        .take(VERDICTS_LISTED)
        .filter_map(|(frame, late)| {
            Some((format!("frame {}", frame.number), late.verdict.as_ref()?))
        });
    let mut verdicts: Vec<_> = frames.collect();
    for judged in findings.stuck_sections.iter().chain(&findings.selection) {
        if !verdicts
            .iter()
            .any(|it| it.0 == judged.subject && it.0.starts_with("frame "))
        {
            verdicts.push((judged.subject.clone(), &judged.verdict));
        }
    }
    for (subject, verdict) in verdicts {
        writeln!(out)?;
        for line in verdict.lines(&subject) {
            writeln!(out, "{}", wrapped(&line, 0, 4))?;
        }
    }
    let missing = &findings.missing_evidence;
    if !missing.is_empty() && (!counts.is_empty() || findings.selection.is_some()) {
        writeln!(out, "\nMissing evidence:")?;
        missing
            .iter()
            .try_for_each(|it| writeln!(out, "{}", wrapped(it, 2, 4)))?;
    }
    Ok(())
}

fn describe_thread(profile: &Profile, it: &FrameThread) -> String {
    let origin = |is_chosen| if is_chosen { "given" } else { "inferred" };
    let thread = &profile.threads[it.thread];
    let lag = it.lag.map_or("no lag shows".to_owned(), |lag| {
        format!("{lag} frames ahead ({})", origin(it.is_lag_chosen))
    });
    let name = printable(thread.name.as_bytes());
    format!(
        "{name}, tid {} ({}): {lag}",
        thread.tid,
        origin(it.is_chosen)
    )
}

fn name(profile: &Profile, it: &Culprit) -> String {
    let function = short_name(profile.functions[it.function].name());
    let name = format!("{function} [{}]", profile.threads[it.thread].name);
    printable(name.as_bytes()).into_owned()
}
