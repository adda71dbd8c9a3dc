//! The strip of frame times above a flame graph.

use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_frames::Frame;

use super::colour::Colour;
use super::style::{JANKY, count};
use crate::annotations::{Annotations, longest, milliseconds};
use crate::escape::xml;
use crate::units::duration;

/// Longer runs share bars, so that the file stays small and each bar can be pointed at.
const MAX_BARS: usize = 400;
/// One freeze must not flatten the rest, so the axis ends at this many budgets.
const MAX_BUDGETS: u64 = 6;
const PLOT_TOP: f64 = 24.0;
const PLOT_HEIGHT: f64 = 56.0;
const SMOOTH: Colour = Colour(176, 188, 204);
const EXEMPT: Colour = Colour(228, 231, 236);

#[derive(Debug, Clone)]
struct Bar {
    time: u64,
    budget: u64,
    colour: Colour,
    tooltip: String,
}

#[derive(Debug, Clone)]
pub struct Strip {
    summary: String,
    bars: Vec<Bar>,
    /// What stands under the plot's left end, middle and right end.
    captions: [String; 3],
    budget: u64,
    /// The time at the top of the plot.
    ceiling: u64,
    is_clipped: bool,
}

impl Strip {
    pub const HEIGHT: usize = 102;

    pub fn new(selected: &Selected, annotations: &Annotations) -> Self {
        let frames = annotations.frames();
        let per_bar = frames.len().div_ceil(MAX_BARS).max(1);
        let bars = frames.chunks(per_bar);
        let bars = bars.filter_map(|frames| bar(annotations, frames)).collect();
        let (budget, longest) = (annotations.budget(), longest(frames));
        let ceiling = longest
            .min(budget.saturating_mul(MAX_BUDGETS))
            .max(budget.saturating_mul(2))
            .max(1);
        let name = |frame: Option<&Frame>| frame.map(|it| format!("frame {}", it.number));
        let sharing = (per_bar > 1).then(|| format!("each bar is the worst of {per_bar} frames"));
        Self {
            summary: match selected.findings().ranked.is_empty() {
                true => format!("{}. {}", annotations.top_cause(), annotations.summary()),
                false => annotations.summary(),
            },
            bars,
            captions: [name(frames.first()), sharing, name(frames.last())]
                .map(Option::unwrap_or_default),
            budget,
            ceiling,
            is_clipped: longest > ceiling,
        }
    }

    pub fn write(&self, top: usize, out: &mut dyn Write) -> io::Result<()> {
        let [first, sharing, last] = &self.captions;
        let (budget_y, caption_y) = (self.y(self.budget), PLOT_TOP + PLOT_HEIGHT + 14.0);
        writeln!(
            out,
            r#"<g id="strip" transform="translate(0 {top})">
<text class="line" x="7%" y="16">{}</text>
<g class="axis" text-anchor="end">
<text x="6.5%" y="{:.1}">{}{}</text>
<text x="6.5%" y="{:.1}">{}</text>
<text x="99%" y="{caption_y}">{last}</text>
<text x="53%" y="{caption_y}" text-anchor="middle">{sharing}</text>
<text x="7%" y="{caption_y}" text-anchor="start">{first}</text>
</g>
<svg x="7%" y="{PLOT_TOP}" width="92%" height="{PLOT_HEIGHT}" viewBox="0 0 {} {PLOT_HEIGHT}" preserveAspectRatio="none">"#,
            xml(&self.summary),
            PLOT_TOP + 8.0,
            if self.is_clipped { "\u{2265}" } else { "" },
            duration(self.ceiling),
            PLOT_TOP + budget_y + 4.0,
            duration(self.budget),
            self.bars.len(),
        )?;
        for (x, bar) in self.bars.iter().enumerate() {
            let y = self.y(bar.time).min(PLOT_HEIGHT - 1.0);
            // The first shape makes the whole column a target for the pointer.
            writeln!(
                out,
                r#"<g class="bar"><title>{}</title><path d="M{x} 0h1V{PLOT_HEIGHT}H{x}"/><rect x="{x}.1" y="{y:.1}" width=".8" height="{PLOT_HEIGHT}" fill="{}"/></g>"#,
                xml(&bar.tooltip),
                bar.colour,
            )?;
        }
        writeln!(out, r#"<path id="budget" d="{}"/>"#, self.budget_line())?;
        writeln!(out, "</svg></g>")
    }

    /// It steps where the budget does, as when the display changes its rate.
    fn budget_line(&self) -> String {
        let height = |bar: &Bar| self.y(bar.budget).round();
        let mut line = String::new();
        let mut x = 0;
        for run in self.bars.chunk_by(|a, b| height(a) == height(b)) {
            line += &format!("M{x} {}h{}", height(&run[0]), run.len());
            x += run.len();
        }
        line
    }

    fn y(&self, time: u64) -> f64 {
        PLOT_HEIGHT * (1.0 - time.min(self.ceiling) as f64 / self.ceiling as f64)
    }
}

/// The bar of the worst of some frames.
fn bar(annotations: &Annotations, frames: &[Frame]) -> Option<Bar> {
    let worst = (frames.iter()).max_by_key(|it| (it.is_janky, !it.is_exempt, it.duration()))?;
    let (colour, state) = match worst {
        Frame { is_janky: true, .. } => (JANKY, "janky"),
        Frame {
            is_exempt: true, ..
        } => (EXEMPT, "not judged"),
        _ => (SMOOTH, "smooth"),
    };
    let mut tooltip = format!(
        "Frame {}: {}{} of a {} budget, {state}",
        worst.number,
        if worst.is_unfinished {
            "unfinished after "
        } else {
            ""
        },
        milliseconds(worst.duration() as f64),
        milliseconds(worst.budget as f64),
    );
    if let Some(cause) = annotations.cause_of(worst) {
        tooltip += &format!(". {cause}");
    }
    if let [first, .., last] = frames {
        let janky = frames.iter().filter(|frame| frame.is_janky).count();
        let janky = count(janky as u64, "janky frame");
        tooltip += &format!(" ({janky} from {} to {})", first.number, last.number);
    }
    Some(Bar {
        time: worst.duration(),
        budget: worst.budget,
        colour,
        tooltip,
    })
}
