//! What can lie over the table: a page of text, or a list to pick from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use frameperf_analysis::aggregate::percent;
use frameperf_analysis::{FrameChoice, Selected};
use frameperf_profile::{Pid, Profile, Tid};
use frameperf_views::stretch_lines;

use super::outline::Line;
use super::view::{Choice, View};

const HELP: &str = "\
Up Down k j   move
PgUp PgDn     also Home and End
Right l +     unfold, then step in
Left h -      fold, then step out
Enter Space   fold or unfold
*             unfold all heavy branches
z             fold everything
g             go to the function's row
< >           scroll long names

c             switch callees and callers
s             sort: total, self, jank
/             search; Esc clears it
t             pick a thread
f             pick janky frames, or one
e             pick an event
i             name, verdict, warnings

?             this page
q Ctrl-C      quit

Total counts a function with all that it calls, and Self without. Both are shares of the samples \
named in the last line. Jank is the time taken in janky frames beyond smooth ones, where that is \
more than sampling error.";

pub struct Page {
    pub title: &'static str,
    pub paragraphs: Vec<String>,
}

pub struct Picker {
    pub title: &'static str,
    pub items: Vec<(String, Choice)>,
}

pub fn help() -> Page {
    Page {
        title: "Keys",
        paragraphs: HELP.lines().map(str::to_owned).collect(),
    }
}

pub fn details(view: &View, line: Option<&Line>) -> Page {
    let mut paragraphs = Vec::new();
    if let Some(line) = line {
        let library = view.library(line.label);
        paragraphs.push(format!("Function: {}", view.function(line.label).name()));
        paragraphs.push(format!("Library: {}", library.path));
        paragraphs.extend(library.build_id.iter().map(|id| format!("Build-id: {id}")));
        for (name, weight) in [("Total", Some(line.total)), ("Self", line.own)] {
            paragraphs.extend(weight.map(|weight| {
                let amount = amount(view, weight.events);
                format!("{name}: {amount} in {} samples", weight.samples)
            }));
        }
        paragraphs.push(String::new());
    }
    paragraphs.extend(view.frames.clone());
    paragraphs.extend(stretch_lines(&view.selected));
    paragraphs.push(format!("Quality: {}", view.quality));
    paragraphs.extend(view.warnings.iter().map(|it| format!("Warning: {it}")));
    paragraphs.extend(view.profile().notes.iter().cloned());
    Page {
        title: "Details",
        paragraphs,
    }
}

fn amount(view: &View, events: u64) -> String {
    match view.selected.event_table()[view.choice.event].counts_time {
        true => format!("{:.1} ms", events as f64 / 1e6),
        false => format!("{events} events"),
    }
}

/// A renamed thread goes by its last name.
pub fn thread_name(profile: &Profile, (pid, tid): (Pid, Tid)) -> String {
    let mut threads = profile.threads.iter().map(|(_, thread)| thread);
    let thread = threads.rfind(|it| (it.pid, it.tid) == (pid, tid));
    format!("{} ({tid})", thread.map_or("", |it| &it.name))
}

/// The threads with samples in the chosen frames, busiest first.
pub fn threads(base: &Selected, now: Choice) -> Result<Picker> {
    let choose = |thread| Choice { thread, ..now };
    let profile = base.profile;
    let (mut threads, mut total) = (BTreeMap::new(), 0u64);
    for sample in choose(None).select(base)?.samples() {
        let thread = &profile.threads[sample.thread];
        let entry = threads.entry((thread.pid, thread.tid));
        let (events, latest) = entry.or_insert((0u64, thread));
        (*events, *latest) = (events.saturating_add(sample.weight), thread);
        total = total.saturating_add(sample.weight);
    }
    let mut threads: Vec<_> = threads.into_values().collect();
    threads.sort_by_key(|(events, _)| Reverse(*events));
    let mut items = vec![("100.00%  All threads".to_owned(), choose(None))];
    items.extend(threads.into_iter().map(|(events, it)| {
        let (share, process) = (percent(events, total), &it.process_name);
        let text = format!("{share:6.2}%  {} ({}) in {process}", it.name, it.tid);
        (text, choose(Some((it.pid, it.tid))))
    }));
    Ok(Picker {
        title: "Threads",
        items,
    })
}

/// `None` without frames. Lists each janky frame, the slowest first.
pub fn frames(base: &Selected, now: Choice) -> Option<Picker> {
    let choose = |frames| Choice { frames, ..now };
    let all = Some(&base.profile.timeline.frames).filter(|all| !all.is_empty())?;
    let of_kind = |kind: FrameChoice| {
        (all.iter()).filter(move |frame| kind.keeps(frame) && base.covers(frame))
    };
    let mut items = vec![("All samples".to_owned(), choose(None))];
    for (name, kind) in [
        ("Janky", FrameChoice::Janky),
        ("Smooth", FrameChoice::Smooth),
    ] {
        let text = format!("{name} frames ({})", of_kind(kind).count());
        items.push((text, choose(Some(kind))));
    }
    let mut janky: Vec<_> = of_kind(FrameChoice::Janky).collect();
    janky.sort_by_key(|frame| Reverse(frame.duration()));
    items.extend(janky.into_iter().map(|frame| {
        let (number, ms) = (frame.number, frame.duration() as f64 / 1e6);
        let text = format!("Frame {number:<6} {ms:7.1} ms");
        (text, choose(Some(FrameChoice::Number(number))))
    }));
    Some(Picker {
        title: "Frames",
        items,
    })
}

pub fn events(base: &Selected, now: Choice) -> Picker {
    let item = |&event| {
        let name = base.event_table()[event].name.clone();
        (name, Choice { event, ..now })
    };
    Picker {
        title: "Events",
        items: base.events().iter().map(item).collect(),
    }
}
