//! Prints what an event costs. Run it alone, and under `frameperf record`.

use std::hint::black_box;
use std::time::Instant;

/// The best of many rounds, which other load does not spoil.
fn nanoseconds(action: impl Fn()) -> f64 {
    let round = |_| {
        std::thread::sleep(std::time::Duration::from_millis(2));
        let started = Instant::now();
        (0..1000).for_each(|_| action());
        started.elapsed().as_nanos()
    };
    (0..200).map(round).min().unwrap_or_default() as f64 / 1e3
}

fn main() {
    let clock = nanoseconds(|| _ = black_box(Instant::now()));
    let event = nanoseconds(|| drop(frameperf_markers::section!("empty"))) / 2.0;
    println!("{event:.1} ns an event, {clock:.1} ns to read the clock");
}
