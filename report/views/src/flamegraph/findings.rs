//! The ranked findings above a flame graph, a line each.

use std::io::{self, Write};

use frameperf_analysis::{Finding, Selected};
use itertools::Itertools;

use super::style::count;
use crate::escape::xml;
use crate::finding_words::{details, finding_text};
use crate::units::duration;

/// The header stays in view, so each line takes room from the graph.
const MOST_LINES: usize = 4;

#[derive(Debug, Clone)]
pub struct FindingLine {
    late: String,
    frames: String,
    cause: String,
    details: String,
    /// The whole name of the code to change, which a click marks.
    function: Option<String>,
}

impl FindingLine {
    /// The last line sums up the findings that have none of their own.
    pub fn all(selected: &Selected) -> Vec<Self> {
        let (profile, ranked) = (selected.profile, &selected.findings().ranked);
        let (listed, rest) = ranked.split_at(match ranked.len() {
            count @ ..=MOST_LINES => count,
            _ => MOST_LINES - 1,
        });
        let lines = listed.iter().map(|finding| Self {
            details: details(selected, finding).join("; "),
            function: (finding.cause.function).map(|it| profile.functions[it].name().to_owned()),
            ..Self::sum(
                std::slice::from_ref(finding),
                finding_text(profile, finding),
            )
        });
        let more = format!("{} more, which `frameperf frames` lists", rest.len());
        let rest = (!rest.is_empty()).then(|| Self::sum(rest, more));
        lines.chain(rest).collect()
    }

    fn sum(findings: &[Finding], cause: String) -> Self {
        let frames = findings.iter().flat_map(|it| &it.frames).unique();
        Self {
            late: duration(findings.iter().map(|it| it.late).sum()),
            frames: count(frames.count() as u64, "frame"),
            cause,
            details: String::new(),
            function: None,
        }
    }

    pub fn write(&self, baseline: usize, out: &mut dyn Write) -> io::Result<()> {
        let Self { late, frames, .. } = self;
        let (cause, details) = (xml(&self.cause), xml(&self.details));
        let function = self.function.as_deref().map(xml);
        let function = function.map_or(String::new(), |it| format!(r#" data-function="{it}""#));
        writeln!(
            out,
            r#"<g class="finding" transform="translate(0 {baseline})"{function}><title>{cause}
{details}</title><text class="late" x="96">{late} late</text><text class="count" x="186">{frames}</text><text class="line" x="200"><tspan class="cause">{cause}</tspan><tspan dx="12">{details}</tspan></text></g>"#
        )
    }
}
