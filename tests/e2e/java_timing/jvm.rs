//! A lab with `frameperf.jar` and the classes of `testdata/workloads/timed`.

use std::collections::BTreeMap;
use std::fs;

use frameperf_testkit::{Workload, has_tools, run, skip, workspace_root};
use serde_json::Value;

use crate::support::Lab;

pub const HOOK: &str = "java -jar frameperf.jar --packages";
pub const AGENT: &str = "java -Xverify:all -javaagent:frameperf.jar=com.example -cp classes";

/// `programs` are compiled into `classes`.
pub fn lab_with(programs: &[&str]) -> Option<Lab> {
    has_tools(&["java", "javac"]).then_some(())?;
    let jar = workspace_root().join("target/java/frameperf.jar");
    if !jar.exists() {
        skip("frameperf.jar (scripts/build-java)");
        return None;
    }
    let lab = Lab::new();
    fs::copy(jar, lab.path("frameperf.jar")).unwrap();
    if !programs.is_empty() {
        let sources = (programs.iter()).map(|it| Workload::source(&format!("timed/{it}.java")));
        run(javac(&lab).args(sources));
    }
    Some(lab)
}

pub fn javac(lab: &Lab) -> std::process::Command {
    lab.command("javac -J-XX:TieredStopAtLevel=1 --release 8 -cp frameperf.jar -d classes")
}

/// The table of sections and timed functions, by their names without `com.example.`.
pub struct Table {
    rows: BTreeMap<String, Value>,
    pub warnings: String,
}

impl Table {
    pub fn of(lab: &Lab, arguments: &str) -> Table {
        let json = lab.output(&format!("frames --json {arguments}"));
        let json: Value = serde_json::from_str(&json).unwrap();
        let row = |it: &Value| {
            let name = it["name"].as_str().unwrap().replace("com.example.", "");
            (name, it.clone())
        };
        Table {
            rows: json["sections"]
                .as_array()
                .unwrap()
                .iter()
                .map(row)
                .collect(),
            warnings: json["warnings"].to_string(),
        }
    }

    #[track_caller]
    pub fn get(&self, method: &str, field: &str) -> f64 {
        let row = self.rows.get(method);
        row.unwrap_or_else(|| panic!("no {method} in {:?}", self.calls()))[field]
            .as_f64()
            .unwrap()
    }

    pub fn calls(&self) -> Vec<(&str, u64)> {
        let rows = self.rows.iter();
        Vec::from_iter(rows.map(|(name, row)| (name.as_str(), row["calls"].as_u64().unwrap())))
    }

    pub fn unfinished(&self) -> u64 {
        (self
            .rows
            .values()
            .map(|it| it["unfinished"].as_u64().unwrap()))
        .sum()
    }
}

/// Checks a recording of `Tangle` with all methods timed. Its trivial methods must have no row.
pub fn assert_tangle_is_counted(lab: &Lab) {
    let table = Table::of(lab, "");
    let expected = [
        ("Tangle$Base.<init>", 302),
        ("Tangle$Shape.area", 300),
        ("Tangle$Square.<init>", 301),
        ("Tangle$Square.compareTo", 300),
        ("Tangle.<clinit>", 1),
        ("Tangle.descend", 500),
        ("Tangle.lambda$tangle$0", 300),
        ("Tangle.locked", 100_000),
        ("Tangle.main", 1),
        ("Tangle.mix", 900),
        ("Tangle.parse(String)", 300),
        ("Tangle.parse(double, long[])", 300),
        ("Tangle.passOn", 300),
        ("Tangle.sleep", 2),
        ("Tangle.sleepAndThrow", 1),
        ("Tangle.tangle", 1),
        ("Tangle.work", 4),
    ];
    assert_eq!(table.calls(), expected);
    assert_eq!(table.unfinished(), 0);
    assert!(table.get("Tangle.sleepAndThrow", "total_ms") > 29.0);
    // Its sleep counts once, and not for each of the 500 calls around it.
    let recursion = table.get("Tangle.descend", "total_ms");
    assert!(recursion > 15.0);
    assert!((recursion - table.get("Tangle.descend", "longest_ms")).abs() < 0.01);
    assert!(!table.warnings.contains("lost"), "{}", table.warnings);
}
