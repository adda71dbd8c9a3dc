//! `frameperf man`: man pages, from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::{messages, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf man ~/.local/share/man/man1")]
pub struct Args {
    /// Where frameperf.1 and a page for each command go
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub fn run(&self, definition: clap::Command) -> Result<u8> {
        let folder = self.folder.display();
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make {folder}; name another folder"))?;
        let mut root = definition.disable_help_subcommand(true);
        root.build();
        let commands = Vec::from_iter([&root].into_iter().chain(root.get_subcommands()));
        for &command in &commands {
            let page = Man::new(command.clone().after_help(None))
                // An empty date is left out, and the source would take its place.
                .date(" ")
                .source(concat!("frameperf ", env!("CARGO_PKG_VERSION")))
                .manual("frameperf manual");
            let path = self.folder.join(page.get_filename());
            output::write(Some(&path), |out| {
                page.render(out)?;
                write_closing_sections(command, out)
            })?;
        }
        messages::note(format_args!("wrote {} pages to {folder}", commands.len()));
        Ok(0)
    }
}

/// clap_mangen would call all this EXTRA, and run the lines of the examples together.
fn write_closing_sections(command: &clap::Command, out: &mut dyn Write) -> io::Result<()> {
    let text = command.get_after_help().map(ToString::to_string);
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []);
    for line in text.unwrap_or_default().lines() {
        match line.strip_suffix(':').filter(|it| !it.starts_with(' ')) {
            Some(heading) => roff
                .control("SH", [heading.to_uppercase().as_str()])
                .control("nf", []),
            None if line.is_empty() => &mut roff,
            None => roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]),
        };
    }
    roff.control("fi", []).to_writer(out)
}
