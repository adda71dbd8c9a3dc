//! One attached device: what it is, and its shell.

use anyhow::{Context, Result, anyhow, bail, ensure};
use frameperf_symbols::Arch;

use crate::adb::{Adb, one_line};
use crate::interrupt;
use crate::process::Process;
use crate::script::{Script, split_status};
use crate::voice::Voice;

/// API levels.
pub(crate) mod android {
    pub const V5: u32 = 21;
    pub const V7: u32 = 24;
    pub const V8: u32 = 26;
    pub const V8_1: u32 = 27;
    pub const V9: u32 = 28;
    pub const V10: u32 = 29;
    pub const V12: u32 = 31;
    pub const V16: u32 = 36;
}

/// Cheap to clone, and usable from several threads.
#[derive(Clone)]
pub struct Device {
    pub(crate) adb: Adb,
    pub(crate) serial: String,
    pub(crate) voice: Voice,
    pub(crate) api_level: u32,
    /// As Android spells it: `arm64-v8a`.
    pub(crate) abi: String,
}

/// What a script printed on both streams, and how it ended.
pub struct Reply {
    pub text: String,
    pub status: u8,
}

impl Reply {
    /// The text, if the script succeeded.
    pub fn ok(self) -> Option<String> {
        (self.status == 0).then_some(self.text)
    }
}

impl Device {
    /// The device with this serial, or the only one.
    pub fn connect(adb: Adb, serial: Option<&str>, voice: Voice) -> Result<Device> {
        let mut device = Device {
            serial: adb.choose(serial)?,
            adb,
            voice,
            api_level: 0,
            abi: String::new(),
        };
        let [level, abi] = device.properties(["ro.build.version.sdk", "ro.product.cpu.abi"])?;
        let serial = &device.serial;
        device.api_level = level.parse().ok().with_context(|| {
            format!("{serial} does not say which Android it runs; wait until it has started")
        })?;
        ensure!(
            device.api_level >= android::V5,
            "{serial} has API level {level}; use a device with Android 5.0 or later"
        );
        device.abi = abi;
        Ok(device)
    }

    pub fn serial(&self) -> &str {
        &self.serial
    }

    pub fn describe(&self) -> Result<String> {
        let [model, release] = self.properties(["ro.product.model", "ro.build.version.release"])?;
        let (serial, level, abi) = (&self.serial, self.api_level, &self.abi);
        Ok(format!(
            "{model} ({serial}), Android {release} (API {level}), {abi}"
        ))
    }

    pub(crate) fn arch(&self) -> Option<Arch> {
        match self.abi.as_str() {
            "arm64-v8a" => Some(Arch::Arm64),
            "armeabi-v7a" => Some(Arch::Arm),
            "x86_64" => Some(Arch::X86_64),
            "x86" => Some(Arch::X86),
            _ => None,
        }
    }

    /// Fails only if the device could not be reached.
    pub fn shell(&self, script: &Script) -> Result<Reply> {
        let script = script.with_status();
        self.reply(&self.adb.run(&["-s", &self.serial, "shell", &script])?.text)
    }

    /// One reply for each script, from one call of adb, which costs more than most scripts do.
    pub(crate) fn shell_all(&self, scripts: &[Script]) -> Result<Vec<Reply>> {
        if scripts.is_empty() {
            return Ok(Vec::new());
        }
        let all = Vec::from_iter(scripts.iter().map(Script::with_status)).join("; ");
        let said = self.adb.run(&["-s", &self.serial, "shell", &all])?.text;
        let (mut replies, mut text) = (Vec::new(), String::new());
        for line in said.split_inclusive('\n') {
            text.push_str(line);
            if split_status(line).is_some() {
                replies.push(self.reply(&std::mem::take(&mut text))?);
            }
        }
        ensure!(replies.len() == scripts.len(), self.lost(&said));
        Ok(replies)
    }

    /// For a script that may take minutes. Ctrl-C ends it.
    pub(crate) fn slow_shell(&self, script: &Script) -> Result<Reply> {
        self.reply(&self.spawn_shell(script)?.finish(interrupt::check)?.text)
    }

