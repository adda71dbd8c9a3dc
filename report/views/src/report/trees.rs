//! Draws the tree under a row, opening only the branches that it prints.

use std::io::{self, Write};

use frameperf_analysis::aggregate::{
    Branch, Direction, Explorer, Fork, Label, Row, Weight, percent, threshold,
};
use frameperf_profile::Id;

use super::keys::{SortKey, Value};
use super::section::Section;
use crate::annotations::excess_text;
use crate::styled::Palette;

const MARGIN: &str = "       ";

/// The branches of a fork that are still to be drawn.
struct Level {
    branches: std::vec::IntoIter<Branch>,
    /// What their percentages are of.
    parent_events: u64,
    /// How much of the prefix is theirs.
    indent: usize,
}

pub(super) struct TreePrinter<'a> {
    section: &'a Section<'a>,
    explorer: Explorer<'a>,
    min_events: u64,
    palette: Palette,
    is_brief: bool,
    max_depth: usize,
    percent_limit: f64,
    /// Each label's text, made when it is first printed.
    names: Vec<Option<Box<str>>>,
    /// The bars of the open forks.
    prefix: String,
}

impl<'a> TreePrinter<'a> {
    pub fn new(section: &'a Section<'a>, direction: Direction, palette: Palette) -> Self {
        let options = section.options;
        let min_events = threshold(section.total.events, options.min_share);
        // simpleperf draws trees of addresses whole.
        let is_limited = !options.sort.contains(&SortKey::VaddrInFile);
        let max_stack = options.max_stack.filter(|_| is_limited);
        let percent_limit = is_limited.then_some(options.percent_limit);
        Self {
            section,
            explorer: Explorer::new(&section.tree, section.labels, direction, min_events),
            min_events,
            palette,
            is_brief: is_limited && !options.full_call_graph,
            max_depth: max_stack.unwrap_or(usize::MAX),
            percent_limit: percent_limit.unwrap_or(0.0),
            names: vec![None; section.labels.count()],
            prefix: String::new(),
        }
    }

    pub fn write(&mut self, row: &Row, out: &mut dyn Write) -> io::Result<()> {
        if !row.has_tree() {
            return Ok(());
        }
        if self.is_brief && row.is_duplicate() {
            return writeln!(out, "{MARGIN}[skipped in brief callgraph mode]");
        }
        let fork = self.explorer.open_row(row);
        if fork.branches.is_empty() {
            return Ok(());
        }
        self.prefix.clear();
        self.prefix.push_str(MARGIN);
        self.write_text("|", out)?;
        self.write_call("-- ", row.label, "", out)?;
        self.prefix.push_str("   ");

        // As in simpleperf, Self is added even where the tree already holds those samples.
        let parent_events = fork.onward.events.saturating_add(row.own.events);
        let mut levels = vec![self.level(fork, parent_events)];
        loop {
            let depth = levels.len();
            let Some(level) = levels.last_mut() else {
                return Ok(());
            };
            let Some(branch) = level.branches.next().filter(|_| depth <= self.max_depth) else {
                levels.pop();
                continue;
            };
            if let Some((lead, width)) = self.lead(branch.weight.events, level.parent_events) {
                self.prefix.truncate(level.indent);
                self.write_text("|", out)?;
                let is_last = level.branches.len() == 0;
                self.prefix.push(if is_last { ' ' } else { '|' });
                levels.push(self.write_run(branch, &lead, width, out)?);
            }
        }
    }

    fn level(&self, fork: Fork, parent_events: u64) -> Level {
        Level {
            branches: fork.branches.into_iter(),
            parent_events,
            indent: self.prefix.len(),
        }
    }

    /// What stands before a branch's first name, and its width; `None` if the branch is under the limit.
    fn lead(&self, events: u64, parent_events: u64) -> Option<(String, usize)> {
        if events == parent_events {
            return Some(("-- ".to_owned(), 3));
        }
        let share = percent(events, parent_events);
        (share >= self.percent_limit).then(|| {
            let text = format!("{share:.2}%");
            let width = text.len() + "---- ".len();
            let text = self.palette.share(share, text);
            (["--", &text, "-- "].concat(), width)
        })
    }

    /// Writes a branch's calls up to the place where its stacks part or some of them end.
    fn write_run(
        &mut self,
        branch: Branch,
        lead: &str,
        width: usize,
        out: &mut dyn Write,
    ) -> io::Result<Level> {
        let weight = branch.weight;
        self.write_call(lead, branch.label, &self.notes(weight), out)?;
        let padding = " ".repeat(width);
        let mut fork = self.explorer.open(&branch);
        while let [only] = &fork.branches[..]
            && only.weight.samples == weight.samples
        {
            self.write_call(&padding, only.label, "", out)?;
            fork = self.explorer.open(only);
        }

        self.prefix.push_str("    ");
        let ending = weight.events.saturating_sub(fork.onward.events);
        if !fork.onward.is_empty() && ending > 0 && ending >= self.min_events {
            let share = self.palette.percent(percent(ending, weight.events));
            let mut own = weight;
            own -= fork.onward;
            let notes = self.notes(own);
            self.write_text(&format!("|--{share}-- [hit in function]{notes}"), out)?;
        }
        Ok(self.level(fork, weight.events))
    }

    /// What follows a branch's first name.
    fn notes(&self, weight: Weight) -> String {
        let (options, excess) = (self.section.options, self.section.excess);
        let mut notes = String::new();
        if let Some((low, high)) = self.section.inclusive_interval(weight) {
            notes += &format!("  [{low:.2}-{high:.2}% of all]");
        }
        if let Some(text) = excess.and_then(|it| excess_text(it, weight, options.confidence)) {
            notes += &format!("  [jank {}]", self.palette.jank(text));
        }
        notes
    }

    fn write_text(&self, text: &str, out: &mut dyn Write) -> io::Result<()> {
        write_line(&[&self.prefix, text], out)
    }

    fn write_call(
        &mut self,
        lead: &str,
        label: Id<Label>,
        notes: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let name = self.names[label.index()].get_or_insert_with(|| name(self.section, label));
        write_line(&[&self.prefix, lead, name, notes], out)
    }
}

fn write_line(parts: &[&str], out: &mut dyn Write) -> io::Result<()> {
    for part in parts {
        out.write_all(part.as_bytes())?;
    }
    out.write_all(b"\n")
}

fn name(section: &Section, label: Id<Label>) -> Box<str> {
    let profile = section.profile;
    let location = &profile.locations[section.labels.location(label)];
    let mut name = Value::Text(profile.functions[location.function].name()).to_string();
    if section.options.sort.contains(&SortKey::VaddrInFile) {
        name += &format!(" [+{:#x}]", location.address);
    }
    if section.options.sort.contains(&SortKey::SourceLine) && location.line.is_some() {
        name += &format!(" [{}]", Value::line_of(profile, location));
    }
    name.into()
}
