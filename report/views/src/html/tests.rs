use frameperf_analysis::{Selected, Selection};
use frameperf_fixture::Fixture;
use frameperf_profile::{Change, Id, Pid, SourceLine, Step, Tid};

use serde_json::{Value, json};

use super::*;
use crate::testing::text;

fn contents(selected: &Selected, options: &Options) -> (Value, Columns) {
    let (facts, columns) = super::contents(selected, options, MOST_ROWS);
    (json!(facts), columns)
}

fn contents_of(fixture: &Fixture) -> (Value, Columns) {
    contents(&Selected::all(&fixture.profile), &Options::default())
}

/// Each sample's stack, rebuilt from the columns.
fn stacks((facts, columns): &(Value, Columns)) -> Vec<String> {
    let [counts, callees] = ["callee-count", "callee"].map(|it| columns.values(it));
    let mut calls = columns.values("call").into_iter();
    let (mut path, mut stacks) = (Vec::<usize>::new(), Vec::new());
    let shapes = columns.values("stack-shared").into_iter();
    for (shared, added) in shapes.zip(columns.values("stack-added")) {
        path.truncate(shared as usize);
        for rank in calls.by_ref().take(added as usize) {
            let first: u64 = counts[..path.last().map_or(0, |it| it + 1)].iter().sum();
            path.push(callees[(first + rank) as usize] as usize);
        }
        let names = path.iter().map(|&it| facts["names"][it].as_str().unwrap());
        stacks.push(names.collect::<Vec<_>>().join(";"));
    }
    let stacks = stacks.into_iter().zip(columns.values("stack-samples"));
    stacks
        .flat_map(|(stack, count)| vec![stack; count as usize])
        .collect()
}

#[test]
fn every_sample_keeps_its_stack_and_weight() {
    let added = [
        "main;a;b",
        "main",
        "main;a;a;a",
        "other;b",
        "main;a;b",
        "main;c",
    ];
    let mut fixture = Fixture::new();
    for stack in added {
        fixture.add(stack, 1);
    }
    fixture.thread(11, "worker").add("main;a", u64::MAX);
    let contents = contents_of(&fixture);
    let mut expected = added.map(|it| (format!("app;{it}"), 1, 0)).to_vec();
    expected.push(("worker;main;a".to_owned(), u64::MAX, 1));
    let [weights, lanes] = ["sample-weight", "sample-lane"].map(|it| contents.1.values(it));
    let mut samples = Vec::from_iter(itertools::izip!(stacks(&contents), weights, lanes));
    samples.sort();
    expected.sort();
    assert_eq!(samples, expected);
}

#[test]
fn a_sample_out_of_order_keeps_its_time() {
    let mut fixture = Fixture::new();
    fixture.add("work", 1).add("work", 2).add("work", 3);
    let in_order = contents_of(&fixture).1.values("sample-time");
    let samples = &mut fixture.profile.samples;
    samples.push(samples.get(1));
    let (_, columns) = contents_of(&fixture);
    assert_eq!(columns.values("sample-weight"), [1, 2, 2, 3]);
    assert_eq!(
        columns.values("sample-time"),
        [in_order[0], in_order[1], 0, in_order[2]]
    );
}

#[test]
fn janky_frames_carry_their_culprit() {
    let (facts, columns) = contents_of(&Fixture::game(100, "decode"));
    let culprit = &facts["jank"]["frames"]["20"]["culprits"][0];
    assert_eq!(culprit["function"], "decode");
    assert_eq!(
        facts["names"][culprit["name"].as_u64().unwrap() as usize],
        "decode"
    );
    assert_eq!(facts["jank"]["frames"].as_object().unwrap().len(), 10);
    let frames = columns.values("sample-frame");
    assert_eq!(frames.iter().filter(|&&it| it == 20).count(), 40);
}

#[test]
fn a_long_run_keeps_its_totals_and_its_worst_frames() {
    let fixture = Fixture::game(1000, "decode");
    let selected = Selected::all(&fixture.profile);
    let (whole_facts, whole) = contents(&selected, &Options::default());
    let (facts, bundled) = super::contents(&selected, &Options::default(), 2000);
    let facts = json!(facts);

    let counts = bundled.values("sample-count");
    assert!(counts.len() <= 2000, "{} rows", counts.len());
    assert_eq!(counts.iter().sum::<u64>(), selected.len() as u64);
    let by_stack = |columns: &Columns| {
        let mut weights = columns.values("sample-weight").into_iter();
        let lengths = columns.values("stack-samples").into_iter();
        Vec::from_iter(lengths.map(|it| weights.by_ref().take(it as usize).sum::<u64>()))
    };
    assert_eq!(by_stack(&bundled), by_stack(&whole));
    assert_eq!(facts["jank"]["findings"], whole_facts["jank"]["findings"]);

    let frames = bundled.values("sample-frame");
    let single = Vec::from_iter(frames.iter().zip(&counts).filter(|it| *it.1 == 1));
    let is_whole = |frame| single.iter().filter(|it| *it.0 == frame).count() == 40;
    let in_full = (10..=1000).step_by(10).filter(|&it| is_whole(it)).count();
    let warnings = facts["about"]["warnings"].to_string();
    assert!(in_full > 0);
    assert!(
        warnings.contains(&format!("only its {in_full} worst frames")),
        "{in_full}: {warnings}"
    );
}

