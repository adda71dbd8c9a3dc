//! Processes that run beside a test, and waiting for them without trusting the clock.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use frameperf_testkit::{run, skip};

/// Only turns a hang into a failure: nothing should come near it.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn is_root() -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
}

/// Whether the test runs as root. If not, it should return.
pub fn needs_root() -> bool {
    if !is_root() {
        skip("root");
    }
    is_root()
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Checks that `command` fails with one line that contains `cause`, and prints no result.
#[track_caller]
pub fn assert_fails_in_one_line(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    let context = format!(
        "{command:?} ended with {} and said:\n{message}",
        output.status
    );
    assert!(matches!(output.status.code(), Some(1 | 2)), "{context}");
    assert_eq!(message.lines().count(), 1, "{context}");
    assert!(message.contains(cause), "no {cause:?}: {context}");
    assert!(output.stdout.is_empty(), "{context}");
}

/// A child process that does not outlive its test.
pub struct Running {
    child: Child,
    messages: File,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        // Appending, so that reading it meanwhile does not move the process's place in it.
        let file = tempfile::Builder::new().append(true).tempfile();
        let messages = file.unwrap().into_file();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = command
            .stderr(messages.try_clone().unwrap())
            .spawn()
            .unwrap();
        Running { child, messages }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Waits for the one line that a workload prints when it is ready.
    pub fn first_line(&mut self) -> String {
        let mut line = String::new();
        let output = self.child.stdout.as_mut().unwrap();
        BufReader::new(output).read_line(&mut line).unwrap();
        line.trim().to_owned()
    }

    /// All that an ended process has printed on its standard output.
    pub fn results(&mut self) -> String {
        std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap()
    }

    pub fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]));
    }

    /// Ctrl-C: signals the whole group, which the process must lead.
    pub fn interrupt(&self) {
        run(Command::new("sh").args(["-c", &format!("kill -INT -{}", self.pid())]));
    }

    #[track_caller]
    pub fn assert_alive(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("ended early, with {status}:\n{}", self.messages());
        }
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until("a process to end", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap()
    }

    /// Closes the process's input, waits for it to succeed, and returns its standard error.
    #[track_caller]
    pub fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        let status = self.wait();
        let messages = self.messages();
        assert!(status.success(), "ended with {status}:\n{messages}");
        // Shown if the test fails later on: lost samples explain much.
        eprint!("{messages}");
        messages
    }

    pub fn messages(&mut self) -> String {
        let mut text = String::new();
        self.messages.rewind().unwrap();
        self.messages.read_to_string(&mut text).unwrap();
        text
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
