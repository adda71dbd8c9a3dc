//! The folders and tools that tests find around them.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the test kit lies inside the workspace")
}

/// Says that a test is skipped for lack of `what`. Under CI that is a failure.
pub fn skip(what: &str) {
    let required = std::env::var_os("FRAMEPERF_REQUIRE_TOOLS").is_some();
    assert!(!required, "this test needs {what}; run scripts/test");
    // Written past the harness's capture, which hides the output of passing tests.
    let line = format!("skipped: this test needs {what}\n");
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
}

/// Whether all `tools` are on the path. If not, the test should return: see [`skip`].
pub fn has_tools(tools: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed =
        |tool: &str| std::env::split_paths(&path).any(|dir| dir.join(tool).is_file());
    let missing = tools.iter().find(|tool| !is_installed(tool));
    missing.inspect(|tool| skip(tool)).is_none()
}

/// A path in the folder of real recordings and dumps beside the checkout, if it is there.
pub fn shared(relative: &str) -> Option<PathBuf> {
    let path = workspace_root().join("../shared").join(relative);
    if !path.exists() {
        skip(&format!("../shared/{relative}"));
        return None;
    }
    Some(path)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn run(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
