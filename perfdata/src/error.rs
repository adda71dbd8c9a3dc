//! Why a recording or a record could not be read.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{path:?} does not exist; make it with `frameperf record`, or name a recording with -i"
    )]
    Missing { path: PathBuf },
    #[error("cannot read {path:?}: {cause}; check the path and its permissions")]
    Unreadable {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("cannot add to {path:?}: {cause}; use a copy that you can write to")]
    Unwritable {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error(
        "nothing was sampled, so {output:?} still holds the earlier recording, and the new one is \
         {aside:?}; record for longer, or while the program works"
    )]
    WithoutSamples { output: PathBuf, aside: PathBuf },
    #[error("cannot write {path:?}: {cause}; choose another place with -o")]
    Uncreatable { path: PathBuf, cause: String },
    #[error("{path:?} is {what}, not a recording; name a perf.data file with -i")]
    NotAFile { path: PathBuf, what: &'static str },
    #[error("{path:?} is empty; record again with `frameperf record`")]
    Empty { path: PathBuf },
    #[error("{path:?} is not a perf.data file; name one made by frameperf, simpleperf or perf")]
    Foreign { path: PathBuf },
    #[error("{path:?} is damaged: {what}; copy or record it again")]
    Damaged { path: PathBuf, what: &'static str },
    #[error("cannot read {path:?}: {what}; {remedy}")]
    Unsupported {
        path: PathBuf,
        what: &'static str,
        remedy: &'static str,
    },
    #[error("a record of type {kind} is shorter than its fields")]
    ShortRecord { kind: u32 },
}

/// What is wrong with some bytes, before it is known whose they are.
#[derive(Debug)]
pub(crate) enum Fault {
    Foreign,
    Damaged(&'static str),
    Unsupported {
        what: &'static str,
        remedy: &'static str,
    },
}

impl Fault {
    pub fn at(self, path: &Path) -> Error {
        let path = path.to_owned();
        match self {
            Fault::Foreign => Error::Foreign { path },
            Fault::Damaged(what) => Error::Damaged { path, what },
            Fault::Unsupported { what, remedy } => Error::Unsupported { path, what, remedy },
        }
    }
}
