//! A temporary folder in which one test builds, records and reports.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use frameperf_testkit::{Folded, Workload, run, workspace_root};
use tempfile::TempDir;

use super::process::wait_until;
use super::{Made, Report, Running, is_root};

pub const FRAMEPERF: &str = env!("CARGO_BIN_EXE_frameperf");

const AS_ORDINARY_USER: &str = "setpriv --reuid=2000 --regid=2000 --clear-groups";

/// Labs take turns: recorders that compete for CPU and locked memory lose samples.
static TURN: Mutex<()> = Mutex::new(());

pub struct Lab {
    folder: TempDir,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Lab {
    pub fn new() -> Lab {
        Lab {
            _turn: Some(TURN.lock().unwrap_or_else(PoisonError::into_inner)),
            folder: TempDir::new().unwrap(),
        }
    }

    /// For a test that records nothing, and so need not wait for its turn.
    pub fn for_reading() -> Lab {
        Lab {
            _turn: None,
            folder: TempDir::new().unwrap(),
        }
    }

    /// With the files of `testdata/sample`, and its plain recording also as `perf.data`.
    pub fn with_sample() -> Lab {
        let lab = Lab::new();
        let sample = workspace_root().join("testdata/sample/.");
        run(lab.command("cp -R").arg(sample).arg("."));
        fs::copy(lab.path("plain.data"), lab.path("perf.data")).unwrap();
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn build(&self, workload: Workload) -> Option<PathBuf> {
        workload.build(self.folder.path())
    }

    /// A command in the lab's folder, from words that are separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        self.program(words.next().expect("a program"), words)
    }

    pub fn frameperf(&self, arguments: &str) -> Command {
        self.program(FRAMEPERF, arguments.split_whitespace())
    }

    fn program<'a>(&self, program: &str, arguments: impl Iterator<Item = &'a str>) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder.path());
        // Keeps perf away from the user's settings and build-id cache, and from symbol servers.
        command
            .env("HOME", self.folder.path())
            .env("DEBUGINFOD_URLS", "");
        // No adb server may start outside the rig, which sets its own.
        command.env("ADB", self.path("no-adb"));
        command
    }

    /// Runs a command at a high priority, so that only planted frames are late on a loaded
    /// machine. Without root it runs as usual.
    pub fn run_undisturbed(&self, command: &Command) {
        // With autogroups, a nice value counts only within a session, so the command gets its own.
        let script = r#"echo -15 2>/dev/null >/proc/self/autogroup; exec nice -n -15 "$@""#;
        let mut hurried = self.command("setsid --wait sh -c");
        hurried.args([script, "sh"]).arg(command.get_program());
        run(hurried.args(command.get_args()));
    }

    /// A command without privileges. `./frameperf` is a copy, since `target/` may be out of reach.
    pub fn unprivileged(&self, line: &str) -> Command {
        if !self.path("frameperf").exists() {
            // By another process: a file that this one wrote could be busy in a forked child.
            run(self.command("cp").args([FRAMEPERF, "frameperf"]));
        }
        if !is_root() {
            return self.command(line);
        }
        fs::set_permissions(self.folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        run(&mut self.command("chmod -R a+rX ."));
        self.command(&format!("{AS_ORDINARY_USER} {line}"))
    }

    /// Runs `frameperf`, which must succeed, and returns its standard output.
    pub fn output(&self, arguments: &str) -> String {
        run(&mut self.frameperf(arguments))
    }

    /// Runs `frameperf`, which must succeed, and returns its standard error.
    pub fn messages(&self, arguments: &str) -> String {
        let output = self.frameperf(arguments).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {messages}");
        messages
    }

    /// What `frames --json` says of `perf.data`, with every janky frame among the worst.
    pub fn frames(&self) -> serde_json::Value {
        serde_json::from_str(&self.output("frames --json --worst 1000")).unwrap()
    }

    /// Who may do what with a file, as `chmod` takes it.
    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o777
    }

    /// Starts a `perf.data` of a program that has these functions.
    pub fn make_recording(&self, functions: &[&str]) -> Made {
        Made::new(
            &self.path("perf.data"),
            "task-clock",
            "/made/game",
            functions,
        )
    }

    /// Records to `perf.data`, and returns what the recorder said.
    pub fn record(&self, arguments: &str) -> String {
        self.start_recording(arguments).finish()
    }

    pub fn start_recording(&self, arguments: &str) -> Running {
        Running::start(&mut self.frameperf(&format!("record {arguments}")))
    }

    /// Waits until the file that `recorder` is still writing has a sample in each of `functions`.
    pub fn wait_for_samples(&self, recorder: &mut Running, functions: &[&str]) {
        wait_until(&format!("samples in {functions:?}"), || {
            recorder.assert_alive();
            let output = self.frameperf("export --format folded").output().unwrap();
            let stacks = Folded::parse(&String::from_utf8_lossy(&output.stdout));
            functions
                .iter()
                .all(|name| stacks.weight(|stack| stack.has(name)) > 0)
        });
    }

    pub fn stacks(&self) -> Folded {
        self.stacks_with("")
    }

    pub fn stacks_with(&self, arguments: &str) -> Folded {
        Folded::parse(&self.output(&format!("export --format folded {arguments}")))
    }

    /// The report's tables, one for each event.
    pub fn reports(&self, arguments: &str) -> Vec<Report> {
        Report::parse_all(&self.output(&format!("report --csv -n {arguments}")))
    }

    pub fn report(&self, arguments: &str) -> Report {
        let mut reports = self.reports(arguments);
        assert_eq!(reports.len(), 1, "expected the table of one event");
        reports.remove(0)
    }
}
