//! Decides each late frame's cause. Nothing else does.
//!
//! A frame's [verdict](crate::verdict) says which state took its extra time, and that says where
//! to look for a name: among its own samples if it was [`busy`], in the wait and the awaited
//! thread if it was [`blocked`], and nowhere if it was starved.

mod blocked;
mod busy;
mod ranking;
#[cfg(test)]
mod tests;

use frameperf_profile::Frame;

use self::blocked::Waits;
use crate::answer::{Cause, Findings, Judged, Kind, LateFrame, Verdict};
use crate::comparison::Comparison;
use crate::select::{FrameChoice, Selected};
use crate::statistics::MIN_SMOOTH_FRAMES;
use crate::verdict::Verdicts;

impl Selected<'_> {
    /// Worked out on first use. The selected threads, CPUs and sections are the evidence. The time
    /// and the frames only pick among the late frames, and nothing else plays a part.
    pub fn findings(&self) -> &Findings {
        self.stored_findings().get_or_init(|| find(self))
    }

    /// The verdict on the selected sections, frames or time. Other selections have none, and are
    /// spared the work of [`Self::findings`].
    pub fn stretch_verdict(&self) -> Option<&Judged> {
        let findings = self.selection().is_a_stretch().then(|| self.findings())?;
        findings.selection.as_ref()
    }
}

fn find(selected: &Selected) -> Findings {
    let verdicts = Verdicts::of(selected);
    let mut findings = match selected.profile.timeline.frames.is_empty() {
        true => Findings::default(),
        false => on_frames(selected, verdicts.as_ref()),
    };
    if let Some(verdicts) = verdicts {
        findings.has_states = true;
        findings.selection = verdicts.of_selection();
        findings.stuck_sections = verdicts.of_stuck_sections();
        findings.missing_evidence = verdicts.missing();
    }
    findings
}

