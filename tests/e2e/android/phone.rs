//! A lab with a device attached, on which a game runs the 50/30/20 workload.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use frameperf_testkit::{AdbRig, Android, AppKind, Root, Workload, run, skip};

use crate::support::{
    FRAME_POINTERS, FRAMEPERF, Lab, Running, assert_fifty_thirty_twenty, needs_root, wait_until,
};

pub const GAME: &str = "com.example.game";
pub const GAME_UID: u32 = 10100;
pub const DWARF: &str = "-e task-clock:u -f 1000 -g";
pub const FP: &str = "-e task-clock:u -f 1000 -g --call-graph fp";

/// Twice what `assert_share` asks for.
const ENOUGH_SAMPLES: u64 = 400;

pub struct Phone {
    // Before the lab, so that it ends before the next test's turn.
    pub rig: AdbRig,
    pub lab: Lab,
    kind: AppKind,
}

impl Phone {
    pub fn new(android: Android, root: Root, kind: AppKind) -> Option<Phone> {
        let recorder = Path::new(FRAMEPERF).with_file_name("frameperf-record");
        if !recorder.exists() {
            skip("frameperf-record (cargo build)");
            return None;
        }
        needs_root().then_some(())?;
        let lab = Lab::new();
        fs::create_dir(lab.path("build")).unwrap();
        let game = Workload::new("shares.c").flags(FRAME_POINTERS);
        lab.build(AdbRig::library(game).named("build/libgame.so"))?;
        fs::create_dir_all(lab.path("recorders/x86_64")).unwrap();
        symlink("x86_64", lab.path("recorders/arm64")).unwrap();
        run(lab
            .command("strip -o recorders/x86_64/frameperf-record")
            .arg(recorder));
        // The rig strips its own copy, which is quick now.
        let stripped = lab.path("recorders/x86_64/frameperf-record");
        let rig = AdbRig::start(android, root, &stripped)?;
        let phone = Phone { rig, lab, kind };
        phone.install_game(600_000);
        Some(phone)
    }

    /// Installs the game, which exits after `ms` of CPU time.
    pub fn install_game(&self, ms: u64) {
        self.reinstall(&ms.to_string());
    }

    /// Installs another workload in the game's place.
    pub fn install_workload(&self, file: &str, arguments: &str) {
        let app = AdbRig::library(Workload::new(file).flags(FRAME_POINTERS));
        self.lab.build(app.named("build/libgame.so")).unwrap();
        self.reinstall(arguments);
    }

    /// Installs the same code with other arguments.
    pub fn reinstall(&self, arguments: &str) {
        let library = self.lab.path("build/libgame.so");
        self.rig.install(GAME, self.kind, &library, arguments);
    }

    pub fn start_game(&self) {
        self.rig.device(&format!("zygote start {GAME}"));
    }

    pub fn game_pid(&self) -> String {
        self.rig
            .device(&format!("zygote pids {GAME}"))
            .trim()
            .to_owned()
    }

    /// `frameperf` with these words, and then with each of `more` as one argument.
    pub fn frameperf(&self, words: &str, more: &[&str]) -> Command {
        let mut command = self.lab.frameperf(words);
        command
            .args(more)
            .env("FRAMEPERF_RECORDERS", self.lab.path("recorders"));
        self.rig.enter(&command)
    }

    /// The command that profiles the game.
    pub fn app(&self, record_options: &str, flags: &str) -> Command {
        let words = format!("app -p {GAME} --native_lib_dir build/ {flags} -r");
        self.frameperf(&words, &[record_options])
    }

    /// Starts a recording that would last a minute, and waits until the device holds enough samples.
    pub fn start_profiling(&self, record_options: &str, flags: &str) -> (Running, u64) {
        let mut command = self.app(&format!("{record_options} --duration 60"), flags);
        let mut running = Running::start(command.process_group(0));
        let mut samples = 0;
        wait_until("samples on the device", || {
            running.assert_alive();
            samples = self.samples_on_device();
            samples >= ENOUGH_SAMPLES
        });
        (running, samples)
    }

    /// Presses Ctrl-C, and checks that the samples `recorded` by then are in the result.
    pub fn interrupt(&self, running: Running, recorded: u64) {
        running.interrupt();
        running.finish();
        let samples = self.samples();
        assert!(
            samples >= recorded,
            "{samples} samples are left of {recorded}"
        );
        assert!(samples < 30_000, "Ctrl-C did not end the recording");
        self.assert_shares();
    }

    /// Counts the samples of the recording in progress, behind adb's back.
    pub fn samples_on_device(&self) -> u64 {
        let newest = r#"f=$(ls -t /data/local/tmp/*.data /data/local/tmp/*/*.data /data/data/*/*.tmp 2>/dev/null | head -n 1)
            [ -z "$f" ] || cat "$f""#;
        let mut read = Command::new("on-device");
        let bytes = self
            .rig
            .enter(read.args(["sh", "-c", newest]))
            .output()
            .unwrap()
            .stdout;
        fs::write(self.lab.path("peek.data"), bytes).unwrap();
        let report = self
            .lab
            .frameperf("report -i peek.data --sort pid")
            .output()
            .unwrap();
        String::from_utf8_lossy(&report.stdout)
            .lines()
            .find_map(|line| {
                line.strip_prefix("Samples: ")?
                    .split(' ')
                    .next()?
                    .parse()
                    .ok()
            })
            .unwrap_or(0)
    }

    pub fn samples(&self) -> u64 {
        self.lab.report("").samples()
    }

    /// Checks the shares with no help but `binary_cache/`.
    #[track_caller]
    pub fn assert_shares(&self) {
        assert_fifty_thirty_twenty(&self.lab, "");
    }

    /// What a profiler may change and must put back. An empty property is an unset one.
    pub fn settings(&self) -> String {
        self.rig.device(
            "grep -r . /rig/properties /rig/settings /proc/sys/kernel | grep -v service.adb.root | sort; ls -A /data/data/*",
        )
    }

    /// The user ids under which recorders are running.
    pub fn recorder_uids(&self) -> Vec<u32> {
        let list = self.rig.device(
            "for p in /proc/[0-9]*; do ! ls -l $p/fd 2>/dev/null | grep -q perf_event || stat -c %u $p; done",
        );
        list.lines().filter_map(|uid| uid.parse().ok()).collect()
    }
}
