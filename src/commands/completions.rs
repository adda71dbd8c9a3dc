//! `frameperf completions`: the script with which a shell completes commands and flags.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf completions bash > ~/.local/share/bash-completion/completions/frameperf
  frameperf completions zsh > ~/.zfunc/_frameperf
  frameperf completions fish > ~/.config/fish/completions/frameperf.fish")]
pub struct Args {
    /// The shell to write the script for
    shell: Shell,
}

impl Args {
    pub fn run(&self, mut definition: clap::Command) -> Result<u8> {
        // clap_complete panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition, "frameperf", &mut script);
        output::write(None, |out| out.write_all(&script))?;
        Ok(0)
    }
}
