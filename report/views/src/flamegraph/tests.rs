use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::ZlibDecoder;
use frameperf_fixture::Fixture;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::*;
use crate::testing::text;
use crate::threads::Threads;

fn svg(fixture: &Fixture, options: &Options) -> String {
    text(fixture, |all, out| write(all, options, out))
}

/// Each drawn frame's markup, from its tooltip on.
fn tiles(svg: &str) -> impl Iterator<Item = &str> {
    let lines = svg.lines().filter(|line| line.contains(" fg:w=\""));
    lines.map(|line| line.split_once("<title>").unwrap().1)
}

/// One of the search index's lists.
fn index_list<T: DeserializeOwned>(svg: &str, list: &str) -> Vec<T> {
    let start = format!("<metadata class=\"{list}\">");
    let parts = svg.lines().filter_map(|line| line.strip_prefix(&start));
    let unpack = |part: &str| {
        let bytes = STANDARD.decode(part.trim_end_matches("</metadata>"));
        serde_json::from_reader::<_, Vec<T>>(ZlibDecoder::new(&bytes.unwrap()[..])).unwrap()
    };
    parts.flat_map(unpack).collect()
}

/// The weight of the search index's stacks that hold the function.
fn indexed_weight(svg: &str, function: &str) -> u64 {
    let names: Vec<String> = index_list(svg, "names");
    let mut stack = Vec::new();
    let weights = index_list::<Vec<u64>>(svg, "stacks")
        .into_iter()
        .map(|row| {
            stack.truncate(row[1] as usize);
            stack.extend(row[2..].iter().map(|&it| it as usize));
            row[0] * u64::from(stack[1..].iter().any(|&it| names[it] == function))
        });
    weights.sum()
}

/// Each drawn frame as `name start+width`, sorted.
fn frames(svg: &str) -> Vec<String> {
    let describe = |group: &str| {
        let value = |mark| group.split_once(mark).unwrap().1.split_once('"').unwrap().0;
        let title = group.split_once("</title>").unwrap().0;
        let name = title.rsplit_once(" (").unwrap().0;
        format!("{name} {}+{}", value("fg:x=\""), value("fg:w=\""))
    };
    let mut frames: Vec<_> = tiles(svg).map(describe).collect();
    frames.sort();
    frames
}

fn merged() -> Options {
    Options {
        threads: Threads::Merged,
        ..Options::default()
    }
}

fn two_threads() -> Fixture {
    let mut fixture = Fixture::new();
    fixture.add("main;b;kernel!read", 30).add("main", 10);
    fixture.thread(11, "worker").add("main;a;kernel!read", 60);
    fixture
}

#[test]
fn frames_are_as_wide_as_their_weight_and_in_the_order_of_their_names() {
    assert_eq!(
        frames(&svg(&two_threads(), &merged())).join(", "),
        "a 0+60, all 0+100, b 60+30, main 0+100, read 0+60, read 60+30"
    );
    assert_eq!(
        frames(&svg(&two_threads(), &Options::default())).join(", "),
        "a 40+60, all 0+100, app 0+40, b 0+30, main 0+40, main 40+60, read 0+30, read 40+60, worker 40+60"
    );
}

