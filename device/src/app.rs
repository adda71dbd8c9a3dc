//! An installed app: who may profile it, and how it is stopped and started.

use anyhow::{Result, anyhow, bail, ensure};

use crate::adb::one_line;
use crate::device::{Device, android};
use crate::layout::STAGED;
use crate::running::processes_named;
use crate::script::Script;
use crate::session::Session;
use crate::settings;
use crate::wait::wait_until;

/// Each Android user has this many user ids.
const IDS_PER_USER: u32 = 100_000;
const LAUNCHER: &str = "android.intent.category.LAUNCHER";
const HOME_SCREEN_INTENT: [&str; 4] = ["-a", "android.intent.action.MAIN", "-c", LAUNCHER];

#[derive(Clone, Debug)]
pub enum Launch {
    /// As from the home screen.
    Main,
    Activity(String),
    /// An instrumentation test's class.
    Test(String),
}

pub struct App {
    device: Device,
    pub package: String,
    /// The Android user in the foreground, unless that is the owner.
    pub user: Option<String>,
}

impl App {
    pub fn find(device: &Device, package: &str) -> Result<App> {
        let user = device.shell(&Script::new(["am", "get-current-user"]))?.ok();
        let app = App {
            device: device.clone(),
            package: package.to_owned(),
            user: user.filter(|it| it.parse::<u32>().is_ok_and(|id| id != 0)),
        };
        let said = device
            .shell(&app.command(&["pm", "path"], &[package]))?
            .text;
        let serial = &device.serial;
        ensure!(
            !said.contains("find service") && !said.contains("Is the system running"),
            "Android has not finished starting on {serial}; try again in a moment"
        );
        ensure!(
            said.lines().any(|line| line.starts_with("package:")),
            "no package {package} is installed on {serial}; install it, or find its name with \
             `adb shell pm list packages -3`"
        );
        Ok(app)
    }

