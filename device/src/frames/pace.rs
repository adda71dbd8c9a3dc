//! How often each of Android's rings must be read, so that none turns over unseen.

use std::time::Duration;

use crate::device::android;

/// A display that idles at a lower rate can go to this one at any touch.
const FAST_REFRESH: Duration = Duration::from_micros(8333);
/// Of the 120 frames that gfxinfo keeps and SurfaceFlinger's 127, this many may be new.
const FRAMES_PER_RING: u32 = 96;
const SHORTEST_ROUND: Duration = Duration::from_millis(100);

pub struct Pace {
    /// From Android 16, SurfaceFlinger may keep only the display's last 64 frames.
    has_short_ring: bool,
    shortest_refresh: Duration,
    /// The display's period when it last told it.
    pub refresh: Option<Duration>,
    /// From 0.
    round: u32,
}

impl Pace {
    pub fn new(api_level: u32) -> Pace {
        Pace {
            has_short_ring: api_level >= android::V16,
            shortest_refresh: FAST_REFRESH,
            refresh: None,
            round: 0,
        }
    }

    pub fn note_refresh(&mut self, refresh: Duration) {
        self.refresh = Some(refresh);
        self.shortest_refresh = self.shortest_refresh.min(refresh);
    }

    pub fn end_round(&mut self) {
        self.round += 1;
    }

    pub fn period(&self) -> Duration {
        (self.shortest_refresh * self.frames_per_round()).max(SHORTEST_ROUND)
    }

    /// The list of layers is due when a quiet layer is.
    pub fn is_layer_due(&self, is_drawing: bool) -> bool {
        is_drawing || self.has_short_ring || self.is_due_every(FRAMES_PER_RING)
    }

    /// Each call stalls the app, so it comes more often only while the ring fills fast.
    pub fn is_gfxinfo_due(&self, is_drawing: bool) -> bool {
        let is_fast = (self.refresh).is_none_or(|it| it < self.shortest_refresh * 3 / 2);
        self.is_due_every(FRAMES_PER_RING / if is_drawing && is_fast { 2 } else { 1 })
    }

    fn frames_per_round(&self) -> u32 {
        FRAMES_PER_RING / if self.has_short_ring { 4 } else { 2 }
    }

    fn is_due_every(&self, frames: u32) -> bool {
        self.round.is_multiple_of(frames / self.frames_per_round())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds between two questions, on a display that runs at `hz`.
    fn wait_ms(api_level: u32, hz: u32, is_due: fn(&Pace) -> bool) -> u128 {
        let mut pace = Pace::new(api_level);
        pace.note_refresh(Duration::from_secs(1) / hz);
        assert!(is_due(&pace));
        pace.end_round();
        while !is_due(&pace) {
            pace.end_round();
        }
        (pace.period() * pace.round + Duration::from_micros(500)).as_millis()
    }

    #[test]
    fn a_quiet_ring_is_read_before_a_panel_that_speeds_up_can_fill_it() {
        for api_level in [29, 36] {
            assert_eq!(wait_ms(api_level, 60, |it| it.is_gfxinfo_due(false)), 800);
            assert_eq!(wait_ms(api_level, 60, |it| it.is_gfxinfo_due(true)), 800);
            assert_eq!(wait_ms(api_level, 120, |it| it.is_gfxinfo_due(true)), 400);
        }
        assert_eq!(wait_ms(35, 60, |it| it.is_layer_due(false)), 800);
        assert_eq!(wait_ms(35, 60, |it| it.is_layer_due(true)), 400);
        assert_eq!(wait_ms(35, 160, |it| it.is_layer_due(false)), 600);
    }

    #[test]
    fn from_android_16_every_layer_is_read_every_24_refreshes() {
        assert_eq!(wait_ms(36, 120, |it| it.is_layer_due(false)), 200);
        assert_eq!(wait_ms(36, 60, |it| it.is_layer_due(true)), 200);
    }
}
