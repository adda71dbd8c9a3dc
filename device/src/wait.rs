//! Waits for a device to reach some state.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Asks until the answer is yes, or `seconds` have passed.
pub(crate) fn wait_until(seconds: u64, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !is_done()? {
        if start.elapsed().as_secs() >= seconds {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(true)
}
