//! Why a frame, a section or a range of time was slow.
//!
//! [`account`] adds up the states of a frame's own threads, or of those in [`stretches`],
//! and the state with the most time beyond that of a usual smooth frame is the verdict.

mod account;
mod details;
mod stretches;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use frameperf_frames::Frame;
use frameperf_profile::Tid;

use self::account::{Account, Evidence};
use self::stretches::STUCK;
use crate::answer::{Judged, Kind, Times, Verdict};
use crate::path::{Paths, Piece};
use crate::select::{FrameChoice, Selected};

/// The usual frame is made from no more smooth frames than this.
const MOST_SMOOTH_FRAMES: usize = 500;

pub struct Verdicts<'a> {
    selected: Selected<'a>,
    evidence: Evidence<'a>,
    paths: Paths<'a>,
    /// For each of a frame's paths: a usual smooth frame.
    usual: Vec<Option<Account>>,
}

impl<'a> Verdicts<'a> {
    /// `None` if the recording has no thread states.
    pub fn of(selected: &Selected<'a>) -> Option<Self> {
        let profile = selected.profile;
        let evidence = Evidence::new(profile, profile.states()?);
        let paths = Paths::new(profile, &selected.attribution().threads);
        let smooth = profile
            .timeline
            .frames
            .iter()
            .filter(|it| it.is_smooth() && !it.is_damaged);
        let smooth = Vec::from_iter(smooth);
        let usual = (0..paths.count()).map(|path| {
            let step = smooth.len().div_ceil(MOST_SMOOTH_FRAMES).max(1);
            let seen = smooth.chunks(step).filter_map(|frames| {
                let mut pieces = frames.iter().map(|frame| paths.of(frame, path));
                pieces.find(|it| evidence.times(it).is_mostly_known())
            });
            Account::usual(seen.map(|it| evidence.account(&it)).collect())
        });
        Some(Self {
            selected: selected.clone(),
            usual: usual.collect(),
            evidence,
            paths,
        })
    }

    pub fn of_frame(&self, frame: &Frame) -> Verdict {
        self.of_frames(&[frame])
    }

    /// The verdict on the selected sections, frames or range of time.
    /// `None` if the selection has none of these.
    pub fn of_selection(&self) -> Option<Judged> {
        let (subject, verdict) = self.of_stretch()?;
        Some(Judged { subject, verdict })
    }

    fn of_stretch(&self) -> Option<(String, Verdict)> {
        let selection = self.selected.selection();
        if !selection.sections.is_empty() {
            let (pieces, is_unfinished) = stretches::of_sections(&self.selected);
            let name = format!("section {}", selection.sections.join(", "));
            return (!pieces.is_empty()).then(|| (name, self.of_pieces(&pieces, is_unfinished)));
        }
        if !selection.is_a_stretch() {
            return None;
        }
        let choice = selection.frames.unwrap_or(FrameChoice::Janky);
        let frames = self.frames(choice);
        if !frames.is_empty() {
            let name = match (choice, &frames[..]) {
                (_, [frame]) => format!("frame {}", frame.number),
                (FrameChoice::Smooth, _) => format!("{} smooth frames", frames.len()),
                _ => format!("{} janky frames", frames.len()),
            };
            return Some((name, self.of_frames(&frames)));
        }
        if selection.frames.is_some() {
            return None;
        }
        let smooth = self.frames(FrameChoice::Smooth);
        let verdict = if smooth.is_empty() {
            self.of_pieces(
                &[stretches::of_range(&self.selected, self.evidence.states)?],
                false,
            )
        } else {
            self.of_frames(&smooth)
        };
        Some(("the selected time".to_owned(), verdict))
    }

    /// On each thread, the innermost section that had long been open when recording stopped.
    pub fn of_stuck_sections(&self) -> Vec<Judged> {
        let timeline = &self.selected.profile.timeline;
        // In a trace of the whole system, many a service waits for work inside a section.
        let is_own = |pid| {
            timeline.processes.is_empty() || timeline.frames.iter().any(|it| it.pid == Some(pid))
        };
        let stuck = (timeline.sections.iter())
            .filter(|it| it.is_unfinished && it.end - it.start >= STUCK && is_own(it.pid));
        let innermost: BTreeMap<Tid, _> = stuck.map(|it| (it.tid, it)).collect();
        let verdicts = innermost.into_values().map(|it| {
            let piece = Piece {
                tid: Some(it.tid),
                start: it.start,
                end: it.end,
            };
            Judged {
                subject: format!("section {}", it.name),
                verdict: self.of_pieces(&[piece], true),
            }
        });
        verdicts
            .filter(|it| it.verdict.last_state != Some(Kind::Unknown))
            .collect()
    }

