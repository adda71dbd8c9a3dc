//! Text inputs mean the same however an editor, a shell or a clipboard saved them.

use std::fs;

use frameperf_perfdata::CpuMode;
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, Made, assert_fails_in_one_line};

const FOLDER: &str = "mes données (2)";

fn forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let wide = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    vec![
        ("plain", text.into()),
        ("CR", text.replace('\n', "\r").into()),
        ("CR CR LF", text.replace('\n', "\r\r\n").into()),
        ("UTF-16 LE", wide(&marked, u16::to_le_bytes)),
        ("UTF-16 BE", wide(&marked, u16::to_be_bytes)),
        ("a mark and CRLF", marked.into()),
        (
            "blank lines",
            format!("\n{}", text.replace('\n', "\n\n")).into(),
        ),
        (
            "a line above",
            format!("C:\\Users\\Zoë> adb shell\n{text}").into(),
        ),
        (
            "padded",
            format!("  {}", text.replace('\n', "  \n  ")).into(),
        ),
        ("tabs as spaces", text.replace('\t', "    ").into()),
        ("no last line end", text.trim_end().into()),
    ]
}

/// Saves `text` in each form, and runs `command` with `argument`, a path in the same folder.
fn check_forms(
    lab: &Lab,
    (file, text): (&str, &str),
    command: &str,
    argument: &str,
    wanted: &[&str],
) {
    fs::create_dir_all(lab.path(FOLDER)).unwrap();
    let mut first = None;
    for (form, bytes) in forms(text) {
        fs::write(lab.path(FOLDER).join(file), bytes).unwrap();
        let result = run(lab.frameperf(command).arg(format!("{FOLDER}/{argument}")));
        assert!(
            wanted.iter().all(|it| result.contains(it)),
            "{form}: {result}"
        );
        assert_eq!(&result, first.get_or_insert(result.clone()), "{form}");
    }
}

fn make_recording(lab: &Lab, program: &str, functions: &[&str], mode: CpuMode) {
    let mut made = Made::new(&lab.path("perf.data"), "task-clock", program, functions);
    made.sample_in(mode, 1, &[0, 1], 1);
    made.finish();
    fs::write(lab.path("other"), "some other text\n").unwrap();
}

#[test]
fn kallsyms() {
    let lab = lab!();
    make_recording(&lab, "[kernel.kallsyms]", &[], CpuMode::Kernel);
    let file = ("kallsyms", "400000 T outer\n400100 t inner\t[wifi]\n");
    let command = "export --format folded --kallsyms";
    check_forms(&lab, file, command, file.0, &["outer;inner 1"]);
    assert_fails_in_one_line(lab.frameperf(command).arg("other"), "other");
}

#[test]
fn mapping_files() {
    let lab = lab!();
    make_recording(
        &lab,
        "/data/app/base.vdex",
        &["a.a.a", "a.b.b"],
        CpuMode::User,
    );
    let text = "game.Board -> a.a:\n\tvoid draw() -> a\ngame.Größe -> a.b:\n\tint area() -> b\n";
    let command = "export --format folded --proguard-mapping-file";
    let names = ["game.Board.draw;game.Größe.area 1"];
    check_forms(&lab, ("mapping.txt", text), command, "mapping.txt", &names);
    assert_fails_in_one_line(lab.frameperf(command).arg("other"), "other");
}

#[test]
fn perf_maps() {
    let lab = lab!();
    make_recording(&lab, "//anon", &[], CpuMode::User);
    let file = ("perf-1.map", "400000 100 outer é.js:1\n400100 100 inner\n");
    let names = ["outer é.js:1;inner 1"];
    check_forms(&lab, file, "export --format folded --symdir", "", &names);
    for useless in ["some other text\n", ""] {
        fs::write(lab.path(file.0), useless).unwrap();
        let told = lab.messages("report --symdir .");
        assert!(told.contains("ADDRESS SIZE NAME"), "{told}");
    }
}

#[test]
fn frame_dumps() {
    let lab = lab!();
    let row = |ms: u64| format!("{0}\t{0}\t{0}\n", 5_000_000_000 + ms * 1_000_000);
    let latency = format!("10000000\n{}", [0, 10, 20, 50, 60].map(row).concat());
    let totals = "** Graphics info for pid 7 [game] **\nTotal frames rendered: 4\n\
                  Janky frames: 1 (25.00%)\n";
    let wanted = ["Total frames rendered: 4", "Janky frames: 1 "];
    for text in [&latency, totals] {
        check_forms(&lab, ("dump.txt", text), "frames", "dump.txt", &wanted);
    }
    let trace = "game-7 [000] ...1 1.000000: tracing_mark_write: B|7|größe\n\
                 game-7 [000] ...1 1.500000: tracing_mark_write: E|7\n";
    let wanted = ["größe", "500.00ms"];
    check_forms(&lab, ("trace.txt", trace), "frames", "trace.txt", &wanted);
}

#[test]
fn build_id_lists_for_reports_and_for_the_recorder() {
    if !has_tools(&["strip"]) {
        return;
    }
    let id = "a1".repeat(20);
    let lab = lab!(Workload::new("shares.c").flags(&format!("-Wl,--build-id=0x{id}")));
    fs::create_dir_all(lab.path(FOLDER).join("déjà vu")).unwrap();
    fs::copy(lab.path("shares"), lab.path(FOLDER).join("déjà vu/full")).unwrap();
    run(&mut lab.command("strip shares"));
    let is_named = || lab.stacks().weight(|it| it.has("work")) > 0;
    lab.record("-e task-clock:u ./shares 20");
    assert!(!is_named());
    let file = ("build_id_list", &*format!("0x{id}=déjà vu\\full\n"));
    check_forms(
        &lab,
        file,
        "export --format folded --symfs",
        "",
        &[";work "],
    );

    fs::write(lab.path(file.0), "").unwrap();
    let told = lab.messages("report --symfs .");
    assert!(told.contains("no line of it reads ID=PATH"), "{told}");

    let (_, utf16) = forms(file.1).swap_remove(3);
    fs::write(lab.path(FOLDER).join(file.0), utf16).unwrap();
    let mut record = lab.frameperf("record -e task-clock:u --symfs");
    run(record.args([FOLDER, "./shares", "20"]));
    assert!(is_named());
}
