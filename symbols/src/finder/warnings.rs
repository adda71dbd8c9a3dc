//! What to say of a file that is used, and may still give wrong names or none.

use std::path::Path;

use super::found::Found;
use crate::apk::has_extension;
use crate::art::COMPILE_WITH_NAMES;
use crate::names::printable;
use crate::paths::show;

pub(super) fn unproven(path: &Path, recorded: &str) -> String {
    let path = show(path);
    format!(
        "taking {path} for {recorded} by its path alone: if it is another build, names are wrong"
    )
}

/// Says so if `recorded` is compiled Java whose methods have no names.
pub(super) fn nameless_oat(recorded: &[u8], found: &Found) -> Option<String> {
    let binary = found.debug.as_ref()?;
    let has_names = || binary.has_full_symbols() || binary.debug_data().is_some();
    (has_extension(recorded, &["oat", "odex"]) && !has_names()).then(|| {
        let name = printable(recorded);
        format!("{name} was compiled without method names; {COMPILE_WITH_NAMES}")
    })
}
