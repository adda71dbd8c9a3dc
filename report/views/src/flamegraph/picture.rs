//! Has inferno lay out and draw the tiles, and adds to its output what it cannot be told.
//!
//! inferno takes one colour and one tooltip for all frames of a name, while ours differ from node
//! to node. So its SVG is copied event by event, with each frame's own put in on the way.

use std::io::{self, Write};

use inferno::flamegraph::{self, Direction};
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesCData, BytesEnd, BytesStart, BytesText, Event};
use quick_xml::{Reader, Writer};

use super::header::Header;
use super::search_index::SearchIndex;
use super::tile::Tile;
use super::{assets, folded};
use crate::escape::printable;

/// inferno's, in pixels, until its script has fitted the picture to the window.
const GRAPH_WIDTH: usize = 1180;
const MARGIN: usize = 10;
/// The room that inferno leaves above the frames, for its headings and its own root frame.
const BLANK_ABOVE_STANDING: usize = 3 * 12;
const BLANK_ABOVE_HANGING: usize = 4 * 12 + 4 + 16;
/// Above and below together, less a margin that stays below.
const BLANK_IN_ALL: usize = 80;

#[derive(Debug)]
pub struct Picture<'a> {
    pub header: Header,
    pub index: SearchIndex,
    pub hangs_down: bool,
    /// Depth first and left to right, from a single root.
    pub tiles: Vec<Tile<'a>>,
}

type Output<'a> = Writer<&'a mut dyn Write>;

