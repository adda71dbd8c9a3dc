//! Says why a text gives no frames, and what to give instead.

use super::cells::only_cell;
use crate::capture::Capture;
use crate::timeline::Timeline;

/// How dumpsys, the services behind it and adb begin a line that says that they failed.
const FAILURES: [&str; 10] = [
    "Failure while dumping",
    "Got a RemoteException while dumping",
    "Permission Denial:",
    "Can't find service:",
    "Error dumping service info",
    "Error with service",
    "*** SERVICE ",
    "adb: ",
    "adb.exe: ",
    "error: ",
];
const LONGEST_QUOTE: usize = 200;

/// The line, if it is the device's or adb's word that a dump failed.
pub fn failure_in(line: &str) -> Option<String> {
    let line = only_cell(line);
    let is_failure = FAILURES.iter().any(|start| line.starts_with(start));
    is_failure.then(|| line.chars().take(LONGEST_QUOTE).collect())
}

/// What a text in which no reader found anything seems to be.
pub fn describe(text: &str) -> &'static str {
    let head: String = text.trim().chars().take(4096).collect();
    let head = head.to_ascii_lowercase();
    let is_numeric =
        |it: char| it.is_ascii_digit() || it.is_whitespace() || ".,;-+e\"".contains(it);
    if head.is_empty() {
        "it is empty"
    } else if head.contains('\0') {
        "it is binary, or UTF-16 without a byte order mark"
    } else if head.contains("betweenpresents") || head.contains("swapchainaddress") {
        "it seems to be a log of PresentMon"
    } else if head.contains("fps,frametime") {
        "it seems to be a log of MangoHud"
    } else if head.chars().all(is_numeric) {
        "it is numbers without a line that says what they are"
    } else {
        "no line of it is of a known dump"
    }
}

impl Capture {
    /// The cause and the next step, for dumps whose `timeline` has no frames.
    pub fn why_no_frames(&self, timeline: &Timeline) -> String {
        if !self.failures.is_empty() || timeline.left_out > 0 {
            return timeline.warnings.join("; ");
        }
        let reason = if self.summaries.iter().any(|it| it.total > 0) {
            "it has only the device's counts; add `framestats` to `dumpsys gfxinfo PACKAGE`"
        } else if self.layers.iter().any(|it| !it.presents.is_empty()) {
            "it has no two presents in a row; dump the layer while the app draws"
        } else if !self.layers.is_empty() {
            "it is a bare list of frame times, which is not read, or `SurfaceFlinger --latency` of \
             a layer that has not drawn; take the layer's exact name from `SurfaceFlinger --list`"
        } else if !self.thread_names.is_empty() || !self.tracks.is_empty() {
            "the trace has no sections; give atrace or Perfetto the categories `gfx view` and the \
             app's package, and Perfetto the data source android.surfaceflinger.frametimeline"
        } else {
            "dump `gfxinfo PACKAGE framestats` (Android 6 and later) while the app draws, or a \
             game's layer with `SurfaceFlinger --latency`"
        };
        let warnings = timeline.warnings.iter().map(String::as_str);
        Vec::from_iter(warnings.chain([reason])).join("; ")
    }
}