#[test]
fn a_selection_leaves_other_threads_out_of_the_file() {
    let mut fixture = Fixture::new();
    fixture
        .add("shown", 1)
        .thread(11, "private")
        .add("hidden", 1);
    let selection = Selection {
        comms: vec!["app".to_owned()],
        ..Selection::default()
    };
    let selected = Selected::new(&fixture.profile, &selection).unwrap();
    let (facts, _) = contents(&selected, &Options::default());
    assert_eq!(facts["names"], json!(["shown", "app"]));
    assert_eq!(facts["lanes"].as_array().unwrap().len(), 1);
}

#[test]
fn nested_sections_take_rows_and_the_deepest_are_counted() {
    let mut fixture = Fixture::game(1, "decode");
    let start = fixture.profile.timeline.frames[0].start;
    let section = |depth: u64| frameperf_frames::Section {
        name: format!("level {depth}").into(),
        pid: Pid::NONE,
        tid: Tid(10),
        start: start + depth,
        end: start + 100 - depth,
        is_unfinished: false,
    };
    fixture.profile.timeline.sections = (0..10).map(section).collect();
    let (facts, columns) = contents_of(&fixture);
    assert_eq!(facts["lanes"][0]["sectionCounts"], json!(vec![1; 8]));
    assert_eq!(facts["lanes"][0]["hiddenSections"], 2);
    assert_eq!(columns.values("span-length")[..3], [100, 98, 96]);
}

#[test]
fn a_wait_for_the_display_is_told_from_other_waits() {
    let mut fixture = Fixture::new();
    let start = fixture.now();
    fixture
        .add("main;eglSwapBuffers;ioctl", 1)
        .add("main;read", 1);
    let stacks = [0, 1].map(|it| fixture.profile.samples.get(it).stack);
    let out = Step::Out {
        is_preempted: false,
    };
    let steps = stacks
        .into_iter()
        .flat_map(|it| [Step::In, Step::Leaving(it), out]);
    let changes = steps.chain([Step::In]).zip(0..).map(|(step, time)| Change {
        time: start + time,
        tid: Tid(10),
        cpu: 0,
        step,
    });
    fixture.profile.schedule.changes = changes.collect();
    assert_eq!(contents_of(&fixture).1.values("span-value"), [0, 3, 0, 2]);
}

#[test]
fn only_the_source_around_sampled_lines_is_embedded() {
    let mut fixture = Fixture::new();
    fixture.add("work", 1);
    let file = fixture.profile.source_files.push("work.c".to_owned());
    fixture.profile.locations[Id::new(0)].line = Some(SourceLine { file, line: 5 });
    assert_eq!(contents_of(&fixture).0["source"][0]["text"], json!({}));
    let options = Options {
        sources: Some(Box::new(|_, _, _| {
            Some(Source {
                lines: "a b c d \te f g h".split(' ').map(str::to_owned).collect(),
                doubts: Vec::new(),
            })
        })),
        ..Options::default()
    };
    let (facts, _) = contents(&Selected::all(&fixture.profile), &options);
    let around = json!({ "3": "c", "4": "d", "5": "    e", "6": "f", "7": "g" });
    assert_eq!(facts["source"][0]["text"], around);
}

#[test]
fn no_name_reaches_the_markup() {
    let hostile = "</script><!--data-->/*script*/";
    let mut fixture = Fixture::new();
    fixture
        .thread(11, hostile)
        .add(&format!("libc!{hostile}"), 1);
    let options = Options {
        title: hostile.to_owned(),
        ..Options::default()
    };
    let page = text(&fixture, |all, out| write(all, &options, out));
    assert!(page.contains("<title>&lt;/script&gt;&lt;!--data--&gt;/*script*/"));
    assert_eq!(
        page.matches("</script").count(),
        page.matches("<script").count()
    );
    // Inside a script, this would change how the parser finds its end.
    assert!(!page.contains("<!--"));
}
