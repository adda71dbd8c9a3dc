//! The two recorders: where they are found, and how they get onto a device.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameperf_symbols::Arch;

use crate::layout::FOLDER;
use crate::transfer::size_text;
use crate::{Device, Script};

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
    /// Why `--trace-offcpu` cannot be added to `options`, if so.
    pub fn off_cpu_obstacle(
        &self,
        device: &Device,
        options: &[String],
    ) -> Result<Option<&'static str>> {
        let events = options.windows(2).filter(|pair| pair[0] == "-e");
        let events = Vec::from_iter(events.flat_map(|pair| pair[1].split(',')));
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
    pub(crate) fn system_simpleperf(&self) -> Result<Option<String>> {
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
