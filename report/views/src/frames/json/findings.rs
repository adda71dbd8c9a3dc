//! The JSON of findings, culprits and verdicts.

use std::collections::BTreeMap;

use frameperf_analysis::{self as analysis, Findings, Judged, Kind, LateFrame, Part, Selected};
use frameperf_profile::{Frame, Profile};
use serde::Serialize;

use crate::frames::timing_hint;
use crate::units::milliseconds;

#[derive(Serialize)]
pub struct Causes<'a> {
    findings: Vec<Finding<'a>>,
    late_ms: f64,
    start_up_frames: &'a [u32],
    typical_frame: Vec<Item<'a>>,
    culprits: Vec<Culprit<'a>>,
    frame_culprits: Vec<FrameCulprits<'a>>,
    frame_threads: Vec<FrameThread<'a>>,
}

#[derive(Serialize)]
struct Finding<'a> {
    kind: &'static str,
    #[serde(flatten)]
    cause: Cause<'a>,
    threads: &'a [String],
    frames: &'a [u32],
    late_ms: f64,
    parts_ms: BTreeMap<&'static str, f64>,
    worst_frame: u32,
    possible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_functions: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    throttling: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    breakdown: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Cause<'a> {
    cause: &'static str,
    function: Option<&'a str>,
    section: Option<&'a str>,
    text: String,
    library: Option<&'a str>,
    caller: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    awaited_thread: Option<&'a str>,
    inferred: bool,
}

/// A part of a typical frame.
#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    cause: Cause<'a>,
    ms: f64,
}

fn cause<'a>(profile: &'a Profile, it: &'a analysis::Cause) -> Cause<'a> {
    let function = it.function.map(|it| &profile.functions[it]);
    let line = it.site.and_then(|it| it.line);
    Cause {
        cause: it.name(),
        function: function.map(|it| it.name()),
        section: it.section.as_deref(),
        text: it.text(profile),
        library: function.map(|it| profile.libraries[it.library].path.as_str()),
        caller: it
            .site
            .and_then(|it| Some(profile.functions[it.caller?].name())),
        file: line.map(|it| profile.source_files[it.file].as_str()),
        line: line.map(|it| it.line),
        awaited_thread: it.awaited.as_ref().map(|it| it.thread.as_str()),
        inferred: it.awaited.as_ref().is_some_and(|it| it.is_inferred),
    }
}

fn breakdown<'a>(profile: &'a Profile, items: &'a [(analysis::Cause, u64)]) -> Vec<Item<'a>> {
    let item = |(it, time): &'a (_, u64)| Item {
        cause: cause(profile, it),
        ms: milliseconds(*time),
    };
    items.iter().map(item).collect()
}

#[derive(Serialize)]
struct Culprit<'a> {
    function: &'a str,
    library: &'a str,
    thread: &'a str,
    tid: u32,
    frames: usize,
    excess_ms: f64,
    interval_ms: [f64; 2],
    ms_per_janky_frame: f64,
    ms_per_smooth_frame: f64,
}

#[derive(Serialize)]
struct FrameCulprits<'a> {
    number: u32,
    ms: f64,
    culprits: Vec<Culprit<'a>>,
}

#[derive(Serialize)]
struct FrameThread<'a> {
    name: &'a str,
    tid: u32,
    inferred: bool,
    lag_frames: Option<f64>,
    lag_inferred: bool,
}

impl<'a> Causes<'a> {
    pub fn of(selected: &'a Selected<'a>, worst: &[(&Frame, &LateFrame)]) -> Self {
        let (profile, found) = (selected.profile, selected.findings());
        let findings = found.ranked.iter().map(|it| Finding {
            kind: it.kind.name(),
            cause: cause(profile, &it.cause),
            threads: &it.threads,
            frames: &it.frames,
            late_ms: milliseconds(it.late),
            parts_ms: Part::ALL
                .map(Part::name)
                .into_iter()
                .zip(it.parts.map(milliseconds))
                .collect(),
            worst_frame: it.worst_frame(),
            possible: it.is_possible,
            time_functions: timing_hint::pattern(profile, it),
            throttling: &it.throttling,
            breakdown: breakdown(profile, &it.breakdown),
        });
        let frame_culprits = worst.iter().map(|(frame, late)| FrameCulprits {
            number: frame.number,
            ms: milliseconds(frame.duration()),
            culprits: culprits(profile, &late.culprits),
        });
        let frame_threads = found.frame_threads.iter().map(|it| FrameThread {
            name: &profile.threads[it.thread].name,
            tid: profile.threads[it.thread].tid.0,
            inferred: !it.is_chosen,
            lag_frames: it.lag,
            lag_inferred: !it.is_lag_chosen,
        });
        Self {
            findings: findings.collect(),
            late_ms: found.ranked.iter().map(|it| milliseconds(it.late)).sum(),
            start_up_frames: &found.start_up,
            typical_frame: breakdown(profile, &found.typical_frame),
            culprits: culprits(profile, &found.culprits),
            frame_culprits: frame_culprits.collect(),
            frame_threads: frame_threads.collect(),
        }
    }
}

fn culprits<'a>(profile: &'a Profile, list: &[analysis::Culprit]) -> Vec<Culprit<'a>> {
    let culprit = |it: &analysis::Culprit| {
        let (function, thread) = (&profile.functions[it.function], &profile.threads[it.thread]);
        Culprit {
            function: function.name(),
            library: &profile.libraries[function.library].path,
            thread: &thread.name,
            tid: thread.tid.0,
            frames: it.frames,
            excess_ms: it.excess_ms,
            interval_ms: [it.interval_ms.low, it.interval_ms.high],
            ms_per_janky_frame: it.ms_per_janky_frame,
            ms_per_smooth_frame: it.ms_per_smooth_frame,
        }
    };
    list.iter().map(culprit).collect()
}

