//! How fast each CPU is and runs, where sysfs tells.

use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub const SYSFS: &str = "/sys/devices/system/cpu";
/// Frequencies are polled, so a shorter change than this can go unseen.
const POLL_INTERVAL_NS: u64 = 20_000_000;

/// `cpu=capacity,…`, where the fastest kind of core has 1024.
pub fn capacities(root: &Path, cpus: &[u32]) -> String {
    let entry = |&cpu| {
        let text = fs::read_to_string(file_of(root, cpu, "cpu_capacity")).ok()?;
        Some(format!("{cpu}={}", text.trim().parse::<u32>().ok()?))
    };
    cpus.iter().filter_map(entry).collect::<Vec<_>>().join(",")
}

struct Cpu {
    number: u32,
    file: File,
    khz: u64,
}

#[derive(Default)]
pub struct Frequencies {
    cpus: Vec<Cpu>,
    next_poll: u64,
    /// `TIME_NS CPU KHZ` for each change that the file lacks.
    pub lines: String,
}

impl Frequencies {
    pub fn open(root: &Path, cpus: &[u32]) -> Frequencies {
        let open = |&number| {
            let file = File::open(file_of(root, number, "cpufreq/scaling_cur_freq")).ok()?;
            Some(Cpu {
                number,
                file,
                khz: 0,
            })
        };
        Frequencies {
            cpus: cpus.iter().filter_map(open).collect(),
            ..Frequencies::default()
        }
    }

    pub fn poll(&mut self, now: u64) {
        if now < self.next_poll {
            return;
        }
        self.next_poll = now + POLL_INTERVAL_NS;
        for cpu in &mut self.cpus {
            if let Some(khz) = read_number(&cpu.file).filter(|&khz| khz != cpu.khz) {
                cpu.khz = khz;
                let _ = writeln!(self.lines, "{now} {} {khz}", cpu.number);
            }
        }
    }
}

fn read_number(file: &File) -> Option<u64> {
    let mut text = [0; 24];
    let len = file.read_at(&mut text, 0).ok()?;
    str::from_utf8(&text[..len]).ok()?.trim().parse().ok()
}

fn file_of(root: &Path, cpu: u32, name: &str) -> PathBuf {
    root.join(format!("cpu{cpu}/{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_cpu_tells_is_stored_and_only_when_it_changes() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::create_dir_all(root.join("cpu1/cpufreq")).unwrap();
        fs::write(root.join("cpu1/cpu_capacity"), "446\n").unwrap();
        assert_eq!(capacities(root, &[0, 1]), "1=446");

        let set = |khz| fs::write(root.join("cpu1/cpufreq/scaling_cur_freq"), khz).unwrap();
        set("");
        let mut frequencies = Frequencies::open(root, &[0, 1]);
        for (second, khz) in (1..).zip(["900\n", "900\n", "<unknown>\n", "1800\n"]) {
            set(khz);
            frequencies.poll(second * 1_000_000_000);
        }
        assert_eq!(frequencies.lines, "1000000000 1 900\n4000000000 1 1800\n");
    }
}