fn on_frames(selected: &Selected, verdicts: Option<&Verdicts>) -> Findings {
    let (frames, time) = (&selected.profile.timeline.frames, selected.time_span());
    let late: Vec<(usize, Option<Verdict>)> = (0..frames.len())
        .filter(|&index| FrameChoice::Janky.keeps(&frames[index]))
        .map(|index| (index, verdicts.map(|it| it.of_frame(&frames[index]))))
        .collect();
    let comparison = Comparison::of(selected.profile, |it| selected.has_sampled(it));
    let state =
        |(index, verdict): &(usize, Option<Verdict>)| state(&frames[*index], verdict.as_ref());
    let compared = || {
        late.iter()
            .filter(|it| comparison.janky.binary_search(&it.0).is_ok())
    };

    // A frame that mostly waited may hold a culprit's work too, which counts for its total.
    let may_be_busy = compared().filter(|it| state(it) != Kind::Starved);
    let may_be_busy = Vec::from_iter(may_be_busy.map(|it| it.0));
    let work = busy::blame(selected, &may_be_busy, &comparison.smooth);
    let blocked = compared().filter(|it| state(it) == Kind::Blocked);
    let blocked =
        blocked.filter_map(|(index, verdict)| Some((*index, verdict.as_ref()?.main_wait()?)));
    let mut waits = Waits::new(
        selected.profile,
        &Vec::from_iter(blocked),
        &comparison.smooth,
    );

    let typical = typical_length(frames, &comparison.smooth);
    let explain = |judged: (usize, Option<Verdict>)| {
        let (state, (index, verdict)) = (state(&judged), judged);
        let frame = &frames[index];
        let (cause, culprits) = match (state, &verdict) {
            (Kind::Blocked, Some(verdict)) => {
                let (cause, mut culprits) = waits.explain(index, verdict.main_wait());
                if !culprits.is_empty() {
                    culprits.extend(work.of_frame(index));
                }
                (cause, culprits)
            }
            (Kind::Starved, Some(verdict)) => (
                Cause::Starved {
                    rival: rival(verdict),
                },
                Vec::new(),
            ),
            (Kind::NotCpu, _) => (Cause::Display, Vec::new()),
            (state, _) => {
                let culprits = work.of_frame(index);
                let cause = match culprits.first() {
                    Some(culprit) => Cause::Busy(Some(culprit.function)),
                    None if state == Kind::Busy && !frame.is_damaged => Cause::Busy(None),
                    None => Cause::Unknown {
                        has_lost_samples: frame.is_damaged,
                    },
                };
                (cause, culprits)
            }
        };
        let late = frame
            .duration()
            .saturating_sub(typical.unwrap_or(frame.budget));
        (
            frame,
            LateFrame {
                number: frame.number,
                late,
                cause,
                culprits,
                verdict,
            },
        )
    };
    let is_in_time = |frame: &Frame| frame.start < time.end && time.start < frame.end;
    let is_chosen = |frame: &Frame| {
        is_in_time(frame) && selected.chosen_frames().is_none_or(|it| it.keeps(frame))
    };
    let chosen = Vec::from_iter(
        late.iter()
            .map(|it| it.0)
            .filter(|&it| is_chosen(&frames[it])),
    );
    // Every choice keeps janky frames that follow each other.
    let span = chosen
        .first()
        .zip(chosen.last())
        .map_or(0..0, |(&first, &last)| first..last + 1);
    let count = |list: &[usize]| list.iter().filter(|it| span.contains(it)).count();
    let late = late.into_iter().filter(|it| is_in_time(&frames[it.0]));
    let late: Vec<_> = late.map(explain).collect();

    let mut culprits = [
        work.culprits_in(span.clone()),
        waits.culprits_in(span.clone()),
    ]
    .concat();
    culprits.sort_by(|a, b| b.excess_ms.total_cmp(&a.excess_ms));
    let compared = [count(&comparison.janky), comparison.smooth.len()];
    Findings {
        ranked: ranking::rank(selected.profile, late.iter().filter(|it| is_chosen(it.0))),
        late_frames: late.into_iter().map(|it| it.1).collect(),
        culprits,
        why_no_culprit: why_no_culprit(selected, compared, count(&may_be_busy)),
        compared,
        frame_threads: selected.attribution().threads.clone(),
        ..Findings::default()
    }
}

/// A state with next to no extra time explains nothing, though it has the most.
fn state(frame: &Frame, verdict: Option<&Verdict>) -> Kind {
    let telling = verdict.filter(|it| it.time >= frame.budget / 20);
    telling.map_or(Kind::Unknown, Verdict::state)
}

/// A thread that held the CPU for a small part of the time is no more the cause than the rest.
fn rival(verdict: &Verdict) -> Option<String> {
    let rival = verdict.rivals.first();
    Some(
        rival
            .filter(|it| it.running >= verdict.times.runnable / 3)?
            .title(),
    )
}

fn typical_length(frames: &[Frame], smooth: &[usize]) -> Option<u64> {
    let mut lengths = Vec::from_iter(smooth.iter().map(|&it| frames[it].duration()));
    (!smooth.is_empty()).then(|| *lengths.select_nth_unstable(smooth.len() / 2).1)
}

fn why_no_culprit(
    selected: &Selected,
    [janky, smooth]: [usize; 2],
    may_be_busy: usize,
) -> &'static str {
    let frames = &selected.profile.timeline.frames;
    let has_only_presents = frames.iter().all(|it| it.work.is_empty());
    if !frames.iter().any(|it| it.is_janky) {
        "no frame was janky"
    } else if janky == 0 {
        "no janky frame was sampled and selected"
    } else if may_be_busy == 0 {
        "the janky frames were starved of a CPU"
    } else if smooth < MIN_SMOOTH_FRAMES {
        "there are too few smooth frames to compare with; record for longer, or lower --fps"
    } else if has_only_presents && selected.attribution().threads.is_empty() {
        "no thread keeps the frames' rhythm; name one with --frame-thread"
    } else {
        "no function stands out in the janky frames; they may have waited, or had too few samples"
    }
}