#[test]
fn a_frame_is_placed_by_its_share() {
    let mut fixture = Fixture::new();
    fixture.add("a", 1).add("b", 2);
    let svg = svg(&fixture, &merged());
    let tile = |name| tiles(&svg).find(|it| it.starts_with(name)).unwrap();
    assert!(tile("b (").contains(r#"<rect x="33.3333%" y="37""#));
    assert!(tile("b (").contains(r#" width="66.6667%""#) && tile("b (").contains(">b</text>"));
    assert!(tile("all (").contains(r#"<rect x="0.0000%" y="53" width="100.0000%""#));
}

#[test]
fn a_reversed_graph_starts_from_the_sampled_functions() {
    let options = Options {
        reverse: true,
        ..merged()
    };
    assert_eq!(
        frames(&svg(&two_threads(), &options)).join(", "),
        "a 10+60, all 0+100, b 70+30, main 0+10, main 10+60, main 70+30, read 10+90"
    );
}

#[test]
fn what_is_left_out_keeps_its_width() {
    let narrow = Options {
        min_share: Some(50.0),
        ..Options::default()
    };
    assert_eq!(
        frames(&svg(&two_threads(), &narrow)).join(", "),
        "a 0+60, all 0+100, main 0+60, read 0+60, worker 0+60"
    );
    let shallow = Options {
        max_depth: 1,
        ..merged()
    };
    assert_eq!(
        frames(&svg(&two_threads(), &shallow)).join(", "),
        "[deeper frames] 0+90, all 0+100, main 0+100"
    );
}

#[test]
fn a_name_stays_one_frame_of_text() {
    let mut fixture = Fixture::new();
    fixture.add_frames(
        &["<[u8; 4]>&\"'", "step 123", "]]>\u{1b}", "f_[k]", "all"],
        5,
    );
    let title = Some("</text><b>".to_owned());
    let svg = svg(&fixture, &Options { title, ..merged() });
    assert_eq!(
        frames(&svg).join(", "),
        "&lt;[u8; 4]&gt;&amp;\"' 0+5, ]]&gt;\u{fffd} 0+5, all 0+5, all 0+5, f_[k] 0+5, step 123 0+5"
    );
    assert!(!svg.contains("<b>"));
}

#[test]
fn the_legend_lists_the_origins_that_are_drawn() {
    let mut fixture = Fixture::new();
    fixture.add("libc!run;run;kernel!run", 1);
    let svg = svg(&fixture, &merged());
    let is_listed = |name| svg.contains(&format!("</tspan> {name}<"));
    assert_eq!(
        ["App", "System", "Kernel", "JIT"].map(is_listed),
        [true, true, true, false]
    );

    let mut fills = tiles(&svg).map(|it| it.split_once(" fill=").unwrap().1.split('/').next());
    assert!(fills.all_unique());
}

#[test]
fn says_when_there_is_no_sample_or_one() {
    let mut fixture = Fixture::new();
    assert!(svg(&fixture, &merged()).contains("Nothing to draw: the recording has no samples"));
    fixture.add("main", 250_000);
    let svg = svg(&fixture, &merged());
    assert!(svg.contains("250.00 \u{b5}s of task-clock: 1 sample,"));
    assert!(svg.contains("<title>main (1 sample, 100.00%, 250.00 \u{b5}s, app)</title>"));
}

#[test]
fn absurd_weights_do_not_overflow() {
    let mut fixture = Fixture::new();
    fixture.add("main;a", u64::MAX).add("main;b", u64::MAX);
    assert!(svg(&fixture, &merged()).contains("<title>main (2 samples"));
}

#[test]
fn the_culprit_is_hottest_and_steady_code_is_neutral() {
    let game = Fixture::game(100, "decode");
    for reverse in [false, true] {
        let svg = svg(
            &game,
            &Options {
                reverse,
                ..merged()
            },
        );
        let has_heat = |name: &str, part| {
            let start = format!("{name} (");
            let fill = style::heat(part).to_string();
            tiles(&svg).any(|line| line.starts_with(&start) && line.contains(&fill))
        };
        assert!(has_heat("decode", Some(1.0)) && has_heat("all", Some(0.13)));
        assert!(has_heat("steady", None) && !has_heat("decode", None));
        assert!(svg.contains("+60.0 \u{b1} 7.6 ms in janky frames"));
    }
}

#[test]
fn the_strip_names_each_janky_frames_cause_as_text() {
    let svg = svg(&Fixture::game(100, "<b>&"), &merged());
    assert!(svg.contains("Frame 9: 4.0 ms of a 5.0 ms budget, smooth<"));
    assert!(svg.contains(
        "Frame 10: 10.0 ms of a 5.0 ms budget, janky. Cause: busy in &lt;b&gt;&amp;. Culprit: &lt;b&gt;&amp; on app, +6.0 ms"
    ));
    assert!(svg.contains(r#"id="budget" d="M0 28h100""#) && !svg.contains("<b>"));
}

#[test]
fn the_strip_of_a_long_run_is_small_and_keeps_a_lone_janky_frame() {
    let mut game = Fixture::game(9, "decode");
    let first = game.now();
    for index in 9..200_000 {
        let start = first + index * 100_000_000;
        let is_janky = index == 123_456;
        game.frame(
            start,
            start + if is_janky { 90_000_000 } else { 4_000_000 },
            is_janky,
        );
    }
    let svg = svg(&game, &merged());
    assert!(svg.len() < 150_000, "{} bytes", svg.len());
    assert!(svg.contains("Frame 123457: 90.0 ms") && svg.contains("\u{2265}30.0 ms"));
}

#[test]
fn without_jank_a_graph_is_that_of_a_recording_without_frames() {
    let mut game = Fixture::game(20, "decode");
    let plain = svg(
        &game,
        &Options {
            jank: false,
            ..merged()
        },
    );
    game.profile.timeline.frames.clear();
    assert_eq!(plain, svg(&game, &merged()));
    assert!(!plain.contains("id=\"strip\"") && !plain.contains("class=\"finding\""));
}

#[test]
fn findings_stand_above_the_graph_as_text() {
    let svg = svg(&Fixture::game(100, "<b>&\""), &merged());
    let finding = svg.split_once("<g class=\"finding\"").unwrap().1;
    for part in [
        r#"data-function="&lt;b&gt;&amp;&quot;""#,
        ">60.0 ms late<",
        ">10 frames<",
        ">busy in &lt;b&gt;&amp;&quot;<",
    ] {
        assert!(finding.contains(part), "{part}");
    }
    assert!(!svg.contains("No frame was late"));
    assert!(self::svg(&Fixture::game(9, "decode"), &merged()).contains(">No frame was late. "));
}

#[test]
fn the_search_index_holds_what_is_not_drawn() {
    for reverse in [false, true] {
        let options = Options {
            min_share: Some(95.0),
            reverse,
            ..Options::default()
        };
        let svg = svg(&two_threads(), &options);
        assert_eq!(frames(&svg), ["all 0+100"]);
        let weights = ["main", "read", "b", "worker"].map(|it| indexed_weight(&svg, it));
        assert_eq!(weights, [100, 90, 30, 0]);
    }
}

/// `side` squared distinct stacks, of one weight.
fn grid(side: usize) -> Fixture {
    let mut fixture = Fixture::new();
    for (row, column) in (0..side).cartesian_product(0..side) {
        fixture.add(&format!("main;row{row};column{column}"), 1000);
    }
    fixture
}

#[test]
fn a_crowded_graph_drops_its_narrowest_frames_unless_a_share_is_given() {
    let crowd = grid(95);
    let fitted = svg(&crowd, &merged());
    assert!(fitted.len() < 2_000_000 && fitted.contains("Calls up to 0.01% may be left out"));
    assert_eq!(
        tiles(&fitted).filter(|it| it.starts_with("row")).count(),
        95
    );
    assert_eq!(indexed_weight(&fitted, "column7"), 95_000);

    let options = Options {
        min_share: Some(0.01),
        ..merged()
    };
    assert_eq!(tiles(&svg(&crowd, &options)).count(), 2 + 95 + 95 * 95);
}

#[test]
fn thinning_many_stacks_keeps_their_shares_and_every_function() {
    let mut fixture = grid(250);
    fixture
        .add("main;row100;rare", 1)
        .add("main;heavy", 7_654_321);
    let svg = svg(&fixture, &merged());
    assert!(svg.contains("data-thinned=\"true\""));
    assert!(index_list::<Vec<u64>>(&svg, "stacks").len() < 21_000);
    assert_eq!(
        ["rare", "heavy"].map(|it| indexed_weight(&svg, it)),
        [1, 7_654_321]
    );
    // A tenth of a percent of the total, which is what the search prints.
    for name in ["row9", "column9"] {
        assert!(
            indexed_weight(&svg, name).abs_diff(250_000) < 70_000,
            "{name}"
        );
    }
}
