//! The ways to be root on a device.

use anyhow::Result;

use crate::device::{Device, android};
use crate::script::Script;
use crate::wait::wait_until;

const RESTART_SECONDS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// adbd itself runs as root.
    Adbd,
    /// With the words that make `su` run a script.
    Su(&'static [&'static str]),
}

impl Root {
    pub fn wrap(self, script: &Script) -> Script {
        match self {
            Root::Adbd => script.clone(),
            Root::Su(runner) => script.run_by(runner),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Root::Adbd => "adb root",
            Root::Su(_) => "su",
        }
    }
}

impl Device {
    pub(crate) fn is_root(&self, root: Root) -> Result<bool> {
        // Android 5's `id` takes no options.
        let reply = self.shell(&root.wrap(&Script::new(["id"])))?;
        Ok(reply
            .text
            .lines()
            .any(|line| line.starts_with("uid=0(") || line.starts_with("uid=0 ")))
    }

    /// The test that adbd applies to `adb root`.
    pub(crate) fn allows_adb_root(&self) -> Result<bool> {
        Ok(self.property("ro.debuggable")? == "1")
    }

    /// Magisk's `su` takes `-c`; Android's own takes a user and a command.
    pub(crate) fn find_su(&self) -> Result<Option<Root>> {
        for su in [Root::Su(&["su", "-c"]), Root::Su(&["su", "0", "sh", "-c"])] {
            if self.is_root(su)? {
                return Ok(Some(su));
            }
        }
        Ok(None)
    }

    /// Restarts adbd as root or as the shell user, and says whether that worked.
    pub(crate) fn restart_adbd(&self, as_root: bool) -> Result<bool> {
        let command = if as_root { "root" } else { "unroot" };
        let said = self.adb.run(&["-s", &self.serial, command])?.text;
        // The answer may be lost in the restart, but a refusal always arrives.
        let is_refused = ["cannot run as root", "disabled"]
            .iter()
            .any(|it| said.contains(it));
        if is_refused {
            return Ok(false);
        }
        if !as_root && self.api_level < android::V7 && !said.contains("restarting") {
            // Android 5 has no `unroot`. No reply can come from an adbd that restarts.
            let restart = "setprop service.adb.root 0 && setprop ctl.restart adbd";
            let _ = self.shell(&Script::code(restart, &[]));
        }
        let has_changed = wait_until(RESTART_SECONDS, || {
            let is_root = self.is_root(Root::Adbd);
            if is_root.is_err() && self.serial.contains(':') {
                // adb may not come back to a device on the network by itself.
                self.adb.run(&["connect", &self.serial])?;
            }
            Ok(is_root.is_ok_and(|it| it == as_root))
        })?;
        Ok(has_changed || self.is_root(Root::Adbd)? == as_root)
    }
}
