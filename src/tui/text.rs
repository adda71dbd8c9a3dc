//! Fits names into cells. A character may take two, or none.

use frameperf_symbols::printable;
use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::Span;

/// Case counts only if `search` has a capital.
pub fn contains(name: &str, search: &str) -> bool {
    match search.contains(char::is_uppercase) {
        true => name.contains(search),
        false => name.to_lowercase().contains(search),
    }
}

/// What a terminal shows as one character each, with its width. None is a control code.
fn glyphs(text: &str) -> Vec<(String, usize)> {
    let span = Span::raw(printable(text.as_bytes()));
    let glyphs = span.styled_graphemes(Style::new());
    (glyphs.map(|it| (it.symbol.to_owned(), it.symbol.cell_width().into()))).collect()
}

pub fn width(text: &str) -> usize {
    glyphs(text).iter().map(|(_, width)| width).sum()
}

/// Exactly `cells` wide, after leaving out `skipped` characters. Each cut is marked.
pub fn fit(text: &str, skipped: usize, cells: usize) -> String {
    let ellipsis = || ("…".to_owned(), 1);
    let mut glyphs = glyphs(text);
    if skipped > 0 && !glyphs.is_empty() {
        glyphs.splice(..skipped.min(glyphs.len()), [ellipsis()]);
    }
    let mut used: usize = glyphs.iter().map(|(_, width)| width).sum();
    if used > cells {
        while used >= cells
            && let Some((_, width)) = glyphs.pop()
        {
            used -= width;
        }
        glyphs.extend((cells > 0).then(ellipsis));
        used += 1;
    }
    let text: String = glyphs.into_iter().map(|(glyph, _)| glyph).collect();
    text + &" ".repeat(cells.saturating_sub(used))
}

/// Breaks after a space where it can, and anywhere in a word that is longer than a line.
pub fn wrap(text: &str, cells: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split_inclusive(' ') {
        let needed = width(word.trim_end());
        if used + needed > cells && needed <= cells {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        for (glyph, width) in glyphs(word) {
            if used + width > cells && used > 0 && glyph != " " {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            line += &glyph;
            used += width;
        }
    }
    lines.push(line);
    (lines.iter().map(|line| line.trim_end().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_fill_exactly_their_cells() {
        assert_eq!(fit("渲染线程", 0, 6), "渲染… ");
        assert_eq!(fit("渲染线程", 2, 6), "…线程 ");
        assert_eq!(fit("e\u{301}\x1b[2J", 0, 5), "e\u{301}\u{fffd}[2J");
        for cells in 0..12 {
            assert_eq!(width(&fit("a渲染b线程", cells % 3, cells)), cells);
        }
        assert_eq!(wrap("one two 渲染线程", 7), ["one two", "渲染线", "程"]);
    }
}