#[derive(Serialize)]
pub struct Verdicts<'a> {
    verdicts: Vec<VerdictCount>,
    frame_verdicts: Vec<Verdict<'a>>,
    selection_verdict: Option<Verdict<'a>>,
    stuck_sections: Vec<Verdict<'a>>,
    missing_evidence: &'a [String],
}

#[derive(Serialize)]
struct VerdictCount {
    verdict: &'static str,
    frames: usize,
    ms: f64,
}

/// What a verdict is about, under one key or the other.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Subject<'a> {
    Number(u32),
    Of(&'a str),
}

#[derive(Serialize)]
struct Verdict<'a> {
    #[serde(flatten)]
    subject: Subject<'a>,
    verdict: &'static str,
    ms: f64,
    is_excess: bool,
    last_state: Option<&'static str>,
    thread: &'a str,
    running_ms: f64,
    runnable_ms: f64,
    blocked_ms: f64,
    display_ms: f64,
    unknown_ms: f64,
    kernel_ms: f64,
    kernel_inferred: bool,
    without_wake_up_ms: f64,
    functions: Vec<Code<'a>>,
    waits: Vec<Wait<'a>>,
    rivals: Vec<Other<'a>>,
    slower_core: Option<Speed>,
    lower_frequency_khz: Option<Speed>,
}

#[derive(Serialize)]
struct Speed {
    here: f64,
    smooth: f64,
}

#[derive(Serialize)]
struct Wait<'a> {
    ms: f64,
    name: Option<&'a str>,
    place: Option<Code<'a>>,
    owner: Option<Other<'a>>,
    waker: Option<Other<'a>>,
    woken_by_interrupt: bool,
    inferred_thread: Option<Other<'a>>,
}

#[derive(Serialize)]
struct Other<'a> {
    tid: u32,
    namesakes: usize,
    thread: Option<&'a str>,
    running_ms: f64,
    functions: Vec<Code<'a>>,
}

#[derive(Serialize)]
struct Code<'a> {
    function: &'a str,
    caller: Option<&'a str>,
    ms: f64,
}

impl<'a> Verdicts<'a> {
    /// `None` without thread states.
    pub fn of(findings: &'a Findings) -> Option<Self> {
        let counts = findings.verdict_counts().into_iter();
        let counts = counts.map(|(kind, frames, time)| VerdictCount {
            verdict: kind.name(),
            frames,
            ms: milliseconds(time),
        });
        let frames = findings.chosen_frames();
        let frames =
            frames.filter_map(|it| Some(verdict(Subject::Number(it.number), it.verdict.as_ref()?)));
        let judged = |it: &'a Judged| verdict(Subject::Of(&it.subject), &it.verdict);
        findings.has_states.then(|| Self {
            verdicts: counts.collect(),
            frame_verdicts: frames.collect(),
            selection_verdict: findings.selection.as_ref().map(judged),
            stuck_sections: findings.stuck_sections.iter().map(judged).collect(),
            missing_evidence: &findings.missing_evidence,
        })
    }
}

fn verdict<'a>(subject: Subject<'a>, it: &'a analysis::Verdict) -> Verdict<'a> {
    let speed = |it: analysis::Speed| Speed {
        here: it.here,
        smooth: it.usual,
    };
    Verdict {
        subject,
        verdict: it.kind.name(),
        ms: milliseconds(it.time),
        is_excess: it.is_excess,
        last_state: it.last_state.map(Kind::state_name),
        thread: &it.thread,
        running_ms: milliseconds(it.times.running),
        runnable_ms: milliseconds(it.times.runnable),
        blocked_ms: milliseconds(it.times.blocked),
        display_ms: milliseconds(it.times.display),
        unknown_ms: milliseconds(it.times.unknown),
        kernel_ms: milliseconds(it.kernel),
        kernel_inferred: it.is_kernel_inferred,
        without_wake_up_ms: milliseconds(it.without_wake_up),
        functions: it.functions.iter().map(code).collect(),
        waits: it.waits.iter().map(wait).collect(),
        rivals: it.rivals.iter().map(other).collect(),
        slower_core: it.slower_core.map(speed),
        lower_frequency_khz: it.lower_frequency.map(speed),
    }
}

fn wait(it: &analysis::Wait) -> Wait<'_> {
    Wait {
        ms: milliseconds(it.time),
        name: it.name.as_deref(),
        place: it.place.as_ref().map(code),
        owner: it.owner.as_ref().map(other),
        waker: it.waker.as_ref().map(other),
        woken_by_interrupt: it.is_ended_by_interrupt,
        inferred_thread: it.meanwhile.as_ref().map(other),
    }
}

fn other(it: &analysis::Other) -> Other<'_> {
    Other {
        tid: it.tid.0,
        namesakes: it.namesakes(),
        thread: it.name.as_deref(),
        running_ms: milliseconds(it.running),
        functions: it.functions.iter().map(code).collect(),
    }
}

fn code(it: &analysis::Code) -> Code<'_> {
    Code {
        function: &it.function,
        caller: it.caller.as_deref(),
        ms: milliseconds(it.time),
    }
}
