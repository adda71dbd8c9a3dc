//! Runs the tours of `tests/e2e/browser`, which fail on any console message or request.

use std::path::Path;
use std::process::Command;
use std::thread;

use frameperf_testkit::{has_tools, run, skip, workspace_root};
use serde_json::Value;

use super::Lab;

/// A browser's name in `TOUR_BROWSER`, and the programs that it takes.
type Browser = (&'static str, &'static [&'static str]);

const CHROMIUM: Browser = ("chromium", &["node", "chromium", "chromedriver"]);
const FIREFOX: Browser = ("firefox", &["node", "firefox-esr"]);

fn has_websockets() -> bool {
    let is_installed = Path::new("/usr/share/nodejs/ws").exists();
    if !is_installed {
        skip("node-ws, in /usr/share/nodejs");
    }
    is_installed
}

fn seen_by(mut tour: Command) -> Value {
    serde_json::from_str(&run(&mut tour)).unwrap()
}

impl Lab {
    /// What a tour saw in Chromium. `None` means a missing tool.
    pub fn browse(&self, tour: &str, arguments: &[&str]) -> Option<Value> {
        self.tour_in(CHROMIUM, tour, arguments).map(seen_by)
    }

    /// What a tour saw in each installed browser. Each item is announced as it is taken, so a
    /// failed test's output names the browser.
    pub fn browse_in_both(&self, tour: &str, arguments: &[&str]) -> impl Iterator<Item = Value> {
        let seen: Vec<_> = thread::scope(|scope| {
            let start = |browser: Browser| {
                let command = self.tour_in(browser, tour, arguments)?;
                Some((browser.0, scope.spawn(|| seen_by(command))))
            };
            let tours = [CHROMIUM, FIREFOX].map(start).into_iter().flatten();
            tours.map(|(name, it)| (name, it.join().unwrap())).collect()
        });
        seen.into_iter().map(|(name, seen)| {
            eprintln!("checking what {name} showed");
            seen
        })
    }

    /// A tour's command for each installed browser.
    pub fn tours(&self, tour: &str, arguments: &[&str]) -> impl Iterator<Item = Command> {
        let commands = [CHROMIUM, FIREFOX].map(|it| self.tour_in(it, tour, arguments));
        commands.into_iter().flatten()
    }

    fn tour_in(&self, (name, tools): Browser, tour: &str, arguments: &[&str]) -> Option<Command> {
        (has_tools(tools) && has_websockets()).then(|| {
            let mut node = self.command("node");
            node.arg(workspace_root().join("tests/e2e/browser").join(tour));
            node.args(arguments).env("TOUR_BROWSER", name);
            node
        })
    }
}
