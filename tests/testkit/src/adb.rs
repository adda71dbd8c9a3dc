//! A simulated Android device behind a real adb and adbd: `scripts/adb-rig`, for tests.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::surroundings::{has_tools, run, skip, workspace_root};
use crate::workload::Workload;

/// The version whose commands the device imitates. The value is its API level.
#[derive(Clone, Copy, Debug)]
pub enum Android {
    Five = 22,
    Ten = 29,
    Fifteen = 35,
}

/// How the device lets its owner become root.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    None,
    Adb,
    Su,
    Magisk,
}

#[derive(Clone, Copy, Debug)]
pub enum AppKind {
    Debuggable,
    Profileable,
    Release,
}

/// The rig's namespaces. Dropping this ends every process in them.
pub struct AdbRig {
    holder: Child,
}

impl AdbRig {
    /// Boots a device, as root. `None` means a missing tool: see [`skip`].
    pub fn start(android: Android, root: Root, recorder: &Path) -> Option<AdbRig> {
        if !has_tools(&["gcc", "mksh", "nsenter", "ss", "strip", "toybox"]) {
            return None;
        }
        if !workspace_root().join("target/adb/adbd").exists() {
            skip("adb and adbd in target/adb");
            return None;
        }
        let mut holder = Command::new(workspace_root().join("scripts/adb-rig"))
            .args(["--api", &(android as u32).to_string()])
            .args(["--root", &lowercase(root)])
            .args(["sh", "-c", "echo ready && exec cat"])
            .env("RIG_RECORDER", recorder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("scripts/adb-rig starts");
        let output = holder.stdout.take().expect("a pipe");
        let rig = AdbRig { holder };
        let line = BufReader::new(output).lines().next().and_then(Result::ok);
        assert_eq!(line.as_deref(), Some("ready"), "the rig did not start");
        Some(rig)
    }

    /// The build of a workload that [`AdbRig::install`] takes: a library that exports only `main`.
    pub fn library(workload: Workload) -> Workload {
        let exports = workspace_root().join("testdata/android/app.map");
        let flags = format!(
            "-g -shared -fPIC -Wl,--build-id,--version-script={}",
            exports.display()
        );
        workload.flags(&flags)
    }

    /// `command`, run on the computer to which the device is attached.
    ///
    /// The result is a parent that ignores SIGINT and passes on the exit status. Signal its
    /// process group, as a terminal does.
    pub fn enter(&self, command: &Command) -> Command {
        let spaces = format!("/proc/{}/ns", self.holder.id());
        let mut entered = Command::new("env");
        entered
            .args(["--ignore-signal=INT", "nsenter"])
            .arg(format!("--net={spaces}/net"))
            .arg(format!("--mount={spaces}/mnt"))
            .arg(format!("--pid={spaces}/pid_for_children"))
            .args(["env", "--default-signal=INT", "-C"])
            .arg(command.get_current_dir().unwrap_or(Path::new("/")))
            .args([
                "bash",
                "-c",
                r#". /run/adb-rig/environment && exec "$@""#,
                "rig",
            ])
            .arg(command.get_program())
            .args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => entered.env(name, value),
                None => entered.env_remove(name),
            };
        }
        entered
    }

    /// Runs a shell line on the computer's side, where `adb` and `cable` are commands.
    pub fn host(&self, line: &str) -> String {
        run(&mut self.enter(Command::new("bash").args(["-ec", line])))
    }

    /// Runs a shell line on the device, as root and without adb.
    pub fn device(&self, line: &str) -> String {
        run(&mut self.enter(Command::new("on-device").args(["sh", "-c", line])))
    }

    /// Installs a stripped copy of `library` as an app that calls its `main` with `arguments`.
    pub fn install(&self, package: &str, kind: AppKind, library: &Path, arguments: &str) {
        let mut install = Command::new("install-app");
        install
            .args([package, &lowercase(kind)])
            .arg(library)
            .arg(arguments);
        run(&mut self.enter(&install));
    }

    /// The calls of adb since the last time of asking, with tabs between arguments.
    pub fn take_adb_calls(&self) -> String {
        self.host("cat $RIG/adb.log && : >$RIG/adb.log")
    }

    /// The calls of stand-ins so far: the uid, the name and the arguments, with tabs between them.
    pub fn device_calls(&self) -> String {
        self.device("cat /rig/calls")
    }
}

impl Drop for AdbRig {
    fn drop(&mut self) {
        // Waiting closes the input of the rig's command, which then ends.
        let _ = self.holder.wait();
    }
}

fn lowercase(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
