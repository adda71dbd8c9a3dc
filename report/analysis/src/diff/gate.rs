//! Limits on growth, for a user's CI.

use std::str::FromStr;

use frameperf_frames::section_stem;

use self::Verdict::{Doubtful, Failed, Passed};
use super::change::{Change, Found};
use super::comparison::Diff;
use super::frame_figures::FrameFigure;
use super::names;

/// Growth of this many times the limit is far past it.
const FAR: f64 = 2.0;

/// `[WHAT=]LIMIT`.
#[derive(Debug, Clone)]
pub struct Gate {
    subject: Subject,
    limit: f64,
    is_percent: bool,
}

#[derive(Debug, Clone)]
enum Subject {
    Total,
    Function(String),
    Section(String),
    Frames(FrameFigure),
    Late,
}

impl Subject {
    /// With its remedy.
    fn what_hides_growth(&self) -> (&'static str, &'static str) {
        match self {
            Self::Total | Self::Function(_) => ("missing samples or callers", "record again"),
            Self::Frames(FrameFigure::Janky) => (
                "frames at a slower pace, which were judged by a longer budget,",
                "--fps sets one budget for all",
            ),
            _ => (
                "a frame that was not seen whole",
                "record again, or widen --time",
            ),
        }
    }
}

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passed,
    /// The limit may be exceeded, but noise or missing data keeps the recordings from showing it.
    Doubtful,
    Failed,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Doubtful => "doubtful",
            Self::Failed => "failed",
        }
    }

    /// `None` if there are no gates.
    pub fn worst(outcomes: &[Outcome]) -> Option<Self> {
        outcomes.iter().map(|outcome| outcome.verdict).max()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What was found, in words.
    pub text: String,
}

impl FromStr for Gate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (subject, limit) = text.rsplit_once('=').unwrap_or(("total", text));
        let figure = FrameFigure::ALL.into_iter().find(|it| it.name() == subject);
        let subject = match (figure, subject.split_once(':')) {
            (Some(figure), _) => Subject::Frames(figure),
            (_, Some(("function", name))) => Subject::Function(names::function(name).to_owned()),
            (_, Some(("section", name))) => Subject::Section(name.to_owned()),
            _ if subject == "total" => Subject::Total,
            _ if subject == "late" => Subject::Late,
            _ => {
                return Err("before the =, write total, function:NAME, section:NAME, \
                    janky, mean, p50, p90, p95, p99, longest or late");
            }
        };
        let is_janky = figure == Some(FrameFigure::Janky);
        let absolute = limit.strip_suffix(if is_janky { "pt" } else { "ms" });
        let number = absolute
            .or(limit.strip_suffix('%'))
            .unwrap_or(limit)
            .parse();
        match number {
            Ok(limit) if (0.0..f64::INFINITY).contains(&limit) => Ok(Self {
                subject,
                limit,
                is_percent: absolute.is_none(),
            }),
            _ if is_janky => Err("write a limit such as 50%, or 2pt for percentage points"),
            _ => Err("write a limit such as 5% or 20ms"),
        }
    }
}

impl Gate {
    /// Fails if there is nothing to check, so that a typing error cannot pass for ever.
    pub fn check(&self, diff: &Diff) -> Result<Outcome, String> {
        let (name, change, is_real) = self.find(diff)?;
        let unit = match self.subject {
            Subject::Frames(FrameFigure::Janky) => "points",
            Subject::Frames(_) | Subject::Section(_) | Subject::Late => "ms",
            _ if self.is_percent || diff.event.counts_time => diff.unit(),
            _ => {
                return Err(format!(
                    "{} is not a time; write the limit in %",
                    diff.unit()
                ));
            }
        };
        let (allowed, limit) = match self.is_percent {
            true => (
                change.before * self.limit / 100.0,
                format!("{}%", self.limit),
            ),
            false => (self.limit, format!("{} {unit}", self.limit)),
        };
        let percent = change.percent().map(|it| format!(" ({it:+.1}%)"));
        let found = format!(
            "{name} changed by {:+.2} {unit}{}",
            change.difference(),
            percent.unwrap_or_default()
        );
        let noise = format!("\u{b1}{:.2} {unit}", change.noise());
        let growth = change.difference();
        let [least, most] = change.bounds();
        let [open_before, open_after] = change.open_ends;
        let is_sampled = matches!(self.subject, Subject::Total | Subject::Function(_));
        let whole = &diff.recording;
        let is_made_up = is_sampled && least <= allowed && rules_out(whole, growth, allowed);
        let may_be_hidden = most > allowed && (!is_sampled || room_to_hide(whole) > allowed);

        let (within, above) = (
            format!("within the limit of {limit}"),
            format!("above the limit of {limit}"),
        );
        let passed = |reason: String| match &diff.doubt {
            Some(doubt) => (Doubtful, format!("{within}, but {doubt}")),
            None => (Passed, reason),
        };
        let (verdict, reason) = if growth <= allowed {
            if let Some(cause) = open_after {
                (Doubtful, format!("{within} so far, but {cause}"))
            } else if may_be_hidden {
                let (cause, remedy) = self.subject.what_hides_growth();
                let worst = format!("{cause} could make that {most:+.2} {unit}");
                (Doubtful, format!("but {worst}, {above}; {remedy}"))
            } else {
                passed(format!("{within}; the noise is {noise}"))
            }
        } else if is_real || (change.is_leap && least > FAR * allowed) {
            let caveat = match diff.has_repeats() {
                true => "",
                false => "; with one run a side, that may be the machine's doing",
            };
            (Failed, format!("{above}{caveat}"))
        } else if is_made_up {
            passed(format!(
                "which missing samples or callers account for: the whole recording changed by {:+.2} {unit}, {within}",
                whole.difference()
            ))
        } else if let Some(cause) = open_before {
            (Doubtful, format!("{above}, but before, {cause}"))
        } else {
            let remedy = "record more runs, or raise the limit";
            let reason = format!("{above} but within the noise of {noise}; {remedy}");
            (Doubtful, reason)
        };
        Ok(Outcome {
            verdict,
            text: format!("{found}, {reason}"),
        })
    }

