//! Exports a lab's recording, and reads the file with a program from the format's own makers.
//!
//! Each returns `None` if its program is missing: see [`skip`].

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use frameperf_testkit::{has_tools, run, skip, workspace_root};
use serde_json::Value;

use crate::support::{Lab, Running, wait_until};

/// A function's own weight, and its weight with all that it calls.
pub type Totals = BTreeMap<String, (u64, u64)>;

/// What a reader found in a file.
#[derive(Debug, Default)]
pub struct Seen {
    pub functions: Totals,
    pub threads: BTreeSet<String>,
    /// How often each name occurs among the frames and sections.
    pub markers: BTreeMap<String, u64>,
}

impl Seen {
    fn add(&mut self, function: &str, own: u64, total: u64) {
        let sums = self.functions.entry(function.to_owned()).or_default();
        *sums = (sums.0 + own, sums.1 + total);
    }

    fn mark(&mut self, name: &str) {
        *self.markers.entry(name.to_owned()).or_default() += 1;
    }
}

fn installed(relative: &str) -> Option<PathBuf> {
    let path = workspace_root().join("target/readers").join(relative);
    if !path.exists() {
        skip(&format!("target/readers/{relative}"));
        return None;
    }
    Some(path)
}

pub fn rows(value: &Value) -> &[Value] {
    (value.as_array()).unwrap_or_else(|| panic!("not an array: {value}"))
}

pub fn text(value: &Value) -> &str {
    (value.as_str()).unwrap_or_else(|| panic!("not a string: {value}"))
}

pub fn number(value: &Value) -> u64 {
    (value.as_u64()).unwrap_or_else(|| panic!("not a count: {value}"))
}

/// The rows that the `sqlite3` program gives for `profile.db`.
pub fn ask_sqlite3(lab: &Lab, sql: &str) -> Vec<Value> {
    let answer = run(lab.command("sqlite3 -json -readonly profile.db").arg(sql));
    match answer.trim() {
        "" => Vec::new(),
        answer => serde_json::from_str(answer).unwrap(),
    }
}

pub fn sqlite(lab: &Lab, options: &str) -> Option<Seen> {
    (cfg!(feature = "sqlite") && has_tools(&["sqlite3"])).then_some(())?;
    lab.output(&format!("export --format sqlite -o profile.db {options}"));
    let mut seen = Seen::default();
    let own = "SELECT function, sum(weight) AS weight
        FROM samples JOIN functions USING (function_id) GROUP BY function";
    for row in ask_sqlite3(lab, own) {
        seen.add(text(&row["function"]), number(&row["weight"]), 0);
    }
    let total = "SELECT function, sum(weight) AS weight FROM samples JOIN (
            SELECT DISTINCT stack_id, function FROM stack_functions JOIN functions USING (function_id)
        ) USING (stack_id) GROUP BY function";
    for row in ask_sqlite3(lab, total) {
        seen.add(text(&row["function"]), 0, number(&row["weight"]));
    }
    let threads = "SELECT DISTINCT thread FROM samples JOIN threads USING (thread_id)";
    for row in ask_sqlite3(lab, threads) {
        seen.threads.insert(text(&row["thread"]).to_owned());
    }
    let markers = "SELECT section AS name FROM sections
        UNION ALL SELECT iif(is_janky, 'Janky frame', 'Frame') FROM frames";
    for row in ask_sqlite3(lab, markers) {
        seen.mark(text(&row["name"]));
    }
    Some(seen)
}

/// What `go tool pprof` prints for `profile.pb.gz`.
pub fn ask_pprof(lab: &Lab, options: &str) -> String {
    run(&mut lab.command(&format!("go tool pprof {options} profile.pb.gz")))
}

pub fn pprof_top(lab: &Lab, options: &str) -> Seen {
    let top = ask_pprof(lab, &format!("-top -nodefraction=0 -unit=ns {options}"));
    let mut seen = Seen::default();
    for line in top.lines().skip_while(|it| !it.contains("flat%")).skip(1) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [own, total] = [0, 3].map(|it| words[it].trim_end_matches("ns").parse().unwrap());
        let name = line.splitn(4, '%').last().unwrap().trim();
        seen.add(name, own, total);
    }
    seen
}

pub fn pprof(lab: &Lab, options: &str) -> Option<Seen> {
    has_tools(&["go"]).then_some(())?;
    lab.output(&format!("export --format pprof -o profile.pb.gz {options}"));
    let mut seen = pprof_top(lab, "");
    let tags = ask_pprof(lab, "-tags -tagshow=^thread$");
    let threads = tags.lines().filter_map(|line| line.split_once("%): "));
    seen.threads = threads.map(|(_, name)| name.to_owned()).collect();
    Some(seen)
}

