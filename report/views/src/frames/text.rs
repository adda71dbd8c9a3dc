//! The statistics under Android's own line names, so that scripts written for `dumpsys` read them.

use std::io::Result;

use frameperf_frames::{Cause, History, JankTypes, Statistics, Timeline};

use super::overview::Overview;
use super::{explanation, first_screen, processes, startups, story};
use crate::styled::TextOut;
use crate::units::milliseconds;

pub fn write(out: &mut dyn TextOut, overview: &Overview) -> Result<()> {
    let has_counts = !overview.timeline().frames.is_empty() || !overview.packages.is_empty();
    let mut is_first = !has_counts && !overview.sections.is_empty();
    if !is_first {
        write_frames(out, overview)?;
    }
    let mut begin_part = |out: &mut dyn TextOut| match std::mem::take(&mut is_first) {
        true => Ok(()),
        false => writeln!(out),
    };
    for startup in &overview.startups {
        begin_part(out)?;
        startups::write(out, startup)?;
    }
    let drawing = &overview.scope.profile.timeline.processes;
    if drawing.iter().any(|it| !it.is_chosen) {
        begin_part(out)?;
        processes::write(out, drawing)?;
    }
    if !overview.sections.is_empty() {
        begin_part(out)?;
        overview.sections.write_text(out)?;
    }
    Ok(())
}

fn write_frames(out: &mut dyn TextOut, overview: &Overview) -> Result<()> {
    if !overview.timeline().frames.is_empty() || overview.packages.is_empty() {
        if let Some((frame, story)) = overview.story() {
            story::write(out, overview.scope, frame, &story)?;
        }
        if overview.has_findings() {
            first_screen::write(out, overview.scope)?;
        }
        if overview.apps.len() > 1 {
            write_apps(out, overview)?;
        } else {
            write_timeline(out, overview, overview.timeline())?;
        }
        if let Some(selected) = overview.selected {
            explanation::write_details(out, overview, selected)?;
        }
        // One process's own counts would repeat the lines above with other numbers.
        if overview.packages.len() > 1 {
            writeln!(out)?;
            write_ranking(out, overview.packages)?;
        }
        return Ok(());
    }
    if overview.packages.len() > 1 {
        write_ranking(out, overview.packages)?;
    }
    for history in overview.packages {
        if overview.packages.len() > 1 {
            writeln!(out)?;
        }
        writeln!(out, "Package: {}", history.package.escape_debug())?;
        writeln!(out, "Runs merged: {}", history.runs)?;
        write_statistics(out, &history.statistics)?;
    }
    if overview.timeline().left_out > 0 {
        writeln!(out, "\nRows left out: {}", overview.timeline().left_out)?;
    }
    Ok(())
}

fn write_apps(out: &mut dyn TextOut, overview: &Overview) -> Result<()> {
    for (index, app) in overview.apps.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        match &*app.package {
            "" => writeln!(out, "Package: (not named in the dump)")?,
            package => writeln!(out, "Package: {}", package.escape_debug())?,
        }
        write_timeline(out, overview, &app.timeline)?;
    }
    Ok(())
}