    /// The subject's name and change, and whether it really grew.
    fn find(&self, diff: &Diff) -> Result<(String, Change, bool), String> {
        let grew = |it: &Change| it.found == Found::More;
        let plain = |name: String, change: Change| (name, change, change.is_real());
        let no_frames = || "no frames were compared".to_owned();
        match &self.subject {
            Subject::Total | Subject::Function(_) if !diff.has_samples => Err(
                "dumps have no samples; limit frames or a section, as in p99=5ms or janky=2pt"
                    .to_owned(),
            ),
            Subject::Late => (diff.late.ok_or_else(no_frames))
                .map(|it| plain("frames' late time".to_owned(), it)),
            Subject::Total => Ok(match main_cause(diff).filter(|_| !grew(&diff.total)) {
                Some(name) => (format!("the total, through {name},"), diff.total, true),
                None => plain("the total".to_owned(), diff.total),
            }),
            Subject::Function(name) => {
                let named = diff.functions.iter().filter(|it| it.name == *name);
                let found = named.map(|it| (it, it.children.unwrap_or(it.own)));
                let found = found.max_by(|a, b| a.1.difference().total_cmp(&b.1.difference()));
                let (function, change) = found.ok_or_else(|| {
                    format!("neither side has samples in a function named '{name}'")
                })?;
                Ok((
                    name.clone(),
                    change,
                    change.is_real() || grew(&function.own),
                ))
            }
            Subject::Section(name) => (diff.gated_sections.iter().find(|it| it.name == *name))
                .map(|it| plain(format!("section {name}"), it.time))
                .ok_or_else(|| no_section(name)),
            Subject::Frames(figure) => (diff.frames.iter().find(|it| it.0 == *figure))
                .map(|it| plain(format!("frames' {}", figure.name()), it.1))
                .ok_or_else(no_frames),
        }
    }
}

fn no_section(name: &str) -> String {
    match section_stem(name) {
        stem if stem == name => format!("no section named '{name}' was compared"),
        stem => format!(
            "sections that differ only by an id are one; limit section:{stem}, and pick '{name}' with --section"
        ),
    }
}

/// Lost samples and cut stacks still count in the `whole` recording. If that is within the limit
/// and clearly lacks a part's `growth`, the part only looks larger because of what is missing.
fn rules_out(whole: &Change, growth: f64, allowed: f64) -> bool {
    let [_, most] = whole.bounds();
    most <= allowed && most + whole.noise() / 2.0 < growth
}

/// How much growth missing data can hide: the `whole` recording's real growth, and what even that
/// does not count.
fn room_to_hide(whole: &Change) -> f64 {
    let [_, most] = whole.bounds();
    match whole.found {
        Found::More => most,
        _ => most - whole.difference(),
    }
}

/// The function whose real growth explains most of the total's, which may itself be within noise.
/// Real savings are subtracted first, so that a renamed function does not count.
fn main_cause(diff: &Diff) -> Option<&str> {
    let fallen = diff
        .functions
        .iter()
        .filter(|it| it.own.found == Found::Less);
    let saved: f64 = fallen.map(|it| -it.own.difference()).sum();
    let explains = |it: &Change| {
        it.found == Found::More
            && it.difference() - saved > it.noise().max(diff.total.difference() / 2.0)
    };
    let mut functions = diff.functions.iter();
    let cause = functions.find(|it| it.children.iter().chain([&it.own]).any(explains))?;
    Some(&cause.name)
}
