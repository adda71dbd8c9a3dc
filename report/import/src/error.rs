//! Why a recording or a dump could not be imported.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Recording(#[from] frameperf_perfdata::Error),
    #[error("{} lists more than 65535 events; it is probably damaged", .0.display())]
    TooManyEvents(PathBuf),
    #[error("{} is damaged: its samples count more than 2^64 events; copy or record it again", .0.display())]
    TooHeavy(PathBuf),
    #[error("{} has no kernel addresses; copy /proc/kallsyms as root", .0.display())]
    EmptyKallsyms(PathBuf),
    #[error("cannot read the kernel symbols in {}: {cause}", path.display())]
    UnreadableKallsyms { path: PathBuf, cause: io::Error },
    #[error("cannot read the mapping file {}: {cause}", path.display())]
    UnreadableMapping { path: PathBuf, cause: io::Error },
    #[error("{} maps no class; pass the mapping.txt that R8 or ProGuard wrote", .0.display())]
    NotAMapping(PathBuf),
    #[error("cannot read the method trace {}: {reason}", path.display())]
    MethodTrace { path: PathBuf, reason: String },
    #[error("cannot join the frame data in {}: {reason}", path.display())]
    FrameData { path: PathBuf, reason: String },
    #[error("{0:?} repeats samples of {1:?}, which would count twice; give each recording once")]
    Repeated(PathBuf, PathBuf),
}