impl Picture<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let lines = folded::lines(&self.tiles);
        if lines.is_empty() {
            return self.header.write_alone(out);
        }
        let mut options = flamegraph::Options::default();
        options.min_width = 0.0;
        // A flame chart keeps the order of its lines, from right to left.
        options.flame_chart = true;
        if self.hangs_down {
            options.direction = Direction::Inverted;
        }
        let mut drawn = Vec::new();
        flamegraph::from_lines(&mut options, lines.iter().rev().map(|it| &**it), &mut drawn)?;
        self.rewrite(Reader::from_reader(&drawn), &mut Writer::new(out))
    }

    fn rewrite(&self, mut drawn: Reader<&[u8]>, out: &mut Output) -> io::Result<()> {
        let mut is_in_frames = false;
        loop {
            match drawn.read_event().map_err(io::Error::other)? {
                Event::Start(tag) => match tag.name().as_ref() {
                    b"svg" if attribute(&tag, "id").is_none() => self.write_root(&tag, out)?,
                    b"svg" => {
                        is_in_frames = true;
                        self.write_frames_start(tag, out)?;
                    }
                    b"g" => self.write_tile(&mut drawn, out)?,
                    // Its headings and controls, and the gradient behind them.
                    b"text" | b"defs" => {
                        drawn.read_to_end(tag.name()).map_err(io::Error::other)?;
                    }
                    _ => out.write_event(Event::Start(tag))?,
                },
                Event::Empty(background) => {
                    let changes = [("height", "100%"), ("fill", "white")];
                    out.write_event(Event::Empty(changed(&background, &changes)))?;
                    write_assets(out)?;
                }
                Event::End(tag) if is_in_frames => {
                    is_in_frames = false;
                    out.write_event(Event::End(tag))?;
                    self.header.write(MARGIN + GRAPH_WIDTH, out.get_mut())?;
                    self.index.write(out.get_mut())?;
                }
                // Some XML parsers would fetch the definition that it names.
                Event::DocType(_) => {}
                Event::Eof => return writeln!(out.get_mut()),
                event => out.write_event(event)?,
            }
        }
    }

    fn write_root(&self, tag: &BytesStart, out: &mut Output) -> io::Result<()> {
        let drawn_height = attribute(tag, "height").and_then(|it| it.parse::<usize>().ok());
        let height = drawn_height.ok_or_else(unexpected)? + self.header.height() - BLANK_IN_ALL;
        let view = format!("0 0 {} {height}", GRAPH_WIDTH + 2 * MARGIN);
        let changes = [("height", &*height.to_string()), ("viewBox", &view)];
        out.write_event(Event::Start(changed(tag, &changes)))?;
        let title = out.create_element("title");
        title.write_text_content(text(&self.header.title)).map(drop)
    }

    fn write_frames_start(&self, mut tag: BytesStart, out: &mut Output) -> io::Result<()> {
        let blank = match self.hangs_down {
            true => BLANK_ABOVE_HANGING,
            false => BLANK_ABOVE_STANDING,
        };
        tag.push_attribute(("y", &*(self.header.height() - blank).to_string()));
        tag.push_attribute(("overflow", "visible"));
        out.write_event(Event::Start(tag))
    }

    /// Reads the rest of a frame's group: its title, its rectangle and its label.
    fn write_tile(&self, drawn: &mut Reader<&[u8]>, out: &mut Output) -> io::Result<()> {
        let (mut title, mut rectangle, mut label) = (None, None, None);
        loop {
            match drawn.read_event().map_err(io::Error::other)? {
                Event::Text(content) if title.is_none() => title = Some(content),
                Event::Empty(tag) => rectangle = Some(tag),
                Event::Start(tag) => label = Some(tag),
                Event::End(tag) if tag.name().as_ref() == b"g" => break,
                Event::Eof => return Err(unexpected()),
                _ => {}
            }
        }
        let (Some(title), Some(rectangle), Some(label)) = (title, rectangle, label) else {
            return Err(unexpected());
        };
        let title = String::from_utf8_lossy(&title);
        let number = title.split(' ').next().and_then(|it| it.parse().ok());
        // inferno's own root has no number, and the first tile stands in for it.
        let Some(tile) = number.and_then(|it: usize| self.tiles.get(it)) else {
            return Ok(());
        };
        let share = tile.width as f64 / self.tiles[0].width as f64;
        let class = (!tile.is_function).then_some(("class", "group"));
        out.write_event(Event::Start(BytesStart::new("g").with_attributes(class)))?;
        (out.create_element("title")).write_text_content(text(&tile.tooltip()))?;
        let colour = tile.colour.to_string();
        out.write_event(Event::Empty(changed(&rectangle, &[("fill", &colour)])))?;
        out.write_event(Event::Start(label))?;
        out.write_event(Event::Text(text(&tile.label(share * GRAPH_WIDTH as f64))))?;
        out.write_event(Event::End(BytesEnd::new("text")))?;
        out.write_event(Event::End(BytesEnd::new("g")))?;
        writeln!(out.get_mut())
    }
}

/// They follow inferno's, which they override.
fn write_assets(out: &mut Output) -> io::Result<()> {
    (out.create_element("style")).write_cdata_content(BytesCData::new(assets::STYLE))?;
    let script = assets::script();
    out.create_element("script").write_inner_content(|out| {
        BytesCData::escaped(&script).try_for_each(|it| out.write_event(Event::CData(it)))
    })?;
    writeln!(out.get_mut())
}

fn text(plain: &str) -> BytesText<'_> {
    BytesText::from_escaped(partial_escape(printable(plain)))
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.try_get_attribute(name).ok()??;
    String::from_utf8(found.value.into_owned()).ok()
}

/// The tag with other values for some of its attributes.
fn changed<'a>(tag: &BytesStart<'a>, changes: &[(&str, &str)]) -> BytesStart<'a> {
    let is_changed = |name: &[u8]| changes.iter().any(|it| it.0.as_bytes() == name);
    let mut attributes = tag.attributes();
    let kept = attributes.with_checks(false).flatten();
    let mut copy = tag.clone();
    copy.clear_attributes()
        .extend_attributes(kept.filter(|it| !is_changed(it.key.as_ref())))
        .extend_attributes(changes.iter().copied());
    copy
}

fn unexpected() -> io::Error {
    io::Error::other("inferno's SVG is not laid out as expected")
}
