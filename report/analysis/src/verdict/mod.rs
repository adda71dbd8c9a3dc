//! Tells in thread states why a frame, a section or a range of time was slow.
//!
//! A late frame's verdict is read off its [explanation](crate::explanation): the cause, the time,
//! the awaited thread and the frames to compare with. [`account`] adds up the states of its own
//! threads, and [`details`] puts names to them. The [`stretches`] that are no late frames have no
//! explanation, and go by the state that took most of their time.

mod account;
#[cfg(test)]
mod agreement_tests;
mod details;
mod gist;
mod stretches;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use frameperf_profile::Tid;

use self::account::{Account, Evidence};
use self::gist::Gist;
use self::stretches::STUCK;
use crate::answer::{Judged, Kind, Times, Verdict};
use crate::explanation::{Explained, Explanation};
use crate::path::{Paths, Piece, Scope};
use crate::select::{FrameChoice, Selected};

/// So many frames of a reference make the usual one. They only rank a verdict's details.
const USUAL_FRAMES: usize = 12;

type Reference = (Arc<[usize]>, Scope);

pub struct Verdicts<'a> {
    selected: &'a Selected<'a>,
    explanation: &'a Explanation,
    evidence: Evidence<'a>,
    paths: Paths<'a>,
    /// The last that was asked for. Frames come in order, and neighbours share one.
    usual: RefCell<Option<(Reference, Option<Rc<Account>>)>>,
}

