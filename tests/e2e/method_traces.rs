//! ART's own method traces as an input.

use std::fs;

use frameperf_testkit::{shared, workspace_root};

use crate::java_timing::jvm::Table;
use crate::support::{Lab, assert_fails_in_one_line};

const MICROSECOND: u64 = 1000;

/// Checks a trace of `testdata/workloads/timed/Traced.java`, which must be the lab's `app.trace`.
pub fn assert_traced_program_is_read(lab: &Lab, is_sampled: bool) {
    let stacks = |event| lab.stacks_with(&format!("-i app.trace --event {event}"));
    let (on_cpu, elapsed) = (stacks("task-clock"), stacks("wall-clock"));
    let [play, descend, spin, nap] =
        ["play", "descend", "spin", "nap"].map(|it| format!("com.example.Traced.{it}"));
    assert!(on_cpu.weight(|it| it.has_calls(&[&play, &descend]) && it.has(&spin)) > 0);
    let said = lab.messages("report -i app.trace");
    assert!(
        !said.contains("warning") && !said.contains("sampling error"),
        "{said}"
    );
    // What a sampler sees depends on the machine's load.
    if is_sampled {
        return;
    }
    let deepest = [&play, &descend, &descend, &descend, &descend, &spin].map(String::as_str);
    assert!(on_cpu.weight(|it| it.has_calls(&deepest)) > 0);
    assert!(on_cpu.weight(|it| it.has_calls(&["com.example.Traced$1.run", &spin])) > 0);
    let asleep = elapsed.weight(|it| it.has(&nap));
    assert!(asleep > 49_000 * MICROSECOND && on_cpu.weight(|it| it.has(&nap)) < asleep / 4);
    let table = Table::of(lab, "-i app.trace");
    for (method, calls) in [("descend", 12.0), ("spin", 13.0), ("nap", 1.0)] {
        let get = |field| table.get(&format!("Traced.{method}"), field);
        assert_eq!((get("calls"), get("unfinished")), (calls, 0.0));
    }
}

fn lab_with(kind: &str) -> Lab {
    let lab = Lab::for_reading();
    let stored = workspace_root().join(format!("testdata/method-traces/{kind}.trace"));
    fs::copy(stored, lab.path("app.trace")).unwrap();
    lab
}

#[test]
fn plain_streamed_and_sampled_traces_give_their_programs_stacks() {
    for kind in ["plain", "streamed", "sampled"] {
        assert_traced_program_is_read(&lab_with(kind), kind == "sampled");
    }
}

#[test]
fn every_view_takes_a_trace_and_its_mapping() {
    let lab = lab_with("plain");
    let mapping = "com.shop.Cart -> com.example.Traced:\n    void total(int) -> spin\n";
    fs::write(lab.path("mapping.txt"), mapping).unwrap();
    for view in [
        "report -g",
        "flamegraph -o -",
        "export --format folded",
        "frames",
    ] {
        let text = lab.output(&format!(
            "{view} -i app.trace --proguard-mapping-file mapping.txt"
        ));
        assert!(text.contains("com.shop.Cart.total"), "{view}: {text}");
    }
    lab.output("html -i app.trace -o page.html");
    let napping =
        lab.stacks_with("-i app.trace --event wall-clock --section com.example.Traced.nap");
    assert!(napping.share(|it| it.has("com.example.Traced.nap")) > 0.99);
    assert_fails_in_one_line(&mut lab.frameperf("frames app.trace"), "with -i");
}

#[test]
fn a_stream_that_was_never_stopped_is_read_with_a_warning() {
    let lab = lab_with("streamed");
    let whole = lab.read("app.trace");
    let summary = whole.windows(8).position(|it| it == b"*version").unwrap();
    fs::write(lab.path("app.trace"), &whole[..summary - 20]).unwrap();
    assert!(lab.messages("report -i app.trace").contains("is cut"));
    assert_eq!(
        Table::of(&lab, "-i app.trace").get("Traced.descend", "calls"),
        12.0
    );
}

/// The figures are those of `dmtracedump`, and of Perfetto's trace processor for the calls.
#[test]
fn a_phones_trace_has_its_known_totals() {
    let Some(trace) = shared("traces/art-method-trace-v3.trace") else {
        return;
    };
    let lab = Lab::for_reading();
    fs::copy(trace, lab.path("app.trace")).unwrap();
    let stacks = lab.stacks_with("-i app.trace --event task-clock");
    assert_eq!(stacks.total(), 2_991_204 * MICROSECOND);
    let own = stacks.weight(|it| it.leaf().ends_with("VertexPosition.fromSquareDistance"));
    assert_eq!(own, 381_338 * MICROSECOND);
    let table = Table::of(&lab, "-i app.trace");
    assert_eq!(table.calls().iter().map(|it| it.1).sum::<u64>(), 8251);
    assert_eq!(
        table.get("android.view.Choreographer.doFrame", "longest_ms"),
        65.242
    );
}
