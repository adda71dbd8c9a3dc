//! Reads a dump or a trace from a file or from standard input.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use frameperf_frames::{Capture, Error, perfetto};
use frameperf_symbols::{inputs, read_file, read_stream};

use crate::method_trace::is_method_trace;

/// Only a Perfetto trace has samples.
pub type Dump = perfetto::Trace;

/// `-` is standard input. A Perfetto trace is streamed, so it may be of any size.
pub fn read_dump(path: &Path) -> Result<Dump, Error> {
    let is_stdin = path == Path::new("-");
    let mut source: Box<dyn Read> = if is_stdin {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        inputs::note(path);
        Box::new(file)
    };
    let mut head = Vec::new();
    (source.by_ref().take(perfetto::HEAD_LENGTH as u64)).read_to_end(&mut head)?;
    let whole = head.as_slice().chain(source);
    if perfetto::is_trace(&head) {
        return perfetto::read(whole);
    }
    if head.starts_with(b"PERFILE2") {
        let refusal = "it is a recording; give it with -i";
        return Err(io::Error::new(ErrorKind::InvalidData, refusal).into());
    }
    if is_method_trace(&head) {
        let refusal = "it is one of ART's method traces; give its file with -i";
        return Err(io::Error::new(ErrorKind::InvalidData, refusal).into());
    }
    // A file that is too large is refused unread.
    let capture = Capture::parse(&match !is_stdin && path.is_file() {
        true => read_file(path)?,
        false => read_stream(whole)?,
    })?;
    Ok(Dump {
        capture,
        samples: perfetto::Samples::default(),
    })
}
