//! The frames, sections and thread states that go with a selection's samples.

use std::ops::Range;

use frameperf_analysis::{Kind, LateFrame, Selected, cut};
use frameperf_frames::{Frame, Section};
use frameperf_profile::{Function, Id, Pid, Profile, Span, Thread, Time};

use super::threads::Roster;
use crate::ranges::merged;

/// A frame, with its findings if it is janky.
pub struct Judged<'a> {
    pub frame: &'a Frame,
    pub thread: Id<Thread>,
    late: Option<&'a LateFrame>,
}

impl Judged<'_> {
    /// In the words of every other view.
    pub fn cause(&self, profile: &Profile) -> Option<String> {
        self.late.map(|it| it.cause.text(profile))
    }

    pub fn culprit(&self) -> Option<Id<Function>> {
        self.late?.cause.function
    }

    pub fn verdict(&self) -> Option<Kind> {
        Some(self.late?.verdict.as_ref()?.kind)
    }

    pub fn is_janky(&self) -> bool {
        self.frame.is_janky && !self.frame.is_exempt
    }

    /// What viewers call it. They colour and group by name, so it holds no number.
    pub fn name(&self) -> &'static str {
        if self.is_janky() {
            "Janky frame"
        } else {
            "Frame"
        }
    }
}

pub struct Stretches<'s, 'a> {
    selected: &'s Selected<'a>,
    roster: &'s Roster<'a>,
    /// The kept times that `--frames` selects, in order and without overlap.
    windows: Vec<Range<Time>>,
}

impl<'s, 'a> Stretches<'s, 'a> {
    pub fn of(selected: &'s Selected<'a>, roster: &'s Roster<'a>) -> Self {
        let times = selected.kept_times();
        let windows = match selected.chosen_frames() {
            Some(choice) => {
                let frames = selected.profile.timeline.frames.iter();
                let chosen = frames.filter(|frame| choice.keeps(frame));
                merged(chosen.flat_map(|it| cut(times, it.start..it.end)))
            }
            None => times.to_vec(),
        };
        Self {
            selected,
            roster,
            windows,
        }
    }

    /// The frames, uncut and in order of their starts. Several threads work on a frame, so a
    /// selection of threads does not drop it.
    pub fn frames(&self) -> Vec<Judged<'s>> {
        let (profile, choice) = (self.selected.profile, self.selected.chosen_frames());
        if profile.timeline.frames.is_empty() {
            return Vec::new();
        }
        let threads = self.roster.distinct().into_iter();
        let kept = threads.filter(|&thread| self.keeps(thread));
        let pids: rustc_hash::FxHashSet<Pid> = kept.map(|it| self.roster.get(it).pid).collect();

        let judge = |frame: &'s Frame| Judged {
            frame,
            thread: self.roster.of_frame(frame),
            late: self.selected.findings().on(frame),
        };
        (profile.timeline.frames.iter())
            .filter(|frame| choice.is_none_or(|choice| choice.keeps(frame)))
            .filter(|frame| touches(self.selected.kept_times(), frame.start..frame.end))
            .filter(|frame| pids.contains(&self.roster.get(self.roster.of_frame(frame)).pid))
            .map(judge)
            .collect()
    }

    /// The sections, uncut and in order of their starts.
    pub fn sections(&self) -> Vec<(Id<Thread>, &'a Section)> {
        let selection = self.selected.selection();
        (self.selected.profile.timeline.sections.iter())
            .filter(|it| selection.sections.is_empty() || selection.names_section(&it.name))
            .filter(|it| touches(&self.windows, it.start..it.end))
            .map(|it| (self.roster.of_task(it.pid, it.tid), it))
            .filter(|&(thread, _)| self.keeps(thread))
            .collect()
    }

    /// Thread by thread, each in time order and cut to the selected time.
    pub fn states(&self) -> Vec<(Id<Thread>, Span)> {
        let Some(states) = self.selected.profile.states() else {
            return Vec::new();
        };
        let is_by_section = !self.selected.selection().sections.is_empty();
        let sections = is_by_section.then(|| self.sections());
        let mut spans = Vec::new();
        for thread in self.roster.distinct() {
            if !self.keeps(thread) {
                continue;
            }
            let tid = self.roster.get(thread).tid;
            let windows = match &sections {
                Some(sections) => {
                    let own = sections.iter().filter(|(_, section)| section.tid == tid);
                    let own = merged(own.map(|(_, section)| section.start..section.end));
                    let parts = own.iter().flat_map(|it| cut(&self.windows, it.clone()));
                    parts.collect()
                }
                None => self.windows.clone(),
            };
            for window in windows {
                spans.extend(states.of_thread(tid, window).map(|span| (thread, span)));
            }
        }
        spans
    }

    fn keeps(&self, thread: Id<Thread>) -> bool {
        (self.selected.selection()).keeps_thread(self.roster.get(thread))
    }
}

/// A range without length counts as its one instant.
fn touches(windows: &[Range<Time>], range: Range<Time>) -> bool {
    let end = range.end.max(range.start + 1);
    cut(windows, range.start..end).next().is_some()
}
