//! `record --time-functions`, on calls whose number and time are known.

use frameperf_testkit::{Workload, run};
use serde_json::Value;

use crate::support::{Lab, Running, wait_until};

const INSTRUMENTED: &str = "-finstrument-functions";

fn workload() -> Workload {
    Workload::new("timed.c").flags(INSTRUMENTED)
}

struct Table(Value);

impl Table {
    fn of(lab: &Lab) -> Table {
        Table(serde_json::from_str(&lab.output("frames --json")).unwrap())
    }

    fn rows(&self) -> &[Value] {
        self.0["sections"].as_array().unwrap()
    }

    #[track_caller]
    fn get(&self, function: &str, field: &str) -> f64 {
        let is_it =
            |row: &&Value| row["name"].as_str().unwrap().split('(').next() == Some(function);
        let row = self.rows().iter().find(is_it);
        let row = row.unwrap_or_else(|| panic!("no {function} in {}", self.0));
        row[field].as_f64().unwrap()
    }

    fn warnings(&self) -> String {
        self.0["warnings"].to_string()
    }
}

/// The table, and the reported time of `function` over that of its uninstrumented twin.
fn against_twin(lab: &Lab, patterns: &str, arguments: &str, function: &str) -> (Table, f64) {
    let record = format!("record -f 100 --time-functions {patterns} ./timed {arguments}");
    let printed = lab.output(&record);
    let numbers: Vec<f64> = (printed.split_whitespace().map(|it| it.parse().unwrap())).collect();
    let (twin_cpu, cpu, elapsed) = (numbers[0], numbers[1], numbers[2]);
    let table = Table::of(lab);
    // Other load stretches the calls as much as the loop around them.
    let overhead = table.get(function, "overhead_ms");
    let on_cpu = (table.get(function, "total_ms") + overhead) * cpu / elapsed;
    let ratio = (on_cpu - overhead) / twin_cpu;
    println!("{patterns} {arguments}: {ratio:.3} of {twin_cpu:.1} ms, {overhead:.1} ms subtracted");
    (table, ratio)
}

