//! A selection as an SQLite database, to ask questions of or to keep as a file.

mod fill;
mod print;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::io;

use frameperf_analysis::Selected;
use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Connection};

use self::print::Printer;
use crate::styled::TextOut;

pub use self::print::Layout;

/// The tables, with a comment on whatever a name does not explain.
pub const SCHEMA: &str = include_str!("schema.sql");

/// The file's `user_version`. It goes up when a query could get another answer.
const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot build the database: {0}")]
    Build(String),
    #[error("cannot run the query: {0}")]
    Query(String),
    #[error("the query is empty; try \"SELECT * FROM quality\"")]
    Empty,
    #[error("cannot write the result")]
    Output(#[from] io::Error),
}

impl Error {
    fn build(error: rusqlite::Error) -> Self {
        Self::Build(error.to_string())
    }

    fn query(error: rusqlite::Error) -> Self {
        let mut text = match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            rusqlite::Error::InvalidParameterCount(..) => {
                "it has a parameter, such as ? or :name; write the value in its place".to_owned()
            }
            other => other.to_string(),
        };
        if text.starts_with("no such table") || text.starts_with("no such column") {
            text.push_str("; `frameperf query --schema` lists the tables and their columns");
        }
        Self::Query(text)
    }
}

/// Lives in memory: no statement changes the recording.
pub struct Database(Connection);

impl Database {
    pub fn of(selected: &Selected) -> Result<Self, Error> {
        let database = Connection::open_in_memory().and_then(Self::empty);
        database
            .and_then(|it| it.filled(selected))
            .map_err(Error::build)
    }

    /// Writes the database as a file. It is built on disk, since a long run's would fill memory.
    pub fn export(selected: &Selected, out: &mut dyn io::Write) -> io::Result<()> {
        let failure = |cause: &dyn Display| {
            let folder = std::env::temp_dir();
            io::Error::other(format!(
                "cannot build the database in {folder:?}: {cause}; set TMPDIR to a folder with room"
            ))
        };
        let mut file = tempfile::NamedTempFile::new().map_err(|it| failure(&it))?;
        let build = || {
            let connection = Connection::open(file.path())?;
            // A failure leaves no file that would have to be whole.
            connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
            Self::empty(connection)?.filled(selected).map(drop)
        };
        build().map_err(|it| failure(&it))?;
        io::copy(&mut file, out).map(drop)
    }

    fn filled(self, selected: &Selected) -> rusqlite::Result<Self> {
        fill::fill(&self.0, selected).map(|()| self)
    }

    /// Finds a mistake in the first statement, before a recording is read for nothing.
    pub fn check(sql: &str) -> Result<(), Error> {
        let database = Connection::open_in_memory().and_then(Self::empty);
        let database = database.map_err(Error::build)?;
        let first = Batch::new(&database.0, sql).next().map_err(Error::query)?;
        first.map(drop).ok_or(Error::Empty)
    }

    fn empty(connection: Connection) -> rusqlite::Result<Self> {
        // Or a misspelt column in double quotes would be taken for a string.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        // Rows are added before those that they refer to.
        connection.pragma_update(None, "foreign_keys", false)?;
        connection.pragma_update(None, "user_version", SCHEMA_VERSION)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    /// Runs each statement, and prints the result of each that has columns.
    pub fn query(&self, sql: &str, layout: Layout, out: &mut dyn TextOut) -> Result<(), Error> {
        let mut statements = Batch::new(&self.0, sql);
        let mut is_first = true;
        while let Some(mut statement) = statements.next().map_err(Error::query)? {
            let columns = Vec::from_iter(statement.column_names().map(str::to_owned));
            let width = columns.len();
            let mut rows = statement.query([]).map_err(Error::query)?;
            // Most errors come with the first row, and should leave no heading behind.
            let mut row = rows.next().map_err(Error::query)?;
            if width == 0 {
                continue;
            }
            if !std::mem::take(&mut is_first) {
                writeln!(out)?;
            }
            let mut printer = Printer::start(layout, columns, out)?;
            while let Some(cells) = row {
                let cells = (0..width).map(|column| cells.get_ref(column));
                printer.row(&cells.collect::<Result<Vec<_>, _>>().map_err(Error::query)?)?;
                row = rows.next().map_err(Error::query)?;
            }
            printer.finish()?;
        }
        Ok(())
    }
}
