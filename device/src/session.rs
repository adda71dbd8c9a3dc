//! A visit to a device that leaves its settings as they were.
//!
//! Each earlier value goes into a journal on the device before it is changed. A visit that is cut
//! off leaves the journal behind, and the next one, from any machine, puts those values back too.

mod access;
mod protected;

use anyhow::{Result, ensure};

use crate::device::Device;
use crate::interrupt;
use crate::layout::{FOLDER, JOURNAL, RECORDER_PID, RECORDING};
use crate::root::Root;
use crate::script::Script;
use crate::settings::{self, Setting};
use crate::wait::wait_until;

/// How long a recorder that lost its connection may need to finish its file.
const FINISH_SECONDS: u64 = 120;

/// Puts the settings back when dropped.
pub struct Session {
    pub(crate) device: Device,
    pub(crate) may_use_root: bool,
    /// `None` until it has been sought.
    root: Option<Option<Root>>,
    earlier: Vec<(Setting, String)>,
}

impl Session {
    pub fn open(device: Device, may_use_root: bool) -> Result<Session> {
        ensure!(
            wait_until(2, || Ok(recorder_pid(&device)?.is_none()))?,
            "a recording is under way on {}; wait for it, or stop and fetch it with `frameperf \
             app --resume`",
            device.serial
        );
        Session::adopt(device, may_use_root)
    }

    /// Ends a recorder that an earlier run left behind.
    pub fn resume(device: Device, may_use_root: bool) -> Result<Session> {
        let mut session = Session::adopt(device.clone(), may_use_root)?;
        if let Some(pid) = recorder_pid(&device)? {
            device.note("waiting for the recorder to finish");
            let stop = Script::new(["kill", &pid]);
            if !device.succeeds(&stop)? && session.root()?.is_some() {
                device.shell(&session.privileged(&stop))?;
            }
            let has_ended = wait_until(FINISH_SECONDS, || {
                interrupt::check()?;
                Ok(recorder_pid(&device)?.is_none())
            })?;
            ensure!(
                has_ended,
                "the recorder (process {pid}) is still writing; try again later"
            );
        }
        Ok(session)
    }

    fn adopt(device: Device, may_use_root: bool) -> Result<Session> {
        device.make_folder(FOLDER)?;
        let earlier = settings::parse_journal(&device.read(JOURNAL)?.unwrap_or_default());
        if !earlier.is_empty() {
            device
                .note("an earlier run was cut off; the settings that it changed will be put back");
        }
        Ok(Session {
            device,
            may_use_root,
            root: None,
            earlier,
        })
    }

    /// Becomes root if that is allowed and possible. If it is forbidden, adbd gives root up.
    pub(crate) fn root(&mut self) -> Result<Option<Root>> {
        if self.root.is_none() {
            self.root = Some(self.seek_root()?);
        }
        Ok(self.root.flatten())
    }

    fn seek_root(&mut self) -> Result<Option<Root>> {
        let is_root = self.device.is_root(Root::Adbd)?;
        if !self.may_use_root {
            ensure!(
                !is_root || self.change(Setting::AdbdUser, "shell")?,
                "adbd on {} only runs as root; leave out --disable_adb_root",
                self.device.serial
            );
            return Ok(None);
        }
        if is_root || (self.device.allows_adb_root()? && self.change(Setting::AdbdUser, "root")?) {
            return Ok(Some(Root::Adbd));
        }
        self.device.find_su()
    }

    pub(crate) fn is_root(&self) -> bool {
        self.root.flatten().is_some()
    }

    /// As root, if this session has become root.
    pub(crate) fn privileged(&self, script: &Script) -> Script {
        self.root.flatten().unwrap_or(Root::Adbd).wrap(script)
    }

    fn reader(&self, setting: Setting) -> Script {
        match setting {
            Setting::Kernel(_) => self.privileged(&setting.reader()),
            _ => setting.reader(),
        }
    }

    fn get(&self, setting: Setting) -> Result<Option<String>> {
        Ok(self.device.shell(&self.reader(setting))?.ok())
    }

    fn set(&self, setting: Setting, value: &str) -> Result<bool> {
        match setting.writer(value) {
            Some(writer) => self.device.succeeds(&self.privileged(&writer)),
            None => self.device.restart_adbd(value == "root"),
        }
    }

    /// Notes a setting that we, or a program that we run, may change.
    pub(crate) fn remember(&mut self, setting: Setting) -> Result<()> {
        self.remember_all(vec![setting])
    }

    fn remember_all(&mut self, mut settings: Vec<Setting>) -> Result<()> {
        settings.retain(|setting| !self.earlier.iter().any(|(known, _)| known == setting));
        let readers = Vec::from_iter(settings.iter().map(|&it| self.reader(it)));
        let read = settings.into_iter().zip(self.device.shell_all(&readers)?);
        let values = Vec::from_iter(read.filter_map(|(it, reply)| Some((it, reply.ok()?))));
        if values.is_empty() {
            return Ok(());
        }
        let lines = values
            .iter()
            .map(|(it, value)| format!("{}={value}", it.name()));
        let lines = Vec::from_iter(lines).join("\n");
        // Unlike the shell's own `echo`, `cat` says why it cannot write.
        let append = "echo {} | cat >> {} && { chmod 644 {}; chown 2000 {}; true; } 2>/dev/null";
        let append = Script::code(append, &[&lines, JOURNAL, JOURNAL, JOURNAL]);
        self.device.require("save the settings", &append)?;
        self.earlier.extend(values);
        Ok(())
    }

    /// False if the device refuses.
    pub(crate) fn change(&mut self, setting: Setting, value: &str) -> Result<bool> {
        self.remember(setting)?;
        self.set(setting, value)
    }

    fn restore(&mut self) -> Result<()> {
        let mut refused = Vec::new();
        let mut has_reset_limits = false;
        for setting in settings::ALL {
            if setting == settings::PERF_HARDEN && has_reset_limits {
                self.set(setting, "0")?;
            }
            let earlier = self.earlier.iter().find(|(known, _)| *known == setting);
            let Some((_, value)) = earlier.cloned() else {
                continue;
            };
            if matches!(setting, Setting::Kernel(_)) && self.may_use_root {
                self.root()?;
            }
            if self.get(setting)?.is_none_or(|now| now == value) {
                continue;
            }
            has_reset_limits |= settings::PERF_LIMITS.contains(&setting);
            let is_back = |it: &Session| Ok(it.get(setting)?.is_some_and(|now| now == value));
            // init acts on 0 here, not on an empty value.
            if setting == settings::LOWER_KPTR_RESTRICT {
                self.set(setting, "0")?;
            }
            if !self.set(setting, &value)? && !wait_until(1, || is_back(self))? {
                refused.push(format!("{} to `{value}`", setting.name()));
            }
        }
        self.device.remove(JOURNAL)?;
        if !refused.is_empty() {
            let refused = refused.join(", ");
            self.device.warn(format!(
                "cannot set {refused} again; a restart of the device does"
            ));
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.earlier.is_empty() && self.restore().is_err() {
            self.device.warn(
                "the device is out of reach; the next `frameperf app` puts its settings back",
            );
        }
    }
}

/// The recorder, if it is running. Its command line tells it from a later owner of its number.
fn recorder_pid(device: &Device) -> Result<Option<String>> {
    let Some(pid) = device
        .read(RECORDER_PID)?
        .filter(|it| it.parse::<u32>().is_ok())
    else {
        return Ok(None);
    };
    let command = device.read(&format!("/proc/{pid}/cmdline"))?;
    Ok(command
        .is_some_and(|it| it.contains(RECORDING))
        .then_some(pid))
}
