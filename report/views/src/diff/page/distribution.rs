//! Both sides' frame times, as two histograms over one axis.
//!
//! The frames that matter are rare and long. So time is on a logarithmic axis, and a bar's height
//! is the square root of its share, which keeps one frame in ten thousand in sight.

use std::ops::Range;

use frameperf_analysis::diff::{FrameTime, Side};
use itertools::{Itertools, izip};
use maud::{Markup, html};

pub const SIDE_LABELS: [&str; 2] = ["Before", "After"];

const BINS: usize = 64;
/// A logarithmic axis has no zero. Shorter frames are in the first bar.
const SHORTEST_MS: f64 = 0.1;
/// How far the axis reaches past the frames, as a factor. Equal frames still get a tick.
const MARGIN: f64 = 1.7;
const MOST_TICKS: usize = 10;
/// Further out, a label would pass the end of the axis.
const TICK_PLACES: Range<f64> = 0.03..0.96;

struct Axis {
    start: f64,
    end: f64,
}

#[derive(Clone, Copy, Default)]
struct Bin {
    frames: usize,
    janky: usize,
}

struct Histogram {
    bins: [Bin; BINS],
    frames: usize,
    /// The median, since a display may change its rate.
    budget_ms: Option<f64>,
}

pub fn figure(sides: &[Side; 2]) -> Markup {
    let axis = Axis::around(sides.iter().flat_map(|it| &it.frame_times));
    let histograms = (sides.each_ref()).map(|it| Histogram::of(&it.frame_times, &axis));
    let shares = (histograms.iter()).flat_map(|it| it.bins.iter().map(|bin| it.share(bin)));
    let largest = shares.fold(0.0, f64::max);
    let left = |ms: f64| format!("left:{:.2}%", 100.0 * axis.place(ms));
    let has_frames = |&index: &usize| histograms.iter().any(|it| it.bins[index].frames > 0);
    html! {
        figure {
            @for (label, histogram, side) in izip!(SIDE_LABELS, &histograms, sides) {
                h3 {
                    (label)
                    small {
                        (count(histogram.frames, histogram.janky()))
                        @if side.files.len() > 1 { ", in " (side.files.len()) " runs" }
                    }
                }
                .plot role="img" aria-label={ (label) ": a histogram of frame times" } {
                    @for ms in axis.ticks() { i.tick style=(left(ms)) {} }
                    @for (index, bin) in histogram.bins.iter().enumerate() {
                        @let height = 100.0 * (histogram.share(bin) / largest).sqrt();
                        @if bin.frames == 0 { span {} } @else {
                            span.bin title={ (axis.range(index)) " ms: " (count(bin.frames, bin.janky)) } {
                                span style=(format!("height:{height:.1}%")) {
                                    @if bin.janky > 0 { span.janky style={ "flex:" (bin.janky) } {} }
                                    @if bin.janky < bin.frames { span style={ "flex:" (bin.frames - bin.janky) } {} }
                                }
                            }
                        }
                    }
                    @if let Some(ms) = histogram.budget_ms {
                        i.budget style=(left(ms)) { span { (format!("budget {ms:.1} ms")) } }
                    }
                }
            }
            .axis aria-hidden="true" { @for ms in axis.ticks() { span style=(left(ms)) { (ms) " ms" } } }
            figcaption.aside { "Red is janky. Heights are square roots, so that rare frames show." }
            details {
                summary { "The bars as a table" }
                table {
                    thead { tr { th.name { "Frame time, ms" } @for label in SIDE_LABELS { th { (label) } } } }
                    tbody {
                        @for index in (0..BINS).filter(has_frames) {
                            tr {
                                th.name scope="row" { (axis.range(index)) }
                                @for it in &histograms { td { (count(it.bins[index].frames, it.bins[index].janky)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn count(frames: usize, janky: usize) -> String {
    let plural = if frames == 1 { "" } else { "s" };
    match janky {
        0 => format!("{frames} frame{plural}"),
        _ => format!("{frames} frame{plural}, {janky} janky"),
    }
}

impl Axis {
    fn around<'a>(frames: impl Iterator<Item = &'a FrameTime>) -> Self {
        let times = frames.flat_map(|it| [it.ms].into_iter().chain(budget(it)));
        let (least, most) = times.minmax().into_option().unwrap_or_default();
        Self {
            start: least.max(SHORTEST_MS) / MARGIN,
            end: most.max(SHORTEST_MS) * MARGIN,
        }
    }

    /// From 0 to 1.
    fn place(&self, ms: f64) -> f64 {
        (ms.max(self.start) / self.start).log(self.end / self.start)
    }

    fn range(&self, bin: usize) -> String {
        let edge = |bin: usize| self.start * (self.end / self.start).powf(bin as f64 / BINS as f64);
        let (from, to) = (edge(bin), edge(bin + 1));
        let places = if from < 10.0 { 2 } else { 1 };
        match from < SHORTEST_MS && bin == 0 {
            true => format!("under {to:.places$}"),
            false => format!("{from:.places$} to {to:.places$}"),
        }
    }

    fn ticks(&self) -> Vec<f64> {
        let at = |steps: &[f64]| {
            let all = (0..12).cartesian_product(steps);
            let all = all.map(|(power, step)| step * 10f64.powi(power) / 10.0);
            Vec::from_iter(all.filter(|ms| TICK_PLACES.contains(&self.place(*ms))))
        };
        let fine = at(&[1.0, 2.0, 5.0]);
        if fine.len() <= MOST_TICKS {
            fine
        } else {
            at(&[1.0])
        }
    }
}

fn budget(frame: &FrameTime) -> Option<f64> {
    (frame.budget_ms > 0.0).then_some(frame.budget_ms)
}

impl Histogram {
    fn of(frames: &[FrameTime], axis: &Axis) -> Self {
        let mut bins = [Bin::default(); BINS];
        for frame in frames {
            let index = (axis.place(frame.ms) * BINS as f64) as usize;
            let bin = &mut bins[index.min(BINS - 1)];
            bin.frames += 1;
            bin.janky += usize::from(frame.is_janky);
        }
        let budgets = Vec::from_iter(frames.iter().filter_map(budget).sorted_by(f64::total_cmp));
        Self {
            bins,
            frames: frames.len(),
            budget_ms: budgets.get(budgets.len() / 2).copied(),
        }
    }

    fn janky(&self) -> usize {
        self.bins.iter().map(|it| it.janky).sum()
    }

    fn share(&self, bin: &Bin) -> f64 {
        bin.frames as f64 / self.frames.max(1) as f64
    }
}
