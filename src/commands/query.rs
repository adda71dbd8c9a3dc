//! `frameperf query`: SQL over a recording. A build without SQLite keeps the command, to say so.

use std::path::PathBuf;

use crate::input::InputArgs;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf query --schema
  frameperf query \"SELECT function, count(*) AS n FROM samples
      JOIN functions USING (function_id) GROUP BY function_id ORDER BY n DESC LIMIT 10\"
  frameperf query --csv -o frames.csv \"SELECT * FROM frames WHERE is_janky\"
  frameperf query --json --frames janky - < question.sql")]
#[cfg_attr(not(feature = "sqlite"), allow(dead_code))]
pub struct Args {
    /// Statements in SQLite's dialect, or - to read them from standard input
    #[arg(required_unless_present = "schema")]
    sql: Option<String>,
    /// Print the tables and their columns, and read no recording
    #[arg(long, conflicts_with_all = ["sql", "csv", "json"])]
    schema: bool,
    /// Write the rows as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Write the rows as a JSON array of objects
    #[arg(long)]
    json: bool,
    /// Fill in source files and lines (needs debug information)
    #[arg(long)]
    lines: bool,
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

#[cfg(not(feature = "sqlite"))]
pub const NO_SQLITE: &str = "this frameperf was built without SQLite; build it with \
    `--features sqlite`, which needs a C compiler";

#[cfg(not(feature = "sqlite"))]
impl Args {
    pub fn run(&self) -> anyhow::Result<u8> {
        anyhow::bail!(NO_SQLITE)
    }
}

#[cfg(feature = "sqlite")]
mod with_sqlite {
    use std::io;

    use anyhow::{Context, Result, ensure};
    use frameperf_views::sql::{self, Database, Layout};

    use crate::commands::query::Args;
    use crate::{messages, output, progress};

    impl Args {
        pub fn run(&self) -> Result<u8> {
            let path = self.output.as_deref();
            if self.schema {
                output::write(path, |out| out.write_all(sql::SCHEMA.as_bytes()))?;
                return Ok(0);
            }
            let statements = self.statements()?;
            Database::check(&statements)?;
            output::spare_inputs(path)?;
            let profile = self.input.load(crate::input::with_lines(self.lines))?;
            let selected = self
                .input
                .select(&profile, frameperf_analysis::Weighing::default())?;
            let database = progress::during("filling the tables", || Database::of(&selected))?;

            // A failed statement must spare an earlier result, yet not read as a failure to write.
            let mut failure = None;
            let written = output::write(path, |out| {
                match database.query(&statements, self.layout(), out) {
                    Ok(()) => Ok(()),
                    Err(sql::Error::Output(error)) => Err(error),
                    Err(error) => Err(io::Error::other(failure.insert(error).to_string())),
                }
            });
            failure.map_or(written, |error| Err(error.into()))?;

            if selected.of_leading_event().len() < selected.len() {
                messages::note(
                    "the samples are of several events, whose weights do not add up; \
                     group by event_id, or pass --event",
                );
            }
            messages::print_quality(&selected);
            Ok(0)
        }

        fn statements(&self) -> Result<String> {
            match self.sql.as_deref().unwrap_or_default() {
                "-" => {
                    ensure!(
                        !self.input.paths.iter().any(|path| path.as_os_str() == "-"),
                        "standard input cannot hold both the query and the recording; \
                         give one of them as an argument"
                    );
                    let mut bytes = Vec::new();
                    io::Read::read_to_end(&mut io::stdin(), &mut bytes)
                        .context("cannot read the query from standard input")?;
                    let text = frameperf_symbols::decode_text(&bytes);
                    // SQLite would stop there, and run only what comes before.
                    ensure!(
                        !text.contains('\0'),
                        "the query holds a NUL character; save it as plain UTF-8 text"
                    );
                    Ok(text.into_owned())
                }
                text => Ok(text.to_owned()),
            }
        }

        fn layout(&self) -> Layout {
            match (self.csv, self.json) {
                (true, _) => Layout::Csv,
                (_, true) => Layout::Json,
                _ => Layout::Table,
            }
        }
    }
}
