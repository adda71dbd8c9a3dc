//! Asks Perfetto's own trace processor about a trace. A load takes a second or more, so ask all
//! that a test needs at once.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use prost::Message;

use crate::surroundings::{has_tools, skip, workspace_root};

/// What the processor dropped or could not parse.
const ERRORS: &str =
    "select name, value from stats where severity in ('error', 'data_loss') and value > 0";

/// One row of an answer. Its methods panic if a column is missing or of another type.
#[derive(Clone, PartialEq)]
pub struct Row(Vec<(String, Cell)>);

#[derive(Debug, Clone, PartialEq)]
enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl Row {
    pub fn int(&self, column: &str) -> i64 {
        match self.cell(column) {
            Cell::Integer(value) => *value,
            _ => panic!("{column} is no integer in {self:?}"),
        }
    }

    /// For times, counts and ids.
    pub fn unsigned(&self, column: &str) -> u64 {
        (self.int(column).try_into()).unwrap_or_else(|_| panic!("{column} is negative in {self:?}"))
    }

    pub fn real(&self, column: &str) -> f64 {
        match self.cell(column) {
            Cell::Real(value) => *value,
            _ => self.int(column) as f64,
        }
    }

    pub fn text(&self, column: &str) -> &str {
        match self.cell(column) {
            Cell::Text(value) => value,
            _ => panic!("{column} is no text in {self:?}"),
        }
    }

    pub fn is_null(&self, column: &str) -> bool {
        *self.cell(column) == Cell::Null
    }

    fn cell(&self, column: &str) -> &Cell {
        let found = self.0.iter().find(|(name, _)| name == column);
        &(found.unwrap_or_else(|| panic!("no column {column} in {self:?}"))).1
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cells = self.0.iter().map(|(name, cell)| (name, cell));
        out.debug_map().entries(cells).finish()
    }
}

/// The rows of each query, whose last statement answers: `include perfetto module …; select …`.
/// Panics if the trace or a query is refused. `None` if the processor is missing: see [`skip`].
pub fn query_trace<const N: usize>(trace: &Path, queries: [&str; N]) -> Option<[Vec<Row>; N]> {
    answers(trace, &queries)?.try_into().ok()
}

/// As [`query_trace`], and asserts in the same load that the processor counts no error and no loss
/// of data. With no queries, that is all it does.
pub fn query_sound_trace<const N: usize>(
    trace: &Path,
    queries: [&str; N],
) -> Option<[Vec<Row>; N]> {
    let mut answers = answers(trace, &[&queries[..], &[ERRORS]].concat())?;
    let errors = answers.pop()?;
    assert!(errors.is_empty(), "{trace:?} has errors: {errors:?}");
    answers.try_into().ok()
}

/// With its WebAssembly optimised, as a browser runs it.
pub fn time_to_load(trace: &Path) -> Option<Duration> {
    let (messages, start) = (loading(trace), Instant::now());
    let replies = exchange(Stream { messages }, &[])?.messages;
    assert!(replies.iter().any(|it| it.finalized.is_some()));
    Some(start.elapsed())
}

fn request(method: i32) -> Rpc {
    Rpc {
        method,
        ..Rpc::default()
    }
}

fn loading(trace: &Path) -> Vec<Rpc> {
    let bytes = std::fs::read(trace).unwrap_or_else(|error| panic!("{trace:?}: {error}"));
    let parts = bytes.chunks(16 << 20).map(|part| Rpc {
        trace: Some(part.to_vec()),
        ..request(APPEND)
    });
    parts.chain([request(FINALIZE)]).collect()
}

fn answers(trace: &Path, queries: &[&str]) -> Option<Vec<Vec<Row>>> {
    let mut messages = loading(trace);
    messages.extend(queries.iter().map(|&sql| Rpc {
        query: Some(Query { sql: sql.into() }),
        ..request(QUERY)
    }));

    let (mut answers, mut rows, mut columns) = (Vec::new(), Vec::new(), Vec::new());
    // Optimising the WebAssembly would take longer than a test's queries do.
    for reply in exchange(Stream { messages }, &["--liftoff-only"])?.messages {
        let loading = reply.appended.map(|it| it.error);
        let refusal = reply.fatal + &loading.unwrap_or_default();
        let refusal = refusal + &reply.finalized.unwrap_or_default().error;
        assert!(refusal.is_empty(), "{trace:?} was refused: {refusal}");
        let Some(result) = reply.result else { continue };
        assert!(result.error.is_empty(), "{}", result.error);
        // Only the first reply to a query names the columns.
        columns.extend(result.columns);
        for batch in result.batches {
            let is_last = batch.is_last;
            for row in batch.cells().chunks(columns.len().max(1)) {
                rows.push(Row(columns.iter().cloned().zip(row.to_vec()).collect()));
            }
            if is_last {
                answers.push(std::mem::take(&mut rows));
                columns.clear();
            }
        }
    }
    assert_eq!(answers.len(), queries.len(), "some queries got no answer");
    Some(answers)
}

