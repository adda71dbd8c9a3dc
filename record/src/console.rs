//! What the recorder says on standard error: a live progress line, messages and the summary.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use frameperf_symbols::printable;

use crate::kernel::rates::THINNING;
use crate::process::Tally;

/// Returns to the start of the line and clears it.
const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wraps cannot be redrawn, so a narrow terminal cuts it instead.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

pub fn print_error(error: &anyhow::Error) {
    print("error: ", format_args!("{error:#}"));
}

pub fn warning(text: impl Display) {
    print("warning: ", text);
}

pub fn note(text: impl Display) {
    print("", text);
}

pub fn progress(elapsed: Duration, tally: &Tally, bytes: u64) {
    if is_live() {
        let (seconds, samples, lost) = (elapsed.as_secs_f64(), tally.stats.samples, tally.lost());
        let size = size(bytes);
        write(&format!(
            "{ERASE_LINE}{WRAP_OFF}recording {seconds:.1} s: {samples} samples, {lost} lost, {size}; \
             Ctrl-C stops{WRAP_ON}\r"
        ));
    }
}

/// `marked` has counts of frames and the like, each with its noun.
pub fn summary(
    elapsed: Duration,
    tally: &Tally,
    marked: &[(usize, &str)],
    path: &Path,
    bytes: u64,
) {
    let (stats, lost) = (&tally.stats, tally.lost());
    if stats.samples + lost == 0 {
        warning(
            "nothing was sampled: the target slept or ended too soon, or is a set-user-ID program, \
             which only root can record; record for longer, or raise -f",
        );
    }
    if lost > 0 {
        warning(format_args!(
            "{} of the samples were lost, {} in the kernel's buffers and {} in the recorder; \
             lower -f, or use --call-graph fp",
            percent(lost, lost + stats.samples + tally.left_out),
            stats.lost_in_kernel,
            stats.dropped_by_recorder,
        ));
    }
    for (count, what) in [
        (
            stats.lost_side_records,
            "records of mappings, threads and switches were lost, so code may lack names; raise -m",
        ),
        (
            tally.switch_gaps,
            "times switch records were lost, and thread states are unknown; raise -m",
        ),
        (
            stats.shortened_stacks,
            "stack copies were shortened to keep up; lower -f",
        ),
        (
            tally.unnamed_java,
            "samples have Java code that could not be named; ART lists compiled methods only under \
             --generate-mini-debug-info, and `frameperf app --recorder simpleperf` may name more",
        ),
        (
            stats.throttles,
            "times the kernel paused sampling, which skews shares; lower -f, or raise -c",
        ),
    ] {
        if count > 0 {
            warning(format_args!("{count} {what}"));
        }
    }
    if let Some(first) = tally.unreadable_files.first() {
        warning(format_args!(
            "{} sampled file(s) were changed or out of reach, such as {first}, so their code may \
             lack names and callers; report with --symdir, or record as root if you may not read them",
            tally.unreadable_files.len()
        ));
    }
    if tally.sparse > 0 {
        note(format_args!(
            "the machine was crowded, so {} samples were taken at a lower rate and weigh {THINNING} times as much",
            tally.sparse
        ));
    }
    if tally.left_out > 0 {
        note(format_args!(
            "{} samples of smooth frames were left out",
            tally.left_out
        ));
    }
    let marked = marked.iter().filter(|(count, _)| *count > 0);
    let marked = String::from_iter(marked.map(|(count, what)| format!(", {count} {what}")));
    note(format_args!(
        "{} samples in {:.1} s, {lost} lost{}{marked}; {} in {}",
        stats.samples,
        elapsed.as_secs_f64(),
        stacks(tally),
        size(bytes),
        path.display(),
    ));
}

fn stacks(tally: &Tally) -> String {
    let (joined, cut) = (tally.joined, tally.cut);
    match tally.whole + joined {
        0 if cut == 0 => String::new(),
        0 => format!(", {cut} stacks cut"),
        whole => format!(
            ", {} whole stacks ({joined} joined, {cut} cut)",
            percent(whole, whole + cut)
        ),
    }
}

/// Never rounds to all or to none.
fn percent(part: u64, total: u64) -> String {
    let exact = 100.0 * part as f64 / total as f64;
    let is_between = part > 0 && part < total;
    format!(
        "{:.2}%",
        if is_between {
            exact.clamp(0.01, 99.99)
        } else {
            exact
        }
    )
}

fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

fn is_live() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn print(label: &str, text: impl Display) {
    let erase = if is_live() { ERASE_LINE } else { "" };
    let text = text.to_string();
    write(&format!(
        "{erase}frameperf: {label}{}\n",
        printable(text.as_bytes())
    ));
}

fn write(text: &str) {
    // A closed terminal must not cost the recording.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