    /// The chosen frames that reach into the selected time.
    fn frames(&self, choice: FrameChoice) -> Vec<&'a Frame> {
        let time = self.selected.time_span();
        let frames = self.selected.profile.timeline.frames.iter();
        frames
            .filter(|it| choice.keeps(it) && it.start < time.end && time.start < it.end)
            .collect()
    }

    /// What the verdicts could not see, and how to get it.
    pub fn missing(&self) -> Vec<String> {
        let (profile, states) = (self.selected.profile, self.evidence.states);
        let mut notes = profile.schedule.missing.clone();
        let has_reasons = !notes.is_empty();
        let mut add =
            |is_missing: bool, note: &str| notes.extend(is_missing.then(|| note.to_owned()));
        add(
            !states.has_stacks && !has_reasons,
            "the stacks of waits were not seen; record with --trace-offcpu as root",
        );
        add(
            !states.has_wakers && !has_reasons,
            "wake-ups were not seen; record as root with tracefs mounted, or join atrace's `sched`",
        );
        add(
            profile.losses.samples > 0 && self.evidence.infers_kernel,
            "samples were lost, and their time counts as kernel time; lower -f",
        );
        add(
            profile.losses.side_records > 0,
            "switches may have been lost, which leaves time without a state; raise -m",
        );
        add(
            profile.schedule.frequencies.is_empty() && profile.schedule.capacities.is_empty(),
            "CPU speeds were not seen; they need frameperf's recorder and a device with cpufreq",
        );
        notes
    }

    fn of_frames(&self, frames: &[&Frame]) -> Verdict {
        let (mut account, mut usual) = (Account::default(), None::<Account>);
        let mut excess = Times::default();
        let mut last_state = None;
        for frame in frames {
            let (path, times) = self.slowest_path(frame);
            let pieces = self.paths.of(frame, path);
            account.add(&self.evidence.account(&pieces));
            if let Some(smooth) = self.usual[path].as_ref().filter(|_| frame.is_janky) {
                usual.get_or_insert_default().add(smooth);
            }
            excess += times;
            if frame.is_unfinished && frames.len() == 1 {
                last_state = Some(self.last_state(&pieces));
            }
        }
        let budget = frames
            .iter()
            .fold(0, |sum: u64, it| sum.saturating_add(it.budget));
        let mut verdict =
            self.evidence
                .verdict(&account, usual.as_ref(), excess, budget, last_state);
        if frames.iter().all(|it| it.is_smooth()) {
            (verdict.kind, verdict.time) = (Kind::OnTime, verdict.times.total());
        }
        verdict
    }

    fn of_pieces(&self, pieces: &[Piece], is_unfinished: bool) -> Verdict {
        let account = self.evidence.account(pieces);
        let last_state = is_unfinished.then(|| self.last_state(pieces));
        self.evidence
            .verdict(&account, None, account.times, u64::MAX, last_state)
    }

    /// With its excess. Threads of a pipeline wait for its slowest, so one that worked or wanted to
    /// goes before those that only waited.
    fn slowest_path(&self, frame: &Frame) -> (usize, Times) {
        let excesses = self.usual.iter().enumerate().map(|(path, usual)| {
            let times = self.evidence.times(&self.paths.of(frame, path));
            let usual = usual.as_ref().filter(|_| frame.is_janky);
            (
                path,
                usual.map_or(times, |it| times.beyond(it.times, frame.budget)),
            )
        });
        let rank = |(_, it): &(usize, Times)| {
            let active = it.running + it.runnable;
            (
                it.largest().0 != Kind::Unknown,
                active >= it.blocked,
                active,
            )
        };
        excesses.max_by_key(rank).unwrap_or_default()
    }

    /// That of the last quarter: a frozen thread still runs for a moment when it is killed.
    fn last_state(&self, pieces: &[Piece]) -> Kind {
        let last = pieces
            .iter()
            .filter(|it| it.tid.is_some())
            .max_by_key(|it| it.end);
        let tail = last.map(|&it| Piece {
            start: it.end - (it.end - it.start) / 4,
            ..it
        });
        let times = self.evidence.times(tail.as_slice());
        times.decisive(times.running, 0).0
    }
}
