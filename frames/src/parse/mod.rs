//! Reading dumps and traces. The kind is told by content, line by line, so one file may hold several.

mod container;
mod framestats;
mod gfxinfo;
mod latency;
mod sched;
mod trace;
mod trace_line;

use crate::{Capture, Error};

impl Capture {
    /// Reads any dump or trace, in any encoding. A trace is aligned by its own sync marker.
    pub fn parse(bytes: &[u8]) -> Result<Capture, Error> {
        Self::parse_trace(bytes, None)
    }

    /// Like [`Capture::parse`], given how far the trace's clock runs ahead of CLOCK_MONOTONIC.
    pub fn parse_trace(
        bytes: &[u8],
        trace_minus_monotonic_ns: Option<i64>,
    ) -> Result<Capture, Error> {
        let (text, is_cut) = container::unwrap(bytes)?;
        let mut dumps = gfxinfo::Reader::default();
        let mut latency = latency::Reader::default();
        let mut trace = trace::Reader::default();
        let (whole, rest) = text.rsplit_once('\n').unwrap_or(("", &text));
        for line in whole.lines().map(str::trim).filter(|it| !it.is_empty()) {
            if !trace.read(line) && !latency.read(line) {
                dumps.read(line);
            }
        }
        // A last line without its end may have lost digits. It counts only if it shows that it has not.
        let rest = rest.trim();
        let is_whole = !rest.contains(|it: char| it.is_ascii_digit())
            || (rest.ends_with(": E") || rest.contains(": E|")) && trace.read(rest)
            || latency.read_row(rest)
            || dumps.read_last(rest);
        let offset = trace_minus_monotonic_ns.or(dumps.suspended());
        let parts = [dumps.finish(), latency.finish(), trace.finish(offset)];
        let mut capture = Capture::default();
        let mut parts = parts.into_iter().flatten().peekable();
        parts.peek().ok_or(Error::Unrecognised)?;
        parts.for_each(|part| capture.merge(part));
        if is_cut || !is_whole {
            capture.warn("the data ends in mid-line; that line is left out".into());
        }
        Ok(capture)
    }
}
