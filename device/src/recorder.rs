//! The two recorders: where they are found, and how they get onto a device.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameperf_symbols::Arch;

use crate::device::{Device, android};
use crate::layout::FOLDER;
use crate::script::Script;
use crate::transfer::size_text;

pub const OWN_NAME: &str = "frameperf-record";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecorderChoice {
    Auto,
    Frameperf,
    Simpleperf,
}

/// A recorder that is on the device.
pub struct Recorder {
    pub is_ours: bool,
    pub path: String,
}

impl Recorder {
    /// What our recorder has against `options`, which may have been written for simpleperf.
    pub fn objection(&self, device: &Device, options: &[String]) -> Result<Option<String>> {
        let is_foreign = |event: &&str| event.starts_with("raw-") || event.starts_with("cs-etm");
        if let Some(event) = events_in(options).find(is_foreign) {
            return Ok(Some(format!("unknown event '{event}'")));
        }
        // `--user` lacks its `--app`, so nothing is recorded even if a stray word swallows `--help`.
        let words = [self.path.as_str(), "record", "--user", "0"].into_iter();
        let words = words.chain(options.iter().map(String::as_str));
        let said = device.shell(&Script::new(words.chain(["--help"])))?.text;
        let mut errors = said.lines().filter_map(|it| it.strip_prefix("error: "));
        let objection = errors.find(|it| it.starts_with("unexpected") || it.starts_with("invalid"));
        Ok(objection.map(str::to_owned))
    }

    /// Why `--trace-offcpu` cannot be added to `options`, if so.
    pub fn off_cpu_obstacle(
        &self,
        device: &Device,
        options: &[String],
    ) -> Result<Option<&'static str>> {
        let events = Vec::from_iter(events_in(options));
        let is_clock =
            |event: &str| matches!(event.split(':').next(), Some("task-clock" | "cpu-clock"));
        if !matches!(events[..], [event] if is_clock(event)) {
            return Ok(Some(
                "give -r one event, `-e task-clock:u` or `-e cpu-clock`",
            ));
        }
        let features = Script::new([&self.path, "list", "--show-features"]);
        let is_able = self.is_ours
            || device
                .shell(&features)?
                .text
                .lines()
                .any(|it| it == "trace-offcpu");
        Ok((!is_able)
            .then_some("this simpleperf cannot; use a debuggable build and frameperf's recorder"))
    }
}

fn events_in(options: &[String]) -> impl Iterator<Item = &str> {
    let flags = options.windows(2).filter(|pair| pair[0] == "-e");
    flags.flat_map(|pair| pair[1].split(','))
}

/// The folder that holds our recorder for `arch`.
pub fn abi_folder(arch: Arch) -> &'static str {
    match arch {
        Arch::Arm => "armv7",
        _ => arch.name(),
    }
}

/// In `$FRAMEPERF_RECORDERS`, else beside the executable, else in a checkout's `target`.
pub fn find_own(arch: Arch) -> Option<PathBuf> {
    let folders = match env::var_os("FRAMEPERF_RECORDERS") {
        Some(folder) => vec![folder.into()],
        None => {
            let program = env::current_exe().and_then(|it| it.canonicalize()).ok()?;
            let above = program.ancestors().skip(1).take(2);
            above.map(|folder| folder.join("recorders")).collect()
        }
    };
    let in_folder = |folder: PathBuf| folder.join(abi_folder(arch)).join(OWN_NAME);
    folders.into_iter().map(in_folder).find(|it| it.is_file())
}

pub fn find_in_ndk(ndk: &Path, arch: Arch) -> Option<PathBuf> {
    let folder = ndk.join("simpleperf/bin/android").join(arch.name());
    Some(folder.join("simpleperf")).filter(|it| it.is_file())
}

impl Device {
    /// One from before Android 8.1 has no `--app`, and does not count.
    pub(crate) fn system_simpleperf(&self) -> Result<Option<String>> {
        if self.api_level < android::V8_1 {
            return Ok(None);
        }
        for path in ["/system/bin/simpleperf", "/system/xbin/simpleperf"] {
            if self.succeeds(&Script::code("[ -x {} ]", &[path]))? {
                return Ok(Some(path.to_owned()));
            }
        }
        Ok(None)
    }

    /// Pushes a program unless the device has this very one, and returns its path there.
    pub(crate) fn install(&self, program: &Path, name: &str) -> Result<String> {
        let bytes =
            std::fs::read(program).with_context(|| format!("cannot read {}", program.display()))?;
        let hash = format!("{:016x}", twox_hash::XxHash64::oneshot(0, &bytes));
        // Old devices have nothing to hash a file with.
        let (path, stamp) = (format!("{FOLDER}/{name}"), format!("{FOLDER}/{name}.hash"));
        let installed = self.shell(&Script::code("[ -x {} ] && cat {}", &[&path, &stamp]))?;
        if installed.text != hash {
            self.remove(&stamp)?;
            self.push(program, &path, name)?;
            let write = Script::code(
                "echo {} | cat > {} && chmod 644 {}",
                &[&hash, &stamp, &stamp],
            );
            self.require(&format!("push {name}"), &write)?;
            self.note(format!("pushed {name} ({})", size_text(bytes.len() as u64)));
        }
        Ok(path)
    }
}
