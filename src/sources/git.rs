//! Asks git what a file held at some time, since a checkout dates every file to today.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

/// The file in the last commit of the checked-out history that is not younger than `time`.
/// `None` without git, a repository or such a commit.
pub fn text_at(path: &Path, time: SystemTime) -> Option<Vec<u8>> {
    let path = path.canonicalize().ok()?;
    let git = |arguments: &[OsString]| {
        let mut git = Command::new("git");
        // A recording chose this folder, so nothing may be fetched for it. Neither command below
        // runs a hook or a filter.
        git.env("GIT_ALLOW_PROTOCOL", "")
            .env("GIT_NO_LAZY_FETCH", "1");
        git.current_dir(path.parent()?).stdin(Stdio::null());
        let output = git.args(arguments).output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
    let age = format!("--min-age={seconds}");
    let commit = git(&["rev-list", "-1", "--first-parent", &age, "HEAD"].map(Into::into))?;
    let commit = str::from_utf8(commit.trim_ascii()).ok();
    // Without a commit, the name would mean the file in the index.
    let mut name = OsString::from(commit.filter(|it| !it.is_empty())?);
    name.push(":./");
    name.push(path.file_name()?);
    git(&["cat-file".into(), "blob".into(), name])
}
