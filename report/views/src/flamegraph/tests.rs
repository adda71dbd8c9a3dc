use frameperf_fixture::Fixture;

use super::*;
use crate::testing::text;
use crate::threads::Threads;

fn svg(fixture: &Fixture, options: &Options) -> String {
    text(fixture, |all, out| write(all, options, out))
}

/// Each drawn frame as `name start+width`, sorted.
fn frames(svg: &str) -> Vec<String> {
    let describe = |group: &str| {
        let value = |mark| group.split_once(mark).unwrap().1.split_once('"').unwrap().0;
        let title = group.split_once("</title>").unwrap().0;
        let name = title.rsplit_once(" (").unwrap().0;
        format!("{name} {}+{}", value("fg:x=\""), value("fg:w=\""))
    };
    let mut frames: Vec<_> = svg.split("<g><title>").skip(1).map(describe).collect();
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
    assert!(svg.contains(r#"<svg id="frames" x="10" width="1180" total_samples="3">"#));
    assert!(svg.contains(r#"<rect x="33.3333%" width="66.6667%" fg:x="1" fg:w="2""#));
    assert!(svg.contains(r#"<rect x="0.0000%" width="100.0000%" fg:x="0" fg:w="3""#));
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
        min_share: 50.0,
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
        "&lt;[u8; 4]&gt;&amp;&quot;' 0+5, ]]&gt;\u{fffd} 0+5, all 0+5, all 0+5, f_[k] 0+5, step 123 0+5"
    );
    assert!(!svg.contains("<b>"));
}

#[test]
fn the_legend_lists_the_origins_that_are_drawn() {
    let mut fixture = Fixture::new();
    fixture.add("libc!run;run;kernel!run", 1);
    let svg = svg(&fixture, &merged());
    let is_listed = |name| svg.contains(&format!(">{name}</text>"));
    assert_eq!(
        ["App", "System", "Kernel", "JIT"].map(is_listed),
        [true, true, true, false]
    );

    let flames = Flames::new(
        &frameperf_analysis::Selected::all(&fixture.profile),
        (0..fixture.profile.samples.len()).map(|sample| (sample, None)),
        &merged(),
    );
    let colour = |index| style::colour(&fixture.profile, &flames.all[index]);
    assert!(colour(1) != colour(2) && colour(2) != colour(3) && colour(1) != colour(3));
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
            let start = format!("<g><title>{name} (");
            let fill = style::heat(part).to_string();
            svg.lines()
                .any(|line| line.starts_with(&start) && line.contains(&fill))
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
    assert!(svg.contains(r#"id="budget" d="M0 36h100""#) && !svg.contains("<b>"));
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
    assert!(!plain.contains("strip"));
}
