//! How a recording is steered from outside: by signals, and by standard input and output.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::kernel::sys;
use crate::plan::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The app may be launched now.
    Waiting,
    Started,
}

impl Stage {
    pub fn word(self) -> &'static str {
        match self {
            Stage::Waiting => "waiting",
            Stage::Started => "started",
        }
    }

    pub fn of_line(line: &[u8]) -> Option<Stage> {
        [Stage::Waiting, Stage::Started]
            .into_iter()
            .find(|stage| stage.word().as_bytes() == line)
    }
}

pub struct Control {
    is_interrupted: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
    is_in_app: bool,
    uses_stdio: bool,
}

impl Control {
    /// From here on, no signal that asks the recorder to end costs the recording.
    pub fn new(scope: &Scope, uses_stdio: bool) -> Result<Control> {
        let is_interrupted = Arc::<AtomicBool>::default();
        let is_over = Arc::<AtomicBool>::default();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            if signal != libc::SIGHUP || !sys::is_ignored(signal) {
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_over))?;
                signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
            }
        }
        // A file-size limit then fails the write, as a full disk does.
        signal_hook::flag::register(libc::SIGXFSZ, Arc::default())?;
        sys::survive_truncated_files();

        // The shell may not signal a process that runs as an app, so it closes our input instead.
        if uses_stdio || scope.is_in_app() {
            let flag = Arc::clone(&is_interrupted);
            std::thread::Builder::new()
                .name("input".into())
                .spawn(move || {
                    // A byte, the end and an error all mean the same.
                    let _ = std::io::stdin().read_exact(&mut [0]);
                    flag.store(true, Ordering::Relaxed);
                })?;
        }
        Ok(Control {
            is_interrupted,
            is_over,
            is_in_app: scope.is_in_app(),
            uses_stdio,
        })
    }

    /// Lets those signals end the process again.
    pub fn release_signals(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub fn tell(&self, stage: Stage) {
        let line = format!("{}\n", stage.word());
        // Whoever listened may be gone, which must not cost the recording.
        if self.is_in_app {
            // Standard output is the recording there.
            let _ = std::io::stderr().write_all(line.as_bytes());
        } else if self.uses_stdio {
            let _ = std::io::stdout().write_all(line.as_bytes());
        }
    }
}
