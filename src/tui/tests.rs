//! Presses keys, and reads the screen that ratatui would send.

use std::collections::HashMap;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::Direction;
use frameperf_fixture::Fixture;
use frameperf_profile::{
    Address, Completeness, Event, Function, Id, Library, Location, Origin, Pid, Profile, Sample,
    Stack, Thread, Tid, Time,
};
use proptest::prelude::*;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::crossterm::event::KeyCode;
use ratatui::style::{Color, Modifier};

use super::browser::{Browser, Outcome};
use super::{Options, Order, draw};

const PERIOD: u64 = 250_000;

#[derive(Default)]
struct Builder {
    profile: Profile,
    locations: HashMap<Vec<u8>, Id<Location>>,
}

impl Builder {
    /// Has the events `task-clock` and `page-faults`, and the threads 10 and 11.
    fn new(second_thread: &str) -> Self {
        let mut profile = Profile::default();
        for name in ["task-clock", "page-faults"] {
            profile.events.push(Event {
                name: name.to_owned(),
                kind: 1,
                config: 1,
                counts_time: name == "task-clock",
                is_work: profile.events.is_empty(),
                ..Event::default()
            });
        }
        for (tid, name) in [(10, "game"), (11, second_thread)] {
            profile.threads.push(Thread {
                pid: Pid(10),
                tid: Tid(tid),
                name: name.to_owned(),
                process_name: "game".to_owned(),
            });
        }
        profile.libraries.push(Library {
            path: "/app/libgame.so".to_owned(),
            build_id: None,
            origin: Origin::App,
            has_binary: false,
        });
        Self {
            profile,
            ..Self::default()
        }
    }

    fn now(&self) -> Time {
        Time(PERIOD * (1 + self.profile.samples.len() as u64))
    }

    /// `calls` runs from the root, separated by spaces.
    fn add(&mut self, count: usize, thread: usize, event: usize, calls: &[u8]) {
        let mut parent = None;
        for name in calls.split(|&byte| byte == b' ') {
            let profile = &mut self.profile;
            let location = *self.locations.entry(name.to_vec()).or_insert_with(|| {
                let function = Function::new(Id::new(0), name, true);
                profile.locations.push(Location {
                    function: profile.functions.push(function),
                    address: Address(0),
                    line: None,
                    own_line: None,
                    is_inlined: false,
                })
            });
            parent = Some(profile.stacks.push(Stack { parent, location }));
        }
        for _ in 0..count {
            self.profile.samples.push(Sample {
                time: self.now(),
                weight: PERIOD,
                stack: parent.unwrap(),
                thread: Id::new(thread),
                event: Id::new(event),
                cpu: 0,
                completeness: Completeness::Whole,
            });
        }
    }
}

fn plain() -> Profile {
    let mut builder = Builder::new("audio");
    builder.add(50, 0, 0, b"main draw work");
    builder.add(20, 0, 0, b"main update work");
    builder.add(5, 0, 0, b"main update");
    builder.add(25, 1, 0, b"mix");
    builder.add(7, 0, 1, b"main touch");
    builder.profile
}

/// 60 frames, of which every tenth also decodes.
fn game() -> Profile {
    let mut fixture = Fixture::new();
    fixture.profile.libraries[Id::new(0)].path = "/app/libgame.so".to_owned();
    for number in 1..=60 {
        let (start, is_janky) = (fixture.now(), number % 10 == 0);
        for _ in 0..16 {
            fixture.add("main;steady", PERIOD);
        }
        for _ in 0..if is_janky { 24 } else { 0 } {
            fixture.add("main;decode", PERIOD);
        }
        fixture.frame(start, fixture.now(), is_janky);
    }
    fixture.event("page-faults").thread(11, "audio");
    fixture.profile
}

fn browse(profile: &Profile) -> Browser<'_> {
    let options = Options {
        direction: Direction::Callees,
        order: Order::Total,
        jank: true,
        sample_count: false,
    };
    Browser::new(&Selected::all(profile), options)
}

