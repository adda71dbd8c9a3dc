//! The JSON of frames, their statistics and sections.

use std::collections::BTreeMap;

use frameperf_frames::{Cause, Frame, History, Statistics, Timeline, Total};
use frameperf_symbols::printable;
use serde::Serialize;

use crate::frames::overview::Overview;
use crate::units::milliseconds;

#[derive(Serialize)]
pub struct Counts {
    total: u64,
    pub janky: Option<u64>,
    pub janky_percent: Option<f64>,
    janky_legacy: Option<u64>,
    exempt: u64,
    budget_ms: Option<f64>,
    percentiles_ms: BTreeMap<u32, u32>,
    exact_percentiles_ms: BTreeMap<u32, f64>,
    average_fps: Option<f64>,
    one_percent_low_fps: Option<f64>,
    histogram: BTreeMap<u32, u64>,
    gpu_histogram: BTreeMap<u32, u64>,
    causes: BTreeMap<&'static str, u64>,
    jank_types: BTreeMap<&'static str, u64>,
}

impl Counts {
    pub fn of(statistics: &Statistics) -> Self {
        Self {
            total: statistics.total,
            janky: Some(statistics.janky),
            janky_percent: Some(statistics.janky_percent()),
            janky_legacy: statistics.janky_legacy,
            exempt: statistics.exempt,
            budget_ms: (statistics.budget != 0).then(|| milliseconds(statistics.budget)),
            percentiles_ms: statistics.percentiles.clone(),
            exact_percentiles_ms: (statistics.exact_percentiles.iter())
                .map(|(&percent, &time)| (percent, milliseconds(time)))
                .collect(),
            average_fps: statistics.rate.map(|it| it.average_fps),
            one_percent_low_fps: statistics.rate.map(|it| it.low_fps),
            histogram: statistics.histogram.0.clone(),
            gpu_histogram: statistics.gpu_histogram.0.clone(),
            causes: statistics
                .causes
                .iter()
                .map(|(it, frames)| (it.name(), *frames))
                .collect(),
            jank_types: statistics.jank_types.clone(),
        }
    }
}

#[derive(Serialize)]
pub struct Package<'a> {
    package: &'a str,
    runs: usize,
    #[serde(flatten)]
    counts: Counts,
}

impl<'a> Package<'a> {
    pub fn of(history: &'a History) -> Self {
        Self {
            package: &history.package,
            runs: history.runs,
            counts: Counts::of(&history.statistics),
        }
    }
}

#[derive(Serialize)]
pub struct Frames {
    source: &'static str,
    gaps: usize,
    lost_frames: u64,
    left_out: u64,
    worst_frames: Vec<OneFrame>,
    frames: Vec<OneFrame>,
}

impl Frames {
    pub fn of(overview: &Overview, timeline: &Timeline) -> Self {
        Self {
            source: timeline.source.name(),
            gaps: timeline.gaps,
            lost_frames: timeline.lost_frames,
            left_out: timeline.left_out,
            worst_frames: (overview.worst(timeline).into_iter().map(one_frame)).collect(),
            frames: overview.counted(timeline).map(one_frame).collect(),
        }
    }
}

#[derive(Serialize)]
struct OneFrame {
    number: u32,
    start_ns: u64,
    duration_ms: f64,
    budget_ms: f64,
    janky: bool,
    exempt: bool,
    pause: bool,
    unfinished: bool,
    damaged: bool,
    causes: Vec<&'static str>,
    vsync_id: Option<u64>,
    overrun_ms: Option<f64>,
    jank_types: Option<Vec<&'static str>>,
    late_by_display: bool,
    gpu_ms: Option<f64>,
}

fn one_frame(frame: &Frame) -> OneFrame {
    OneFrame {
        number: frame.number,
        start_ns: frame.start.0,
        duration_ms: milliseconds(frame.duration()),
        budget_ms: milliseconds(frame.budget),
        janky: frame.is_janky,
        exempt: frame.is_exempt,
        pause: frame.is_pause,
        unfinished: frame.is_unfinished,
        damaged: frame.is_damaged,
        causes: frame.causes.iter().map(Cause::name).collect(),
        vsync_id: frame.vsync_id,
        overrun_ms: frame.overrun.map(|it| it as f64 / 1e6),
        jank_types: frame.jank_types.map(|it| it.names().collect()),
        late_by_display: frame.is_late_by_display,
        gpu_ms: frame.gpu_time().map(milliseconds),
    }
}

#[derive(Serialize)]
pub struct Section<'a> {
    name: String,
    kind: &'static str,
    library: Option<&'a str>,
    calls: u64,
    unfinished: u64,
    total_ms: f64,
    mean_ms: Option<f64>,
    longest_ms: f64,
    overhead_ms: f64,
    overhead_dominates: bool,
}

impl<'a> Section<'a> {
    pub fn of(total: &Total<'a>) -> Self {
        Self {
            name: printable(total.name.as_bytes()).into_owned(),
            kind: total.library.map_or("section", |_| "function"),
            library: total.library,
            calls: total.calls,
            unfinished: total.unfinished,
            total_ms: milliseconds(total.time),
            mean_ms: total.mean().map(|it| it / 1e6),
            longest_ms: milliseconds(total.longest),
            overhead_ms: milliseconds(total.overhead),
            overhead_dominates: total.is_dominated_by_overhead(),
        }
    }
}
