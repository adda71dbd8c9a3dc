//! The demo's report and flame graph point at its rare slow function.

use frameperf_testkit::Workload;

const CULPRIT: &str = "decode_texture";

#[test]
fn the_demos_report_and_flame_graph_show_its_culprit() {
    let lab = lab!(Workload::new("demo.c"));
    lab.run_undisturbed(&lab.frameperf("record -e task-clock:u -g ./demo 150 10"));
    let report = lab.report("--children --sort jank,symbol --confidence");
    assert_eq!(
        report.row("Symbol", CULPRIT).text("JankSignificant"),
        "true"
    );
    assert!(
        lab.output("report")
            .contains(&format!("\nCulprit: {CULPRIT} on "))
    );
    assert!(!lab.output("report --no-jank").contains("Jank"));
    assert!(!lab.output("report --frames janky").contains("Jank"));

    lab.output("flamegraph");
    for seen in lab.browse_in_both("flamegraph.js", &["flamegraph.svg", CULPRIT]) {
        assert!(
            seen["width"] != 100 && seen["zoomed"] == 100 && seen["reset"] == seen["width"],
            "{seen}"
        );
        let [search, bar] = ["search", "bar"].map(|key| seen[key].as_str().unwrap());
        assert!(
            search.starts_with("Matched: ") && bar.starts_with("Frame "),
            "{seen}"
        );
        assert!(
            bar.contains(&format!("janky. Cause: busy in {CULPRIT}")),
            "{seen}"
        );
        assert_eq!(seen["markedByFinding"], serde_json::json!([CULPRIT]));
        assert_eq!(seen["followsScheme"], true);
    }
}
