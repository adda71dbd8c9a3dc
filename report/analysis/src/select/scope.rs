//! Which frames count under `--time`, `--section` and `--exclude-section`.

use frameperf_profile::Frame;

use super::selected::Selected;

impl Selected<'_> {
    /// Whether a frame lies in the selected time, overlaps a chosen section of any thread, and
    /// overlaps no excluded one.
    pub fn counts(&self, frame: &Frame) -> bool {
        self.bounds().hold_frame(frame.start..frame.end)
    }
}
