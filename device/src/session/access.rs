//! The settings that stand between a recorder and the kernel, and what each Android needs changed.

use anyhow::Result;

use super::Session;
use crate::device::android;
use crate::settings;
use crate::wait::wait_until;

/// Room for a 4 MB ring on each CPU, and for the small rings beside them.
const LOCKED_KB: &str = "32800";

impl Session {
    /// Opens perf events to the shell and to apps.
    pub(crate) fn allow_profiling(&mut self) -> Result<()> {
        let is_root = self.is_root();
        let has_limits = self.device.api_level >= android::V10;
        // simpleperf sets these itself, and leaves them so.
        let mut exposed = vec![settings::PERF_HARDEN];
        exposed.extend(is_root.then_some(settings::PARANOID));
        exposed.extend(settings::PERF_LIMITS.into_iter().filter(|_| has_limits));
        self.remember_all(exposed)?;
        if is_root
            || self
                .get(settings::PERF_HARDEN)?
                .is_none_or(|it| it.is_empty())
        {
            return Ok(());
        }
        let raises_limit = has_limits && self.change(settings::MLOCK_KB, LOCKED_KB)?;
        self.change(settings::PERF_HARDEN, "0")?;
        // init acts a moment later. If it never does, the recorder says what it is refused.
        wait_until(1, || {
            let is_open = self
                .get(settings::PARANOID)?
                .is_none_or(|level| level != "3");
            let locked = self.device.read("/proc/sys/kernel/perf_event_mlock_kb")?;
            Ok(is_open && (!raises_limit || locked.is_none_or(|it| it == LOCKED_KB)))
        })
        .map(drop)
    }

    /// Lets root, and nobody new, see the addresses in `/proc/kallsyms`.
    pub(crate) fn show_kernel_addresses(&mut self) -> Result<()> {
        // init takes the highest level that the kernel has, which is 4 on some.
        let is_hidden = |it: &Session| {
            let level = it.get(settings::KPTR_RESTRICT)?;
            Ok(matches!(level.as_deref(), Some("2" | "3" | "4")))
        };
        if self.root()?.is_none() || !is_hidden(self)? {
            return Ok(());
        }
        self.remember(settings::KPTR_RESTRICT)?;
        if !self.set(settings::KPTR_RESTRICT, "1")? && self.device.api_level >= android::V12 {
            // SELinux may keep the file to init.
            self.change(settings::LOWER_KPTR_RESTRICT, "1")?;
            wait_until(1, || is_hidden(self).map(|it| !it))?;
        }
        Ok(())
    }
}
