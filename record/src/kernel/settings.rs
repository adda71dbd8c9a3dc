//! The system's settings that bear on recording. They are only ever read.

use std::fs;

const MOST_CPUS: u32 = 1 << 16;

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

/// Reads a list such as `0-3,6`, as users and sysfs write it.
pub fn parse_cpu_list(text: &str) -> Result<Vec<u32>, &'static str> {
    let mut cpus = Vec::new();
    for part in text.trim().split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (first.parse::<u32>(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last && last < MOST_CPUS => cpus.extend(first..=last),
            _ => return Err("use numbers and ranges, such as 0-3,6"),
        }
    }
    cpus.sort_unstable();
    cpus.dedup();
    Ok(cpus)
}
