//! The part of an annotation that goes by source line.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use frameperf_analysis::aggregate::Weight;
use frameperf_profile::FileLine;

use super::annotation::{Annotation, Sources, quote_inlined};
use super::shares::Share;
use super::table::{Printer, Row};
use crate::styled::TextOut;

/// Lines with code that lie further apart are shown without the text between them: with `#line`,
/// macros or namesakes, that may be the rest of the file.
const WIDEST_GAP: u32 = 200;
/// A function's first instruction often belongs to a line below its name.
const LEADING_LINES: u32 = 2;

#[derive(Default)]
struct Line<'a> {
    share: Share<'a>,
    inlined: BTreeMap<&'a (String, Option<FileLine>), Weight>,
}

pub fn write(
    annotation: &Annotation,
    sources: &Sources,
    printer: &Printer,
    out: &mut dyn TextOut,
) -> io::Result<()> {
    let mut files: BTreeMap<&str, BTreeMap<u32, Line>> = BTreeMap::new();
    for line in (annotation.listing.places.values()).filter_map(|it| it.line.as_ref()) {
        let file = files.entry(&line.file).or_default();
        file.entry(line.number).or_default();
    }
    let mut unplaced = Line::default();
    for (&address, share) in &annotation.shares {
        let place = annotation.place(address);
        let line = place.and_then(|it| it.line.as_ref());
        let line = line.and_then(|it| files.get_mut(&*it.file)?.get_mut(&it.number));
        let line = line.unwrap_or(&mut unplaced);
        line.share.add(share);
        let inlined = place.and_then(|it| it.inlined.as_ref());
        if let Some(inlined) = inlined.filter(|_| !share.own.is_empty()) {
            *line.inlined.entry(inlined).or_default() += share.own;
        }
    }

    for (&file, lines) in &files {
        let source = sources.get(file);
        let heading = match source {
            Some(source) if source.path == file => file.to_owned(),
            Some(source) => format!("{} (compiled as {file})", source.path),
            None => format!("{file} (no source text)"),
        };
        let text = source.map_or(&[][..], |it| &it.lines);
        let rows = shown_numbers(lines, text.len()).into_iter().map(|number| {
            let text = (number.checked_sub(1)).and_then(|index| text.get(index as usize));
            let text = text.cloned().unwrap_or_default();
            row(lines.get(&number), number.to_string(), text, sources)
        });
        printer.write(&heading, "Line", &rows.collect::<Vec<_>>(), out)?;
    }
    if !unplaced.share.total().is_empty() {
        let text = "(the compiler gave this code no line)".to_owned();
        let rows = [row(Some(&unplaced), "?".to_owned(), text, sources)];
        printer.write("", "Line", &rows, out)?;
    }
    Ok(())
}

/// The sampled lines, and all of the function that the file has text for.
fn shown_numbers(lines: &BTreeMap<u32, Line>, length: usize) -> BTreeSet<u32> {
    let with_code: Vec<u32> = lines.keys().copied().collect();
    let runs = with_code.chunk_by(|a, b| b - a <= WIDEST_GAP);
    let with_text = runs.flat_map(|run| {
        let first = run[0].saturating_sub(LEADING_LINES).max(1);
        first..=run[run.len() - 1].min(length as u32)
    });
    let sampled = lines.iter().filter(|(_, it)| !it.share.total().is_empty());
    sampled.map(|(&it, _)| it).chain(with_text).collect()
}

fn row<'a>(line: Option<&Line<'a>>, label: String, text: String, sources: &Sources) -> Row<'a> {
    let inlined = line.into_iter().flat_map(|line| &line.inlined);
    let inlined = inlined.map(|(call, &weight)| (quote_inlined(sources, call), weight));
    Row {
        caption: None,
        share: line.map(|it| it.share.clone()).unwrap_or_default(),
        label,
        text,
        inlined: inlined.collect(),
    }
}
