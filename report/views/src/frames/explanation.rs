//! The findings as text: the causes, and then the culprits and verdicts behind them.

use std::io::Result;

use frameperf_analysis::{Culprit, Findings, FrameThread, LateFrame, Selected};
use frameperf_profile::{Frame, Profile};
use frameperf_symbols::printable;

use super::overview::Overview;
use crate::annotations::finding_text;
use crate::styled::TextOut;
use crate::units::milliseconds;

const FINDINGS_LISTED: usize = 10;

pub fn write_findings(out: &mut dyn TextOut, selected: &Selected) -> Result<()> {
    let ranked = &selected.findings().ranked;
    if ranked.is_empty() {
        return Ok(());
    }
    let (listed, rest) = ranked.split_at(ranked.len().min(FINDINGS_LISTED));
    out.heading("       Late  Frames  Cause")?;
    for finding in listed {
        let (late, frames) = (milliseconds(finding.late), finding.frames.len());
        let threads = match &finding.threads[..] {
            [] => String::new(),
            threads => format!(" [{}]", printable(threads.join(", ").as_bytes())),
        };
        writeln!(
            out,
            "{}{frames:8}  {}{threads}",
            out.palette().jank(format!("{late:8.1} ms")),
            finding_text(selected.profile, finding)
        )?;
    }
    if !rest.is_empty() {
        let late: f64 = rest.iter().map(|it| milliseconds(it.late)).sum();
        let frames: usize = rest.iter().map(|it| it.frames.len()).sum();
        writeln!(
            out,
            "{late:8.1} ms{frames:8}  {} more, which --json lists",
            rest.len()
        )?;
    }
    writeln!(out)
}

pub fn write_details<'a>(
    out: &mut dyn TextOut,
    overview: &Overview<'a>,
    selected: &'a Selected<'a>,
) -> Result<()> {
    let (profile, findings) = (selected.profile, selected.findings());
    let worst = overview.worst_explained(selected);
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
        "Culprits, in {janky} janky frames against {smooth} smooth ones (ms):"
    ))?;
    out.heading("   Excess        95% interval  Per janky  Per smooth  Frames  Function [thread]")?;
    for it in &findings.culprits {
        let interval = format!("{:.1} to {:.1}", it.interval_ms.low, it.interval_ms.high);
        writeln!(
            out,
            "{:9.1}{interval:>20}{:11.2}{:12.2}{:8}  {}",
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
        writeln!(
            out,
            "  Frame {number} took {time:.1} ms: {}",
            late.cause.text(profile)
        )?;
        for culprit in &late.culprits {
            writeln!(out, "    {}", clause(profile, culprit))?;
        }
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
        out.heading("Verdicts on the janky frames:")?;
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
    let frames = worst.iter().filter_map(|(frame, late)| {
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
        writeln!(out, "\n{}", verdict.lines(&subject).join("\n"))?;
    }
    let missing = &findings.missing_evidence;
    if !missing.is_empty() && (!counts.is_empty() || findings.selection.is_some()) {
        writeln!(out, "\nMissing evidence:\n  {}", missing.join("\n  "))?;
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
    let function = profile.functions[it.function].name();
    let name = format!("{function} [{}]", profile.threads[it.thread].name);
    printable(name.as_bytes()).into_owned()
}

fn clause(profile: &Profile, it: &Culprit) -> String {
    let usual = match it.ms_per_smooth_frame {
        0.0 => "never seen in smooth frames".to_owned(),
        usual => format!("{usual:.2} ms in a smooth frame"),
    };
    format!(
        "{:.1} ms in {}, {usual} (excess {:.1} to {:.1})",
        it.ms_per_janky_frame,
        name(profile, it),
        it.interval_ms.low,
        it.interval_ms.high
    )
}
