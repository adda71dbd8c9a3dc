use frameperf_fixture::Fixture;
use frameperf_profile::Id;

use frameperf_analysis::Selected;

use super::*;
use crate::testing::text;

fn names(fixture: &Fixture, name: &str, library: Option<&str>) -> String {
    let list = |all: Vec<Candidate>| Vec::from_iter(all.iter().map(|it| it.name)).join(", ");
    match choose(&Selected::all(&fixture.profile), name, library) {
        Ok(it) => format!("{} in {}", it.name, it.library.file_name()),
        Err(NoChoice::Ambiguous(all)) => format!("any of {}", list(all)),
        Err(NoChoice::Unknown(all)) => format!("like {}", list(all)),
        Err(NoChoice::NotSelected) => "not selected".to_owned(),
    }
}

fn annotated(fixture: &Fixture, name: &str) -> String {
    let options = Options {
        source: true,
        disassembly: true,
        full: false,
        sample_count: false,
    };
    text(fixture, |all, out| {
        Annotation::new(all, choose(all, name, None).unwrap()).write(&Sources::new(), options, out)
    })
}

#[test]
fn time_off_the_cpu_is_said_to_be_included() {
    let mut fixture = Fixture::new();
    fixture.add("main", 1);
    assert!(annotated(&fixture, "main").contains("Event: task-clock\n"));
    fixture.profile.events[Id::new(0)].includes_off_cpu = true;
    assert!(annotated(&fixture, "main").contains("Event: task-clock, with time off the CPU"));
}

#[test]
fn a_name_is_taken_only_if_it_fits_one_function() {
    let mut fixture = Fixture::new();
    fixture
        .add("main;_ZN4Mesh4drawEi", 1)
        .add("main;_ZNK4Mesh4drawEv", 2);
    fixture
        .add("main;_Z4sortIiEvPT_", 1)
        .add("main;_ZN4Mesh4mainEv", 1);
    fixture
        .add("main;copy;libc!copy", 1)
        .add("com.game.Level.load", 1);
    fixture.add("_ZN4MeshC1Ev;_ZN4MeshC2Ev", 1);
    for (name, library, expected) in [
        ("main", None, "main in app"),
        ("draw", None, "any of Mesh::draw() const, Mesh::draw(int)"),
        ("draw(int)", None, "Mesh::draw(int) in app"),
        ("_ZNK4Mesh4drawEv", None, "Mesh::draw() const in app"),
        ("sort", None, "void sort<int>(int*) in app"),
        ("Mesh::Mesh", None, "Mesh::Mesh() in app"),
        ("Level.load", None, "com.game.Level.load in app"),
        ("copy", None, "any of copy, copy"),
        ("copy", Some("libc.so"), "copy in libc.so"),
        ("sort", Some("libc.so"), "like void sort<int>(int*)"),
        ("srot", None, "like void sort<int>(int*)"),
        ("oad", None, "like com.game.Level.load"),
        ("zzz", None, "like "),
    ] {
        assert_eq!(names(&fixture, name, library), expected, "{name}");
    }
}

#[test]
fn a_recursive_sample_counts_once_at_its_innermost_frame() {
    let mut fixture = Fixture::new();
    fixture
        .add("main;walk;walk;walk", 60)
        .add("main;walk;visit;walk;leaf", 20);
    fixture.add("main", 20);
    let selected = Selected::all(&fixture.profile);
    let function = choose(&selected, "walk", None).unwrap();
    assert_eq!(function.percent, 80.0);
    let text = annotated(&fixture, "walk");
    assert!(text.contains("Samples: 2 of 3 (60.00% self, 20.00% in calls)"));
    assert!(text.contains(" 75.00%  25.00%     1010\n"), "{text}");
    assert!(text.ends_with("^ 25.00% calls leaf\n"), "{text}");
}
