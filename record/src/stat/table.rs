//! Lays counts out as simpleperf does.

use std::time::Duration;

use super::args::StatArgs;
use super::rows::{self, Reading};
use crate::kernel::events::split_modifiers;

pub fn render(args: &StatArgs, readings: &[Reading], elapsed: Duration) -> String {
    let seconds = elapsed.as_secs_f64();
    let mut rows = rows::sum(readings, args.per_thread, args.per_core);
    rows::sort(&mut rows, &args.sort);
    rows::add_wholes(&mut rows);
    // A counter bound to one CPU also stands still while its thread runs on another.
    let can_see_sharing = !args.per_core && args.cpu.is_none();
    let lines = rows.iter().map(|row| {
        let mut remark = remark(row, &rows, seconds);
        if can_see_sharing && row.is_partial() {
            let share = 100.0 * row.running as f64 / row.enabled as f64;
            remark.1 += &format!(" (counted {share:.0}% of the time)");
        }
        if row.is_generated {
            remark.1.push(if args.csv { ',' } else { ' ' });
            remark.1 += "(generated)";
        }
        (cells(row, args.csv), remark)
    });
    let raw = readings.iter().filter(|_| args.verbose);
    let raw = String::from_iter(raw.map(|it| raw_line(it, args.csv)));
    if args.csv {
        let line = |(cells, (figure, unit)): (Vec<String>, (String, String))| {
            format!("{},{figure},{unit},\n", cells.join(","))
        };
        let body: String = lines.map(line).collect();
        return format!(
            "Performance counter statistics,\n{raw}{body}Total test time,{seconds:.6},seconds,\n"
        );
    }
    let body = aligned(args, lines.collect());
    format!(
        "Performance counter statistics:\n\n{raw}{body}\nTotal test time: {seconds:.6} seconds.\n"
    )
}

fn raw_line(reading: &Reading, is_csv: bool) -> String {
    let [tid, cpu] = [reading.tid(), reading.cpu].map(|it| it.map_or(-1, i64::from));
    let (event, count, id) = (&reading.event, reading.count, reading.id);
    let (enabled, running) = (reading.enabled, reading.running);
    match is_csv {
        true => format!(
            "{event},tid,{tid},cpu,{cpu},count,{count},time_enabled,{enabled},time running,\
             {running},id,{id},\n"
        ),
        false => format!(
            "{event}(tid {tid}, cpu {cpu}): count {count}, time_enabled {enabled}, time running \
             {running}, id {id}\n"
        ),
    }
}

fn aligned(args: &StatArgs, lines: Vec<(Vec<String>, (String, String))>) -> String {
    let mut titles = Vec::new();
    if args.per_thread {
        titles.extend(["thread_name", "pid", "tid"]);
    }
    titles.extend(args.per_core.then_some("cpu"));
    titles.extend(["count", "event_name"]);
    let width = |column: usize| {
        let cells = lines.iter().map(|(cells, _)| cells[column].chars().count());
        cells.fold(titles[column].len(), usize::max)
    };
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let pad = |cells: &mut dyn Iterator<Item = &str>| -> String {
        let padded = cells
            .zip(&widths)
            .zip(&titles)
            .map(|((cell, &width), &title)| match title {
                "count" => format!("{cell:>width$}  "),
                _ => format!("{cell:width$}  "),
            });
        padded.collect()
    };
    let mut text = format!("# {} # count / runtime\n", pad(&mut titles.iter().copied()));
    for (cells, (figure, unit)) in &lines {
        let line = format!(
            "  {} # {figure} {unit}",
            pad(&mut cells.iter().map(String::as_str))
        );
        text += line.trim_end();
        text.push('\n');
    }
    text
}

