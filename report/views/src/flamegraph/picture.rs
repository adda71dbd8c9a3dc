//! Draws tiles as an SVG, with inferno's script and style sheet for zoom and search.
//!
//! The tiles are placed here, with the attributes that the script reads. inferno's own layout
//! knows a tile only by its name, and parses a line of text for every path.

use std::fmt;
use std::io::{self, Write};

use inferno::flamegraph::{self, Direction, TextTruncateDirection};

use super::strip::Strip;
use super::style::Colour;
use crate::escape::xml;

/// inferno's width until its script has fitted the picture to the window.
const WIDTH: f64 = 1200.0;
const CHARACTER_WIDTH: f64 = 7.2;
/// On average, in a wide proportional font.
const LEGEND_CHARACTER_WIDTH: f64 = 6.3;
const TEXT_INSET: f64 = 3.0;
/// The header stays in view while the tiles scroll under it.
const HEADER_HEIGHT: usize = 100;
/// Where the titles end, and the strip or else the legend begins.
const TITLES_HEIGHT: usize = 56;
const VERDICT_HEIGHT: usize = 18;
const TILE_HEIGHT: usize = 16;
const MARGIN: usize = 10;
const MATCH_COLOUR: &str = "#d9a0ff";

/// One rectangle of the graph.
#[derive(Debug, Clone)]
pub struct Tile<'a> {
    pub depth: usize,
    pub width: u64,
    pub name: &'a str,
    /// What the tooltip says after the name.
    pub details: String,
    pub colour: Colour,
}

/// A flame graph, ready to draw. All text is plain, and is escaped on the way out.
#[derive(Debug, Clone)]
pub struct Picture<'a> {
    pub title: String,
    pub subtitle: String,
    /// A line under the subtitle.
    pub verdict: Option<String>,
    pub strip: Option<Strip>,
    pub legend: Vec<(String, Colour)>,
    pub hangs_down: bool,
    /// Depth first and left to right, from a single root.
    pub tiles: Vec<Tile<'a>>,
}

/// Where a tile lies across the graph, in the unit of [`Tile::width`].
struct Place<'a> {
    tile: &'a Tile<'a>,
    start: u64,
    end: u64,
    /// Where its next child starts.
    filled: u64,
}

/// A percentage with four decimals. Printing it as a float would take most of a tile's time.
struct Percent(f64);

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = (self.0 * 1e4 + 0.5) as u32;
        write!(formatter, "{}.{:04}%", parts / 10_000, parts % 10_000)
    }
}

