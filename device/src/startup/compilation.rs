//! How far an app's bytecode is compiled, which can halve or double its start-up.

use anyhow::Result;

use crate::device::{Device, android};
use crate::script::Script;

/// A note for the recording. From Android 14, `dumpsys package` includes what `pm art dump` says.
pub fn describe(device: &Device, package: &str) -> Result<String> {
    // Older versions do not tell it.
    let dump = (device.api_level >= android::V7)
        .then(|| device.shell(&Script::new(["dumpsys", "package", package])))
        .transpose()?;
    Ok(match dump.and_then(|it| state(&it.text, package)) {
        Some(state) => format!("compilation state: {state}"),
        None => "compilation state: not told by this device".to_owned(),
    })
}

/// That of the base APK, which comes first.
fn state(dump: &str, package: &str) -> Option<String> {
    let (_, states) = dump.split_once("Dexopt state:")?;
    let (_, own) = states.split_once(&format!("[{package}]"))?;
    own.lines()
        .take_while(|it| !it.contains("Compiler stats"))
        .find_map(|line| {
            let value = |key: &str| line.split_once(key)?.1.split([']', ',']).next();
            // Android 7 and 8 have the first spelling, and mean something else by `status`.
            let filter = value("compilation_filter=").or_else(|| value("[status="))?;
            Some(match value("[reason=") {
                Some(reason) => format!("{filter} (reason: {reason})"),
                None => filter.to_owned(),
            })
        })
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_old_and_new_dumps() {
        let state = |line: &str| {
            let dump = format!("Dexopt state:\n  [a.b]\n    path: /base.apk\n      {line}\n");
            super::state(&dump, "a.b")
        };
        let old = "status: /base.odex [compilation_filter=quicken, status=kOatUpToDate]";
        assert_eq!(state(old).unwrap(), "quicken");
        let new = "arm64: [status=speed-profile] [reason=bg-dexopt] [primary-abi]";
        assert_eq!(state(new).unwrap(), "speed-profile (reason: bg-dexopt)");
        assert_eq!(state(""), None);
    }
}
