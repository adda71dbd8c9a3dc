//! Limits on one run's frames, which need no baseline.

use std::str::FromStr;

use frameperf_frames::Frame;

use super::frame_figures::FrameFigure;
use super::frame_times::{FrameTimes, is_chosen, why_no_frames};
use super::gate::{Outcome, Verdict};
use super::sum::MS;
use crate::select::Selected;

/// Keeps a figure that equals its limit from exceeding it by a rounding error.
const ROUNDING: f64 = 1e-9;

/// `WHAT=LIMIT`.
#[derive(Debug, Clone)]
pub struct Limit {
    /// `None` for the findings' late time.
    figure: Option<FrameFigure>,
    most: f64,
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (subject, limit) = text.split_once('=').unwrap_or((text, ""));
        let figure = FrameFigure::ALL.into_iter().find(|it| it.name() == subject);
        let (unit, largest, advice) = match figure {
            None if subject != "late" => {
                return Err(
                    "write WHAT=LIMIT, where WHAT is janky, mean, p50, p90, p95, p99, \
                    longest or late",
                );
            }
            Some(FrameFigure::Janky) => ("%", 100.0, "write a share of the frames, such as 2%"),
            _ => ("ms", f64::MAX, "write a limit such as 20ms"),
        };
        let most = limit.strip_suffix(unit).and_then(|it| it.parse().ok());
        let most = most.filter(|it| (0.0..=largest).contains(it));
        Ok(Self {
            figure,
            most: most.ok_or(advice)?,
        })
    }
}

impl Limit {
    /// Fails if there is no frame to check.
    pub fn check(&self, selected: &Selected) -> Result<Outcome, String> {
        let times = FrameTimes::of(selected);
        if times.frames.is_empty() {
            return Err(why_no_frames(selected));
        }
        let (name, value) = match self.figure {
            Some(figure) => (figure.name(), figure.read(&times.frames).value),
            None => {
                let findings = selected.findings().ranked.iter();
                let late = findings.fold(0.0, |sum, it| sum + it.late as f64);
                ("late time".to_owned(), late / MS)
            }
        };
        let unit = match self.figure {
            Some(FrameFigure::Janky) => "%",
            _ => " ms",
        };
        let limit = format!("the limit of {}{unit}", self.most);
        let (verdict, reason) = if value > self.most + ROUNDING {
            (Verdict::Failed, format!("above {limit}"))
        } else if let Some(doubt) = self.doubt(selected, &times, value) {
            (Verdict::Doubtful, format!("within {limit}, but {doubt}"))
        } else {
            (Verdict::Passed, format!("within {limit}"))
        };
        let frames = match times.frames.len() {
            1 => "1 frame".to_owned(),
            count => format!("{count} frames"),
        };
        Ok(Outcome {
            verdict,
            text: format!("frames' {name} is {value:.2}{unit} over {frames}, {reason}"),
        })
    }

    /// What may hide that a `value` within the limit is really above it.
    fn doubt(&self, selected: &Selected, times: &FrameTimes, value: f64) -> Option<String> {
        if let Some(doubt) = times.doubt() {
            return Some(doubt);
        } else if times.missing.is_any {
            return Some("some frames were lost or fell in a gap; record or dump again".to_owned());
        } else if selected.profile.timeline.left_out > 0 {
            return Some("some rows of the framestats could not be timed; dump again".to_owned());
        }
        let is_open = times.frames.iter().any(|it| it.is_unfinished);
        match self.figure {
            None | Some(FrameFigure::Longest | FrameFigure::Mean) if is_open => {
                Some("a late frame was unfinished when the run ended; record for longer".to_owned())
            }
            Some(FrameFigure::Longest) if times.longest_left_out > self.most => Some(format!(
                "a frame that crosses the edge of --time has {:.2} ms inside it; move that edge",
                times.longest_left_out
            )),
            None => {
                let late = late_outside_recording(selected);
                (value + late > self.most + ROUNDING).then(|| {
                    format!(
                        "frames from before or after the samples were late by {late:.2} ms more; \
                         record for as long as the frames last"
                    )
                })
            }
            _ => None,
        }
    }
}

/// Findings are of the recorded time, and a joined dump may reach beyond that.
fn late_outside_recording(selected: &Selected) -> f64 {
    let (recorded, wanted) = (selected.time_span(), selected.time_limits());
    let is_outside = |frame: &&Frame| {
        (frame.end <= recorded.start || recorded.end <= frame.start)
            && wanted.contains(&frame.start)
            && is_chosen(selected, frame)
    };
    let frames = selected.profile.timeline.frames.iter();
    let late = frames.filter(|it| it.is_janky).filter(is_outside);
    late.map(|it| it.duration().saturating_sub(it.budget) as f64 / MS)
        .sum()
}
