//! The system's settings that bear on recording. They are only ever read.

use std::fs;

use crate::args::parse_cpu_list;

/// A number under `/proc/sys/kernel`.
pub fn read(name: &str) -> Option<i64> {
    let text = fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
    text.trim().parse().ok()
}

pub fn online_cpus() -> Vec<u32> {
    let listed = fs::read_to_string("/sys/devices/system/cpu/online").ok();
    let listed = listed.and_then(|text| parse_cpu_list(&text).ok());
    listed.unwrap_or_else(|| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        (0..count as u32).collect()
    })
}

pub fn is_android() -> bool {
    fs::exists("/system/build.prop").unwrap_or(false)
}
