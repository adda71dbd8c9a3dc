//! The user's pager, as a child process that takes the terminal until it is quit.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use frameperf_device::split_words;
use signal_hook::{consts::SIGINT, flag};

use crate::messages;

pub struct Pager {
    child: Child,
    line: String,
    /// Whether Ctrl-C ends this process. Until the pager is quit it is the pager's key.
    is_interruptible: Arc<AtomicBool>,
}

/// What `PAGER` asks for.
#[derive(Debug, PartialEq)]
pub struct Choice {
    line: String,
    words: Vec<String>,
    is_default: bool,
}

impl Choice {
    pub fn from_env() -> Option<Choice> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Choice::parse(std::env::var("PAGER").ok().as_deref()).filter(|_| !is_dumb)
    }

    fn parse(setting: Option<&str>) -> Option<Choice> {
        let line = setting.unwrap_or("less").trim();
        let needs_shell = cfg!(unix) && line.contains(['|', '&', ';', '<', '>', '$', '~', '=']);
        let words = match line {
            "" | "cat" => return None,
            _ if Path::new(line).is_absolute() && Path::new(line).is_file() => vec![line.into()],
            _ if needs_shell => vec!["sh".into(), "-c".into(), line.into()],
            _ => split_words(line).ok().filter(|words| !words.is_empty())?,
        };
        Some(Choice {
            line: line.to_owned(),
            words,
            is_default: setting.is_none(),
        })
    }

    /// Other pagers may print the codes as they are.
    pub fn shows_colour(&self) -> bool {
        Path::new(&self.words[0]).file_stem() == Some("less".as_ref())
    }

    /// `None`, with a warning if the user chose it, when it cannot be started.
    pub fn start(&self) -> Option<Pager> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::piped());
        if self.shows_colour() {
            command.arg("-R");
        }
        if std::env::var_os("LESS").is_none() {
            // Leaves the last page on the screen, above the line on the result's quality.
            command.env("LESS", "FRX");
        }
        let child = command.spawn().inspect_err(|error| {
            if !self.is_default {
                let line = &self.line;
                messages::warning(format_args!("cannot run `{line}` ({error}); check PAGER"));
            }
        });
        let pager = Pager {
            child: child.ok()?,
            line: self.line.clone(),
            is_interruptible: Arc::default(),
        };
        // Ending first would leave the pager and the shell to fight over the keyboard.
        let _ = flag::register_conditional_default(SIGINT, pager.is_interruptible.clone());
        Some(pager)
    }
}

impl Pager {
    fn input(&mut self) -> &mut ChildStdin {
        self.child.stdin.as_mut().expect("it was started piped")
    }
}

impl Write for Pager {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input().flush()
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let status = self.child.wait().ok().and_then(|status| status.code());
        self.is_interruptible.store(true, Ordering::SeqCst);
        if let Some(code @ 1..) = status {
            messages::warning(format_args!(
                "`{}` ended with status {code}; check PAGER, or use --no-pager",
                self.line
            ));
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn pager_is_read_as_other_tools_read_it() {
        let words = |setting| Choice::parse(setting).map(|it| it.words.join(","));
        assert_eq!(words(None).unwrap(), "less");
        assert_eq!(words(Some("less -p 'a b'")).unwrap(), "less,-p,a b");
        assert_eq!(words(Some("fold | more")).unwrap(), "sh,-c,fold | more");
        assert_eq!((words(Some(" ")), words(Some("cat"))), (None, None));
        let has_colour = |line| Choice::parse(Some(line)).unwrap().shows_colour();
        assert!(has_colour("/usr/bin/less -S") && !has_colour("most"));
    }
}
