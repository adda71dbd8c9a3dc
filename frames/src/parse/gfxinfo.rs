//! `dumpsys gfxinfo` and `dumpsys graphicsstats`, which share their summary lines.

use std::collections::BTreeMap;

use super::cells::{cells, only_cell, whole_number};
use super::framestats::{Columns, Row};
use super::unusable::failure_in;
use crate::capture::{Capture, Reason, Summary};
use crate::merge::FULL_RING;
use crate::statistics::JANKY_LEGACY;
use crate::timeline::Cause;
use crate::units::MS;

const BLOCK: &str = "---PROFILEDATA---";
/// How long Android waits for each process's part of a dump, whose `Uptime` it prints first.
const DUMP_TIMEOUT: u64 = 5000 * MS;

#[derive(Default)]
pub struct Reader {
    merged: Capture,
    /// The process or package being read.
    part: Capture,
    summary: Summary,
    has_total: bool,
    has_janky: bool,
    /// Summary lines now belong to a window, whose frames the process has counted already.
    is_in_window: bool,
    window: u32,
    columns: Columns,
    /// The rows of the block being read: all of them, and those that gave a frame.
    block_rows: (usize, usize),
    /// The latest time at which the process being read can have been dumped.
    dumped_by: Option<u64>,
    failures: Vec<String>,
    suspended: Option<i64>,
    is_recognised: bool,
}

impl Reader {
    pub fn read(&mut self, line: &str) {
        let (cells, line) = (cells(line), only_cell(line));
        if let Some(columns) = Columns::from_header(&cells) {
            let missing = columns.missing().join(", ");
            if !missing.is_empty() {
                self.part.warn(format!(
                    "the framestats lack the columns {missing}, so the counts can differ from \
                     the device's; give the table with all its columns"
                ));
            }
            self.columns = columns;
            self.is_recognised = true;
        } else if let Some(row) = self.columns.read(&cells, self.dumped_by) {
            self.add(row);
        } else {
            // Text that was copied from a web page has no-break spaces.
            self.read_text(&line.replace('\u{a0}', " "));
        }
    }

    fn add(&mut self, row: Row) {
        // An app's further processes are called `PACKAGE:NAME`.
        let package = self.summary.package.split(':').next().unwrap_or_default();
        let owner = (self.summary.pid, self.window, package.to_owned());
        match row {
            Row::Drawn(mut row) => {
                (row.pid, row.window, row.package) = owner;
                row.release = row.release.max(self.release());
                self.part.rows.push(row);
                self.block_rows.1 += 1;
                self.is_recognised = true;
            }
            Row::LeftOut(mut row) => {
                self.is_recognised |= row.reason() != Reason::Unreadable;
                (row.pid, row.window, row.package) = owner;
                self.part.left_out.push(row);
            }
            Row::Skipped => {}
        }
        self.block_rows.0 += 1;
        if let (FULL_RING.., drawn @ 1..) = self.block_rows
            && let Some(oldest) = self.part.rows.iter_mut().nth_back(drawn - 1)
        {
            oldest.starts_full_ring = true;
        }
    }

    fn read_text(&mut self, line: &str) {
        if line == BLOCK {
            self.block_rows = (0, 0);
            self.is_recognised = true;
        } else if let Some(said) = failure_in(line) {
            self.failures.push(match &*self.summary.package {
                "" => format!("the dump failed with \"{said}\"; put that right and dump again"),
                package => format!(
                    "the device could not dump {package} and said \"{said}\"; dump again while \
                     the app is on the screen and responds"
                ),
            });
        } else if let Some((_, rest)) = line.split_once("** Graphics info for pid ") {
            self.end_part();
            self.dumped_by = self.dumped_by.map(|it| it.saturating_add(DUMP_TIMEOUT));
            let (pid, name) = rest.split_once(" [").unwrap_or_default();
            self.summary.pid = pid.parse().unwrap_or(0);
            self.summary.package = name.split("] **").next().unwrap_or(name).into();
            self.is_recognised = true;
        } else if let Some((_, rest)) = line.split_once("ViewRootImpl@") {
            let hash = rest.split(' ').next().unwrap_or("");
            self.window = u32::from_str_radix(hash, 16).unwrap_or(0);
            self.is_in_window = true;
        } else if let Some((name, value)) = line.split_once(':') {
            self.read_field(name, value.trim());
        }
    }

    /// Reads a last line without an end, if it shows that it is whole.
    pub fn read_last(&mut self, line: &str) -> bool {
        let cells = cells(line);
        let is_whole_row = self.columns.fit(&cells)
            && (line.ends_with([',', ';', '"']) || self.columns.ends_whole(&cells));
        let is_whole = is_whole_row
            || only_cell(line).ends_with("%)")
            || !line.contains(|it: char| it.is_ascii_digit())
            || failure_in(line).is_some();
        if is_whole {
            self.read(line);
        }
        is_whole
    }

