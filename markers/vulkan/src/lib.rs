//! A Vulkan layer that tells the recorder of each present, and what switches it on for one command.
//!
//! ```no_run
//! let layer = frameperf_vulkan::Layer::install()?;
//! std::process::Command::new("vkcube").envs(layer.variables()).status()?;
//! # std::io::Result::Ok(())
//! ```
//!
//! The layer, `layer.c`, is an implicit one that the loader finds through `XDG_DATA_DIRS`. The loader
//! skips an implicit layer that it cannot load, as in a 32-bit game, and the variables by which users
//! choose their own layers stay as they are.

#[cfg(target_os = "linux")]
mod folder;
#[cfg(not(target_os = "linux"))]
#[path = "absent.rs"]
mod folder;
mod name;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use folder::Folder;
use name::FOLDER_PREFIX;

const DATA_DIRS: &str = "XDG_DATA_DIRS";
/// What the variable means when it is unset or empty.
const DEFAULT_DATA_DIRS: &str = "/usr/local/share:/usr/share";

/// The layer's files, which are removed when this is dropped. Keep it until the recording has read
/// the binaries that were mapped, since the layer is one of them.
pub struct Layer {
    folder: Folder,
}

impl Layer {
    /// Writes the layer into a new temporary folder, which all can read and only we can write.
    pub fn install() -> io::Result<Layer> {
        Folder::create().map(|folder| Layer { folder })
    }

    /// What to add to the environment of a command, so that it and its children load the layer.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let inherited = env::var_os(DATA_DIRS).unwrap_or_default();
        vec![(DATA_DIRS.into(), data_dirs(self.folder.path(), &inherited))]
    }
}

/// Ours comes first, which puts it nearer to the game than the system's layers: it sees a present
/// before an overlay draws or a frame limiter sleeps. The folder of an outer frameperf is left out,
/// so that no loader runs the layer twice. That recorder still finds the one marker buffer.
fn data_dirs(ours: &Path, inherited: &OsStr) -> OsString {
    let inherited = match inherited.is_empty() {
        true => OsStr::new(DEFAULT_DATA_DIRS),
        false => inherited,
    };
    let mut list = ours.as_os_str().to_owned();
    for folder in env::split_paths(inherited).filter(|folder| !holds_a_layer(folder)) {
        list.push(":");
        list.push(folder);
    }
    list
}

fn holds_a_layer(folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str);
    name.is_some_and(|name| name.starts_with(FOLDER_PREFIX))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    fn with_ours(inherited: impl AsRef<OsStr>) -> OsString {
        data_dirs(Path::new("/ours"), inherited.as_ref())
    }

    #[test]
    fn without_a_list_the_systems_folders_are_still_searched() {
        assert_eq!(with_ours(""), "/ours:/usr/local/share:/usr/share");
    }

    #[test]
    fn the_users_list_follows_ours_unchanged() {
        let list = with_ours(OsStr::from_bytes(b"/a b/::/\xff"));
        assert_eq!(list.as_bytes(), b"/ours:/a b/::/\xff");
    }

    #[test]
    fn an_inner_layer_replaces_the_outer_one() {
        let outer = Layer::install().unwrap();
        let inherited = data_dirs(outer.folder.path(), OsStr::new("/share"));
        assert_eq!(with_ours(inherited), "/ours:/share");
    }

    #[test]
    fn the_variable_leads_to_a_manifest_until_the_layer_is_dropped() {
        let layer = Layer::install().unwrap();
        let [(name, list)] = &layer.variables()[..] else {
            panic!("expected one variable");
        };
        assert_eq!(name, "XDG_DATA_DIRS");
        let folder = env::split_paths(list).next().unwrap();
        assert!(
            folder
                .join("vulkan/implicit_layer.d/frameperf.json")
                .is_file()
        );
        drop(layer);
        assert!(!folder.exists());
    }
}
