//! The command line as a whole. Help, man pages and completions all come from this definition.

use anyhow::Result;
use clap::CommandFactory;

use crate::commands::Command;
use crate::output;

#[derive(Debug, clap::Parser)]
#[command(
    version,
    about,
    max_term_width = 100,
    after_help = "Environment:
  PAGER     Shows a result that is longer than the terminal; less, unless set
  NO_COLOR  Turns colour off

Exit status:
  0 done, 1 failed, 2 wrong usage, 3 a limit of diff --fail-above was exceeded,
  4 such a limit is in doubt

Examples:
  frameperf run ./game
  frameperf app -p com.example.game
  frameperf frames -i trace.pftrace
  frameperf report --help"
)]
pub struct Cli {
    /// Print a long result straight to the terminal
    #[arg(long, global = true, help_heading = "Terminal")]
    no_pager: bool,
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// Returns the exit status.
    pub fn run(&self) -> Result<u8> {
        if self.no_pager {
            output::forgo_pager();
        }
        self.command.run(Cli::command)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use clap::error::ErrorKind;
    use frameperf_device::split_words;

    use super::*;
    use crate::commands::respell;

    /// The `frameperf` commands of a shell line, without pipes and redirections.
    fn calls_in(line: &str) -> Vec<Vec<String>> {
        let words = split_words(line).unwrap();
        let parts = words.split(|word| ["|", ">", "<", "&&", "||"].contains(&word.as_str()));
        let calls = parts.filter(|part| part.first().is_some_and(|it| it == "frameperf"));
        calls.map(<[_]>::to_vec).collect()
    }

    #[test]
    fn every_command_has_examples_and_each_parses() {
        let root = Cli::command();
        root.clone().debug_assert();
        for command in [&root].into_iter().chain(root.get_subcommands()) {
            let name = command.get_name();
            if !cfg!(target_os = "linux") && ["run", "record", "stat", "list"].contains(&name) {
                continue;
            }
            let help = command.get_after_help().map(ToString::to_string);
            // A deeper indent continues a line.
            let help = help
                .unwrap_or_default()
                .replace("\\\n", " ")
                .replace("\n   ", " ");
            let examples = help.split_once("Examples:\n").unwrap_or_default().1;
            let calls = Vec::from_iter(examples.lines().flat_map(calls_in));
            let is_shown = calls.iter().any(|words| words[..2].contains(&name.into()));
            assert!(is_shown, "`{name} --help` has no example of it");
            for words in calls {
                // --run checks that its script is there.
                let spell = |word: &String| word.replace("./scroll.sh", "true").into();
                if let Err(error) = Cli::try_parse_from(respell(words.iter().map(spell).collect()))
                {
                    assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{words:?}: {error}");
                }
            }
        }
    }

    #[test]
    fn every_flag_of_the_recorder_is_told_from_the_program() {
        let root = Cli::command();
        let recorders = ["record", "run"].map(|name| root.find_subcommand(name).unwrap());
        for argument in recorders.iter().flat_map(|it| it.get_arguments()) {
            let long = argument.get_long().map(|it| format!("--{it}"));
            let short = argument.get_short().map(|it| format!("-{it}"));
            for flag in long.iter().chain(&short) {
                let mut words = vec!["frameperf", "record", flag];
                words.extend(argument.get_action().takes_values().then_some("1"));
                let own = words.len();
                words.extend(["./game", "secret"]);
                let found = frameperf_import::recorders_words(&words);
                assert_eq!(
                    found, own,
                    "list {flag} in report/import/src/command_line.rs"
                );
            }
        }
    }

    #[test]
    fn no_pager_goes_before_or_after_the_command() {
        for line in ["--no-pager cache -lib x", "cache -lib x --no-pager"] {
            let words = ["frameperf"].into_iter().chain(line.split(' '));
            let cli = Cli::try_parse_from(respell(words.map(Into::into).collect()));
            assert!(cli.unwrap().no_pager, "{line}");
        }
    }
}
