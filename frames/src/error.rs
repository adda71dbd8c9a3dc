//! Why bytes give no capture.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "not frame data: {0}; give the output of `dumpsys gfxinfo PKG framestats`, `dumpsys \
         graphicsstats`, `dumpsys SurfaceFlinger --latency LAYER` or `atrace`, or a Perfetto \
         trace"
    )]
    Unrecognised(&'static str),
    #[error("{0}")]
    DumpFailed(String),
    #[error("the compressed trace {0}: capture it again, with `adb exec-out` or without -z")]
    Compressed(&'static str),
    #[error("the Perfetto trace {0}")]
    Perfetto(&'static str),
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("the stored frame data is damaged ({0}): record again")]
    Damaged(#[from] prost::DecodeError),
}
