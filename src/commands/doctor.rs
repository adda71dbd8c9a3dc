//! `frameperf doctor`: what this machine and the attached device can do, and why not.

use anyhow::Result;
use frameperf_device::{Adb, Finding, diagnose_device, diagnose_recorders};
use frameperf_symbols::printable;

use crate::device_args::DeviceArgs;
use crate::output;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf doctor
  frameperf doctor -s emulator-5554")]
pub struct Args {
    #[command(flatten)]
    device: DeviceArgs,
}

impl Args {
    /// What is missing is a finding, not a failure.
    pub fn run(&self) -> Result<u8> {
        // Each part is printed as soon as it is known.
        output::forgo_pager();
        print("This machine", &local_recording())?;
        let adb =
            Adb::find().and_then(|it| Ok(format!("{} ({})", it.path().display(), it.version()?)));
        let has_adb = adb.is_ok();
        let mut tools = vec![Finding::new(
            "adb",
            adb.unwrap_or_else(|it| format!("{it:#}")),
        )];
        tools.extend(diagnose_recorders());
        print("\nTools for Android", &tools)?;
        if has_adb {
            let findings = self.device.connect().and_then(|it| diagnose_device(&it));
            let failed = |error| vec![Finding::new("device", format!("{error:#}"))];
            print("\nAndroid device", &findings.unwrap_or_else(failed))?;
        }
        Ok(0)
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn local_recording() -> Vec<Finding> {
    let facts = frameperf_record::probe().into_iter();
    facts.map(|(key, value)| Finding::new(key, value)).collect()
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn local_recording() -> Vec<Finding> {
    vec![Finding::new(
        "recording",
        "not on this system; use `frameperf app`",
    )]
}

fn print(heading: &str, findings: &[Finding]) -> Result<()> {
    let width = findings.iter().map(|it| it.topic.len()).max().unwrap_or(0);
    output::write(None, |out| {
        writeln!(out, "{heading}")?;
        findings.iter().try_for_each(|Finding { topic, text }| {
            let line = format!("{topic:width$}  {text}");
            writeln!(out, "  {}", printable(line.as_bytes()))
        })
    })
}
