//! The frames, with the findings and the cause of each late one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_analysis::{Culprit, Finding, Kind, NO_STATES_HINT, Selected, Verdict};
use frameperf_profile::{Frame, Numbering, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::calls::Calls;
use super::columns::Columns;
use super::lines::Lines;
use super::stories::{Stories, StoryFacts};
use crate::annotations::longest;
use crate::escape::{plain, plain_lines};
use crate::finding_words::{finding_text, main_parts, moments, notes, part_text, places};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Jank {
    source: &'static str,
    total: u64,
    janky: u64,
    lost: u64,
    budget: u64,
    longest: u64,
    fps: Option<[f64; 2]>,
    typical: Option<u64>,
    notes: Vec<String>,
    findings: Vec<FindingFacts>,
    compared: [usize; 2],
    culprits: Vec<CulpritFacts>,
    why_no_culprit: &'static str,
    frames: BTreeMap<u32, JankyFrame>,
}

#[derive(Serialize)]
struct FindingFacts {
    text: String,
    part: &'static str,
    places: Vec<String>,
    moments: String,
    breakdown: Vec<String>,
    name: Option<u32>,
    /// Each line's index, with the time that the finding's frames spent there, the most first.
    lines: Vec<(usize, u64)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JankyFrame {
    cause: String,
    /// Each finding's index, with its late time in this frame.
    shares: Vec<(usize, u64)>,
    story: Option<StoryFacts>,
    android_causes: Vec<&'static str>,
    culprits: Vec<CulpritFacts>,
    verdict: Option<VerdictFacts>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CulpritFacts {
    name: Option<u32>,
    root: Option<u32>,
    function: String,
    thread: String,
    excess_ms: f64,
    interval_ms: [f64; 2],
    per_janky_ms: f64,
    per_smooth_ms: f64,
    frames: usize,
}

#[derive(Serialize)]
pub struct Verdicts {
    others: Vec<Other>,
    missing: Vec<String>,
}

#[derive(Serialize)]
struct Other {
    of: String,
    verdict: VerdictFacts,
}

#[derive(Serialize)]
struct VerdictFacts {
    kind: &'static str,
    headline: String,
    states: Vec<(&'static str, u64)>,
    details: Vec<String>,
}

pub struct Frames<'a> {
    selected: Selected<'a>,
    /// Those that reach into the selected time. Android's history can go back much further.
    shown: Vec<&'a Frame>,
    /// By the profile's frame.
    places: Vec<Option<usize>>,
}

impl<'a> Frames<'a> {
    pub fn new(selected: &Selected<'a>) -> Self {
        let mut shown = Vec::new();
        let places = selected.profile.timeline.frames.iter().map(|frame| {
            selected.overlaps(frame).then(|| {
                shown.push(frame);
                shown.len() - 1
            })
        });
        let places = places.collect();
        Self {
            places,
            shown,
            selected: selected.clone(),
        }
    }

    /// A span of time that also holds all of each frame.
    pub fn widen(&self, time: Range<Time>) -> Range<Time> {
        let frames = self.shown.iter();
        frames.fold(time, |time, it| {
            time.start.min(it.start)..time.end.max(it.end)
        })
    }

    /// Of the profile's frame with this index, if it is shown.
    pub fn place_of(&self, frame: usize) -> Option<usize> {
        self.places[frame]
    }

    /// By the profile's frame: a number that frames share if the page selects them together.
    pub fn kinds(&self) -> Vec<u32> {
        let mut findings_of: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
        for (index, finding) in self.selected.findings().ranked.iter().enumerate() {
            (finding.frames.iter()).for_each(|&it| findings_of.entry(it).or_default().push(index));
        }
        let mut kinds = Numbering::default();
        let kind = |frame: &Frame| {
            let findings = findings_of.get(&frame.number);
            kinds
                .insert_full((frame.is_janky, frame.is_exempt, findings))
                .0 as u32
        };
        self.selected
            .profile
            .timeline
            .frames
            .iter()
            .map(kind)
            .collect()
    }

    pub fn add_columns(&self, start: Time, columns: &mut Columns) {
        let frames = || self.shown.iter();
        columns.add_times("frame-start", start, frames().map(|it| it.start));
        let lengths = frames().map(|it| it.end - it.start);
        columns.add_values("frame-length", lengths);
        columns.add_values("frame-time", frames().map(|it| it.duration()));
        columns.add_values("frame-budget", frames().map(|it| it.budget));
        columns.add_values("frame-number", frames().map(|it| it.number.into()));
        let flags = frames().map(|it| {
            u64::from(it.is_janky) | u64::from(it.is_exempt) << 1 | u64::from(it.is_unfinished) << 2
        });
        columns.add_values("frame-flags", flags);
    }

    /// `None` without frames.
    pub fn jank(&self, calls: &Calls, lines: &mut Lines, mut stories: Stories) -> Option<Jank> {
        let profile = self.selected.profile;
        let timeline = &profile.timeline;
        if timeline.frames.is_empty() {
            return None;
        }
        let findings = self.selected.findings();
        let culprits = |list: &[Culprit]| list.iter().map(|it| self.culprit(it, calls)).collect();
        let mut shares: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for (index, finding) in findings.ranked.iter().enumerate() {
            for (&number, &late) in finding.frames.iter().zip(&finding.frame_times) {
                shares.entry(number).or_default().push((index, late));
            }
        }
        let hot_lines = self.hot_lines(calls, lines, &shares);
        let janky = self.shown.iter().filter_map(|frame| {
            let late = findings.on(frame)?;
            let about = JankyFrame {
                cause: late.cause.text(profile),
                shares: shares.remove(&frame.number).unwrap_or_default(),
                story: stories.take(frame),
                android_causes: frame.causes.iter().map(|it| it.name()).collect(),
                culprits: culprits(&late.culprits),
                verdict: late.verdict.as_ref().map(verdict),
            };
            Some((frame.number, about))
        });
        let statistics = self.selected.statistics();
        let typical_frame = main_parts(&findings.typical_frame).map(|it| part_text(profile, it));
        let notes = notes(findings).into_iter().chain(typical_frame);
        Some(Jank {
            source: timeline.source.name(),
            total: statistics.total,
            janky: statistics.janky,
            lost: timeline.lost_frames,
            budget: statistics.budget,
            longest: longest(&timeline.frames),
            fps: statistics.rate.map(|it| [it.average_fps, it.low_fps]),
            typical: statistics.exact_percentiles.get(&50).copied(),
            notes: notes.map(|it| plain(it.trim_start())).collect(),
            findings: findings
                .ranked
                .iter()
                .zip(hot_lines)
                .map(|(it, lines)| self.finding(it, calls, lines))
                .collect(),
            compared: findings.compared,
            culprits: culprits(&findings.culprits),
            why_no_culprit: findings.why_no_culprit,
            frames: janky.collect(),
        })
    }

    /// The verdicts that belong to no single frame, and what all verdicts lack.
    pub fn verdicts(&self) -> Verdicts {
        let findings = self.selected.findings();
        let others = findings.stuck_sections.iter().chain(&findings.selection);
        let others = others.map(|it| Other {
            of: plain(&it.subject),
            verdict: verdict(&it.verdict),
        });
        let missing = match findings.has_states {
            true => plain_lines(&findings.missing_evidence),
            false => vec![NO_STATES_HINT.to_owned()],
        };
        Verdicts {
            others: others.collect(),
            missing,
        }
    }

    /// For each finding, where its function spent its frames' time. A library's function is placed
    /// by its caller's lines.
    fn hot_lines(
        &self,
        calls: &Calls,
        lines: &mut Lines,
        shares: &BTreeMap<u32, Vec<(usize, u64)>>,
    ) -> Vec<Vec<(usize, u64)>> {
        let (selected, frames) = (
            self.selected.of_leading_event(),
            &self.selected.profile.timeline.frames,
        );
        let names = Vec::from_iter(selected.findings().ranked.iter().map(|finding| {
            let site = finding.cause.site.filter(|it| it.line.is_some())?;
            calls.name_of(if site.is_line_the_callers {
                site.caller?
            } else {
                site.function
            })
        }));
        let mut sums = vec![FxHashMap::<usize, u64>::default(); names.len()];
        for (index, sample) in selected.indices().zip(selected.samples()) {
            let frame = selected
                .frame_of(index)
                .filter(|_| !selected.is_idle(index));
            let findings = frame.and_then(|it| shares.get(&frames[it].number));
            for &(finding, _) in findings.into_iter().flatten() {
                if let Some(line) =
                    names[finding].and_then(|it| lines.in_function(sample.stack, it))
                {
                    *sums[finding].entry(line).or_default() += sample.weight;
                }
            }
        }
        let in_order = |sums: FxHashMap<_, _>| {
            let mut sums = Vec::from_iter(sums);
            sums.sort_by_key(|&(line, time)| (Reverse(time), line));
            sums
        };
        sums.into_iter().map(in_order).collect()
    }

    fn finding(&self, it: &Finding, calls: &Calls, hot: Vec<(usize, u64)>) -> FindingFacts {
        let profile = self.selected.profile;
        let parts = main_parts(&it.breakdown).map(|part| part_text(profile, part));
        FindingFacts {
            text: plain(&finding_text(profile, it)),
            places: plain_lines(&places(profile, it)),
            moments: moments(&self.selected, it),
            breakdown: parts.map(|it| plain(it.trim_start())).collect(),
            part: it.cause.name(),
            name: (it.cause.function.or(it.cause.site.map(|it| it.function)))
                .and_then(|it| calls.name_of(it)),
            lines: hot,
        }
    }

    fn culprit(&self, it: &Culprit, calls: &Calls) -> CulpritFacts {
        let profile = self.selected.profile;
        CulpritFacts {
            name: calls.name_of(it.function),
            root: calls.root_of(it.thread),
            function: plain(profile.functions[it.function].name()),
            thread: plain(&profile.threads[it.thread].name),
            excess_ms: it.excess_ms,
            interval_ms: [it.interval_ms.low, it.interval_ms.high],
            per_janky_ms: it.ms_per_janky_frame,
            per_smooth_ms: it.ms_per_smooth_frame,
            frames: it.frames,
        }
    }
}

fn verdict(it: &Verdict) -> VerdictFacts {
    let parts = it.times.parts().into_iter().filter(|(_, time)| *time > 0);
    let part = |(kind, time): (Kind, u64)| (kind.state_name(), time);
    VerdictFacts {
        kind: it.kind.name(),
        headline: it.headline(),
        states: parts.map(part).collect(),
        details: it.details(),
    }
}
