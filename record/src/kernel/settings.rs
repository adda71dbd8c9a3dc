//! The system's settings that bear on recording. They are only ever read.

use std::fs;

const MOST_CPUS: u32 = 1 << 16;

/// A number under `/proc/sys/kernel`.
pub fn read(name: &str) -> Option<i64> {
    let text = fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
    text.trim().parse().ok()
}

pub fn online_cpus() -> Vec<u32> {
    listed_cpus("/sys/devices/system/cpu/online").unwrap_or_else(|| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        (0..count as u32).collect()
    })
}

/// Older phones switch idle cores off and on again. Elsewhere, one that is off stays off.
pub fn resting_cpus_caveat(online: usize) -> Option<String> {
    let present = listed_cpus("/sys/devices/system/cpu/present").filter(|_| is_android())?;
    offline_caveat(online, present.len())
}

fn offline_caveat(online: usize, present: usize) -> Option<String> {
    (online < present).then(|| {
        format!(
            "only {online} of {present} CPUs are online, and work on one that comes back is \
             missed; start recording while the app is busy"
        )
    })
}

fn listed_cpus(file: &str) -> Option<Vec<u32>> {
    parse_cpu_list(&fs::read_to_string(file).ok()?).ok()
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

#[cfg(test)]
mod tests {
    #[test]
    fn cpus_that_are_offline_get_a_caveat() {
        assert_eq!(super::offline_caveat(8, 8), None);
        let caveat = super::offline_caveat(4, 8).unwrap();
        assert!(caveat.starts_with("only 4 of 8 CPUs"), "{caveat}");
    }
}