impl<'a> Verdicts<'a> {
    /// `None` if the recording has no thread states.
    pub fn of(selected: &'a Selected<'a>) -> Option<Self> {
        let profile = selected.profile;
        Some(Self {
            evidence: Evidence::new(profile, profile.states()?),
            explanation: selected.explanation(),
            paths: Paths::new(profile, &selected.attribution().threads),
            usual: RefCell::default(),
            selected,
        })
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
            let (pieces, is_unfinished) = stretches::of_sections(self.selected);
            let name = format!("section {}", selection.sections.join(", "));
            return (!pieces.is_empty()).then(|| (name, self.of_pieces(&pieces, is_unfinished)));
        }
        if !selection.is_a_stretch() {
            return None;
        }
        let all = &self.selected.profile.timeline.frames;
        let chosen = (0..all.len()).filter(|&it| self.selected.asks_about(&all[it]));
        let is_judged =
            |it: &usize| selection.frames.is_some() || self.explanation.frames.contains_key(it);
        let frames = Vec::from_iter(chosen.clone().filter(is_judged));
        if !frames.is_empty() {
            return Some(self.of_chosen(frames));
        }
        if selection.frames.is_some() {
            return None;
        }
        // The counts leave these out, but a range that holds half a freeze was not on time.
        let cut = Vec::from_iter(self.cut_late_frames());
        if !cut.is_empty() {
            let (name, verdict) = self.of_chosen(cut);
            return Some((format!("{name} (partly in the range)"), verdict));
        }
        let smooth = Vec::from_iter(chosen.filter(|&it| all[it].is_smooth()));
        let verdict = if smooth.is_empty() {
            self.of_pieces(
                &[stretches::of_range(self.selected, self.evidence.states)?],
                false,
            )
        } else {
            self.of_frames(&smooth)
        };
        Some(("the selected time".to_owned(), verdict))
    }

    fn of_chosen(&self, mut frames: Vec<usize>) -> (String, Verdict) {
        let all = &self.selected.profile.timeline.frames;
        let heeds_causes = self.selected.chosen_frames() != Some(FrameChoice::Smooth);
        let is_echo =
            |it: &usize| (self.explanation.frames.get(it)).is_some_and(|it| it.grounds.is_echo);
        if heeds_causes && !frames.iter().all(is_echo) {
            frames.retain(|it| !is_echo(it));
        }
        let adjective = match heeds_causes {
            false => "smooth",
            true if frames.iter().all(|&it| all[it].is_janky) => "janky",
            true => "late",
        };
        let name = match frames[..] {
            [only] => format!("frame {}", all[only].number),
            _ => format!("{} {adjective} frames", frames.len()),
        };
        (name, self.judge(&frames, heeds_causes))
    }

    /// Those that reach into the selected time, and that no section rules out.
    fn cut_late_frames(&self) -> impl Iterator<Item = usize> {
        let selected = self.selected;
        self.explanation.frames.keys().copied().filter(move |&it| {
            let frame = &selected.profile.timeline.frames[it];
            selected.overlaps(frame) && selected.bounds().sections_hold(frame.start..frame.end)
        })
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

    /// On the frames with these indices, which are in order.
    pub fn of_frames(&self, indices: &[usize]) -> Verdict {
        self.judge(indices, true)
    }

    /// Without `heeds_causes` the frames are taken as they are, also those that were late.
    fn judge(&self, indices: &[usize], heeds_causes: bool) -> Verdict {
        let frames = &self.selected.profile.timeline.frames;
        let explained = |index| self.explanation.frames.get(index).filter(|_| heeds_causes);
        let (usual, usual_times) = self.usuals(indices.iter().map(explained)).unzip();
        let mut account = Account::default();
        let (mut gists, mut is_on_time, mut last_state) = (Vec::new(), true, None);
        for (position, index) in indices.iter().enumerate() {
            let (frame, explained) = (&frames[*index], explained(index));
            let scope = explained.map_or(Scope::Path(0), |it| it.grounds.scope);
            let pieces = self.pieces(*index, scope);
            let own = (self.evidence).account(&pieces, explained.map(|it| &it.path[..]));
            account.add(&own);
            gists.push(match explained {
                Some(explained) => {
                    let times = (usual_times.as_ref()).map_or(Times::default(), |it| it[position]);
                    Gist::of_cause(explained, own.times, times)
                }
                None => Gist::of_states(own.times),
            });
            is_on_time &= explained.is_none() && frame.is_smooth();
            if frame.is_unfinished && indices.len() == 1 {
                last_state = Some(self.last_state(&pieces));
            }
        }
        let gist = Gist::of_all(&gists);
        let mut verdict = (self.evidence).verdict(&account, usual.as_ref(), gist, last_state);
        if is_on_time {
            (verdict.kind, verdict.time) = (Kind::OnTime, verdict.times.total());
        }
        verdict
    }

    fn of_pieces(&self, pieces: &[Piece], is_unfinished: bool) -> Verdict {
        let account = self.evidence.account(pieces, None);
        let last_state = is_unfinished.then(|| self.last_state(pieces));
        (self.evidence).verdict(&account, None, Gist::of_states(account.times), last_state)
    }

    fn pieces(&self, index: usize, scope: Scope) -> Vec<Piece> {
        let frame = &self.selected.profile.timeline.frames[index];
        (self.paths).in_scope(frame, scope, self.explanation.next_starts[index])
    }

    /// The sum of the frames' usual ones, and the times of each. An excess and a whole time do not
    /// add up, so it is `None` unless all frames can be compared.
    fn usuals(
        &self,
        frames: impl Iterator<Item = Option<&'a Explained>>,
    ) -> Option<(Account, Vec<Times>)> {
        let (mut sum, mut times) = (Account::default(), Vec::new());
        for explained in frames {
            let usual = self.usual(explained?)?;
            sum.add(&usual);
            times.push(usual.times);
        }
        Some((sum, times))
    }

    /// A frame like those that the explanation compared with.
    fn usual(&self, explained: &Explained) -> Option<Rc<Account>> {
        let (frames, scope) = (
            explained.grounds.reference.as_ref()?,
            explained.grounds.scope,
        );
        let mut known = self.usual.borrow_mut();
        known.take_if(|((other, of), _)| !Arc::ptr_eq(other, frames) || *of != scope);
        let find = || {
            let some = frames
                .iter()
                .step_by(frames.len().div_ceil(USUAL_FRAMES).max(1));
            let accounts = some.map(|&it| self.evidence.account(&self.pieces(it, scope), None));
            let seen = accounts.filter(|it| it.times.unknown < it.times.total() / 10);
            let usual = Account::usual(seen.collect());
            ((frames.clone(), scope), usual.map(Rc::new))
        };
        known.get_or_insert_with(find).1.clone()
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
        self.evidence.times(tail.as_slice()).largest().0
    }
}
