//! Adds time up frame by frame, keeping what the tests and intervals need.

/// Nanoseconds in some frames. Samples must come one frame after another.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    pub sum: f64,
    pub sample_squares: f64,
    /// How many frames have any.
    pub frames: usize,
    pub frame_squares: f64,
    latest_frame: usize,
    in_latest_frame: f64,
}

impl Tally {
    pub fn add(&mut self, frame: usize, nanoseconds: f64) {
        if self.frames == 0 || frame != self.latest_frame {
            self.frames += 1;
            (self.latest_frame, self.in_latest_frame) = (frame, 0.0);
        }
        self.frame_squares += nanoseconds * (2.0 * self.in_latest_frame + nanoseconds);
        self.in_latest_frame += nanoseconds;
        self.sum += nanoseconds;
        self.sample_squares += nanoseconds * nanoseconds;
    }

    /// Between so many frames, counting those that have none.
    pub fn variance(&self, frames: f64) -> f64 {
        (self.frame_squares - self.sum * self.sum / frames).max(0.0) / (frames - 1.0).max(1.0)
    }
}
