//! DuckDB sums the JSON of many runs with the SQL of `docs/ci.md`.

use std::fs;

use frameperf_testkit::{has_tools, run, skip, workspace_root};
use serde_json::{Value, json};

use crate::exports::readers::rows;
use crate::support::dumps::latency;
use crate::support::{Fault, Flags, Lab, Played};

const ASK: &str = "import duckdb, json, sys
view, *questions = sys.argv[1:]
duckdb.execute(view)
print(json.dumps([duckdb.sql(it).fetchall() for it in questions]))";

/// The rows of each of the manual's questions, or `None` without DuckDB.
fn ask(lab: &Lab) -> Option<Value> {
    let duckdb = workspace_root().join("target/duckdb");
    if !duckdb.exists() {
        skip("target/duckdb");
        return None;
    }
    has_tools(&["python3"]).then_some(())?;
    let manual = fs::read_to_string(workspace_root().join("docs/ci.md")).unwrap();
    let blocks = manual.split("```sql\n").skip(1);
    let mut python = lab.command("python3 -c");
    python.env("PYTHONPATH", duckdb).arg(ASK);
    python.args(blocks.map(|it| it.split("```").next().unwrap()));
    Some(serde_json::from_str(&run(&mut python)).unwrap())
}

#[test]
fn the_manuals_sql_sums_the_runs_of_several_devices() {
    let lab = Lab::for_reading();
    for device in ["phone", "tablet", "watch"] {
        fs::create_dir_all(lab.path("runs").join(device)).unwrap();
    }
    fs::write(lab.path("dump"), latency(1, &[16; 50])).unwrap();
    lab.output("frames dump --json -o runs/watch/1.json");
    let Some(answers) = ask(&lab) else { return };
    let watch = json!(["watch", 1, 50, 0.0, 16.0, 16.0]);
    assert_eq!(answers, json!([[], [watch]]));

    let mut findings = Vec::new();
    for (name, faults) in [
        ("phone/1", &[Fault::Busy][..]),
        ("phone/2", &[Fault::Busy]),
        ("tablet/1", &[Fault::Busy, Fault::Starve, Fault::Sleep]),
        ("tablet/2", &[]),
    ] {
        Played::write(&lab.path("perf.data"), Flags::TraceOffCpu, faults, 1);
        lab.output(&format!("frames --json -o runs/{name}.json"));
        findings.extend_from_slice(rows(&lab.frames()["findings"]));
    }
    let late = |cause: &str| {
        let own = findings.iter().filter(|it| it["cause"] == cause);
        let times = own.map(|it| it["late_ms"].as_f64().unwrap());
        times.sum::<f64>().round()
    };
    let causes = json!([
        ["blocked", "wait_for_disk", late("blocked"), 1, 1],
        ["busy", "decode_texture", late("busy"), 3, 2],
        ["starved", null, late("starved"), 1, 1],
    ]);
    let devices = json!([
        ["phone", 2, 120, 5.0, 30.0, 30.0],
        ["tablet", 2, 120, 2.5, 42.0, 1506.0],
        watch,
    ]);
    assert_eq!(ask(&lab), Some(json!([causes, devices])));
}