fn key(character: char) -> KeyCode {
    match character {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        '\x08' => KeyCode::Backspace,
        '$' => KeyCode::End,
        '!' => KeyCode::PageDown,
        character => KeyCode::Char(character),
    }
}

fn paint(browser: &mut Browser, width: u16, height: u16, has_colour: bool) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let frame = terminal.draw(|frame| draw::browser(frame, browser, has_colour));
    frame.unwrap().buffer.clone()
}

fn lines(buffer: &Buffer) -> Vec<String> {
    let line = |y| {
        let (mut text, mut x) = (String::new(), 0);
        while x < buffer.area.width {
            text += buffer[(x, y)].symbol();
            x += buffer[(x, y)].symbol().cell_width().max(1);
        }
        text.trim_end().to_owned()
    };
    (0..buffer.area.height).map(line).collect()
}

/// The screen after the keys.
fn press(browser: &mut Browser, keys: &str) -> String {
    for character in keys.chars() {
        let outcome = browser.press(key(character).into()).unwrap();
        assert_eq!(outcome, Outcome::Continue);
    }
    lines(&paint(browser, 80, 30, true)).join("\n")
}

/// The table after the keys, without its library column.
fn table(browser: &mut Browser, keys: &str) -> Vec<String> {
    let screen = press(browser, keys);
    let rows = (screen.lines()).filter_map(|line| line.strip_suffix("libgame.so"));
    rows.map(|row| row.trim_end().to_owned()).collect()
}

#[test]
fn trees_unfold_and_fold_in_both_directions() {
    let profile = plain();
    let browser = &mut browse(&profile);
    let folded = table(browser, "");
    let unfolded = [
        " 75.00%          - main",
        " 50.00%            - draw",
        " 50.00%  50.00%        work",
        " 25.00%   5.00%    - update",
        " 20.00%  20.00%        work",
        " 70.00%  70.00%    work",
    ];
    assert_eq!(table(browser, "*")[..6], unfolded);
    assert_eq!(table(browser, "jjhh")[1], " 50.00%            + draw");
    assert_eq!(table(browser, "h\n"), folded);
    let callers = [
        " 70.00%  70.00%  - work",
        " 50.00%            + draw",
        " 20.00%            + update",
    ];
    assert_eq!(table(browser, "llllc")[1..4], callers);
    assert!(press(browser, "").starts_with("Trees of callers"));
    assert_eq!(table(browser, "zs")[1], " 25.00%  25.00%    mix");
    assert_eq!(browser.press(key('q').into()).unwrap(), Outcome::Quit);
}

#[test]
fn a_search_filters_rows_as_it_is_typed() {
    let profile = plain();
    let browser = &mut browse(&profile);
    assert!(press(browser, "/upq").contains("No function or library"));
    assert_eq!(table(browser, "\x08"), [" 25.00%   5.00%  + update"]);
    assert!(press(browser, "\nl").contains("/up  1 of 5 functions"));
    assert_eq!(table(browser, "jg").len(), 5);
    assert!(press(browser, "i").contains("Function: work"));
    assert!(table(browser, "\x1b/UP").is_empty());
    assert_eq!(table(browser, "\x1b").len(), 5);
}

#[test]
fn the_title_says_when_waits_are_counted() {
    let mut profile = plain();
    let says_so = |it: &Profile| press(&mut browse(it), "").contains("with time off the CPU");
    assert!(!says_so(&profile));
    profile.events[Id::new(0)].includes_off_cpu = true;
    assert!(says_so(&profile));
}

#[test]
fn a_thread_or_an_event_can_be_picked() {
    let profile = plain();
    let browser = &mut browse(&profile);
    assert!(press(browser, "f").contains("The recording has no frames"));
    assert!(press(browser, "t").contains(" 25.00%  audio (11) in game"));
    assert_eq!(table(browser, "$\n"), ["100.00% 100.00%    mix"]);
    let screen = press(browser, "");
    assert!(screen.contains("| audio (11) |") && screen.contains("25 of 107 samples, 0 lost"));
    assert!(press(browser, "ej\n").contains("No samples here"));
    assert_eq!(table(browser, "t\n")[1], "100.00% 100.00%    touch");
}

