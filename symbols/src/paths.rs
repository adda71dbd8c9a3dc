//! Between the bytes of a recorded path and a path of this machine.

use std::path::{Path, PathBuf};

use crate::names::printable;

pub(crate) fn show(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes()).into_owned()
}

#[cfg(unix)]
pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Not `[vdso]`, nor `//anon`, which Windows would take for a server's name.
pub(crate) fn is_host_path(path: &Path) -> bool {
    matches!(
        path.as_os_str().as_encoded_bytes(),
        [b'/', second, ..] if !matches!(second, b'/' | b'\\')
    )
}

/// `path` inside `root`, which neither `..` nor a drive or separator of any system can leave.
pub(crate) fn under(root: &Path, path: &Path) -> PathBuf {
    let mut relative = PathBuf::new();
    let bytes = path.as_os_str().as_encoded_bytes();
    for name in bytes.split(|byte| matches!(byte, b'/' | b'\\')) {
        if name == b".." {
            relative.pop();
        // Windows drops the dots and spaces at the end of a name.
        } else if !name.iter().all(|byte| matches!(byte, b'.' | b' ')) {
            let plain = |&byte| {
                if cfg!(windows) && byte == b':' {
                    b'_'
                } else {
                    byte
                }
            };
            relative.push(path_from(&name.iter().map(plain).collect::<Vec<_>>()));
        }
    }
    root.join(relative)
}