    /// `--user N`, which old devices lack, goes between `before` and `after` if it is needed.
    fn words<'a>(&'a self, before: &[&'a str], after: &[&'a str]) -> Vec<&'a str> {
        let user = self.user.iter().flat_map(|user| ["--user", user]);
        let words = before.iter().copied().chain(user);
        words.chain(after.iter().copied()).collect()
    }

    fn command(&self, before: &[&str], after: &[&str]) -> Script {
        Script::new(self.words(before, after))
    }

    /// The words that run a script as the app, if it is debuggable.
    pub fn runner(&self) -> Vec<&str> {
        self.words(&["run-as", &self.package], &["sh", "-c"])
    }

    /// What `run-as` has against the app.
    pub fn run_as_refusal(&self) -> Result<Option<String>> {
        // `run-as` starts only programs, and Android 5 has none called `echo` or `true`.
        let test = self.command(&["run-as", &self.package], &["id"]);
        let reply = self.device.shell(&test)?;
        if reply.status != 0 {
            return Ok(Some(one_line(&reply.text)));
        }
        let write = "f={}; {} > $f; [ -s $f ]; s=$?; rm -f $f; exit $s";
        let write = Script::around(write, &[&Script::new([STAGED]), &test]);
        let can_write = self.device.api_level > android::V5 || self.device.succeeds(&write)?;
        let refusal = "SELinux on Android 5.0 keeps run-as from writing the recording";
        Ok((!can_write).then(|| refusal.to_owned()))
    }

    /// Android 10 and 11 cannot be asked, so there it is worth a try.
    pub fn may_be_profileable(&self) -> Result<bool> {
        if self.device.api_level < android::V12 {
            return Ok(self.device.api_level >= android::V10);
        }
        let ask = self.command(
            &["simpleperf_app_runner", &self.package],
            &["--show-app-type"],
        );
        // SELinux lets it write to a pipe, but not to adb's socket.
        let ask = Script::around("{} | cat", &[&ask]);
        Ok(self.device.shell(&ask)?.text != "non_profileable")
    }

    pub fn version_code(&self) -> Result<Option<String>> {
        if self.device.api_level < android::V8 {
            return Ok(None);
        }
        let list = Script::new([
            "pm",
            "list",
            "packages",
            "--show-versioncode",
            &self.package,
        ]);
        let prefix = format!("package:{} versionCode:", self.package);
        let listing = self.device.shell(&list)?.text;
        let code = listing.lines().find_map(|line| line.strip_prefix(&prefix));
        Ok(code.map(str::to_owned))
    }

    fn pids(&self) -> Result<Vec<String>> {
        let user = self
            .user
            .as_ref()
            .and_then(|it| it.parse().ok())
            .unwrap_or(0);
        let mut processes = processes_named(&self.device, &self.package)?;
        processes.retain(|it| {
            it.name.split(':').next() == Some(&self.package) && it.uid / IDS_PER_USER == user
        });
        Ok(processes.into_iter().map(|it| it.pid).collect())
    }

    pub fn stop(&self, session: &mut Session) -> Result<()> {
        let package = &self.package;
        let stop = self.command(&["am", "force-stop"], &[package]);
        self.device.require(&format!("stop {package}"), &stop)?;
        let is_gone = || Ok(self.pids()?.is_empty());
        if wait_until(3, is_gone)? {
            return Ok(());
        }
        let kill = Script::new(["kill".into(), "-9".into()].into_iter().chain(self.pids()?));
        self.device.shell(&match session.root()? {
            Some(root) => root.wrap(&kill),
            None => kill.run_by(&self.runner()),
        })?;
        if !wait_until(2, is_gone)? {
            self.device.warn(format!(
                "{package} keeps running, so the recording will not show its start"
            ));
        }
        Ok(())
    }

    pub fn compile(&self, session: &mut Session) -> Result<()> {
        let (device, package) = (&self.device, &self.package);
        if device.api_level < android::V7 {
            device.warn("--compile_java_code needs Android 7, and is left out");
            return Ok(());
        }
        device.note(format!("compiling {package}, which can take minutes"));
        self.stop(session)?;
        session.change(settings::JAVA_DEBUG_INFO, "true")?;
        let compile = Script::new(["cmd", "package", "compile", "-f", "-m", "speed", package]);
        let reply = device.slow_shell(&compile)?;
        if reply.status != 0 || reply.text.contains("Failure") {
            bail!(device.failure(&format!("compile {package}"), &reply.text));
        }
        Ok(())
    }

    /// The command that starts the app, worked out before the recording begins.
    pub fn starter(&self, launch: &Launch, session: &mut Session) -> Result<Script> {
        let package = &self.package;
        let start = |component: &str| self.command(&["am", "start"], &["-n", component]);
        Ok(match launch {
            Launch::Activity(name) if name.contains('/') => start(name),
            Launch::Activity(name) => start(&format!("{package}/{name}")),
            Launch::Test(class) => {
                let runner = format!("{package}/androidx.test.runner.AndroidJUnitRunner");
                self.command(&["am", "instrument"], &["-e", "class", class, &runner])
            }
            Launch::Main => match self.main_activity()? {
                Some(component) => {
                    let intent = [&HOME_SCREEN_INTENT[..], &["-n", &component]].concat();
                    self.command(&["am", "start"], &intent)
                }
                None => {
                    // monkey unlocks the screen's rotation as it leaves.
                    session.remember(settings::AUTO_ROTATE)?;
                    // By default it refuses a device without physical keys.
                    let monkey = "monkey --pct-syskeys 0 -p {} -c {} 1";
                    Script::code(monkey, &[package, LAUNCHER])
                }
            },
        })
    }

    /// The first of the app's icons. `resolve-activity` would name the chooser if it has several.
    fn main_activity(&self) -> Result<Option<String>> {
        let query = self.command(
            &["cmd", "package", "query-activities", "--brief"],
            &[&HOME_SCREEN_INTENT[..], &[&self.package]].concat(),
        );
        let said = self.device.shell(&query)?.text;
        let prefix = format!("{}/", self.package);
        let lines = said.lines().map(str::trim);
        let found = Vec::from_iter(lines.filter(|line| line.starts_with(&prefix)));
        if let [first, _, ..] = found[..] {
            let others = found[1..].join(", ");
            self.device
                .note(format!("launching {first}; for {others}, use -a"));
        }
        Ok(found.first().map(|&it| it.to_owned()))
    }

    pub fn start(&self, starter: &Script) -> Result<()> {
        let reply = self.device.shell(starter)?;
        // Old versions of `am` exit with 0 whatever happens.
        let is_complaint = |line: &str| {
            line.starts_with("Error") || line.contains("Exception: ") || line.contains("aborted")
        };
        ensure!(
            reply.status == 0 && !reply.text.lines().any(is_complaint),
            "cannot start {0}: {1}; `adb shell dumpsys package {0}` lists its activities",
            self.package,
            one_line(&reply.text)
        );
        Ok(())
    }
}

pub(crate) fn not_debuggable(package: &str) -> anyhow::Error {
    anyhow!(
        "{package} is not debuggable or profileable, and we are not root; install a debug build, \
         or on Android 10 and later add <profileable android:shell=\"true\"/> to its manifest"
    )
}
