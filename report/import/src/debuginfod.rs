//! Downloads binaries by build-id from debuginfod servers, into the cache that gdb and perf use.
//!
//! The system's `curl` does the transfer, and brings its TLS, certificates and proxy settings.

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use frameperf_symbols::{Binary, BuildId, printable};

/// An empty file in the cache says for this long that no server has the real one.
const MISS_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct DebuginfodOptions {
    urls: Vec<String>,
    cache: PathBuf,
    /// Seconds to wait for a connection, or for a stalled transfer.
    timeout: u64,
    /// Seconds and bytes for one file. 0 is no limit.
    max_time: u64,
    max_size: u64,
}

impl DebuginfodOptions {
    /// `None` unless `DEBUGINFOD_URLS` names a server.
    pub fn from_env() -> Option<Self> {
        let setting = |name| env::var_os(name).filter(|it| !it.is_empty());
        let folder = |name| setting(name).map(PathBuf::from);
        let number = |name| env::var(name).ok()?.parse().ok();
        let urls = env::var("DEBUGINFOD_URLS").ok()?;
        let urls = urls.split_whitespace().filter(|it| !it.starts_with("ima:"));
        let urls: Vec<_> = urls.map(|it| it.trim_end_matches('/').to_owned()).collect();
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let standard = caches.map(|it| it.join("debuginfod_client"));
        (!urls.is_empty()).then_some(Self {
            urls,
            cache: folder("DEBUGINFOD_CACHE_PATH").or(standard)?,
            timeout: number("DEBUGINFOD_TIMEOUT").unwrap_or(30),
            max_time: number("DEBUGINFOD_MAXTIME").unwrap_or(600),
            max_size: number("DEBUGINFOD_MAXSIZE").unwrap_or(0),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Artifact {
    Executable,
    DebugInfo,
}

pub struct Debuginfod<'a> {
    options: &'a DebuginfodOptions,
    /// Each would cost its timeout again for every library.
    failed: RefCell<Vec<&'a str>>,
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Debuginfod<'a> {
    pub fn new(options: &'a DebuginfodOptions) -> Self {
        Self {
            options,
            failed: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    pub fn fetch(&self, library: &str, id: &BuildId, artifact: Artifact) -> Option<Arc<Binary>> {
        let kind = match artifact {
            Artifact::Executable => "executable",
            Artifact::DebugInfo => "debuginfo",
        };
        let cached = self.options.cache.join(id.to_string()).join(kind);
        let open = |path: &Path| {
            let binary = Binary::open_unheld(path).ok()?;
            let is_complete = artifact == Artifact::DebugInfo || binary.has_code();
            (is_complete && binary.build_id().as_ref() == Some(id)).then(|| Arc::new(binary))
        };
        if let Some(binary) = open(&cached) {
            return Some(binary);
        }
        let warn = |text| self.warnings.borrow_mut().push(text);
        let absent = format!("no debuginfod server has the {kind} of {library} (build-id {id})");
        if is_recent_miss(&cached) {
            warn(absent);
            return None;
        }
        let partial = cached.with_extension(format!("{}.part", std::process::id()));
        let mut all_lack_it = self.failed.borrow().is_empty();
        for server in &self.options.urls {
            if self.failed.borrow().contains(&server.as_str()) {
                continue;
            }
            let outcome = self.download(&format!("{server}/buildid/{id}/{kind}"), &partial);
            all_lack_it &= matches!(outcome, Ok(false));
            let is_right = matches!(outcome, Ok(true)) && open(&partial).is_some();
            if is_right && fs::rename(&partial, &cached).is_ok() {
                return open(&cached);
            }
            let _ = fs::remove_file(&partial);
            let shown = without_credentials(server);
            match outcome {
                Ok(false) => {}
                Ok(true) => warn(format!(
                    "not using what {shown} sent for {library}: it is not the {kind} of build-id {id}"
                )),
                Err(error) => {
                    self.failed.borrow_mut().push(server);
                    warn(format!(
                        "cannot download from {shown}: {error}; check DEBUGINFOD_URLS"
                    ));
                }
            }
        }
        if all_lack_it {
            // Failing to note a miss only costs another question.
            let _ = fs::write(&cached, "");
            warn(absent);
        }
        None
    }

    /// Whether the server has the file.
    fn download(&self, url: &str, to: &Path) -> io::Result<bool> {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        let options = self.options;
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--show-error", "--fail"]);
        curl.args(["--location", "--globoff"]);
        curl.args(["--proto", "=http,https,file"]);
        curl.args(["--proto-redir", "=http,https"]);
        for (flag, limit) in [
            ("--connect-timeout", options.timeout),
            ("--speed-time", options.timeout),
            ("--speed-limit", 1024),
            ("--max-time", options.max_time),
            ("--max-filesize", options.max_size),
        ] {
            curl.arg(flag).arg(limit.to_string());
        }
        curl.args(["--write-out", "%{http_code}", "--config", "-", "--output"]);
        let output = run_with_url(curl.arg(to), url);
        let output = output.map_err(|it| io::Error::other(format!("cannot run curl: {it}")))?;
        const NO_SUCH_FILE: i32 = 37;
        if output.stdout == b"404" || output.status.code() == Some(NO_SUCH_FILE) {
            return Ok(false);
        }
        let failure = || io::Error::other(printable(output.stderr.trim_ascii()).into_owned());
        output.status.success().then_some(true).ok_or_else(failure)
    }
}

fn is_recent_miss(cached: &Path) -> bool {
    let empty = cached.metadata().ok().filter(|file| file.len() == 0);
    let age = empty.and_then(|file| file.modified().ok()?.elapsed().ok());
    age.is_some_and(|age| age < MISS_LIFETIME)
}

/// The URL goes through a pipe: it may hold a password, and every user can read a command line.
fn run_with_url(curl: &mut Command, url: &str) -> io::Result<Output> {
    let piped = curl.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn()?;
    let quoted = url.replace('\\', r"\\").replace('"', r#"\""#);
    if let Some(mut settings) = child.stdin.take() {
        // A curl that has already given up says why itself.
        _ = writeln!(settings, "url = \"{quoted}\"");
    }
    child.wait_with_output()
}

/// Only the host of a server, since warnings reach the page and a path may hold a token too.
fn without_credentials(url: &str) -> &str {
    if url.starts_with("file:") {
        return url;
    }
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let address = address.rsplit('@').next().unwrap_or_default();
    address.split(['/', '?', '#']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_named_by_its_host_alone() {
        for url in [
            "https://me:p@ss/@host:8",
            "http://host:8/token",
            "host:8?key=x",
        ] {
            assert_eq!(without_credentials(url), "host:8");
        }
    }
}
