//! Pulls files that adbd may not read, through whoever may.

use std::path::Path;

use anyhow::Result;

use super::Session;
use crate::device::is_disk_full;
use crate::layout::STAGED;
use crate::script::Script;

impl Session {
    /// Pulls a regular file as whoever can read it: adbd, the shell, the app or root.
    /// `as_app` holds the words that run a script as the app.
    pub(crate) fn pull_protected(
        &mut self,
        remote: &str,
        local: &Path,
        as_app: Option<&[&str]>,
    ) -> Result<bool> {
        let device = self.device.clone();
        let label = remote.rsplit('/').next().unwrap_or(remote);
        let is_file = Script::code("[ -f {} ]", &[remote]);
        if device.succeeds(&is_file)? && device.pull(remote, local, label)? {
            return Ok(true);
        }
        let print = Script::code("[ -f {} ] && cat {}", &[remote, remote]);
        let as_app = as_app.map(|runner| print.run_by(runner));
        for reader in [Some(&print), as_app.as_ref()].into_iter().flatten() {
            if self.pull_output(reader, local, label)? {
                return Ok(true);
            }
        }
        Ok(self.root()?.is_some() && self.pull_output(&self.privileged(&print), local, label)?)
    }

    /// Goes through a file, since an old device's shell rewrites line ends.
    pub(crate) fn pull_output(&self, script: &Script, local: &Path, label: &str) -> Result<bool> {
        let staged = Script::new([STAGED]);
        let copy = Script::around(
            "umask 077; rm -f {}; ({}) > {}",
            &[&staged, script, &staged],
        );
        let reply = self.device.slow_shell(&copy)?;
        let pulled = match reply.status {
            0 => self.device.pull(STAGED, local, label),
            _ if is_disk_full(&reply.text) => {
                Err(self.device.failure(&format!("copy {label}"), &reply.text))
            }
            _ => Ok(false),
        };
        self.device.remove(STAGED)?;
        pulled
    }
}
