//! Finds the processes of an Android app.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::control::{Control, Stage};
use crate::kernel::{procfs, sys};
use crate::plan::{App, Scope};

/// Short, since an app's first moments are what a start-up profile is for.
const SCAN_INTERVAL: Duration = Duration::from_millis(1);
const MENTION_WAIT_AFTER: Duration = Duration::from_secs(3);
const LATE_SCAN_INTERVAL: Duration = Duration::from_millis(25);
/// While recording, scans take at most one part in so many of our time.
const LATE_SCAN_SHARE: u32 = 50;
const IDS_PER_ANDROID_USER: u32 = 100_000;

/// Returns as soon as the app has a process.
pub fn wait_for(app: &App, control: &Control, say: fn(String)) -> Result<Vec<u32>> {
    let package = &app.package;
    control.tell(Stage::Waiting);
    let mut unmentioned = Some(Instant::now());
    loop {
        let found = processes(app);
        if !found.is_empty() {
            return Ok(found);
        }
        if control.is_interrupted() {
            bail!("{package} did not run; start it, or have `frameperf app --launch` do so");
        }
        if unmentioned
            .take_if(|since| since.elapsed() > MENTION_WAIT_AFTER)
            .is_some()
        {
            say(format!("waiting for {package} to start"));
        }
        std::thread::sleep(SCAN_INTERVAL);
    }
}

/// Finds the processes that the zygote starts for an app later. They inherit nothing from it.
pub struct Latecomers<'a> {
    app: &'a App,
    known: Vec<u32>,
    next_scan: Instant,
}

impl<'a> Latecomers<'a> {
    /// `None` unless they are wanted.
    pub fn new(scope: &'a Scope, known: Vec<u32>) -> Option<Self> {
        Some(Latecomers {
            app: scope.app.as_ref().filter(|_| scope.follows_children)?,
            known,
            next_scan: Instant::now(),
        })
    }

    /// Those that are new since the last call.
    pub fn scan(&mut self) -> Vec<u32> {
        let started = Instant::now();
        if started < self.next_scan {
            return Vec::new();
        }
        let mut found = processes(self.app);
        self.known.retain(|&pid| procfs::is_process_running(pid));
        found.retain(|pid| !self.known.contains(pid));
        self.known.extend(&found);
        self.next_scan = started + LATE_SCAN_INTERVAL.max(started.elapsed() * LATE_SCAN_SHARE);
        found
    }
}

fn processes(App { package, user, .. }: &App) -> Vec<u32> {
    let own_id = sys::user_id();
    let is_wanted = |id: u32| match own_id {
        0 => user.is_none_or(|user| id / IDS_PER_ANDROID_USER == user),
        _ => id == own_id,
    };
    let has_open = |pid, folder: &str| {
        let is_apk = |path: &str| path.ends_with(".apk") && path.contains(folder);
        procfs::open_files(pid).any(|path| path.to_str().is_some_and(is_apk))
    };
    let runs_java = |pid| {
        let program = procfs::executable(pid).unwrap_or_default();
        program
            .to_str()
            .is_some_and(|it| it.contains("/app_process"))
    };
    let own_folder = format!("/{package}-");
    let mut pids = procfs::processes();
    pids.retain(|&pid| {
        let is_named = procfs::program_name(pid).is_some_and(|name| is_named_for(&name, package));
        // A manifest may give a process any name. Root would have to look into every process for
        // those, which is too slow to repeat; and apps can share a user, but not an APK.
        (is_named || own_id != 0 && runs_java(pid))
            && procfs::user_of(pid).is_some_and(is_wanted)
            // A wrap.sh launcher has the app's name too, but not its APK.
            && has_open(pid, if is_named { "" } else { &own_folder })
    });
    pids
}

/// Further processes are mostly called `PACKAGE:NAME`.
fn is_named_for(name: &[u8], package: &str) -> bool {
    name.split(|&byte| byte == b':').next() == Some(package.as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_longer_package_is_another_app() {
        let names = ["com.a", "com.a:audio", "com.ab", "com.a.test", ""];
        let found = names.map(|name| super::is_named_for(name.as_bytes(), "com.a"));
        assert_eq!(found, [true, true, false, false, false]);
    }
}