/// The trace as `read_perfetto.py` prints it.
pub fn perfetto_trace(lab: &Lab, options: &str) -> Option<Value> {
    let schema = installed("python")?;
    has_tools(&["python3"]).then_some(())?;
    lab.output(&format!("export --format perfetto -o trace {options}"));
    let script = workspace_root().join("tests/e2e/exports/read_perfetto.py");
    let mut python = lab.command("python3");
    python.env("PYTHONPATH", schema).arg(script).arg("trace");
    Some(serde_json::from_str(&run(&mut python)).unwrap())
}

pub fn perfetto(lab: &Lab, options: &str) -> Option<Seen> {
    let trace = perfetto_trace(lab, options)?;
    let mut seen = Seen::default();
    for sample in rows(&trace["samples"]) {
        let (stack, weight) = (rows(&sample["stack"]), number(&sample["weight"]));
        seen.add(text(stack.last().unwrap()), weight, 0);
        for function in stack.iter().map(text).collect::<BTreeSet<_>>() {
            seen.add(function, 0, weight);
        }
        seen.threads.insert(text(&sample["thread"]).to_owned());
    }
    for slice in rows(&trace["slices"]) {
        if matches!(text(&slice["category"]), "frame" | "section") {
            seen.mark(text(&slice["name"]));
        }
    }
    Some(seen)
}

/// The Firefox Profiler's command line, which asks a daemon that holds the file.
struct Profiler<'a> {
    lab: &'a Lab,
    program: PathBuf,
}

impl Profiler<'_> {
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.lab.command("node");
        command.arg(&self.program).args(arguments.split(' '));
        command.args(["--session", "test"]);
        command.env("PROFILER_CLI_SESSION_DIR", self.lab.path("sessions"));
        command
    }

    /// Not by `load`, which gives the daemon half a second to start and leaves it running.
    fn start(&self, file: &str) -> Running {
        let _ = fs::remove_dir_all(self.lab.path("sessions"));
        let mut daemon = Running::start(&mut self.command(&format!("--daemon {file}")));
        wait_until("the profile to load", || {
            daemon.assert_alive();
            let log = fs::read_to_string(self.lab.path("sessions/test.log")).unwrap_or_default();
            assert!(!log.contains("[ERROR]"), "{log}");
            log.contains("Profile loaded successfully")
        });
        daemon
    }

    fn ask(&self, arguments: &str) -> Value {
        serde_json::from_str(&run(self.command(arguments).arg("--json"))).unwrap()
    }
}

/// The Firefox Profiler reads both `firefox` and `studio`. Of the latter it counts the samples.
pub fn firefox_profiler(lab: &Lab, format: &str, options: &str) -> Option<Seen> {
    let program = installed("node/node_modules/.bin/profiler-cli")?;
    has_tools(&["node"]).then_some(())?;
    lab.output(&format!("export --format {format} -o exported {options}"));
    let profiler = Profiler { lab, program };
    let _daemon = profiler.start("exported");

    let mut seen = Seen::default();
    let list = profiler.ask("thread list --limit 0");
    let threads = rows(&list["threads"]);
    seen.threads = threads.iter().map(|it| text(&it["name"]).into()).collect();
    let handles: Vec<_> = threads.iter().map(|it| text(&it["threadHandle"])).collect();
    let all = handles.join(",");
    // The profiler drops weights when it merges threads.
    let groups = if format == "firefox" {
        handles
    } else {
        vec![&*all]
    };
    for group in groups {
        let question = format!("thread functions --include-idle --limit 0 --thread {group}");
        let table = profiler.ask(&question);
        let is_milliseconds = table["weightType"] == "tracing-ms";
        let scale = if is_milliseconds { 1e6 } else { 1.0 };
        for row in rows(&table["functions"]) {
            let [own, total] = ["selfSamples", "totalSamples"]
                .map(|column| (row[column].as_f64().unwrap() * scale).round() as u64);
            seen.add(text(&row["name"]), own, total);
        }
    }
    if threads.iter().any(|it| it["markerCount"] != 0) {
        let markers = profiler.ask(&format!("thread markers --list --limit 0 --thread {all}"));
        for marker in rows(&markers["flatMarkers"]) {
            seen.mark(text(&marker["name"]));
        }
    }
    Some(seen)
}
