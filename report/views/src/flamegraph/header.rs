//! What stands above a flame graph, and stays in view while the tiles scroll under it.

use std::io::{self, Write};

use super::colour::Colour;
use super::findings::FindingLine;
use super::strip::Strip;
use crate::escape::xml;

const TITLES_HEIGHT: usize = 52;
const LINE_HEIGHT: usize = 18;
/// Of the legend and the line that describes what is pointed at.
const FOOT_HEIGHT: usize = 46;

/// All text is plain, and is escaped on the way out.
#[derive(Debug, Clone)]
pub struct Header {
    pub title: String,
    pub subtitle: String,
    /// A line under the subtitle.
    pub verdict: Option<String>,
    pub findings: Vec<FindingLine>,
    pub strip: Option<Strip>,
    pub legend: Vec<(String, Colour)>,
}

impl Header {
    pub fn height(&self) -> usize {
        self.strip_top() + self.strip.as_ref().map_or(0, |_| Strip::HEIGHT) + FOOT_HEIGHT
    }

    fn strip_top(&self) -> usize {
        TITLES_HEIGHT + LINE_HEIGHT * (self.verdict.iter().len() + self.findings.len())
    }

    /// Takes the place of inferno's headings and controls, under the ids that its script looks for.
    /// `right` is where those end until the script has fitted them to the window.
    pub fn write(&self, right: usize, out: &mut dyn Write) -> io::Result<()> {
        let height = self.height();
        let (legend_y, details_y) = (height - 28, height - 8);
        writeln!(
            out,
            r#"<g id="header">
<rect width="100%" height="{height}" fill="white"/>
<text id="title" class="line" x="10" y="24">{}</text>
<text id="subtitle" class="line" x="10" y="43">{}</text>
<text id="unzoom" class="control hide" x="100%" dx="-120" y="24">Reset Zoom</text>
<text id="search" class="control" x="{right}" y="24">Search</text>
<text id="details" x="10" y="{details_y}"> </text>
<g id="outcome" transform="translate(0 {legend_y})">
<text class="legend" x="10"><tspan class="swatch match">■</tspan> Match<tspan class="swatch holder" dx="14">■</tspan> Holds a match that is not drawn<tspan id="next" class="control" dx="14">Zoom to Next</tspan></text>
<text id="matched" x="{right}"> </text>
</g>"#,
            xml(&self.title),
            xml(&self.subtitle),
        )?;
        let mut baselines = (TITLES_HEIGHT + 13..).step_by(LINE_HEIGHT);
        for (verdict, y) in self.verdict.iter().zip(&mut baselines) {
            let verdict = xml(verdict);
            writeln!(
                out,
                r#"<text id="verdict" class="line" x="10" y="{y}">{verdict}</text>"#
            )?;
        }
        for (finding, y) in self.findings.iter().zip(baselines) {
            finding.write(y, out)?;
        }
        if let Some(strip) = &self.strip {
            strip.write(self.strip_top(), out)?;
        }
        write!(
            out,
            r#"<text id="legend" class="legend" x="-4" y="{legend_y}">"#
        )?;
        for (name, colour) in &self.legend {
            let name = xml(name);
            write!(
                out,
                r#"<tspan class="swatch" dx="14" fill="{colour}">■</tspan> {name}"#
            )?;
        }
        writeln!(out, "</text>\n</g>")
    }

    /// A whole document, since inferno refuses to draw nothing.
    pub fn write_alone(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            r#"<?xml version="1.0"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="80" font-family="sans-serif" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text id="title" x="50%" y="24" font-size="17">{}</text>
<text id="subtitle" x="50%" y="48" font-size="12">{}</text>
<text id="verdict" x="50%" y="66" font-size="12">{}</text>
</svg>"#,
            xml(&self.title),
            xml(&self.subtitle),
            xml(self.verdict.as_deref().unwrap_or_default())
        )
    }
}
