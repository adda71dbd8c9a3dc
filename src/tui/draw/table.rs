//! Paints the outline's lines, in as many columns as there is room for.

use frameperf_analysis::aggregate::{Weight, percent};
use ratatui::style::{Color, Style};

use super::canvas::Canvas;
use crate::tui::browser::Browser;
use crate::tui::outline::{Line, Order, is_found};
use crate::tui::text::{fit, width};
use crate::tui::view::View;

const INDENT: usize = 2;
const NARROWEST_NAME: usize = 24;
/// A library gets a column only if that leaves this much for the name.
const ROOMY_NAME: usize = 36;
const WIDEST_LIBRARY: usize = 22;
/// Shares from here on are coloured, in percent.
const HOT: f64 = 5.0;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Sorted(Order),
    Samples,
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Sorted(Order::Total) => "Total",
            Self::Sorted(Order::Own) => "Self",
            Self::Sorted(Order::Jank) => "Jank",
            Self::Samples => "Samples",
        }
    }

    /// With the space that follows it.
    fn width(self) -> usize {
        match self {
            Self::Sorted(Order::Jank) => 12,
            _ => 8,
        }
    }

    fn cell(self, view: &View, line: &Line) -> (String, Option<Color>) {
        let share = |weight: Weight| percent(weight.events, view.tree.total.events);
        let show = |weight: Weight| match share(weight) {
            _ if weight.is_empty() => String::new(),
            share if share < 0.005 => "<0.01%".to_owned(),
            share => format!("{share:.2}%"),
        };
        match self {
            Self::Sorted(Order::Total) => (show(line.total), None),
            Self::Sorted(Order::Own) => {
                let own = line.own.unwrap_or_default();
                (show(own), (share(own) >= HOT).then_some(Color::Cyan))
            }
            Self::Sorted(Order::Jank) => {
                let text = view.jank(line.total).map(|ns| match ns {
                    ..1e12 => format!("+{:.1} ms", ns / 1e6),
                    _ => format!("+{:.0} s", ns / 1e9),
                });
                (text.unwrap_or_default(), Some(Color::Red))
            }
            Self::Samples => (line.total.samples.to_string(), None),
        }
    }

    fn pad(self, text: &str) -> String {
        format!("{text:>0$} ", self.width() - 1)
    }
}

struct Layout {
    columns: Vec<Column>,
    name: usize,
    library: usize,
}

impl Layout {
    /// Drops the library, then columns from the right, but never the one that is sorted by.
    fn new(browser: &Browser, cells: usize) -> Self {
        let mut columns = vec![Column::Sorted(Order::Total), Column::Sorted(Order::Own)];
        columns.extend((browser.view.has_jank()).then_some(Column::Sorted(Order::Jank)));
        columns.extend(browser.options.sample_count.then_some(Column::Samples));
        let rest = |all: &[Column]| cells.saturating_sub(all.iter().map(|it| it.width()).sum());
        let sorted = Column::Sorted(browser.order());
        while rest(&columns) < NARROWEST_NAME
            && let Some(index) = columns.iter().rposition(|&it| it != sorted)
        {
            columns.remove(index);
        }
        let libraries = browser.view.profile().libraries.iter();
        let widths = libraries.map(|(_, library)| width(library.file_name()));
        let wanted = widths.fold("Library".len(), usize::max).min(WIDEST_LIBRARY) + 1;
        let library = wanted.min(rest(&columns).saturating_sub(ROOMY_NAME));
        let library = if library >= wanted.min(12) {
            library
        } else {
            0
        };
        Self {
            name: rest(&columns) - library,
            columns,
            library,
        }
    }

    fn library_cell(&self, name: &str) -> String {
        fit(&format!(" {name}"), 0, self.library)
    }
}

pub fn draw(canvas: &mut Canvas, browser: &mut Browser) {
    let layout = Layout::new(browser, canvas.width());
    if canvas.height() > 1 {
        draw_titles(canvas, &layout, browser.order());
    }
    let lines = &browser.outline.lines;
    let window = browser.cursor.window(lines.len(), canvas.height());
    let Some(current) = lines.get(browser.cursor.index) else {
        let text = match browser.view.selected.is_empty() {
            true => "No samples here; pick another thread (t), other frames (f) or event (e).",
            false => "No function or library has that in its name.",
        };
        return canvas.top(text, Style::new());
    };
    // A deep tree slides left, so that the cursor's line keeps half of the room for its name.
    let levels = layout.name / 2 / INDENT;
    let hidden_levels = current.depth.saturating_sub(levels);
    for index in window {
        let (view, line) = (&browser.view, &lines[index]);
        let mut pieces = Vec::new();
        for column in &layout.columns {
            let (text, colour) = column.cell(view, line);
            let style = colour.map_or(Style::new(), |it| canvas.coloured(it));
            pieces.push((column.pad(&text), style));
        }
        let mark = match browser.outline.is_unfolded(index) {
            true => '-',
            false if line.can_unfold => '+',
            false => ' ',
        };
        // Where the indent cannot show a line's depth, a number does.
        let lead = match line.depth.checked_sub(hidden_levels) {
            _ if line.depth == 0 => format!(" {mark} "),
            Some(level) if (1..=levels).contains(&level) => {
                format!(" {}{mark} ", " ".repeat(INDENT * level))
            }
            Some(1..) => format!(" {}{mark} [{}] ", " ".repeat(INDENT * levels), line.depth),
            _ => format!(" {mark} [{}] ", line.depth),
        };
        let name = view.function(line.label).name();
        let name = fit(
            name,
            browser.skipped,
            layout.name.saturating_sub(lead.len()),
        );
        let search = &browser.search;
        let is_found = !search.is_empty() && is_found(view, line.label, search);
        let style = if is_found {
            Style::new().bold()
        } else {
            Style::new()
        };
        let library = layout.library_cell(view.library(line.label).file_name());
        pieces.extend([
            (lead, Style::new()),
            (name, style),
            (library, Style::new().dim()),
        ]);
        if index == browser.cursor.index {
            (pieces.iter_mut()).for_each(|(_, style)| *style = Style::new().reversed());
        }
        canvas.top_pieces(&pieces);
    }
}

fn draw_titles(canvas: &mut Canvas, layout: &Layout, order: Order) {
    let mut titles = String::new();
    for &column in &layout.columns {
        let mark = if column == Column::Sorted(order) {
            "▼"
        } else {
            ""
        };
        titles += &column.pad(&format!("{mark}{}", column.title()));
    }
    titles += &fit("   Function", 0, layout.name);
    titles += &layout.library_cell("Library");
    canvas.top(&titles, Style::new().bold());
}
