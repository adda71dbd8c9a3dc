//! A temporary folder with the layer's library and manifest, in a place where a game can load them.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::name::FOLDER_PREFIX;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));
const LIBRARY_PATH: &str = "libframeperf-vulkan.so";
const MANIFEST: &str = include_str!("../manifest.json");
const MANIFEST_FOLDER: &str = "vulkan/implicit_layer.d";

pub struct Folder(TempDir);

impl Folder {
    pub fn create() -> io::Result<Folder> {
        let mut places = vec![std::env::temp_dir()];
        places.extend(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
        places.extend(std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from));
        places.dedup();
        Folder::in_one_of(places)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn in_one_of(mut places: Vec<PathBuf>) -> io::Result<Folder> {
        // A command that drops its privileges cannot reach a private place, so those come last.
        places.sort_by_cached_key(|place| !all_can_enter(place));
        let mut failures = Vec::new();
        for place in places {
            match Folder::inside(&place) {
                Ok(folder) => return Ok(folder),
                Err(error) => failures.push(format!("{}: {error}", place.display())),
            }
        }
        Err(io::Error::other(format!(
            "no folder can hold the Vulkan layer ({}); set TMPDIR to one that allows programs",
            failures.join("; ")
        )))
    }

    fn inside(place: &Path) -> io::Result<Folder> {
        let place = place.canonicalize()?;
        if place.as_os_str().as_bytes().contains(&b':') {
            return Err(io::Error::other("a search path cannot hold a colon"));
        }
        // Private until all inside has its final mode, whatever the umask allows.
        let folder = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(place)?;
        let library = write(&folder.path().join(LIBRARY_PATH), LIBRARY)?;
        check_executable(&library)?;
        let manifests = folder.path().join(MANIFEST_FOLDER);
        fs::create_dir_all(&manifests)?;
        write(&manifests.join("frameperf.json"), MANIFEST.as_bytes())?;
        for ours in manifests
            .ancestors()
            .take_while(|path| path.starts_with(&folder))
        {
            fs::set_permissions(ours, Permissions::from_mode(0o755))?;
        }
        Ok(Folder(folder))
    }
}

fn all_can_enter(place: &Path) -> bool {
    let is_open = |path: &Path| {
        path.metadata()
            .is_ok_and(|data| data.permissions().mode() & 1 != 0)
    };
    place
        .canonicalize()
        .is_ok_and(|place| place.ancestors().all(is_open))
}

fn write(path: &Path, contents: &[u8]) -> io::Result<File> {
    let mut file = File::create_new(path)?;
    file.write_all(contents)?;
    file.set_permissions(Permissions::from_mode(0o644))?;
    Ok(file)
}

/// Maps the file as the game will, which a `noexec` mount or a security module may refuse.
#[allow(unsafe_code)]
fn check_executable(library: &File) -> io::Result<()> {
    // SAFETY: the mapping is dropped without being read or run.
    let mapping = unsafe { memmap2::MmapOptions::new().map_exec(library) };
    let explain = |error| io::Error::other(format!("cannot run code from it: {error}"));
    mapping.map(drop).map_err(explain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(name: &str, mode: u32) -> TempDir {
        let place = TempDir::with_prefix_in(name, "/tmp").unwrap();
        fs::set_permissions(&place, Permissions::from_mode(mode)).unwrap();
        place
    }

    fn chosen(places: &[&Path]) -> PathBuf {
        let folder = Folder::in_one_of(places.iter().map(PathBuf::from).collect()).unwrap();
        folder.path().parent().unwrap().to_owned()
    }

    #[test]
    fn the_manifest_leads_to_the_library() {
        let folder = Folder::create().unwrap();
        let manifests = folder.path().join(MANIFEST_FOLDER);
        let manifest = fs::read_to_string(manifests.join("frameperf.json")).unwrap();
        let (_, rest) = manifest.split_once(r#""library_path": ""#).unwrap();
        let library = fs::read(manifests.join(rest.split('"').next().unwrap())).unwrap();
        assert!(library.starts_with(b"\x7fELF") && library == LIBRARY);
    }

    #[test]
    fn all_can_read_the_files_and_only_we_can_write_them() {
        let folder = Folder::create().unwrap();
        for (path, mode) in [
            ("", 0o755),
            ("vulkan", 0o755),
            (MANIFEST_FOLDER, 0o755),
            ("vulkan/implicit_layer.d/frameperf.json", 0o644),
            (LIBRARY_PATH, 0o644),
        ] {
            let permissions = folder.path().join(path).metadata().unwrap().permissions();
            assert_eq!(permissions.mode() & 0o777, mode, "{path}");
        }
    }

    #[test]
    fn a_private_place_is_the_last_choice() {
        let (private, open) = (place("private", 0o700), place("open", 0o755));
        assert_eq!(chosen(&[private.path(), open.path()]), open.path());
        assert_eq!(chosen(&[private.path()]), private.path());
    }

    #[test]
    fn unusable_places_are_passed_over_and_named_if_none_is_left() {
        let (colon, open) = (place("a:b", 0o755), place("open", 0o755));
        let missing = open.path().join("missing");
        assert_eq!(chosen(&[colon.path(), &missing, open.path()]), open.path());
        let error = Folder::in_one_of(vec![colon.path().into(), missing]).err();
        let message = error.unwrap().to_string();
        for part in ["cannot hold a colon", "/missing: ", "set TMPDIR"] {
            assert!(message.contains(part), "{message}");
        }
    }
}