fn cells(row: &Reading, is_csv: bool) -> Vec<String> {
    let mut cells = Vec::new();
    if let Some(thread) = &row.thread {
        let name = if is_csv {
            csv_text(&thread.name)
        } else {
            thread.name.clone()
        };
        cells.extend([name, thread.pid.to_string(), thread.tid.to_string()]);
    }
    cells.extend(row.cpu.map(|cpu| cpu.to_string()));
    cells.push(match split_modifiers(&row.event).0 {
        "task-clock" | "cpu-clock" => format!("{:.6}(ms)", row.count as f64 / 1e6),
        _ if is_csv => row.count.to_string(),
        _ => with_commas(row.count),
    });
    cells.push(row.event.clone());
    cells
}

/// A figure and its unit.
fn remark(row: &Reading, rows: &[Reading], seconds: f64) -> (String, String) {
    let (name, modifiers) = split_modifiers(&row.event);
    let count_of = |name: &str| {
        let peer = row.peer((name, modifiers), rows);
        peer.filter(|it| it.count > 0).map(|it| it.count as f64)
    };
    let (count, running) = (row.count as f64, row.running as f64);
    let attempts = match name {
        "branch-misses" => count_of("branch-instructions"),
        "cache-misses" => count_of("cache-references"),
        _ => name
            .strip_suffix("-misses")
            .and_then(|access| count_of(&format!("{access}s"))),
    };
    let cycles = (name == "instructions").then(|| count_of("cpu-cycles"));
    let (figure, unit) = match (name, attempts, cycles.flatten()) {
        ("task-clock", ..) => (format!("{:.6}", count / 1e9 / seconds), "cpus used"),
        _ if name == "cpu-clock" || row.running == 0 => (String::new(), ""),
        ("cpu-cycles", ..) => (format!("{:.6}", count / running), "GHz"),
        ("instructions", _, Some(cycles)) if row.count > 0 => {
            (format!("{:.6}", cycles / count), "cycles per instruction")
        }
        (_, Some(attempts), _) => (format!("{:.6}%", 100.0 * count / attempts), "miss rate"),
        _ => {
            let rate = count / running * 1e9;
            let units = [(1e9, "G/sec"), (1e6, "M/sec"), (1e3, "K/sec")];
            let (scale, unit) = units
                .into_iter()
                .find(|(scale, _)| rate >= *scale)
                .unwrap_or((1.0, "/sec"));
            (format!("{:.3}", rate / scale), unit)
        }
    };
    (figure, unit.into())
}

fn with_commas(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", with_commas(count / 1000), count % 1000),
    }
}

/// Keeps a thread's name one cell, and no formula.
fn csv_text(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    if name.contains([',', '"']) {
        return format!("\"{guard}{}\"", name.replace('"', "\"\""));
    }
    format!("{guard}{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hardware_counts_are_set_against_their_peers() {
        let counts = [
            ("cpu-cycles:u", 3000),
            ("instructions:u", 6000),
            ("branch-instructions:u", 200),
            ("branch-misses:u", 5),
            ("instructions:k", 7),
        ];
        let rows = counts.map(|(event, count)| Reading {
            event: event.into(),
            count,
            running: 1000,
            ..Reading::default()
        });
        let remarks = rows
            .each_ref()
            .map(|row| remark(row, &rows, 1.0))
            .map(|(figure, unit)| figure + " " + &unit);
        let expected = [
            "3.000000 GHz",
            "0.500000 cycles per instruction",
            "200.000 M/sec",
            "2.500000% miss rate",
            "7.000 M/sec",
        ];
        assert_eq!(remarks, expected);
    }

    #[test]
    fn counts_from_different_times_make_no_ratio() {
        let row = |event: &str, group| Reading {
            event: event.into(),
            group,
            count: 500,
            enabled: 1000,
            running: 500,
            ..Reading::default()
        };
        let unit = |group| {
            let rows = [row("cpu-cycles", 0), row("instructions", group)];
            remark(&rows[1], &rows, 1.0).1
        };
        assert_eq!([unit(0), unit(1)], ["cycles per instruction", "G/sec"]);
    }

    #[test]
    fn cells_stay_text() {
        assert_eq!(with_commas(1_002_030), "1,002,030");
        assert_eq!(csv_text("=a,\"b"), "\"'=a,\"\"b\"");
    }
}
