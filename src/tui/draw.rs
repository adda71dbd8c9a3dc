//! Paints the browser: its bars, and the table or what lies over it.

mod canvas;
mod table;

use frameperf_analysis::FrameChoice;
use frameperf_analysis::aggregate::Direction;
use ratatui::Frame;
use ratatui::style::{Color, Style};

use self::canvas::Canvas;
use super::browser::{Browser, Mode};
use super::pages::thread_name;
use super::text::{width, wrap};
use super::view::View;

/// With fewer lines, only the title and the quality line stay beside the table.
const ROOMY_HEIGHT: u16 = 10;
const MOST_QUALITY_LINES: usize = 3;

/// By priority: those that do not fit are left out.
const TABLE_KEYS: [&str; 10] = [
    "? help",
    "q quit",
    "Enter unfold",
    "c caller/callee",
    "/ search",
    "t thread",
    "f frames",
    "s sort",
    "i details",
    "* unfold all",
];

pub fn browser(frame: &mut Frame, browser: &mut Browser, has_colour: bool) {
    let is_roomy = frame.area().height >= ROOMY_HEIGHT;
    let mut canvas = Canvas {
        free: frame.area(),
        buffer: frame.buffer_mut(),
        has_colour,
    };
    canvas.top(&title(browser), Style::new().reversed().bold());
    quality(&mut canvas, &browser.view, is_roomy);
    match prompt(browser) {
        Some(prompt) => canvas.bottom(&prompt, Style::new().bold()),
        None if is_roomy => canvas.bottom(&keys(&browser.mode, canvas.width()), Style::new().dim()),
        None => {}
    }
    match &mut browser.mode {
        Mode::Table | Mode::Search => {
            if let Some(frames) = browser.view.frames.as_ref().filter(|_| is_roomy) {
                canvas.top(frames, Style::new());
            }
            table::draw(&mut canvas, browser);
        }
        Mode::Page(page, cursor) => {
            let paragraphs = page.paragraphs.iter();
            let lines: Vec<_> = paragraphs.flat_map(|it| wrap(it, canvas.width())).collect();
            let window = cursor.scrolled_window(lines.len(), canvas.height().saturating_sub(1));
            let more = if window.end < lines.len() {
                " (Down for more)"
            } else {
                ""
            };
            canvas.top(&format!("{}{more}", page.title), Style::new().bold());
            (lines[window].iter()).for_each(|line| canvas.top(line, Style::new()));
        }
        Mode::Picker(picker, cursor) => {
            canvas.top(picker.title, Style::new().bold());
            for index in cursor.window(picker.items.len(), canvas.height()) {
                let (mark, style) = match index == cursor.index {
                    true => ('>', Style::new().reversed()),
                    false => (' ', Style::new()),
                };
                canvas.top(&format!("{mark} {}", picker.items[index].0), style);
            }
        }
    }
}

fn title(browser: &Browser) -> String {
    let (profile, choice) = (browser.view.profile(), browser.view.choice);
    let trees = match browser.options.direction {
        Direction::Callees => "callees",
        Direction::Callers => "callers",
    };
    let mut parts = vec![format!("Trees of {trees}")];
    parts.extend(choice.frames.map(|frames| match frames {
        FrameChoice::Janky => "janky frames".to_owned(),
        FrameChoice::Smooth => "smooth frames".to_owned(),
        FrameChoice::Number(number) => format!("frame {number}"),
    }));
    parts.extend(choice.thread.map(|it| thread_name(profile, it)));
    let event = &browser.view.selected.event_table()[choice.event];
    parts.push(match event.includes_off_cpu {
        true => format!("{}, with time off the CPU", event.name),
        false => event.name.clone(),
    });
    parts.extend(Some(profile.cmdline.clone()).filter(|it| !it.is_empty()));
    parts.join(" | ")
}

fn quality(canvas: &mut Canvas, view: &View, is_roomy: bool) {
    let (text, style) = match view.warnings.len() {
        0 => (view.quality.clone(), Style::new()),
        count => {
            let plural = if count == 1 { "" } else { "s" };
            let text = format!("{count} warning{plural} (i). {}", view.quality);
            (text, canvas.coloured(Color::Yellow))
        }
    };
    let mut lines = wrap(&text, canvas.width());
    let room = if is_roomy { MOST_QUALITY_LINES } else { 1 };
    if lines.len() > room {
        let rest = lines.split_off(room - 1).join(" ");
        lines.push(rest);
    }
    (lines.iter().rev()).for_each(|line| canvas.bottom(line, style));
}

/// What stands in place of the keys.
fn prompt(browser: &Browser) -> Option<String> {
    let (search, outline) = (&browser.search, &browser.outline);
    let count = || {
        let found = outline.lines.iter().filter(|line| line.depth == 0).count();
        format!("{found} of {} functions", outline.row_count())
    };
    match browser.mode {
        Mode::Search => Some(format!("/{search}_  {}; Enter keeps, Esc clears", count())),
        Mode::Table if browser.notice.is_some() => browser.notice.map(str::to_owned),
        Mode::Table if !search.is_empty() => Some(format!("/{search}  {}; Esc clears", count())),
        _ => None,
    }
}

fn keys(mode: &Mode, cells: usize) -> String {
    let mut keys = match mode {
        Mode::Table | Mode::Search => &TABLE_KEYS[..],
        Mode::Page(..) => &["Esc back", "Up Down scroll"],
        Mode::Picker(..) => &["Enter pick", "Esc back"],
    };
    while keys.len() > 1 && width(&keys.join("  ")) > cells {
        keys = &keys[..keys.len() - 1];
    }
    keys.join("  ")
}
