//! A trace's stack samples, and our own export as a trace.

use std::fs;

use frameperf_testkit::{Proto, SyntheticCall, SyntheticTrace, Workload, query_sound_trace, run};

use super::causes::{APP, DELAY, Fault, Phone};
use super::{MS, frames, lab_of, query};
use crate::support::{Lab, assert_fails_in_one_line};

fn stack(functions: &[&'static str]) -> Vec<SyntheticCall<'static>> {
    let call = |(address, &function)| SyntheticCall {
        function,
        library: "/data/app/com.example.app-1/lib/arm64/libgame.so",
        address,
        ..SyntheticCall::default()
    };
    (0x1000..).zip(functions).map(call).collect()
}

/// The CPU clock, at 1000 Hz.
fn clock() -> Proto {
    Proto::new().number(4, 1u32).number(2, 1000u32)
}

/// `decode` makes one frame late, and a sleep in `load` another.
fn sampled_phone() -> Phone {
    let mut phone = Phone::new();
    let switches = Proto::new().bytes(3, Proto::new().bytes(1, "sched/sched_switch"));
    let of_clock = phone.trace.sampling(clock());
    let of_switches = phone.trace.sampling(switches.number(1, 1u32));
    for number in 0..60 {
        let start = phone.now;
        let mut at = |sequence, time, functions: &[&'static str]| {
            phone
                .trace
                .sample(sequence, start + time, APP, &stack(functions));
        };
        let fault = match number {
            20 => Fault::Section,
            40 => Fault::Sleep,
            _ => Fault::None,
        };
        let delay = if fault == Fault::None { 0 } else { DELAY };
        for time in [0, MS, 2 * MS + delay, 3 * MS + delay] {
            at(of_clock, time + MS / 2, &["main", "update"]);
        }
        if fault == Fault::Section {
            (2..32).for_each(|ms| at(of_clock, ms * MS + MS / 2, &["main", "decode"]));
        } else if fault == Fault::Sleep {
            at(of_switches, 2 * MS + 13_000, &["main", "load"]);
        }
        at(of_switches, 4 * MS + delay, &["main", "idle"]);
        phone.draw(fault);
    }
    phone
}

#[test]
fn samples_at_switches_are_waits_and_every_command_reads_the_trace() {
    let lab = lab_of(&sampled_phone().trace);
    let totals = "select function, sum(weight) / 1000000 from samples
        join functions using (function_id) where function != 'idle' group by 1";
    assert_eq!(
        query(&lab, "--trace-offcpu on-cpu", totals),
        ["decode,30", "update,240"]
    );
    assert_eq!(query(&lab, "--trace-offcpu off-cpu", totals), ["load,29"]);
    let findings = frames(&lab, "")["findings"].to_string();
    assert!(
        findings.contains("busy in decode") && findings.contains("load"),
        "{findings}"
    );

    for command in ["report", "flamegraph -o -", "export --format folded -o -"] {
        assert!(
            lab.output(&format!("{command} -i trace"))
                .contains("decode"),
            "{command}"
        );
    }
    lab.output("html -i trace -o page.html");
    // Snapshots of one ring overlap.
    fs::copy(lab.path("trace"), lab.path("again.data")).unwrap();
    assert_eq!(
        query(&lab, "-i again.data --trace-offcpu on-cpu", totals),
        ["decode,30", "update,240"]
    );
    lab.output("diff trace again.data");
    lab.make_recording(&["main"]).finish();
    assert_fails_in_one_line(
        &mut lab.frameperf("report -i trace -i perf.data"),
        "--frame-data",
    );
}

#[test]
fn an_unnamed_address_is_named_only_from_the_same_build() {
    let builder = Lab::for_reading();
    let flags = "-g -Wl,--build-id=0x0102030405060708090a0b0c0d0e0f1011121314";
    let Some(program) = builder.build(Workload::new("demo.c").flags(flags)) else {
        return;
    };
    let symbols = run(builder.command("nm").arg(&program));
    let line = symbols
        .lines()
        .find(|it| it.ends_with(" decode_texture"))
        .unwrap();
    let address = u64::from_str_radix(&line[..line.find(' ').unwrap()], 16).unwrap();

    let mut trace = SyntheticTrace::new();
    let sequence = trace.process(APP, "game").sampling(clock());
    let build_id = Vec::from_iter(1..=20);
    for (time, build_id) in [(MS, &build_id[..]), (2 * MS, &[9; 20]), (3 * MS, &[])] {
        let library = program.to_str().unwrap();
        let call = SyntheticCall {
            function: "",
            library,
            build_id,
            address,
        };
        trace.sample(sequence, time, APP, &[call]);
    }
    let lab = lab_of(&trace);
    let sql = "select function from samples join functions using (function_id) order by time_ns";
    let unnamed = format!("demo[+{address:x}]");
    assert_eq!(query(&lab, "", sql), ["decode_texture", &unnamed, &unnamed]);
    assert!(
        lab.output("annotate -i trace decode_texture")
            .contains("demo.c")
    );

    lab.output("cache -i trace");
    drop(builder);
    assert_eq!(query(&lab, "", sql)[0], "decode_texture");
}

#[test]
fn our_export_reads_back_and_lines_up_with_a_system_trace() {
    let lab = Lab::for_reading();
    let sample = frameperf_testkit::workspace_root().join("testdata/sample/plain.data");
    fs::copy(sample, lab.path("perf.data")).unwrap();
    lab.output("export --format perfetto -o trace");
    let sql =
        "select count(*), min(time_ns), sum(weight), count(distinct function_id) from samples";
    let recorded = run(lab.frameperf("query --csv").arg(sql));
    let recorded = recorded.lines().nth(1).unwrap();
    assert_eq!(query(&lab, "", sql), [recorded]);

    let first: u64 = recorded.split(',').nth(1).unwrap().parse().unwrap();
    let mut system = SyntheticTrace::new();
    system.section(first..first + MS, APP, "meanwhile");
    fs::write(
        lab.path("both"),
        [system.to_bytes(), lab.read("trace")].concat(),
    )
    .unwrap();
    let times =
        "select min(ts) as sample, (select ts from slice where name = 'meanwhile') as section
        from perf_sample";
    if let Some([rows]) = query_sound_trace(&lab.path("both"), [times]) {
        let times = ["sample", "section"].map(|it| rows[0].unsigned(it));
        assert_eq!(times, [first + SyntheticTrace::BOOTTIME_AHEAD; 2]);
    }
}
