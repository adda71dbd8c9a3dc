//! What reports and flame graphs say about a recording's frames.

use std::sync::OnceLock;

use frameperf_frames::{Frame, Statistics};

use super::aggregate::Weight;
use crate::jank::{Culprit, Jank, MIN_SMOOTH_FRAMES};
use crate::profile::Profile;
use crate::{Selected, Verdicts};

const CULPRITS_LISTED: usize = 3;

pub struct Annotations<'a> {
    profile: &'a Profile,
    statistics: Statistics,
    excess: Excess<'a>,
    selected: Selected<'a>,
    verdicts: OnceLock<Option<Verdicts<'a>>>,
    /// Whether the samples are of both janky and smooth frames.
    is_comparison: bool,
}

impl<'a> Annotations<'a> {
    /// `None` without frames. The samples must be of one event.
    pub fn of(selected: &Selected<'a>) -> Option<Self> {
        let profile = selected.profile;
        let jank = Jank::of(selected)?;
        Some(Self {
            // Against nothing, as under `--frames janky`, steady work would all look like excess.
            is_comparison: selected.chosen_frames().is_none()
                && jank.janky_frames().len() > 0
                && jank.smooth_frame_count() >= MIN_SMOOTH_FRAMES,
            profile,
            statistics: profile.timeline.statistics(),
            excess: Excess::new(jank, selected),
            selected: selected.clone(),
            verdicts: OnceLock::new(),
        })
    }

    pub fn excess(&self) -> Option<&Excess<'a>> {
        self.is_comparison.then_some(&self.excess)
    }

    pub fn jank(&self) -> &Jank<'a> {
        &self.excess.jank
    }

    pub fn frames(&self) -> &'a [Frame] {
        &self.profile.timeline.frames
    }

    /// The median budget.
    pub fn budget(&self) -> u64 {
        self.statistics.budget
    }

    pub fn longest(&self) -> u64 {
        let judged = self.frames().iter().filter(|frame| !frame.is_exempt);
        judged.map(Frame::duration).max().unwrap_or(0)
    }

    /// The whole recording's frames, whatever is selected.
    pub fn summary(&self) -> String {
        format!(
            "{} of {} frames janky ({:.2}%), budget {}, longest {}",
            self.statistics.janky,
            self.statistics.total,
            self.statistics.janky_percent(),
            milliseconds(self.budget() as f64),
            milliseconds(self.longest() as f64),
        )
    }

    /// The lines above a report's table.
    pub fn headings(&self) -> Vec<String> {
        let mut lines = vec![format!("Frames: {}", self.summary())];
        let culprits = self.culprits();
        let listed = culprits.iter().take(CULPRITS_LISTED);
        lines.extend(listed.map(|culprit| format!("Culprit: {}", self.describe(culprit))));
        if culprits.is_empty() {
            lines.push(format!("Culprit: none, {}", self.why_no_culprit()));
        }
        lines
    }

    /// Who is most to blame in the whole run.
    pub fn verdict(&self) -> String {
        match self.culprits().first() {
            Some(culprit) => format!("Top culprit: {}", self.name(culprit)),
            None => format!("No culprit: {}", self.why_no_culprit()),
        }
    }

    /// Why one janky frame was late, as far as thread states tell, and who is most to blame.
    pub fn verdict_on(&self, frame: &Frame) -> String {
        let verdicts = self.verdicts.get_or_init(|| Verdicts::of(&self.selected));
        let verdict = verdicts.as_ref().map(|it| it.of_frame(frame));
        let culprits = self.excess.jank.culprits_of(frame);
        match (verdict, culprits.first().map(|it| self.describe(it))) {
            (Some(verdict), Some(culprit)) => format!("Verdict: {verdict}. Culprit: {culprit}"),
            (Some(verdict), None) => format!("Verdict: {verdict}"),
            (None, Some(culprit)) => format!("Culprit: {culprit}"),
            (None, None) => "Too little evidence for a culprit".to_owned(),
        }
    }

    fn culprits(&self) -> Vec<Culprit> {
        self.excess.jank.culprits()
    }

    pub fn why_no_culprit(&self) -> &'static str {
        if self.statistics.janky == 0 {
            "no frame was janky"
        } else if self.excess.jank.smooth_frame_count() < MIN_SMOOTH_FRAMES {
            "too few smooth frames to compare with"
        } else {
            "too little evidence"
        }
    }

    fn name(&self, culprit: &Culprit) -> &str {
        self.profile.functions[culprit.function].name()
    }

    fn describe(&self, culprit: &Culprit) -> String {
        format!(
            "{} on {}, +{} (95% interval {:.1} to {:.1})",
            self.name(culprit),
            self.profile.threads[culprit.thread].name,
            milliseconds(culprit.excess_ms * 1e6),
            culprit.interval_ms.low,
            culprit.interval_ms.high,
        )
    }
}

/// Judges the time that any set of samples took in janky frames beyond smooth ones.
pub struct Excess<'a> {
    jank: Jank<'a>,
    /// 1 for an event that counts time.
    nanoseconds_per_event: f64,
}

impl<'a> Excess<'a> {
    fn new(jank: Jank<'a>, selected: &Selected) -> Self {
        let (mut nanoseconds, mut events) = (0.0, 0.0);
        for index in selected.indices_with_any_leaf() {
            let excess = jank.excess_of(index);
            if excess > 0.0 {
                nanoseconds += excess;
                events += selected.profile.samples.get(index).weight as f64;
            }
        }
        Self {
            jank,
            nanoseconds_per_event: nanoseconds / f64::max(events, 1.0),
        }
    }

    /// In nanoseconds, if it is more than sampling error explains.
    pub fn significant(&self, weight: Weight) -> Option<f64> {
        let moments = weight.moments;
        let is_significant = (self.jank).is_significant(moments.excess, moments.excess_squares);
        (moments.excess > 0.0 && is_significant).then_some(moments.excess)
    }

    /// How much of these samples' time is significant excess, from 0 to 1.
    pub fn part_of(&self, weight: Weight) -> Option<f64> {
        let time = weight.events as f64 * self.nanoseconds_per_event;
        self.significant(weight).map(|excess| excess / time)
    }

    /// A significant excess, for people.
    pub fn text(&self, weight: Weight, with_margin: bool) -> Option<String> {
        let excess = self.significant(weight)?;
        Some(if with_margin {
            let margin = milliseconds(weight.moments.excess_margin());
            format!("+{:.1} \u{b1} {margin}", excess / 1e6)
        } else {
            format!("+{}", milliseconds(excess))
        })
    }
}

/// Samples as [`CallTree::with_moments`](super::aggregate::CallTree::with_moments) takes them.
pub fn weighed_samples<'a>(
    indices: impl Iterator<Item = usize> + 'a,
    excess: Option<&'a Excess>,
    confidence: bool,
) -> impl Iterator<Item = (usize, Option<f64>)> + 'a {
    indices.map(move |index| {
        let excess = excess.map(|excess| excess.jank.excess_of(index));
        (index, excess.or(confidence.then_some(0.0)))
    })
}

pub fn milliseconds(nanoseconds: f64) -> String {
    format!("{:.1} ms", nanoseconds / 1e6)
}
