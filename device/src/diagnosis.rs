//! What can be profiled on a device, and why the rest cannot.

use anyhow::Result;
use frameperf_symbols::Arch;

use crate::adb::one_line;
use crate::device::{Device, android};
use crate::layout::RECORDING;
use crate::recorder::{self, OWN_NAME};
use crate::root::Root;
use crate::script::Script;
use crate::session::Session;

pub struct Finding {
    pub topic: String,
    pub text: String,
}

impl Finding {
    pub fn new(topic: impl Into<String>, text: impl Into<String>) -> Finding {
        let (topic, text) = (topic.into(), text.into());
        Finding { topic, text }
    }

    /// Reads the `key=value` lines of `frameperf-record probe`.
    fn from_probe(text: &str) -> Vec<Finding> {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        pairs.map(|(key, value)| Finding::new(key, value)).collect()
    }
}

/// Which recorders this installation can push.
pub fn diagnose_recorders() -> Vec<Finding> {
    let diagnose = |arch| {
        let text = match recorder::find_own(arch) {
            Some(path) => path.display().to_string(),
            None => "none; use a release archive, or run scripts/build-recorders".into(),
        };
        Finding::new(format!("{} recorder", recorder::abi_folder(arch)), text)
    };
    [Arch::Arm64, Arch::Arm, Arch::X86_64].map(diagnose).into()
}

/// Does not restart adbd. To ask the kernel, it opens perf events for a moment.
pub fn diagnose_device(device: &Device) -> Result<Vec<Finding>> {
    let root = match device.is_root(Root::Adbd)? || device.allows_adb_root()? {
        true => Some(Root::Adbd),
        false => device.find_su()?,
    };
    let own = device.arch().and_then(recorder::find_own);
    let simpleperf = device.system_simpleperf()?;
    let level = device.api_level;
    let with = match (&own, &simpleperf) {
        (Some(_), _) => Ok(OWN_NAME),
        (None, Some(_)) => Ok("simpleperf"),
        (None, None) => Err(format!("no: there is no recorder for {}", device.abi)),
    };
    let possible = |way: &str| {
        with.clone()
            .map_or_else(|no| no, |it| format!("yes, with {it} through {way}"))
    };
    let mut findings = vec![
        Finding::new("device", device.describe()?),
        Finding::new("debuggable apps", possible("run-as")),
        Finding::new(
            "profileable apps",
            match &simpleperf {
                _ if level < android::V10 => "no: that needs Android 10",
                Some(_) => "yes, with simpleperf",
                None => "no: the device has no simpleperf",
            },
        ),
        Finding::new(
            "any app, the system",
            root.map_or("no: that needs root, by `adb root` or su".into(), |it| {
                possible(it.name())
            }),
        ),
        Finding::new(
            "Java and Kotlin",
            match level {
                android::V9.. => "interpreted, JIT-compiled and compiled code",
                android::V7.. => "compiled code only; use --compile_java_code",
                _ => "no: that needs Android 7",
            },
        ),
    ];
    match Session::open(device.clone(), true) {
        Err(error) => findings.push(Finding::new("kernel", format!("not asked: {error:#}"))),
        Ok(mut session) => {
            if device.succeeds(&Script::code("[ -s {} ]", &[RECORDING]))? {
                let advice = "one is waiting; `frameperf app --resume` fetches it";
                findings.push(Finding::new("recording", advice));
            }
            if let Some(program) = own {
                let path = device.install(&program, OWN_NAME)?;
                session.allow_profiling()?;
                let reply = device.shell(&Script::new([&path, "probe"]))?;
                findings.extend(match reply.status {
                    0 => Finding::from_probe(&reply.text),
                    _ => vec![Finding::new(
                        "kernel",
                        format!("not known: {}", one_line(&reply.text)),
                    )],
                });
            }
        }
    }
    Ok(findings)
}
