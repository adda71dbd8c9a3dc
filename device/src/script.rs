//! Text for the device's shell. adb joins its arguments unquoted, so all quoting happens here.
//!
//! Shell syntax can come only from string literals; all other text goes in as quoted words.

use anyhow::{Context, Result};

/// Precedes the exit status, which adb does not carry before Android 7.
const STATUS_MARK: &str = "frameperf-status:";

#[derive(Clone, Debug, Default)]
pub struct Script(String);

impl Script {
    /// One command, with every word taken literally.
    pub fn new<Word: AsRef<str>>(words: impl IntoIterator<Item = Word>) -> Script {
        let quoted: Vec<_> = words.into_iter().map(|it| quote(it.as_ref())).collect();
        Script(quoted.join(" "))
    }

    /// Shell code in which each `{}` stands for the next of `words`.
    pub fn code(template: &'static str, words: &[&str]) -> Script {
        Script::fill(template, words.iter().map(|word| quote(word)))
    }

    /// Shell code in which each `{}` stands for the next of `scripts`.
    pub fn around(template: &'static str, scripts: &[&Script]) -> Script {
        Script::fill(template, scripts.iter().map(|script| script.0.clone()))
    }

    fn fill(template: &str, fillings: impl ExactSizeIterator<Item = String>) -> Script {
        assert_eq!(template.matches("{}").count(), fillings.len());
        let pieces = template.split("{}").zip(fillings.chain([String::new()]));
        Script(pieces.map(|(code, next)| code.to_owned() + &next).collect())
    }

    /// This script as the last argument of `runner`, such as `su -c`.
    pub fn run_by(&self, runner: &[&str]) -> Script {
        Script::new(runner.iter().chain([&self.0.as_str()]))
    }

    /// What to hand to `adb shell`. Errors join the output, as they must on old devices.
    pub(crate) fn with_status(&self) -> String {
        format!("({}) 2>&1; echo {STATUS_MARK}$?", self.0)
    }
}

fn quote(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-./:,+@".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Splits what a script printed from the status at its end. `None` if it was cut off.
pub(crate) fn split_status(output: &str) -> Option<(&str, u8)> {
    let (text, status) = output.rsplit_once(STATUS_MARK)?;
    Some((text, status.trim().parse().ok()?))
}

/// Splits a command line at spaces and quotes as a shell does, and expands nothing.
pub fn split_words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).with_context(|| format!("a quote is not closed in `{text}`"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn run(script: &Script) -> (String, u8) {
        let output = frameperf_testkit::run(Command::new("sh").args(["-c", &script.with_status()]));
        let (text, status) = split_status(&output).unwrap();
        (text.to_owned(), status)
    }

    #[test]
    fn words_survive_one_shell_and_two() {
        if !frameperf_testkit::has_tools(&["sh"]) {
            return;
        }
        let words = [
            "", "a b", "it's", "$HOME", "`id`", ".Main$1", "*", "~", "a\nb", "\\", "{}", "é;#",
        ];
        for word in words {
            let script = Script::code("printf '[%s]' {}", &[word]);
            let expected = (format!("[{word}]"), 0);
            assert_eq!(run(&script), expected);
            assert_eq!(run(&script.run_by(&["sh", "-c"])), expected);
        }
        assert_eq!(
            run(&Script::code("echo no >&2; exit 3", &[])),
            ("no\n".into(), 3)
        );
    }

    #[test]
    fn a_status_is_read_from_old_shells_and_missed_when_cut_off() {
        assert_eq!(
            split_status("a\r\nframeperf-status:127\r\n"),
            Some(("a\r\n", 127))
        );
        assert_eq!(split_status("a\nframeperf-status:"), None);
    }
}
