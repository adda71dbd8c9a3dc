//! `frameperf cache`: collects a recording's binaries, so that it can be read anywhere.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameperf_device::Session;
use frameperf_symbols::cache;

use crate::collection::Collection;
use crate::device_args::DeviceArgs;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf cache --lib app/build/intermediates/cxx
  frameperf cache -i run/perf.data -s emulator-5554")]
pub struct Args {
    /// The recording whose binaries to collect
    #[arg(
        short = 'i',
        long,
        alias = "perf_data_path",
        value_name = "FILE",
        default_value = "perf.data"
    )]
    input: PathBuf,
    /// Search these folders, APKs or app bundles by build-id (may be repeated)
    #[arg(long, aliases = ["native_lib_dir", "symdir"], value_name = "DIR", num_args = 1..)]
    lib: Vec<PathBuf>,
    /// Take binaries from under DIR, laid out as on the recorded machine
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,
    /// The cache to fill [default: binary_cache beside the recording]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Accepted for binary_cache_builder.py's sake; no NDK is needed
    #[arg(long = "ndk_path", value_name = "DIR", hide = true)]
    _ndk_path: Option<PathBuf>,
    /// Accepted for binary_cache_builder.py's sake
    #[arg(long = "log", value_name = "LEVEL", hide = true)]
    _log: Option<String>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Use neither `adb root` nor su to read the device's files
    #[arg(long = "disable_adb_root")]
    disable_adb_root: bool,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        ensure!(
            self.input.as_os_str() != "-",
            "a cache belongs beside a recording; save standard input to a file, and name that"
        );
        for path in self.lib.iter().chain(&self.symfs) {
            ensure!(
                path.exists(),
                "{} does not exist; --lib and --symfs take folders of binaries",
                path.display()
            );
        }
        let collection = Collection {
            input: self.input.clone(),
            lib: self.lib.clone(),
            symfs: self.symfs.clone(),
            root: (self.output.clone()).unwrap_or_else(|| cache::beside(&self.input)),
        };
        let connect = || Session::open(self.device.connect()?, !self.disable_adb_root);
        match self.device.serial {
            Some(_) => {
                let session = connect()?;
                collection.fill_from(|| Ok(session))?;
            }
            None => collection.fill(connect, false)?,
        }
        Ok(0)
    }
}
