//! Which frame times to collect.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameSource {
    /// A Perfetto trace where there can be one. Otherwise both of the next two, of which the reader
    /// takes the one that shows the app's drawing.
    Auto,
    Gfxinfo,
    SurfaceFlinger,
    None,
}

/// How many starts of the app are timed. gfxinfo thaws every frozen app, and those then compete
/// with the start for minutes, so it is not asked while one lies ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColdStarts {
    None,
    One,
    Several,
}

#[derive(Clone, Debug)]
pub struct FrameRequest {
    pub package: String,
    pub source: FrameSource,
    pub atrace: bool,
    pub thread_states: bool,
    pub cold_starts: ColdStarts,
}
