use frameperf_analysis::aggregate::Direction;
use frameperf_fixture::Fixture;

use super::*;
use crate::testing::text;

fn report(fixture: &Fixture, options: &Options) -> String {
    text(fixture, |all, out| write(all, options, out))
}

/// All below the titles of the columns.
fn body(fixture: &Fixture, options: &Options) -> String {
    let report = report(fixture, options);
    let table = report.split_once("\n\n").unwrap().1;
    table.split_once('\n').unwrap().1.to_owned()
}

fn by_symbol(call_graph: Option<Direction>) -> Options {
    Options {
        sort: vec![SortKey::Symbol],
        call_graph,
        ..Options::default()
    }
}

fn program() -> Fixture {
    let mut fixture = Fixture::new();
    fixture.add("main", 10).add("main;a;b", 25);
    fixture.add("main;a;b;libc!c", 35).add("main;libc!c", 30);
    fixture
}

#[test]
fn each_event_gets_a_table() {
    let mut fixture = Fixture::new();
    fixture.add("main;work", 30).add("main;work", 45);
    fixture.thread(12345, "RenderThread").add("libc!read", 25);
    fixture.event("page-faults");
    let options = Options {
        sample_count: true,
        ..Options::default()
    };
    let expected = "\
Cmdline: frameperf record -g ./app
Arch: arm64
Event: task-clock (type 1, config 1)
Samples: 3
Event count: 100

Overhead  Sample  Command       Pid  Tid    Shared Object  Symbol
75.00%    2       app           10   10     /bin/app       work
25.00%    1       RenderThread  10   12345  /lib/libc.so   read

Event: page-faults (type 1, config 2)
Samples: 0
Event count: 0

Overhead  Sample  Command  Pid  Tid  Shared Object  Symbol
";
    assert_eq!(report(&fixture, &options), expected);
}

#[test]
fn a_caller_tree_shows_what_a_row_calls() {
    let expected = "\
100.00%   10.00%  main
       |
       -- main
          |
          |--60.00%-- a
          |           b
          |    |--41.67%-- [hit in function]
          |    |
          |     --58.33%-- c
          |
           --30.00%-- c
65.00%    65.00%  c
60.00%    25.00%  b
       [skipped in brief callgraph mode]
60.00%    0.00%   a
       [skipped in brief callgraph mode]
";
    let options = by_symbol(Some(Direction::Callees));
    assert_eq!(body(&program(), &options), expected);
    let full = Options {
        full_call_graph: true,
        ..options
    };
    assert!(body(&program(), &full).contains("-- a\n          |\n           -- b\n"));
}

#[test]
fn a_callee_tree_shows_who_calls_a_row() {
    let mut fixture = Fixture::new();
    fixture.add("main;a;c", 60).add("main;c", 40);
    let expected = "\
100.00%   100.00%  c
       |
       -- c
          |
          |--30.00%-- a
          |           main
          |
           --20.00%-- main
100.00%   0.00%    main
60.00%    0.00%    a
       [skipped in brief callgraph mode]
";
    assert_eq!(
        body(&fixture, &by_symbol(Some(Direction::Callers))),
        expected
    );
}