fn exchange(requests: Stream, node_flags: &[&str]) -> Option<Stream> {
    let folder = workspace_root().join("target/trace_processor");
    if !folder.join("trace_processor.wasm").is_file() {
        skip("target/trace_processor");
        return None;
    }
    has_tools(&["node"]).then_some(())?;
    let mut node = Command::new("node")
        .args(node_flags)
        .arg(workspace_root().join("tests/testkit/src/trace_processor.js"))
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("node starts");
    let mut input = node.stdin.take().expect("its input is piped");
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(&requests.encode_to_vec()));
        node.wait_with_output().expect("node ends")
    });
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "the processor failed:\n{log}");
    Some(Stream::decode(&output.stdout[..]).expect("the replies are well formed"))
}

// The fields of Perfetto's `trace_processor.proto` that are used.

const APPEND: i32 = 1;
const FINALIZE: i32 = 2;
const QUERY: i32 = 3;

#[derive(Message)]
struct Stream {
    #[prost(message, repeated, tag = "1")]
    messages: Vec<Rpc>,
}

#[derive(Message)]
struct Rpc {
    #[prost(int32, tag = "2")]
    method: i32,
    #[prost(string, tag = "5")]
    fatal: String,
    #[prost(bytes = "vec", optional, tag = "101")]
    trace: Option<Vec<u8>>,
    #[prost(message, optional, tag = "103")]
    query: Option<Query>,
    #[prost(message, optional, tag = "201")]
    appended: Option<Appended>,
    #[prost(message, optional, tag = "203")]
    result: Option<QueryResult>,
    #[prost(message, optional, tag = "212")]
    finalized: Option<Finalized>,
}

#[derive(Message)]
struct Query {
    #[prost(string, tag = "1")]
    sql: String,
}

#[derive(Message)]
struct Appended {
    #[prost(string, tag = "2")]
    error: String,
}

#[derive(Message)]
struct Finalized {
    #[prost(string, tag = "1")]
    error: String,
}

#[derive(Message)]
struct QueryResult {
    #[prost(string, repeated, tag = "1")]
    columns: Vec<String>,
    #[prost(string, tag = "2")]
    error: String,
    #[prost(message, repeated, tag = "3")]
    batches: Vec<Batch>,
}

/// Whole rows: the type of each cell, and the values of each type.
#[derive(Message)]
struct Batch {
    #[prost(int32, repeated, tag = "1")]
    types: Vec<i32>,
    #[prost(int64, repeated, tag = "2")]
    integers: Vec<i64>,
    #[prost(double, repeated, tag = "3")]
    reals: Vec<f64>,
    /// Each ends with a zero.
    #[prost(bytes = "vec", tag = "5")]
    texts: Vec<u8>,
    #[prost(bool, tag = "6")]
    is_last: bool,
}

impl Batch {
    fn cells(self) -> Vec<Cell> {
        let mut integers = self.integers.into_iter().map(Cell::Integer);
        let mut reals = self.reals.into_iter().map(Cell::Real);
        let texts = self.texts.split(|&byte| byte == 0);
        let mut texts = texts.map(|text| Cell::Text(String::from_utf8_lossy(text).into_owned()));
        let cells = self.types.iter().map(|kind| match kind {
            1 => Some(Cell::Null),
            2 => integers.next(),
            3 => reals.next(),
            4 => texts.next(),
            _ => panic!("select hex() of a blob"),
        });
        Option::from_iter(cells).expect("each cell has a value")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::surroundings::shared;

    #[test]
    fn answers_keep_every_bit_and_span_batches() {
        let Some(trace) = shared("traces/android11-gpu-counters.pftrace") else {
            return;
        };
        let queries = [
            "select 9007199254740993 as odd, -1 as minus, 'é' as word, null as none",
            "select 1 where 0",
            "select ts, value, 1, 2, 3, 4 from counter order by id",
        ];
        let Some([cells, none, counters]) = query_trace(&trace, queries) else {
            return;
        };
        assert_eq!(cells[0].unsigned("odd"), (1 << 53) + 1);
        assert_eq!((cells[0].int("minus"), cells[0].text("word")), (-1, "é"));
        assert!(cells[0].is_null("none") && none.is_empty());
        assert_eq!(counters.len(), 11_564);
    }
}