impl Picture<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.tiles.first().is_none_or(|root| root.width == 0) {
            return self.write_empty(out);
        }
        let svg = self.inferno_page()?;
        let deepest = self.tiles.iter().map(|tile| tile.depth).max().unwrap_or(0);
        let (strip_style, strip_script) = match self.strip {
            Some(_) => (include_str!("strip.css"), include_str!("strip.js")),
            None => ("", ""),
        };
        let height = self.header_height() + (deepest + 1) * TILE_HEIGHT + MARGIN;
        writeln!(
            out,
            r#"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" xmlns:fg="http://github.com/jonhoo/inferno" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" onload="init(evt)">
<title>{}</title>
<style{}</script>
<style>{}{strip_style}</style>
<script><![CDATA[{}{}{strip_script}]]></script>
<rect width="100%" height="100%" fill="white"/>"#,
            xml(&self.title),
            between(&svg, "<style", "</script>")?,
            include_str!("page.css"),
            include_str!("page.js"),
            include_str!("../html/script/labels.js").replace("export ", ""),
        )?;
        writeln!(
            out,
            r#"<svg id="frames" x="{MARGIN}" width="{}" total_samples="{}">"#,
            WIDTH as usize - 2 * MARGIN,
            self.tiles[0].width
        )?;
        self.write_tiles(deepest, out)?;
        writeln!(out, "</svg>")?;
        self.write_header(out)?;
        writeln!(out, "</svg>")
    }

    fn verdict_height(&self) -> usize {
        self.verdict.as_ref().map_or(0, |_| VERDICT_HEIGHT)
    }

    /// Of what stands between the titles and the legend.
    fn notes_height(&self) -> usize {
        self.verdict_height() + self.strip.as_ref().map_or(0, |_| Strip::HEIGHT)
    }

    fn header_height(&self) -> usize {
        HEADER_HEIGHT + self.notes_height()
    }

    fn write_empty(&self, out: &mut dyn Write) -> io::Result<()> {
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

    /// A graph of one tile, which holds the script and the style sheet.
    fn inferno_page(&self) -> io::Result<String> {
        let mut options = flamegraph::Options::default();
        options.name_type = String::new();
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.search_color = MATCH_COLOUR.parse().map_err(io::Error::other)?;
        if self.hangs_down {
            options.direction = Direction::Inverted;
        }
        let mut svg = Vec::new();
        flamegraph::from_lines(&mut options, ["frame 1"], &mut svg)?;
        String::from_utf8(svg).map_err(io::Error::other)
    }

    /// A tile's children start at its left edge.
    fn write_tiles(&self, deepest: usize, out: &mut dyn Write) -> io::Result<()> {
        let mut open: Vec<Place> = Vec::new();
        for tile in self.tiles.iter().map(Some).chain([None]) {
            let depth = tile.map_or(0, |tile| tile.depth).min(open.len());
            for place in open.drain(depth..).filter(|it| it.start < it.end) {
                self.write_tile(&place, deepest, out)?;
            }
            let Some(tile) = tile else { break };
            let (start, end) = match open.last_mut() {
                Some(parent) => {
                    let start = parent.filled;
                    // Sums of absurd weights saturate, so children can outweigh their parent.
                    parent.filled += tile.width.min(parent.end - start);
                    (start, parent.filled)
                }
                None => (0, tile.width),
            };
            open.push(Place {
                tile,
                start,
                end,
                filled: start,
            });
        }
        Ok(())
    }

    /// inferno's script finds its controls by these ids.
    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let right = WIDTH - MARGIN as f64;
        let height = self.header_height();
        let (matched_y, details_y) = (height - 34, height - 9);
        writeln!(
            out,
            r#"<g id="header">
<rect width="100%" height="{height}" fill="white"/>
<text id="title" x="50%" y="24">{}</text>
<text id="subtitle" x="50%" y="44">{}</text>
<text id="unzoom" class="hide" x="{MARGIN}" y="24">Reset Zoom</text>
<text id="search" x="{right}" y="24">Search</text>
<text id="matched" x="{right}" y="{matched_y}"> </text>
<text id="details" x="{MARGIN}" y="{details_y}"> </text>"#,
            xml(&self.title),
            xml(&self.subtitle),
        )?;
        if let Some(verdict) = self.verdict.as_deref().map(xml) {
            writeln!(
                out,
                r#"<text id="verdict" x="{MARGIN}" y="63">{verdict}</text>"#
            )?;
        }
        if let Some(strip) = &self.strip {
            strip.write(TITLES_HEIGHT + self.verdict_height(), out)?;
        }
        self.write_legend(out)?;
        writeln!(out, "</g>")
    }

    fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        let entry_width = |name: &str| 40.0 + LEGEND_CHARACTER_WIDTH * name.chars().count() as f64;
        let width: f64 = self.legend.iter().map(|(name, _)| entry_width(name)).sum();
        write!(
            out,
            r#"<svg id="legend" x="50%" y="{}" overflow="visible">"#,
            TITLES_HEIGHT + self.notes_height()
        )?;
        let mut x = 10.0 - width / 2.0;
        for (name, colour) in &self.legend {
            write!(
                out,
                r#"<rect x="{x:.0}" width="12" height="12" rx="2" fill="{colour}"/><text x="{:.0}" y="10">{}</text>"#,
                x + 17.0,
                xml(name)
            )?;
            x += entry_width(name);
        }
        writeln!(out, "</svg>")
    }

    fn write_tile(&self, place: &Place, deepest: usize, out: &mut dyn Write) -> io::Result<()> {
        let (tile, start, end) = (place.tile, place.start, place.end);
        let row = if self.hangs_down {
            tile.depth
        } else {
            deepest - tile.depth
        };
        let top = self.header_height() + row * TILE_HEIGHT;
        // The script takes all before the tooltip's last `(` for the name.
        let details = match tile.details.contains(['(', ')']) {
            true => &tile.details.replace('(', "[").replace(')', "]"),
            false => &tile.details,
        };
        let scale = 100.0 / self.tiles[0].width as f64;
        let (left, right) = (start as f64 * scale, end as f64 * scale);
        writeln!(
            out,
            r#"<g><title>{} ({})</title><rect x="{}" width="{}" fg:x="{start}" fg:w="{}" y="{top}" height="{}" fill="{}"/><text x="{}" y="{}">{}</text></g>"#,
            xml(tile.name),
            xml(details),
            Percent(left),
            Percent(right - left),
            end - start,
            TILE_HEIGHT - 1,
            tile.colour,
            Percent(left + 100.0 * TEXT_INSET / WIDTH),
            top + 11,
            xml(&self.fitted_name(tile)),
        )
    }

    /// As much of the name as fits, for viewers that run no script.
    fn fitted_name(&self, tile: &Tile) -> String {
        let share = tile.width as f64 / self.tiles[0].width as f64;
        let room = ((share * (WIDTH - 20.0) - TEXT_INSET) / CHARACTER_WIDTH) as usize;
        match room {
            0..3 => String::new(),
            _ if tile.name.chars().count() <= room => tile.name.to_owned(),
            _ => tile.name.chars().take(room - 2).chain(['.'; 2]).collect(),
        }
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> io::Result<&'a str> {
    let missing = |mark| io::Error::other(format!("inferno's SVG lacks the expected `{mark}`"));
    let (_, rest) = text.split_once(start).ok_or_else(|| missing(start))?;
    Ok(rest.split_once(end).ok_or_else(|| missing(end))?.0)
}