#[test]
fn each_limit_hides_its_own_part() {
    let shares = |change: fn(&mut Options)| {
        let mut options = by_symbol(Some(Direction::Callees));
        change(&mut options);
        let body = body(&program(), &options);
        let branches = body
            .lines()
            .filter_map(|line| line.split_once("--")?.1.split_once("%--"));
        branches
            .map(|(share, _)| share)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(shares(|_| {}), "60.00 41.67 58.33 30.00");
    assert_eq!(shares(|it| it.max_stack = Some(1)), "60.00 41.67 30.00");
    assert_eq!(shares(|it| it.percent_limit = 50.0), "60.00 41.67 58.33");
    assert_eq!(shares(|it| it.min_share = 30.0), "60.00 58.33 30.00");
    assert_eq!(shares(|it| it.min_share = 50.0), "60.00");

    let options = Options {
        min_share: 25.0,
        ..by_symbol(None)
    };
    assert_eq!(body(&program(), &options), "65.00%    c\n25.00%    b\n");
}

#[test]
fn recursion_counts_once() {
    let mut fixture = Fixture::new();
    fixture.add("main;f;g;f;g;f", 3).add("main", 1);
    let options = Options {
        children: true,
        ..by_symbol(None)
    };
    let expected = "100.00%   25.00%  main\n75.00%    75.00%  f\n75.00%    0.00%   g\n";
    assert_eq!(body(&fixture, &options), expected);
}

#[test]
fn symbols_that_read_alike_share_a_row() {
    let mut fixture = Fixture::new();
    fixture
        .add("_ZN4ViewC1Ev", 1)
        .add("_ZN4ViewC2Ev", 2)
        .add("_ZN4ViewD2Ev", 1);
    let expected = "75.00%    View::View()\n25.00%    View::~View()\n";
    assert_eq!(body(&fixture, &by_symbol(None)), expected);
}

#[test]
fn a_very_deep_tree_needs_no_deep_stack() {
    let mut fixture = Fixture::new();
    fixture.add_frames(&vec!["f"; 200_000], 1);
    for direction in [Direction::Callees, Direction::Callers] {
        let body = body(&fixture, &by_symbol(Some(direction)));
        assert_eq!(
            body.lines().filter(|line| line.ends_with(" f")).count(),
            200_001
        );
    }
}

#[test]
fn csv_cells_are_text() {
    let mut fixture = Fixture::new();
    fixture.profile.cmdline = "app a,=1+1".to_owned();
    fixture.add("=SUM(1,2)", 3).add("operator\"\"_s", 1);
    let options = Options {
        csv: Some(",".to_owned()),
        ..by_symbol(None)
    };
    let report = report(&fixture, &options);
    assert!(report.starts_with("\"Cmdline: app a,=1+1\"\n"));
    let table = r#"
Overhead,Symbol,EventCount,EventName
75.00%,"'=SUM(1,2)",3,task-clock
25.00%,"operator""""_s",1,task-clock
"#;
    assert!(report.ends_with(table), "{report}");
}

#[test]
fn the_jank_column_blames_the_rare_function_and_not_the_hot_one() {
    let game = Fixture::game(100, "decode");
    let text = report(&game, &by_symbol(None));
    assert!(text.contains("\nFrames: 10 of 100 frames janky (10.00%), budget 5.0 ms, longest 10.0 ms\nCause: busy in decode; 10 frames, 60.0 ms late\nCulprit: decode on app, +60.0 ms ("), "{text}");
    assert!(
        text.ends_with(
            "Overhead  Jank      Symbol\n86.96%    -         steady\n13.04%    +60.0 ms  decode\n"
        ),
        "{text}"
    );

    let by_jank = Options {
        by_jank: true,
        min_share: 20.0,
        ..by_symbol(None)
    };
    assert_eq!(
        body(&game, &by_jank),
        "13.04%    +60.0 ms  decode\n86.96%    -         steady\n"
    );
}

#[test]
fn trees_carry_the_excess_in_both_directions() {
    let game = Fixture::game(100, "decode");
    for direction in [Direction::Callees, Direction::Callers] {
        let text = body(&game, &by_symbol(Some(direction)));
        assert!(text.contains("%-- load  [jank +60.0 ms]\n"), "{text}");
        assert!(!text.contains("steady  [jank"), "{text}");
    }
}

#[test]
fn csv_gains_its_columns_at_the_end() {
    let options = Options {
        csv: Some(",".to_owned()),
        confidence: true,
        ..by_symbol(None)
    };
    let text = report(&Fixture::game(100, "decode"), &options);
    assert!(text.contains(
        "EventName,OverheadLow,OverheadHigh,JankMs,JankSignificant,JankMsLow,JankMsHigh\n"
    ));
    // 240 samples of 0.25 ms have a margin of 1.96 * 0.25 * sqrt(240).
    assert!(
        text.ends_with("task-clock,11.58%,14.66%,60.000,true,52.409,67.591\n"),
        "{text}"
    );
}

#[test]
fn without_jank_a_report_is_that_of_a_recording_without_frames() {
    let mut game = Fixture::game(20, "decode");
    let options = by_symbol(Some(Direction::Callees));
    let plain = report(
        &game,
        &Options {
            jank: false,
            ..options.clone()
        },
    );
    assert_ne!(plain, report(&game, &options));
    game.profile.timeline.frames.clear();
    assert_eq!(plain, report(&game, &options));
}

#[test]
fn janky_frames_alone_are_a_game_that_is_too_slow() {
    let mut game = Fixture::game(100, "decode");
    game.profile.timeline.frames.retain(|frame| frame.is_janky);
    let text = report(&game, &by_symbol(None));
    assert!(
        text.contains("Cause: too slow: busy in decode") && !text.contains("Jank"),
        "{text}"
    );
}

#[test]
fn confidence_needs_no_frames() {
    let mut fixture = Fixture::new();
    for _ in 0..50 {
        fixture.add("main;a", 1).add("main;b", 1);
    }
    let options = Options {
        confidence: true,
        ..by_symbol(Some(Direction::Callees))
    };
    let text = body(&fixture, &options);
    assert!(
        text.starts_with("100.00%   96.30-100.00%  0.00%   0.00-3.70%    main\n"),
        "{text}"
    );
    assert!(
        text.contains("--50.00%-- a  [40.38-59.62% of all]\n"),
        "{text}"
    );
}

#[test]
fn a_terminal_gets_styles_on_figures_and_never_on_names_or_csv() {
    struct Coloured(Vec<u8>);
    impl io::Write for Coloured {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    impl TextOut for Coloured {
        fn palette(&self) -> crate::styled::Palette {
            crate::styled::Palette::Coloured
        }
    }
    let mut fixture = Fixture::new();
    fixture
        .add("main;a;x", 90)
        .add("main;b", 9)
        .add("main;50.00%", 1);
    let coloured = |options: &Options| {
        let mut out = Coloured(Vec::new());
        write(&Selected::all(&fixture.profile), options, &mut out).unwrap();
        String::from_utf8(out.0).unwrap().replace('\x1b', "^")
    };
    let table =
        "^[1mOverhead  Symbol^[0m\n^[31m90.00%    ^[0mx\n^[33m9.00%     ^[0mb\n1.00%     50.00%\n";
    assert_eq!(
        coloured(&by_symbol(None)).split_once("\n\n").unwrap().1,
        table
    );

    let trees = by_symbol(Some(Direction::Callees));
    let codes = ["^[0m", "^[1m", "^[31m", "^[33m"];
    let stripped = codes
        .iter()
        .fold(coloured(&trees), |text, code| text.replace(code, ""));
    assert_eq!(stripped, report(&fixture, &trees));
    let csv = Options {
        csv: Some(",".to_owned()),
        ..trees
    };
    assert_eq!(coloured(&csv), report(&fixture, &csv));
}
