//! What reports, flame graphs and the terminal browser say about a recording's frames.

use frameperf_analysis::aggregate::Weight;
use frameperf_analysis::{Culprit, Excess, Findings, Selected};
use frameperf_frames::Statistics;
use frameperf_profile::Frame;

use crate::escape::printable;
use crate::finding_words::finding_text;
use crate::styled::Palette;

/// How many findings, and how many culprits, stand above a report's table.
const LISTED: usize = 3;

pub struct Annotations<'a> {
    selected: Selected<'a>,
    statistics: Statistics,
    excess: Option<Excess>,
}

impl<'a> Annotations<'a> {
    /// `None` without frames. The samples must be of one event.
    pub fn of(selected: &Selected<'a>) -> Option<Self> {
        let timeline = &selected.profile.timeline;
        (!timeline.frames.is_empty()).then(|| Self {
            statistics: timeline.statistics(),
            excess: Excess::of(selected),
            selected: selected.clone(),
        })
    }

    pub fn excess(&self) -> Option<&Excess> {
        self.excess.as_ref()
    }

    pub fn frames(&self) -> &'a [Frame] {
        &self.selected.profile.timeline.frames
    }

    /// The median budget.
    pub fn budget(&self) -> u64 {
        self.statistics.budget
    }

    /// The whole recording's frames, whatever is selected.
    pub fn summary(&self) -> String {
        self.styled_summary(Palette::Plain)
    }

    fn styled_summary(&self, palette: Palette) -> String {
        format!(
            "{} of {} frames janky ({}), budget {}, longest {}",
            self.statistics.janky,
            self.statistics.total,
            palette.percent(self.statistics.janky_percent()),
            milliseconds(self.budget() as f64),
            milliseconds(longest(self.frames()) as f64),
        )
    }

    /// The lines above a report's table.
    pub fn headings(&self, palette: Palette) -> Vec<String> {
        let (profile, findings) = (self.selected.profile, self.findings());
        let mut lines = vec![format!("Frames: {}", self.styled_summary(palette))];
        lines.extend(findings.ranked.iter().take(LISTED).map(|it| {
            let frames = match it.frames[..] {
                [number] => format!("frame {number}"),
                _ => format!("{} frames", it.frames.len()),
            };
            let late = palette.jank(milliseconds(it.late as f64));
            format!(
                "Cause: {}; {frames}, {late} late",
                printable(&finding_text(profile, it))
            )
        }));
        let culprits = findings.culprits.iter().take(LISTED);
        lines.extend(
            culprits.map(|culprit| format!("Culprit: {}", self.describe(culprit, palette))),
        );
        if findings.culprits.is_empty() {
            lines.push(format!("Culprit: none, {}", findings.why_no_culprit));
        }
        lines
    }

    /// The cause of the most late time.
    pub fn top_cause(&self) -> String {
        match self.findings().ranked.first() {
            Some(finding) => format!(
                "Top cause: {}",
                finding_text(self.selected.profile, finding)
            ),
            None if self.findings().late_frames.is_empty() => "No frame was late".to_owned(),
            None => "No late frame is selected".to_owned(),
        }
    }

    /// Why a frame was late, if it was and it lies in the selected time.
    pub fn cause_of(&self, frame: &Frame) -> Option<String> {
        let late = self.findings().on(frame)?;
        let mut parts = vec![format!("Cause: {}", late.cause.text(self.selected.profile))];
        parts.extend(
            late.verdict
                .iter()
                .map(|it| format!("Verdict: {}", it.headline())),
        );
        parts.extend(
            late.culprits
                .first()
                .map(|it| format!("Culprit: {}", self.describe(it, Palette::Plain))),
        );
        Some(parts.join(". "))
    }

    fn findings(&self) -> &Findings {
        self.selected.findings()
    }

    fn describe(&self, culprit: &Culprit, palette: Palette) -> String {
        let profile = self.selected.profile;
        format!(
            "{} on {}, {} (95% interval {:.1} to {:.1})",
            printable(profile.functions[culprit.function].name()),
            printable(&profile.threads[culprit.thread].name),
            palette.jank(format!("+{:.1} ms", culprit.excess_ms)),
            culprit.interval_ms.low,
            culprit.interval_ms.high,
        )
    }
}

/// The verdict on the selected sections, frames or time, and what it could not see.
pub fn stretch_lines(selected: &Selected) -> Vec<String> {
    let Some(judged) = selected.stretch_verdict() else {
        return Vec::new();
    };
    let missing = selected
        .findings()
        .missing_evidence
        .iter()
        .map(|it| format!("Missing evidence: {it}"));
    judged
        .verdict
        .lines(&judged.subject)
        .into_iter()
        .chain(missing)
        .collect()
}

/// The time of the longest frame that was judged.
pub fn longest(frames: &[Frame]) -> u64 {
    let judged = frames.iter().filter(|frame| !frame.is_exempt);
    judged.map(Frame::duration).max().unwrap_or(0)
}

/// A significant excess, for people.
pub fn excess_text(excess: &Excess, weight: Weight, with_margin: bool) -> Option<String> {
    let excess = excess.significant(weight)?;
    Some(if with_margin {
        let margin = milliseconds(weight.moments.excess_margin());
        format!("+{:.1} \u{b1} {margin}", excess / 1e6)
    } else {
        format!("+{}", milliseconds(excess))
    })
}

pub fn milliseconds(nanoseconds: f64) -> String {
    format!("{:.1} ms", nanoseconds / 1e6)
}
