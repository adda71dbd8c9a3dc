//! A running adb client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// How often a wait looks up from the client's output.
const TICK: Duration = Duration::from_millis(100);

/// Killed when dropped.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
}

pub enum Heard {
    Line(String),
    Nothing,
    End,
}

pub struct Ended {
    /// Both streams, with plain line ends.
    pub text: String,
    pub is_success: bool,
}

impl Process {
    pub fn spawn(mut command: Command) -> Result<Process> {
        let (reader, writer) = std::io::pipe()?;
        command.stdin(Stdio::piped());
        command.stdout(writer.try_clone()?).stderr(writer);
        shield_from_ctrl_c(&mut command);
        let child = command.spawn().with_context(|| {
            let program = command.get_program().display();
            format!("cannot run {program}; set ADB to the path of adb")
        })?;
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                // An old device's terminal adds one CR, and adb on Windows another.
                if sender.send(line.trim_end_matches('\r').to_owned()).is_err() {
                    break;
                }
            }
        });
        Ok(Process { child, lines })
    }

    pub fn listen(&self, patience: Duration) -> Heard {
        match self.lines.recv_timeout(patience) {
            Ok(line) => Heard::Line(line),
            Err(RecvTimeoutError::Timeout) => Heard::Nothing,
            Err(RecvTimeoutError::Disconnected) => Heard::End,
        }
    }

    /// If the client has gone, its output says so.
    pub fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Sends a line first, since an old device is never told that the input has ended.
    pub fn end_input(&mut self) {
        self.send("");
        self.child.stdin = None;
    }

    /// Ends the input, and gives the script some time to finish.
    pub fn wind_up(&mut self, patience: Duration) {
        self.end_input();
        let start = Instant::now();
        while start.elapsed() < patience && matches!(self.listen(patience), Heard::Line(_)) {}
    }

    /// Ends the client, and so hangs up the device's terminal.
    pub fn hang_up(&mut self) {
        let _ = self.child.kill();
    }

    /// Waits for the end, and gives up if `keep_waiting` fails.
    pub fn finish(mut self, mut keep_waiting: impl FnMut() -> Result<()>) -> Result<Ended> {
        let mut text = String::new();
        loop {
            match self.listen(TICK) {
                Heard::Line(line) => text.extend([&line, "\n"]),
                // A server that the client started may have inherited the pipe.
                Heard::Nothing if self.child.try_wait()?.is_some() => {
                    while let Heard::Line(line) = self.listen(TICK * 10) {
                        text.extend([&line, "\n"]);
                    }
                    break;
                }
                Heard::Nothing => keep_waiting()?,
                Heard::End => break,
            }
        }
        let is_success = self.child.wait()?.success();
        Ok(Ended { text, is_success })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.hang_up();
        let _ = self.child.wait();
    }
}

/// The terminal signals its whole process group, and adb would die with the recording open.
fn shield_from_ctrl_c(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}
