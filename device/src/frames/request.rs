//! Which frame times to collect.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameSource {
    /// Both; the reader takes the one that shows the app's drawing.
    Auto,
    Gfxinfo,
    SurfaceFlinger,
    None,
}

#[derive(Clone, Debug)]
pub struct FrameRequest {
    pub package: String,
    pub source: FrameSource,
    pub atrace: bool,
}
