//! No result replaces an input, and no input counts twice.

use std::fs::{self, File};

use frameperf_testkit::run;

use crate::support::{Lab, Made, VIEWS, assert_fails_in_one_line};

#[track_caller]
fn assert_spares(lab: &Lab, command: &str, file: &str) {
    let before = lab.read(file);
    assert_fails_in_one_line(&mut lab.frameperf(command), "give -o another name");
    assert!(lab.read(file) == before, "{command}");
}

#[test]
fn no_result_replaces_a_named_input_by_any_name() {
    let lab = Lab::with_sample();
    fs::write(lab.path("input"), "ffffffff91000000 T _text\n").unwrap();
    run(&mut lab.command("ln input hard"));
    run(&mut lab.command("ln -s input soft"));
    for view in VIEWS
        .iter()
        .chain(&["frames", "annotate main", "diff plain.data compressed.data"])
    {
        for output in ["input", "hard", "soft"] {
            assert_spares(
                &lab,
                &format!("{view} --kallsyms input -o {output}"),
                output,
            );
        }
    }
    for flag in ["--frame-data", "--proguard-mapping-file", "--vmlinux"] {
        assert_spares(&lab, &format!("html {flag} soft -o input"), "input");
    }
    assert_spares(
        &lab,
        "diff plain.data compressed.data --after-mapping input -o input",
        "input",
    );
    let mut piped = lab.frameperf("frames - -o input");
    assert_fails_in_one_line(
        piped.stdin(File::open(lab.path("input")).unwrap()),
        "being read",
    );
}

#[test]
fn no_result_replaces_a_binary_or_a_file_of_the_cache() {
    let lab = Lab::with_sample();
    run(lab
        .command("sh -c")
        .arg("cp binary_cache/*/game game.debug"));
    for file in ["game.debug", "binary_cache/build_id_list"] {
        for command in ["report", "html"] {
            assert_spares(&lab, &format!("{command} -o {file}"), file);
        }
    }
    // A search tries every file, which does not make an input of an earlier result.
    for _ in 0..2 {
        lab.output("html --symdir . --source-dir .");
    }
}

#[test]
fn a_recording_that_is_given_twice_is_refused_under_any_name() {
    let lab = Lab::new();
    for (name, delay) in [("a", 0), ("b", 1), ("c", 2)] {
        let mut made = Made::new(&lab.path(name), "task-clock", "/made/game", &["main"]);
        made.time += delay * 1_000_000_000;
        (0..200).for_each(|_| made.sample(1, &[0], 1000));
        made.finish();
    }
    let whole = lab.read("a");
    fs::write(lab.path("copy"), &whole).unwrap();
    fs::write(lab.path("cut"), &whole[..whole.len() / 2]).unwrap();
    lab.output("merge -i a,b -o merged");
    assert_eq!(lab.report("-i merged -i c").samples(), 600);
    for repeat in ["a", "copy", "cut", "merged"] {
        for command in ["report", "frames", "html", "merge -o all"] {
            let mut command = lab.frameperf(&format!("{command} -i a -i c -i {repeat}"));
            assert_fails_in_one_line(&mut command, "count twice");
        }
    }
    for sides in [
        "a copy --vs b c",
        "a b --vs c copy",
        "a copy --fail-above 5%",
    ] {
        let output = lab.frameperf(&format!("diff {sides}")).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{said}");
        assert!(
            said.contains(r#"error: "copy" is the same run as "a""#),
            "{said}"
        );
    }
    assert!(lab.messages("diff a copy").contains("compared with itself"));
}