fn write_timeline(out: &mut dyn TextOut, overview: &Overview, timeline: &Timeline) -> Result<()> {
    let (statistics, worst) = (overview.statistics(timeline), overview.worst(timeline));
    for process in timeline.chosen().filter(|it| !it.name.is_empty()) {
        let (name, pid) = (process.name.escape_debug(), process.pid);
        writeln!(out, "Process: {name} (pid {pid})")?;
    }
    writeln!(out, "Source: {}", timeline.source.name())?;
    if statistics.budget != 0 {
        writeln!(
            out,
            "Frame budget: {:.2}ms",
            milliseconds(statistics.budget)
        )?;
    }
    write_statistics(out, &statistics)?;
    writeln!(out, "Exempt frames: {}", statistics.exempt)?;
    match timeline.frames.len() as u64 - statistics.total {
        0 => {}
        others => writeln!(out, "Frames not selected: {others}")?,
    }
    writeln!(out, "Gaps in the data: {}", timeline.gaps)?;
    writeln!(out, "Frames known lost: {}", timeline.lost_frames)?;
    if timeline.left_out > 0 {
        writeln!(out, "Rows left out: {}", timeline.left_out)?;
    }
    if !worst.is_empty() {
        writeln!(out)?;
        out.heading("Worst frames:")?;
        out.heading("  Frame       Time     Budget  Causes")?;
    }
    for frame in worst {
        let causes = frame.causes.iter().map(Cause::name);
        let causes: Vec<_> = causes
            .chain(frame.jank_types.into_iter().flat_map(JankTypes::names))
            .chain(frame.is_pause.then_some("pause"))
            .chain(frame.is_unfinished.then_some("unfinished"))
            .collect();
        let (time, budget) = (milliseconds(frame.duration()), milliseconds(frame.budget));
        let line = format!(
            "{:7} {time:8.2}ms {budget:8.2}ms  {}",
            frame.number,
            causes.join(", ")
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn write_ranking(out: &mut dyn TextOut, packages: &[History]) -> Result<()> {
    out.heading("    Janky     Frames    Share     99th  Package")?;
    for History {
        package,
        statistics,
        ..
    } in packages
    {
        let slowest = statistics
            .percentiles
            .get(&99)
            .map_or("-".into(), |it| format!("{it}ms"));
        let (janky, total, share) = (
            statistics.janky,
            statistics.total,
            statistics.janky_percent(),
        );
        let share = out.palette().share(share, format!("{share:7.2}%"));
        writeln!(
            out,
            "{janky:9} {total:10} {share} {slowest:>8}  {}",
            package.escape_debug()
        )?;
    }
    Ok(())
}

fn write_statistics(out: &mut dyn TextOut, statistics: &Statistics) -> Result<()> {
    writeln!(out, "Total frames rendered: {}", statistics.total)?;
    writeln!(
        out,
        "Janky frames: {} ({})",
        statistics.janky,
        out.palette().percent(statistics.janky_percent())
    )?;
    if let Some(janky) = statistics.janky_legacy {
        writeln!(
            out,
            "Janky frames (legacy): {janky} ({})",
            out.palette().percent(statistics.percent(janky))
        )?;
    }
    for (percent, time) in &statistics.percentiles {
        writeln!(out, "{percent}th percentile: {time}ms")?;
    }
    // On lines of their own, and without the words by which scripts find Android's.
    let exact = statistics.exact_percentiles.iter();
    let exact = exact.map(|(percent, &time)| format!("p{percent} {:.2}ms", milliseconds(time)));
    let exact = Vec::from_iter(exact);
    if !exact.is_empty() {
        writeln!(out, "Exact frame times: {}", exact.join(", "))?;
    }
    if let Some(rate) = statistics.rate {
        let (average, low) = (rate.average_fps, rate.low_fps);
        writeln!(out, "Frame rate: {average:.1} fps, 1% low {low:.1} fps")?;
    }
    for (cause, frames) in &statistics.causes {
        writeln!(out, "Number {}: {frames}", cause.name())?;
    }
    for (name, frames) in &statistics.jank_types {
        writeln!(out, "Number {name}: {frames}")?;
    }
    for (percent, time) in statistics.gpu_histogram.percentiles() {
        writeln!(out, "{percent}th gpu percentile: {time}ms")?;
    }
    for (name, histogram) in [
        ("HISTOGRAM", &statistics.histogram),
        ("GPU HISTOGRAM", &statistics.gpu_histogram),
    ] {
        let buckets: Vec<_> = histogram
            .0
            .iter()
            .map(|(time, frames)| format!("{time}ms={frames}"))
            .collect();
        if !buckets.is_empty() {
            writeln!(out, "{name}: {}", buckets.join(" "))?;
        }
    }
    Ok(())
}
