//! One test binary, so that it links once.

mod joined;
mod pace;
mod perfetto;
mod polled;
mod real_dumps;
mod real_traces;
mod rules;
mod saved_dumps;
mod synthetic;
mod traced;

use frameperf_frames::{Capture, Rules, Timeline};

const MS: u64 = 1_000_000;

fn parse(text: &str) -> Capture {
    Capture::parse(text.as_bytes()).unwrap()
}

fn judge(capture: &Capture) -> Timeline {
    Timeline::new(capture, &Rules::default())
}
