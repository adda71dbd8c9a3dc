//! The table of sections and timed functions in `frameperf frames`.

use std::collections::BTreeSet;
use std::io;

use frameperf_frames::Total;
use frameperf_profile::{Pid, Profile};
use frameperf_symbols::printable;

use crate::styled::TextOut;

pub struct Sections<'a> {
    pub totals: Vec<Total<'a>>,
    /// How many the text lists.
    listed: usize,
}

impl<'a> Sections<'a> {
    pub fn of(profile: &'a Profile, listed: usize) -> Self {
        let app = processes_of_app(profile);
        let totals = (profile.capture).totals_of(|pid| app.is_empty() || app.contains(&pid));
        Sections { totals, listed }
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty()
    }

    pub fn warning(&self) -> Option<String> {
        let mut dominated = (self.totals.iter()).filter(|it| it.is_dominated_by_overhead());
        let first = dominated.next()?;
        let others = match dominated.count() {
            0 => String::new(),
            count => format!(", and of {count} more"),
        };
        Some(format!(
            "overhead dominates the calls of {} ({} subtracted, {} left){others}; \
             the counts are exact, but for times instrument fewer and longer functions",
            first.name,
            duration(first.overhead as f64),
            duration(first.time as f64),
        ))
    }

    pub fn write_text(&self, out: &mut dyn TextOut) -> io::Result<()> {
        out.heading("Sections and timed functions:")?;
        out.heading("      Calls      Total       Mean    Longest   Overhead  Name")?;
        for it in self.totals.iter().take(self.listed) {
            let times = [
                it.mean().map(|_| it.time as f64),
                it.mean(),
                it.mean().map(|_| it.longest as f64),
                it.mean().and(it.library).map(|_| it.overhead as f64),
            ];
            write!(out, "{:11}", it.calls)?;
            for time in times {
                write!(out, "{:>11}", time.map_or("-".into(), duration))?;
            }
            write!(out, "  {}", printable(it.name.as_bytes()))?;
            if it.unfinished > 0 {
                write!(out, " [{} unfinished]", it.unfinished)?;
            }
            if it.is_dominated_by_overhead() {
                write!(out, " [overhead dominates]")?;
            }
            writeln!(out)?;
        }
        match self.totals.len().saturating_sub(self.listed) {
            0 => Ok(()),
            more => writeln!(out, "  and {more} more, which --sections N lists"),
        }
    }
}

/// A trace may hold the sections of the whole system. Empty if none of its processes was chosen.
fn processes_of_app(profile: &Profile) -> BTreeSet<Pid> {
    let chosen = || profile.timeline.chosen();
    let packages = BTreeSet::from_iter(chosen().map(|it| it.name.as_str()));
    let helpers = (profile.capture.process_names.iter()).filter(|(_, name)| {
        name.split_once(':')
            .is_some_and(|it| packages.contains(it.0))
    });
    (chosen().map(|it| it.pid))
        .chain(helpers.map(|(&pid, _)| Pid(pid)))
        .collect()
}

fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let larger = units.into_iter().find(|&(size, _)| nanoseconds >= size);
    let (size, unit) = larger.unwrap_or((1.0, "ns"));
    format!("{:.2}{unit}", nanoseconds / size)
}