#[test]
fn a_million_calls_take_their_uninstrumented_time() {
    let lab = lab!(workload());
    let (table, ratio) = against_twin(&lab, "decode_*", "million 1000", "decode_block");
    assert_eq!(table.get("decode_block", "calls"), 1e6);
    assert_eq!((table.rows().len(), table.warnings()), (1, "[]".into()));
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn a_million_tiny_calls_are_counted_with_a_warning() {
    let lab = lab!(workload());
    let (table, _) = against_twin(&lab, "decode_*", "million 2", "decode_block");
    assert_eq!(table.get("decode_block", "calls"), 1e6);
    assert!(table.warnings().contains("overhead dominates"));
    assert!(!table.warnings().contains("lost"));
    let text = lab.output("frames");
    assert!(text.starts_with("Sections and timed functions:"), "{text}");
    assert!(text.contains("decode_block [overhead dominates]"), "{text}");
}

#[test]
fn the_hooks_of_callees_are_subtracted() {
    let lab = lab!(workload());
    let (table, ratio) = against_twin(&lab, "decode_*", "callees 400", "decode_row");
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
    let overhead = |function| table.get(function, "overhead_ms");
    assert!(overhead("decode_row") > 1.5 * overhead("decode_block"));
}

#[test]
fn recursion_threads_children_and_jumps_keep_their_counts() {
    let lab = Lab::new();
    let cpp = "-std=c++11";
    for (compiler, flags) in [
        ("gcc", ""),
        ("gcc", "-O0"),
        ("clang", ""),
        ("g++", cpp),
        ("clang++", cpp),
    ] {
        if lab
            .build(workload().compiler(compiler).flags(flags))
            .is_none()
        {
            return;
        }
        let started = std::time::Instant::now();
        lab.record("--time-functions decode_* --min-duration 10000 ./timed tangle");
        let run_ms = started.elapsed().as_secs_f64() * 1e3;
        let table = Table::of(&lab);
        println!("{compiler} {flags}: {}", lab.output("frames"));
        for (function, calls) in [
            ("inline", 200_000),
            ("tree", 1000),
            ("slowly", 2),
            ("safely", 1),
        ] {
            let get = |field| table.get(&format!("decode_{function}"), field);
            assert_eq!((get("calls"), get("unfinished")), (calls.into(), 0.0));
        }
        let tree = table.get("decode_tree", "total_ms");
        assert!((19.0..run_ms).contains(&tree));
        assert!((tree - table.get("decode_tree", "longest_ms")).abs() < 0.01);
        // Only G++ calls the exit hook while an exception unwinds.
        let unfinished = if compiler == "g++" { 0.0 } else { 600.0 };
        let badly = |field| table.get("decode_badly", field);
        assert_eq!((badly("calls"), badly("unfinished")), (601.0, unfinished));
        assert!(badly("total_ms") <= table.get("decode_safely", "total_ms") - 199.0);
        assert_eq!(table.rows().len(), 5);
        assert!(!table.warnings().contains("lost"));
    }
}

#[test]
fn long_calls_are_sections_that_select_samples() {
    let lab = lab!(Workload::new("demo.c").flags(&format!(
        "{INSTRUMENTED} -D_GNU_SOURCE -include {}",
        Workload::source("../../markers/include/frameperf_timing.h").display()
    )));
    lab.record("-e task-clock:u -g --time-functions load_sprite_sheet ./demo 4 2");
    let stacks = lab.stacks_with("--section load_sprite_sheet");
    assert!(stacks.total() > 0 && stacks.share(|it| it.has("load_sprite_sheet")) > 0.95);
    let table = Table::of(&lab);
    let calls = ["load_sprite_sheet", "load", "render"].map(|it| table.get(it, "calls"));
    assert_eq!(calls, [2.0, 2.0, 4.0]);
    assert!(table.get("load_sprite_sheet", "mean_ms") > 25.0);
}

#[test]
fn a_running_program_is_narrowed_run_by_run() {
    let lab = lab!(workload());
    let program = Running::start(&mut lab.command("./timed forever"));
    for function in ["decode_slowly", "input_ended"] {
        let options = format!("-p {} --time-functions {function}", program.pid());
        let mut recorder = lab.start_recording(&options);
        wait_until(function, || {
            let output = lab.frameperf("frames").output().unwrap();
            String::from_utf8_lossy(&output.stdout).contains(function)
        });
        recorder.signal("INT");
        recorder.wait();
        let table = Table::of(&lab);
        assert!(table.get(function, "calls") > 0.0 && table.rows().len() == 1);
    }
    program.finish();
}

#[test]
fn an_ordinary_user_times_a_library_that_a_plain_program_loads() {
    let library = workload().flags("-shared -fPIC").named("libtimed.so");
    let lab = lab!(library, Workload::new("load_and_run.c").flags("-ldl"));
    let options = "--time-functions decode_row ./load_and_run ./libtimed.so callees 1";
    run(&mut lab.unprivileged(&format!("./frameperf record {options}")));
    assert_eq!(Table::of(&lab).get("decode_row", "calls"), 250_000.0);
}

#[test]
fn a_program_overwritten_in_place_is_timed_under_its_new_names() {
    let rebuilt = workload().flags("-O0 -Ddecode_row=decode_whole_line");
    let lab = lab!(workload(), rebuilt.named("second"));
    let script = "./timed callees 1; sleep 0.5; cat second >timed; ./timed callees 1";
    let mut record = lab.frameperf("record -f 100 --time-functions decode_* sh -c");
    run(record.arg(script));
    let table = Table::of(&lab);
    assert_eq!(table.get("decode_row", "calls"), 250_000.0);
    assert_eq!(table.get("decode_whole_line", "calls"), 250_000.0);
}

#[test]
fn what_cannot_be_timed_is_said() {
    let lab = lab!(workload(), Workload::new("timed.c").named("plain"));
    let record = |options: &str| lab.record(&format!("{options} callees 1"));
    assert!(record("--time-functions * ./plain").contains("no instrumented code ran"));
    assert!(record("--time-functions encode ./timed").contains("matches \"encode\""));
    run(&mut lab.command("mkdir full"));
    run(&mut lab.command("cp timed full"));
    run(&mut lab.command("strip timed"));
    assert!(record("--time-functions * ./timed").contains("have no symbol"));
    record("--time-functions decode_row --symfs full ./timed");
    assert_eq!(Table::of(&lab).get("decode_row", "calls"), 250_000.0);
}
