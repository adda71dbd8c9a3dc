//! Runs commands on a real arm64 kernel, through `scripts/qemu`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::surroundings::{has_tools, run, skip, workspace_root};

/// An emulated arm64 machine that has the cross-built recorders.
pub struct Qemu {
    recorders: PathBuf,
}

impl Qemu {
    /// `frameperf` is the checkout's build. `None` means a missing part: see [`crate::skip`].
    pub fn find(frameperf: &Path) -> Option<Qemu> {
        let target = frameperf.with_file_name("..");
        let folder =
            |variable, name| env::var_os(variable).map_or(target.join(name), PathBuf::from);
        if !folder("FRAMEPERF_CROSS_CACHE", "cross")
            .join("guest.done")
            .exists()
        {
            skip("Debian's arm64 kernel");
            return None;
        }
        let recorders = folder("FRAMEPERF_RECORDERS", "recorders");
        let is_built = |abi| recorders.join(abi).join("frameperf-record").is_file();
        if !(is_built("arm64") && is_built("armv7")) {
            skip("the ARM recorders from scripts/build-recorders");
            return None;
        }
        has_tools(&["qemu-system-aarch64", "cpio"]).then_some(Qemu { recorders })
    }

    /// Boots, runs shell `commands` that must succeed in `folder`, and brings back their files.
    pub fn run(&self, folder: &Path, commands: &str) {
        let mut script = Command::new(workspace_root().join("scripts/qemu"));
        script.env("FRAMEPERF_RECORDERS", &self.recorders);
        run(script.arg(folder).arg(commands));
    }
}