    pub fn first_failure(&self) -> Option<String> {
        self.failures.first().cloned()
    }

    /// How far CLOCK_BOOTTIME, which traces use from Android 8, ran ahead.
    pub fn suspended(&self) -> Option<i64> {
        self.suspended.filter(|_| self.release() >= 9)
    }

    fn release(&self) -> u32 {
        if self
            .summary
            .counters
            .contains_key(Cause::DeadlineMissed.name())
        {
            9
        } else if self.summary.percentiles.contains_key(&50) {
            7
        } else {
            6
        }
    }

    fn read_field(&mut self, name: &str, value: &str) -> Option<()> {
        let first = value.split(' ').next()?;
        let number = |unit| {
            let digits = value.split('(').next()?.trim().strip_suffix(unit)?;
            u64::try_from(whole_number(digits.trim()).ok()?).ok()
        };
        match name {
            "Uptime" => {
                self.dumped_by = first.parse().ok().map(|it| MS.saturating_mul(it));
                let realtime: i64 = value.rsplit(' ').next()?.parse().ok()?;
                self.suspended = realtime
                    .checked_sub(first.parse().ok()?)?
                    .checked_mul(MS as i64);
            }
            "No process found for" => {
                self.failures.push(format!(
                    "{value} was not running when it was dumped; start it, or check its name"
                ));
                self.is_recognised = true;
            }
            "UID" => {
                self.end_part();
                self.summary.uid = number("")?;
            }
            "Package" => {
                if !self.summary.package.is_empty() {
                    self.end_part();
                }
                self.summary.package = value.into();
            }
            "Window" => self.is_in_window = true,
            _ if self.is_in_window => {}
            "Version" if !self.has_total => self.summary.version = value.into(),
            "Stats since" if self.has_total => self.is_in_window = true,
            "Stats since" => self.summary.since = number("ns")?,
            "Total frames rendered" => (self.summary.total, self.has_total) = (number("")?, true),
            "Janky frames" => (self.summary.janky, self.has_janky) = (number("")?, true),
            JANKY_LEGACY => _ = self.summary.counters.insert(name.into(), number("")?),
            "HISTOGRAM" => self.summary.histogram = histogram(value)?,
            "GPU HISTOGRAM" => self.summary.gpu_histogram = histogram(value)?,
            "Note" if value.contains("filtered") => self.part.warn(
                "the device filtered its summary: those frame times start at input handling".into(),
            ),
            "Number Slow draw" => {
                self.summary
                    .counters
                    .insert(Cause::SlowDraw.name().into(), number("")?);
            }
            _ => match name.strip_prefix("Number ") {
                Some(name) => _ = self.summary.counters.insert(name.into(), number("")?),
                None => {
                    let percent = name.strip_suffix("th percentile")?.parse().ok()?;
                    self.summary
                        .percentiles
                        .insert(percent, number("ms")?.try_into().ok()?);
                }
            },
        }
        Some(())
    }

    fn end_part(&mut self) {
        let summary = std::mem::take(&mut self.summary);
        let mut part = std::mem::take(&mut self.part);
        if self.has_total && self.has_janky {
            part.summaries.push(summary);
        } else if self.has_total || self.has_janky {
            part.warn(format!(
                "the summary of {} is incomplete and left out",
                summary.package
            ));
        }
        self.is_recognised |= self.has_total;
        self.merged.merge(part);
        self.block_rows = (0, 0);
        (
            self.has_total,
            self.has_janky,
            self.is_in_window,
            self.window,
        ) = (false, false, false, 0);
    }

    pub fn finish(mut self) -> Option<Capture> {
        self.end_part();
        self.merged.merge(Capture {
            failures: self.failures,
            ..Capture::default()
        });
        self.is_recognised.then_some(self.merged)
    }
}

/// A histogram that does not reach its last bucket was cut or wrapped, and is of no use.
fn histogram(pairs: &str) -> Option<BTreeMap<u32, u64>> {
    let pair = |text: &str| {
        let (bucket, frames) = text.split_once("ms=")?;
        Some((bucket.parse().ok()?, frames.parse().ok()?))
    };
    let buckets: Option<BTreeMap<_, _>> = pairs.split_whitespace().map(pair).collect();
    let mut buckets = buckets.filter(|it| it.keys().any(|&bucket| bucket >= 4950))?;
    buckets.retain(|_, frames| *frames > 0);
    Some(buckets)
}
