//! What SurfaceFlinger's FrameTimeline holds against a frame.

use std::fmt;

/// A set of Perfetto's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JankTypes(pub u32);

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    App,
    Display,
    /// The frame was never shown, and nothing says who is to blame.
    Unattributed,
    /// No frame was missed for it.
    Harmless,
}

const NO_JANK: u32 = 1;

/// Spelled and ordered as in Perfetto's `jank_type` column.
const TYPES: [(u32, &str, Fault); 15] = [
    (2, "SurfaceFlinger Scheduling", Fault::Display),
    (4, "Prediction Error", Fault::Display),
    (8, "Display HAL", Fault::Display),
    (16, "SurfaceFlinger CPU Deadline Missed", Fault::Display),
    (32, "SurfaceFlinger GPU Deadline Missed", Fault::Display),
    (64, "App Deadline Missed", Fault::App),
    (4096, "App Resynced Jitter", Fault::App),
    (128, "Buffer Stuffing", Fault::Harmless),
    (256, "Unknown Jank", Fault::Harmless),
    (512, "SurfaceFlinger Stuffing", Fault::Harmless),
    (1024, "Dropped Frame", Fault::Unattributed),
    (2048, "Non Animating", Fault::Harmless),
    (8192, "Display not ON", Fault::Harmless),
    (16384, "ModeChange in progress", Fault::Harmless),
    (32768, "PowerModeChange in progress", Fault::Harmless),
];

impl JankTypes {
    /// Empty for a frame without jank.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let types = TYPES.iter().filter(move |it| self.0 & it.0 != 0);
        types.map(|it| it.1)
    }

    pub fn blames_app(self) -> bool {
        self.has(Fault::App)
    }

    /// Whether SurfaceFlinger or the display is at fault, perhaps beside the app.
    pub fn blames_display(self) -> bool {
        self.has(Fault::Display)
    }

    /// Whether the frame missed its refresh. One that only queued behind others did not.
    pub fn is_missed(self) -> bool {
        self.blames_app() || self.blames_display() || self.has(Fault::Unattributed)
    }

    fn has(self, fault: Fault) -> bool {
        TYPES.iter().any(|it| self.0 & it.0 != 0 && it.2 == fault)
    }
}

impl fmt::Display for JankTypes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match Vec::from_iter(self.names()) {
            names if !names.is_empty() => out.write_str(&names.join(", ")),
            _ if self.0 == NO_JANK => out.write_str("None"),
            _ => out.write_str("Unspecified"),
        }
    }
}

#[test]
fn stuffing_is_nobodys_fault() {
    let (stuffed, late_too) = (JankTypes(128), JankTypes(128 | 64));
    assert!(!stuffed.is_missed() && !stuffed.blames_app() && !stuffed.blames_display());
    assert!(late_too.is_missed() && late_too.blames_app() && !late_too.blames_display());
    assert_eq!(late_too.to_string(), "App Deadline Missed, Buffer Stuffing");
    assert_eq!(JankTypes(NO_JANK).to_string(), "None");
}
