//! Reading dumps and traces. The kind is told by content, line by line, so one file may hold several.

mod cells;
mod completion;
mod container;
#[cfg_attr(not(feature = "perfetto"), allow(dead_code, unused_imports))]
mod events;
mod framestats;
mod gfxinfo;
mod kernel_lines;
mod latency;
#[cfg(feature = "perfetto")]
pub mod perfetto;
mod trace;
mod trace_line;
mod unusable;

use crate::capture::Capture;
use crate::error::Error;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

impl Capture {
    /// Reads any dump or trace, in UTF-8 or as its byte order mark says. A trace is aligned by its own sync marker.
    pub fn parse(bytes: &[u8]) -> Result<Capture, Error> {
        Self::parse_trace(bytes, None)
    }

    /// Like [`Capture::parse`], given how far a text trace's clock runs ahead of CLOCK_MONOTONIC.
    pub fn parse_trace(
        bytes: &[u8],
        trace_minus_monotonic_ns: Option<i64>,
    ) -> Result<Capture, Error> {
        #[cfg(feature = "perfetto")]
        if perfetto::is_trace(bytes) {
            return Ok(perfetto::read(bytes)?.capture);
        }
        let (text, is_cut) = container::unwrap(bytes)?;
        let mut dumps = gfxinfo::Reader::default();
        let mut latency = latency::Reader::default();
        let mut trace = trace::Reader::default();
        let (whole, rest) = text.rsplit_once(LINE_ENDS).unwrap_or(("", &text));
        for line in whole.split(LINE_ENDS).map(trim).filter(|it| !it.is_empty()) {
            if !trace.read(line) && !latency.read(line) {
                dumps.read(line);
            }
        }
        // A last line without its end may have lost digits. It counts only if it shows that it has not.
        let rest = trim(rest);
        let is_whole = rest.is_empty()
            || (rest.ends_with(": E") || rest.contains(": E|")) && trace.read(rest)
            || latency.read_last(rest)
            || dumps.read_last(rest);
        let failure = dumps.first_failure();
        let offset = trace_minus_monotonic_ns.or(dumps.suspended());
        let parts = [dumps.finish(), latency.finish(), trace.finish(offset)];
        let mut capture = Capture::default();
        let mut parts = parts.into_iter().flatten().peekable();
        if parts.peek().is_none() {
            let unrecognised = || Error::Unrecognised(unusable::describe(&text));
            return Err(failure.map_or_else(unrecognised, Error::DumpFailed));
        }
        parts.for_each(|part| capture.merge(part));
        if capture.failures.is_empty() {
            capture.failures.extend(failure);
        }
        if is_cut || !is_whole {
            capture.warn("the data ends in mid-line; that line is left out".into());
        }
        Ok(capture)
    }
}

/// Files that were joined end to end have their byte order marks in the middle.
fn trim(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}
