//! Keeps names as plain text in each output format, whatever they hold.

use std::borrow::Cow;
use std::io;

use frameperf_symbols::is_unprintable;

/// A name on one line, with nothing that a terminal or an XML parser would act on.
pub fn printable(name: &str) -> Cow<'_, str> {
    // Without an early exit, this runs over many bytes at a time.
    let is_plain = (name.bytes()).fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if !is_plain && name.contains(is_unprintable) {
        name.replace(is_unprintable, "\u{fffd}").into()
    } else {
        name.into()
    }
}

/// Text for an XML element or attribute.
pub fn xml(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len() + text.len() / 4);
    let mut copied = 0;
    for (index, byte) in text.bytes().enumerate() {
        let entity = match byte {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            _ => continue,
        };
        escaped.extend([&text[copied..index], entity]);
        copied = index + 1;
    }
    escaped + &text[copied..]
}

/// A Markdown code span. Nothing in one is markup, HTML, a link or a mention.
pub fn markdown_code(text: &str) -> String {
    let text = printable(text);
    let backticks = text.split(|it| it != '`').map(str::len).max();
    let fence = "`".repeat(backticks.unwrap_or(0) + 1);
    // A reader drops one space from each end, which keeps the text's backticks off the fence.
    match text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        true => format!("{fence} {text} {fence}"),
        false => format!("{fence}{text}{fence}"),
    }
}

/// A code span in a Markdown table, where a pipe would end the cell even so.
pub fn markdown_cell(text: &str) -> String {
    // Readers disagree on whether a backslash can escape the one that escapes a pipe.
    markdown_code(&text.replace("\\|", "\\ |")).replace('|', "\\|")
}

/// A JSON document with the same meaning, which a terminal only shows. JSON itself asks for
/// escapes below U+0020 alone, and those that are left there are its layout.
pub fn inert_json(document: &str) -> Cow<'_, str> {
    let is_live = |c: char| c > ' ' && is_unprintable(c);
    if !document.contains(is_live) {
        return document.into();
    }
    let mut inert = String::with_capacity(document.len());
    for character in document.chars() {
        match is_live(character) {
            true => inert += &format!("\\u{:04x}", u32::from(character)),
            false => inert.push(character),
        }
    }
    inert.into()
}

/// Writes [`inert_json`] as it is made, so that a long document is never whole in memory.
pub fn write_json(out: &mut dyn io::Write, document: &impl serde::Serialize) -> io::Result<()> {
    struct Inert<'a>(&'a mut dyn io::Write);

    impl io::Write for Inert<'_> {
        /// serde_json writes whole characters, and the buffer splits no write.
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let text = str::from_utf8(bytes).map_err(io::Error::other)?;
            self.0.write_all(inert_json(text).as_bytes())?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut out = io::BufWriter::new(Inert(out));
    serde_json::to_writer_pretty(&mut out, document)?;
    io::Write::write_all(&mut out, b"\n")?;
    io::Write::flush(&mut out)
}

/// A name for a CSV cell. An apostrophe keeps a spreadsheet from evaluating it.
pub fn csv_name(name: String) -> String {
    match is_formula(&name) {
        true => format!("'{name}"),
        false => name,
    }
}

/// A line of prose in a CSV file. It stays as simpleperf prints it, unless a spreadsheet would
/// take a part of it for more than text: then it becomes one quoted cell.
pub fn csv_line<'a>(line: &'a str, separator: &str) -> Cow<'a, str> {
    let is_special = |cell: &str| is_formula(cell) || cell.starts_with('"');
    match line.split(separator).any(is_special) {
        true => csv(line, separator),
        false => line.into(),
    }
}

fn is_formula(text: &str) -> bool {
    // simpleperf's name for all of a library's PLT calls nothing and refers to no cell.
    text != "@plt" && text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A CSV cell, quoted where it must be.
pub fn csv<'a>(cell: &'a str, separator: &str) -> Cow<'a, str> {
    if cell.contains(separator) || cell.contains('"') {
        format!("\"{}\"", cell.replace('"', "\"\"")).into()
    } else {
        cell.into()
    }
}

/// The first word of a line in the folded and script formats, where `#` would open a comment.
pub fn line_opener(name: &str) -> String {
    let name = printable(name);
    match name.trim() {
        "" => "[unnamed]".to_owned(),
        name if name.starts_with('#') => format!("_{name}"),
        name => name.to_owned(),
    }
}

/// Other tools print names as they get them, so no control code may be left in one.
pub fn plain(name: &str) -> String {
    printable(name).into_owned()
}

pub fn plain_lines(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| plain(line)).collect()
}
