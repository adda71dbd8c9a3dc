//! What ART's files and marks are called, so that the recorder and the readers agree on them.

/// Ends the name of one of the methods that share some code. Later releases put it first.
pub const SHARED_CODE: &str = "[DEDUPED]";
/// Stands between the names of the methods that some code may be.
pub const ALTERNATIVE: &str = " or ";
/// More names than this are not listed.
pub const MOST_ALTERNATIVES: usize = 4;

/// Whether this is ART's own library. Linux distributions add a version to its name.
pub fn is_runtime(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
    name.starts_with(b"libart.so") || name.starts_with(b"libartd.so")
}

/// An oat file exports these to mark its parts. They span many methods, and name none.
pub fn is_oat_marker(symbol: &[u8]) -> bool {
    matches!(symbol, b"oatdata" | b"oatexec" | b"oatlastword")
}

/// What to do about an oat file whose methods have no names.
pub const COMPILE_WITH_NAMES: &str = "run `adb shell setprop debug.generate-debug-info true` and \
    `adb shell cmd package compile -f -m speed PACKAGE`, then record again";
