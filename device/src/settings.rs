//! The settings that profiling may change, and the journal of their earlier values.

use crate::script::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Property(&'static str),
    /// A file that only root can write.
    Kernel(&'static str),
    /// A key of Android's `settings system` table.
    System(&'static str),
    /// `root` or `shell`.
    AdbdUser,
}

pub const PERF_HARDEN: Setting = Setting::Property("security.perf_harden");
pub const MLOCK_KB: Setting = Setting::Property("debug.perf_event_mlock_kb");
/// init copies these to the kernel whenever `PERF_HARDEN` is set to 0.
pub const PERF_LIMITS: [Setting; 3] = [
    MLOCK_KB,
    Setting::Property("debug.perf_event_max_sample_rate"),
    Setting::Property("debug.perf_cpu_time_max_percent"),
];
pub const PARANOID: Setting = Setting::Kernel("/proc/sys/kernel/perf_event_paranoid");
pub const KPTR_RESTRICT: Setting = Setting::Kernel("/proc/sys/kernel/kptr_restrict");
pub const LOWER_KPTR_RESTRICT: Setting = Setting::Property("security.lower_kptr_restrict");
pub const JAVA_DEBUG_INFO: Setting = Setting::Property("debug.generate-debug-info");
pub const AUTO_ROTATE: Setting = Setting::System("accelerometer_rotation");
/// What atrace sets: the categories, and the app before Android 7 and since.
pub const ATRACE: [Setting; 4] = [
    Setting::Property("debug.atrace.tags.enableflags"),
    Setting::Property("debug.atrace.app_cmdlines"),
    Setting::Property("debug.atrace.app_number"),
    Setting::Property("debug.atrace.app_0"),
];

/// In the order in which they are put back: each may need those after it to be still changed.
pub const ALL: [Setting; 14] = [
    ATRACE[0],
    ATRACE[1],
    ATRACE[2],
    ATRACE[3],
    AUTO_ROTATE,
    JAVA_DEBUG_INFO,
    LOWER_KPTR_RESTRICT,
    KPTR_RESTRICT,
    PERF_LIMITS[0],
    PERF_LIMITS[1],
    PERF_LIMITS[2],
    PERF_HARDEN,
    PARANOID,
    Setting::AdbdUser,
];

impl Setting {
    pub fn name(self) -> &'static str {
        match self {
            Setting::Property(name) | Setting::Kernel(name) | Setting::System(name) => name,
            Setting::AdbdUser => "adbd",
        }
    }

    pub fn reader(self) -> Script {
        match self {
            Setting::Property(name) => Script::new(["getprop", name]),
            Setting::Kernel(path) => Script::new(["cat", path]),
            Setting::System(key) => Script::new(["settings", "get", "system", key]),
            Setting::AdbdUser => Script::code(
                "case $(id) in uid=0*) echo root;; *) echo shell;; esac",
                &[],
            ),
        }
    }

    /// `None` for the one that no script can set.
    pub fn writer(self, value: &str) -> Option<Script> {
        match self {
            Setting::Property(name) => Some(Script::new(["setprop", name, value])),
            Setting::Kernel(path) => Some(Script::code("echo {} > {}", &[value, path])),
            Setting::System(key) => Some(Script::new(["settings", "put", "system", key, value])),
            Setting::AdbdUser => None,
        }
    }
}

/// Reads `name=value` lines. Only our own settings count, since root will act on them.
pub fn parse_journal(text: &str) -> Vec<(Setting, String)> {
    let earliest = |setting: Setting| {
        let mut entries = text.lines().filter_map(|line| line.split_once('='));
        let (_, value) = entries.find(|(name, _)| *name == setting.name())?;
        Some((setting, value.to_owned()))
    };
    ALL.into_iter().filter_map(earliest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_journal_gives_the_earliest_values_of_known_settings() {
        let text = "adbd=shell\nsecurity.perf_harden=1\n/etc/hosts=x\nsecurity.perf_harden=0\n\
                    debug.perf_event_mlock_kb=\ntorn";
        let expected = [
            (MLOCK_KB, ""),
            (PERF_HARDEN, "1"),
            (Setting::AdbdUser, "shell"),
        ];
        assert_eq!(
            parse_journal(text),
            expected.map(|(it, value)| (it, value.to_owned()))
        );
    }
}