    pub(crate) fn spawn_shell(&self, script: &Script) -> Result<Process> {
        let script = script.with_status();
        self.adb.spawn(["-s", &self.serial, "shell", &script])
    }

    /// On a terminal, which old devices give every script.
    pub(crate) fn spawn_terminal(&self, script: &Script) -> Result<Process> {
        if self.api_level < android::V7 {
            return self.spawn_shell(script);
        }
        let script = script.with_status();
        self.adb
            .spawn(["-s", &self.serial, "shell", "-tt", &script])
    }

    fn reply(&self, said: &str) -> Result<Reply> {
        let (text, status) = split_status(said).ok_or_else(|| self.lost(said))?;
        // Android 5 and 6 say this of many vendors' programs.
        let lines = text
            .lines()
            .filter(|it| !it.starts_with("WARNING: linker:"));
        let text = Vec::from_iter(lines).join("\n").trim().to_owned();
        Ok(Reply { text, status })
    }

    /// Runs a script that must succeed. `purpose` completes "cannot …".
    pub(crate) fn require(&self, purpose: &str, script: &Script) -> Result<String> {
        let reply = self.shell(script)?;
        ensure!(reply.status == 0, self.failure(purpose, &reply.text));
        Ok(reply.text)
    }

    pub(crate) fn succeeds(&self, script: &Script) -> Result<bool> {
        Ok(self.shell(script)?.status == 0)
    }

    /// Empty if it is not set.
    pub(crate) fn property(&self, name: &str) -> Result<String> {
        self.properties([name]).map(|[value]| value)
    }

    fn properties<const N: usize>(&self, names: [&str; N]) -> Result<[String; N]> {
        let replies = self.shell_all(&names.map(|name| Script::new(["getprop", name])))?;
        let mut values = replies.into_iter().map(Reply::ok);
        Ok(names.map(|_| values.next().flatten().unwrap_or_default()))
    }

    /// A small text file, if the shell may read it.
    pub(crate) fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(self.shell(&Script::new(["cat", path]))?.ok())
    }

    pub(crate) fn remove(&self, path: &str) -> Result<()> {
        let purpose = format!("remove {path}");
        self.require(&purpose, &Script::new(["rm", "-f", path]))
            .map(drop)
    }

    /// The shell user owns it even if root makes it, so that either can use it later.
    pub(crate) fn make_folder(&self, path: &str) -> Result<()> {
        let make =
            "[ -d {} ] || { mkdir {} && chmod 755 {} && { chown 2000 {} 2>/dev/null; true; }; }";
        let reply = self.shell(&Script::code(make, &[path; 4]))?;
        if reply.status != 0 {
            bail!(self.failure(&format!("make {path}"), &reply.text));
        }
        Ok(())
    }

    pub(crate) fn failure(&self, purpose: &str, said: &str) -> anyhow::Error {
        let serial = &self.serial;
        if is_disk_full(said) {
            anyhow!(
                "cannot {purpose}: the disk of {serial} is full; free some space on it (`adb \
                 shell df /data` shows how much is left)"
            )
        } else {
            anyhow!("cannot {purpose} on {serial}: {}", one_line(said))
        }
    }

    pub(crate) fn lost(&self, said: &str) -> anyhow::Error {
        let from_adb = |line: &&str| line.starts_with("adb: ") || line.starts_with("error: ");
        let cause = said.lines().rfind(from_adb).map(|it| format!(" ({it})"));
        let (serial, cause) = (&self.serial, cause.unwrap_or_default());
        anyhow!("lost the connection to {serial}{cause}; connect it again")
    }

    pub(crate) fn note(&self, text: impl Into<String>) {
        (self.voice.note)(text.into());
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        (self.voice.warning)(text.into());
    }
}

pub(crate) fn is_disk_full(said: &str) -> bool {
    said.contains("No space left on device") || said.contains("uota exceeded")
}
