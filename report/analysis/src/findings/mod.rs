//! Reads the findings on a selection's frames off the run's [`Explanation`].

mod culprits;
mod ranking;
#[cfg(test)]
mod tests;
mod throttling;

use std::sync::Arc;

use frameperf_profile::Frame;
use rustc_hash::FxHashMap;

use self::ranking::Chosen;
use crate::answer::{Activity, FindingKind, Findings, Judged, LateFrame, Part};
use crate::explanation::Explanation;
use crate::lateness::Standing;
use crate::select::Selected;
use crate::statistics::MIN_SMOOTH_FRAMES;
use crate::verdict::Verdicts;

impl Selected<'_> {
    /// Worked out on first use. The time, the sections and the frames of a selection pick among the
    /// late frames. Nothing in it changes a frame's cause.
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
    let (profile, explanation) = (selected.profile, selected.explanation());
    let frames = &profile.timeline.frames;
    let is_chosen = |frame: &Frame| selected.asks_about(frame);
    let explained = || (explanation.frames.iter()).map(|(&index, it)| (index, &frames[index], it));
    let chosen = explained().filter(|it| is_chosen(it.1));
    let chosen = Vec::from_iter(chosen.map(|it| (it.1, it.2)));

    // The frames of a slow stretch share one outcome.
    let mut culprits_of = FxHashMap::default();
    let in_time = explained().filter(|it| selected.overlaps(it.1));
    let late_frames = in_time.map(|(index, frame, explained)| {
        let (outcome, _) = &explained.outcomes[0];
        LateFrame {
            number: frame.number,
            late: explained.outcomes.iter().map(|it| it.1).sum::<f64>() as u64,
            cause: explained.cause().clone(),
            is_chosen: is_chosen(frame),
            culprits: culprits_of
                .entry(Arc::as_ptr(outcome))
                .or_insert_with(|| culprits::of_outcome(outcome))
                .clone(),
            // One that only sat out a turn has no late time to judge.
            verdict: (verdicts.filter(|_| !explained.grounds.is_echo))
                .map(|it| it.of_frames(&[index])),
        }
    });
    let start_up = Vec::from_iter(
        explanation
            .start_up
            .iter()
            .filter(|it| is_chosen(&frames[it.0])),
    );
    let ordinary = explanation
        .standings
        .iter()
        .filter(|it| **it == Standing::Ordinary)
        .count();
    let typical = (explanation
        .without_budget
        .iter()
        .filter(|_| !selected.selection().is_a_stretch()))
    .flat_map(|it| ranking::breakdown(&[it]));
    let mut ranked = ranking::rank(profile, &chosen);
    if !profile.capture.tracks.is_empty() {
        let standings = frames.iter().zip(&explanation.standings);
        let ordinary = Vec::from_iter(
            standings
                .filter(|it| *it.1 == Standing::Ordinary)
                .map(|it| it.0),
        );
        for finding in ranked
            .iter_mut()
            .filter(|it| it.kind >= FindingKind::Slowdown)
        {
            let slow = Vec::from_iter(
                finding
                    .frames
                    .iter()
                    .filter_map(|&it| profile.timeline.frame(it)),
            );
            finding.throttling = throttling::throttling(profile, &slow, &ordinary);
        }
    }
    Findings {
        ranked,
        late_frames: late_frames.collect(),
        start_up: start_up.iter().map(|it| frames[it.0].number).collect(),
        start_up_time: start_up.iter().map(|it| it.1).sum::<f64>() as u64,
        typical_frame: typical.collect(),
        culprits: culprits::of_frames(&chosen),
        why_no_culprit: why_no_culprit(selected, explanation, &chosen, ordinary),
        compared: [chosen.len(), ordinary],
        frame_threads: selected.attribution().threads.clone(),
        ..Findings::default()
    }
}

fn why_no_culprit(
    selected: &Selected,
    explanation: &Explanation,
    chosen: &[Chosen],
    ordinary: usize,
) -> &'static str {
    let frames = &selected.profile.timeline.frames;
    let has_only_presents = frames.iter().all(|it| it.work.is_empty());
    let is_starved = |it: &Chosen| it.1.cause().part() == Part::Starved;
    let collects = |it: &Chosen| it.1.cause().activity == Activity::Collecting;
    if explanation.frames.is_empty() {
        "no frame was late"
    } else if selected.profile.is_of_dumps && selected.profile.samples.is_empty() {
        "without stack samples, causes name sections and no functions"
    } else if chosen.is_empty() {
        "no late frame was sampled and selected"
    } else if chosen.iter().all(is_starved) {
        "the late frames were starved of a CPU"
    } else if chosen.iter().all(collects) {
        "the late frames' time went to the garbage collector"
    } else if ordinary < MIN_SMOOTH_FRAMES {
        "there are too few ordinary frames to compare with; record for longer"
    } else if has_only_presents && selected.attribution().threads.is_empty() {
        "no thread keeps the frames' rhythm; name one with --frame-thread"
    } else {
        "no function stands out in the late frames; they may have waited, or had too few samples"
    }
}