#[test]
fn janky_frames_show_their_culprit() {
    let profile = game();
    let browser = &mut browse(&profile);
    assert!(press(browser, "").contains("Top cause: busy in decode. 6 of 60 frames janky"));
    let by_jank = table(browser, "ss");
    assert!(by_jank[..2].contains(&" 13.04%  13.04%    +36.0 ms    decode".to_owned()));
    assert_eq!(by_jank[2], " 86.96%  86.96%                steady");
    assert_eq!(table(browser, "fj\n")[1], " 60.00%  60.00%    decode");
    let screen = press(browser, "fjj\n");
    assert!(screen.contains("Frame 10 took 10.0 ms") && screen.contains("40 of 1104 samples"));
}

#[test]
fn warnings_are_counted_on_every_screen_and_listed_in_the_details() {
    let mut profile = plain();
    profile.losses.samples = 9;
    let browser = &mut browse(&profile);
    let help = press(browser, "?");
    assert!(help.contains("pick a thread") && help.contains("1 warning (i). 100 of 107"));
    assert!(press(browser, "qi").contains("Warning: 9 of 116 samples"));
}

#[test]
fn a_narrow_screen_keeps_the_sorted_column_and_the_cursors_name() {
    let mut builder = Builder::new("audio");
    builder.add(3, 0, 0, &[&b"again ".repeat(3000)[..], b"bottom"].concat());
    let browser = &mut browse(&builder.profile);
    press(browser, "*$k");
    let buffer = paint(browser, 30, 6, true);
    let screen = lines(&buffer);
    assert_eq!(screen[1], " ▼Total    Function");
    let is_cursor = |&y: &u16| buffer[(0, y)].modifier.contains(Modifier::REVERSED);
    let cursor = (1..6).find(is_cursor).unwrap();
    assert_eq!(screen[usize::from(cursor)], "100.00%              bottom");
}

#[test]
fn without_colour_the_cursor_still_shows() {
    let profile = game();
    let browser = &mut browse(&profile);
    let has_colour = |buffer: &Buffer| buffer.content.iter().any(|it| it.fg != Color::Reset);
    assert!(has_colour(&paint(browser, 80, 24, true)));
    let plain = paint(browser, 80, 24, false);
    assert!(!has_colour(&plain) && plain[(0, 3)].modifier.contains(Modifier::REVERSED));
}

#[test]
fn odd_names_stay_text_in_their_columns() {
    let mut builder = Builder::new("渲\x1b[2J");
    let long = "染".repeat(60);
    let names = format!("</script> a;b =1+1 '\"&< 渲染线程 esc\x1b[2J {long} bad");
    builder.add(1, 1, 0, &[names.as_bytes(), b"\xff"].concat());
    let browser = &mut browse(&builder.profile);
    let rows = table(browser, "");
    let shown: Vec<_> = rows.iter().map(|row| &row[19..]).collect();
    let cut = format!("{}…", "染".repeat(24));
    let expected = [
        "</script>",
        "a;b",
        "=1+1",
        "'\"&<",
        "渲染线程",
        "esc\u{fffd}[2J",
        &cut,
        "bad\u{fffd}",
    ];
    assert_eq!(shown, expected);
    let buffer = paint(browser, 80, 24, true);
    assert!((2..10).all(|y| buffer[(70, y)].symbol() == "l"));
    assert!(press(browser, "tj\n").contains("| 渲\u{fffd}[2J (11) |"));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn any_keys_on_any_screen_keep_the_cursor_on_a_line(
        keys in "[jkhl*zgcs<>/tfei?$!\n\x1b渲]{0,30}",
        (width, height) in (0..70u16, 0..14u16),
        has_frames: bool,
    ) {
        let profile = if has_frames { game() } else { plain() };
        let browser = &mut browse(&profile);
        for character in keys.chars() {
            browser.press(key(character).into()).unwrap();
            prop_assert!(browser.cursor.index < browser.outline.lines.len().max(1));
            paint(browser, width, height, true);
        }
    }
}
