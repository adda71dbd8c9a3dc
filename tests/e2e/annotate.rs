//! `annotate` puts shares on the right lines and instructions, and says what it lacks.

use std::fs;
use std::time::{Duration, SystemTime};

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, assert_share};

struct Annotated {
    text: String,
    messages: String,
}

impl Annotated {
    fn new(lab: &Lab, arguments: &str, status: i32) -> Self {
        let output = lab.frameperf(&format!("annotate {arguments}")).output();
        let output = output.unwrap();
        let [text, messages] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{messages}");
        assert!(!format!("{text}{messages}").contains(|it: char| it.is_control() && it != '\n'));
        Self { text, messages }
    }

    /// The self and call shares of the first row that has `text`.
    #[track_caller]
    fn shares(&self, text: &str) -> [f64; 2] {
        let row = self.text.lines().find(|line| line.contains(text));
        let row = row.unwrap_or_else(|| panic!("no {text:?} in:\n{}", self.text));
        [0..6, 8..14].map(|cell| row[cell].trim().parse().unwrap_or(0.0) / 100.0)
    }

    fn samples(&self) -> u64 {
        let (_, rest) = self.text.split_once("Samples: ").unwrap();
        rest.split(' ').next().unwrap().parse().unwrap()
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        assert!(self.messages.contains(text), "{}", self.messages);
    }
}

/// Records `hot_line.c`, built from a copy in `old/src`.
fn record(compiler: &str, ms: u32) -> Option<Lab> {
    let lab = has_tools(&["gcc", "clang", "strip"]).then(Lab::new)?;
    fs::create_dir_all(lab.path("old/src")).unwrap();
    for file in ["hot_line.c", "workload.h"] {
        let text = fs::read_to_string(Workload::source(file)).unwrap();
        let text = text.replace("</script>", "</script>\t\x1b[2J");
        fs::write(lab.path("old/src").join(file), text).unwrap();
    }
    run(&mut lab.command(&format!("{compiler} -O2 old/src/hot_line.c -o hot_line")));
    lab.record(&format!("-e task-clock:u -g ./hot_line {ms}"));
    Some(lab)
}

#[test]
fn shares_fall_on_the_lines_and_instructions_that_ran() {
    let Some(lab) = record("gcc -g", 500) else {
        return;
    };
    for flags in ["", "--inline"] {
        let shown = Annotated::new(&lab, &format!("mixed {flags}"), 0);
        let samples = shown.samples();
        assert_share("own line", shown.shares("// fifty")[0], 0.5, samples);
        assert_share("inlined", shown.shares("// twenty")[0], 0.2, samples);
        assert_share("call", shown.shares("// thirty")[1], 0.3, samples);
        assert_eq!(shown.shares("<callee>")[1], shown.shares("// thirty")[1]);
        for text in [
            "% inlined folded_in, hot_line.c:13",
            "% calls callee",
            "\u{fffd}[2J =1+1 渲染",
        ] {
            assert!(shown.text.contains(text), "{}", shown.text);
        }
        assert!(!shown.messages.contains("hot_line"), "{}", shown.messages);
    }
    let inlined = Annotated::new(&lab, "folded_in --inline", 0);
    assert!(inlined.shares("// inside")[0] > 0.95 && !inlined.text.contains("<callee>"));

    // Each instruction has the samples that the report gives to its address.
    let counts = Annotated::new(&lab, "mixed --no-source -n", 0).text;
    let rows = counts.lines().filter_map(|line| {
        let count: u64 = line.get(..7)?.trim().parse().ok()?;
        Some(format!(
            "{count},0x{}",
            line[16..].split_whitespace().next()?
        ))
    });
    let rows: Vec<_> = rows.collect();
    let report = lab.output("report --csv -n --symbols mixed --sort vaddr_in_file");
    assert_eq!(
        rows.len(),
        report.matches(",0x").count(),
        "{counts}{report}"
    );
    for row in rows {
        assert!(report.contains(&format!(",{row}")), "{row} in {report}");
    }
}

#[test]
fn a_moved_tree_is_found_and_an_edited_file_is_not_shown() {
    for (compiler, doubt) in [
        ("gcc -gdwarf-4", "its lines are not where"),
        ("clang -gdwarf-5", "its MD5 differs"),
    ] {
        let Some(lab) = record(compiler, 100) else {
            return;
        };
        fs::rename(lab.path("old"), lab.path("new")).unwrap();
        fs::create_dir(lab.path("new/other")).unwrap();
        fs::write(lab.path("new/other/hot_line.c"), "decoy\n".repeat(40)).unwrap();
        let lost = Annotated::new(&lab, "mixed", 0);
        lost.assert_says("hot_line.c was not found; pass the root of its tree to --source-dir");
        assert!(lost.shares("   19")[0] > 0.2);

        let found = Annotated::new(&lab, "mixed --source-dir new", 0);
        assert!(found.shares("// fifty")[0] > 0.2 && !found.messages.contains("hot_line"));

        let path = lab.path("new/src/hot_line.c");
        fs::write(&path, [b"\n", &lab.read("new/src/hot_line.c")[..]].concat()).unwrap();
        let file = fs::File::options().write(true).open(path).unwrap();
        (file.set_modified(SystemTime::now() + Duration::from_secs(5))).unwrap();
        let edited = Annotated::new(&lab, "mixed --source-dir new", 0);
        edited.assert_says(doubt);
        assert!(!edited.text.contains("// fifty"), "{}", edited.text);
    }
}

#[test]
fn what_is_missing_is_named_and_another_build_is_not_disassembled() {
    let Some(lab) = record("gcc -g", 100) else {
        return;
    };
    let misspelt = Annotated::new(&lab, "mixde", 1);
    misspelt.assert_says("%  mixed  in ");
    assert!(misspelt.text.is_empty());
    Annotated::new(&lab, "mixed --source-dir none", 1).assert_says("is not a folder");
    Annotated::new(&lab, "mixed --tids 1", 1).assert_says("none of the selected samples");

    run(&mut lab.command("strip hot_line"));
    let stripped = Annotated::new(&lab, "mixed", 0);
    stripped.assert_says("has no DWARF for this function");
    assert!(stripped.shares("<callee>")[1] > 0.1);

    run(&mut lab.command("gcc -g -O1 old/src/hot_line.c -o hot_line"));
    let rebuilt = Annotated::new(&lab, "mixed", 0);
    rebuilt.assert_says("not the recorded");
    rebuilt.assert_says("no disassembly: ");
    assert!(rebuilt.text.contains("% calls callee") && !rebuilt.text.contains("imul"));
}

#[test]
fn functions_with_odd_names_can_be_annotated() {
    let lab = lab!(Workload::new("odd_names.c"));
    lab.record("-e task-clock:u -g ./odd_names 5");
    for name in crate::odd_names::NAMES {
        let text = Annotated::new(&lab, name, 0).text;
        assert!(text.starts_with(&format!("Function: {name}\n")), "{text}");
    }
    let callers = Annotated::new(&lab, "play --full", 0).text;
    assert!(callers.contains("% calls esc\u{fffd}[2J"), "{callers}");
}
