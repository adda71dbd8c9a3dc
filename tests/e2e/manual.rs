//! Completions in a real shell, man pages in a real formatter, and the commands of the migration guide.

use std::fs;

use frameperf_testkit::{Workload, has_tools, run, workspace_root};

use crate::support::Lab;

#[test]
fn bash_completes_commands_flags_and_values() {
    if !has_tools(&["bash"]) {
        return;
    }
    let lab = Lab::new();
    fs::write(lab.path("script"), lab.output("completions bash")).unwrap();
    let script = r#"source ./script; COMP_WORDS=(frameperf "$@"); COMP_CWORD=$#
        _frameperf frameperf "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [
        ("flam", "flamegraph"),
        ("report --chil", "--children"),
        ("export --format fol", "folded"),
    ] {
        let mut bash = lab.command("bash -c");
        let said = run(bash.args([script, "bash"]).args(typed.split(' ')));
        assert_eq!(said.trim(), offered);
    }
}

#[test]
fn every_command_has_a_man_page_with_its_flags_and_examples() {
    if !has_tools(&["groff"]) {
        return;
    }
    let lab = Lab::new();
    lab.output("man pages");
    let page = |name: &str| {
        let line = format!("groff -man -ww -Tascii -P-cbou -rLL=400n pages/{name}.1");
        let output = lab.command(&line).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{name}");
        String::from_utf8(output.stdout).unwrap()
    };
    let (help, overview) = (lab.output("--help"), page("frameperf"));
    assert!(overview.contains("ENVIRONMENT") && overview.contains("EXIT STATUS"));
    assert!(
        overview
            .lines()
            .next()
            .unwrap()
            .contains("frameperf manual")
    );
    let listed = help.split("\n\n").find(|it| it.starts_with("Commands:"));
    let names = listed.unwrap().lines().filter_map(|line| {
        let name = line.strip_prefix("  ")?.split(' ').next()?;
        (!["", "help"].contains(&name)).then_some(name)
    });
    let names = Vec::from_iter(names);
    assert!(names.contains(&"report"), "{help}");
    for name in names {
        assert!(overview.contains(&format!("frameperf-{name}(1)")), "{name}");
        let help = lab.output(&format!("{name} --help"));
        let page = page(&format!("frameperf-{name}"));
        let example = help.lines().last().unwrap().trim();
        assert!(
            page.contains("EXAMPLES") && page.contains(example),
            "{page}"
        );
        assert!(page.contains("--help"), "{page}");
    }
    assert!(page("frameperf-report").contains("--children"));
}

#[test]
fn the_migration_guides_commands_run() {
    let lab = Lab::with_sample();
    if lab.build(Workload::new("marks.c").named("game")).is_none() {
        return;
    }
    let guide = fs::read_to_string(workspace_root().join("docs/migrating.md")).unwrap();
    let spans = guide.split('`').skip(1).step_by(2);
    let lines = Vec::from_iter(spans.filter_map(|it| it.strip_prefix("frameperf ")));
    assert!(lines.len() > 20, "{lines:?}");
    let samples = [
        ("perf.data", "plain.data"),
        ("a.data", "plain.data"),
        ("b.data", "compressed.data"),
    ];
    for line in lines {
        for (name, sample) in samples {
            fs::write(lab.path(name), lab.read(sample)).unwrap();
        }
        // The game may end before its first sample, and would then not replace a recording.
        if line.starts_with("record ") {
            fs::remove_file(lab.path("perf.data")).unwrap();
        }
        let output = lab.frameperf(line).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let is_left_out = said.contains("built without");
        // Those that need a device get as far as looking for one; `android` runs them.
        let is_as_expected = match line.starts_with("app ") {
            true => said.contains("no-adb"),
            false if line.contains("--tui") => said.contains("terminal"),
            false => output.status.success() || is_left_out,
        };
        assert!(is_as_expected, "{line}: {said}");
    }
}
