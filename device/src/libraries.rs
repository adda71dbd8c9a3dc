//! Keeps the device's copies of the user's unstripped libraries up to date.
//!
//! A copy's name holds its build-id and size, so one listing tells what is missing and what is stale.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use frameperf_symbols::{Binary, BuildId};
use walkdir::WalkDir;

use crate::device::Device;
use crate::interrupt;
use crate::layout::LIBRARIES;
use crate::script::Script;
use crate::slim::{Keep, Slim};
use crate::transfer::size_text;

const LIST: &str = "build_id_list";

/// Returns whether the device now has any.
pub fn sync(device: &Device, folders: &[PathBuf], keep: Keep) -> Result<bool> {
    let libraries = scan(device, folders)?;
    if libraries.is_empty() {
        device.warn(format!(
            "--native_lib_dir has no unstripped library with a build-id for {}; Gradle leaves \
             them in app/build/intermediates/cxx",
            device.abi
        ));
        return Ok(false);
    }
    let mut wanted = BTreeMap::new();
    let mut list = String::new();
    for (id, binary) in &libraries {
        match Slim::of(binary.bytes(), keep) {
            Ok(slim) => {
                let name = format!("{id}-{}.so", slim.size());
                list += &format!("0x{id}={name}\n");
                wanted.insert(name, (label(binary), slim));
            }
            Err(error) => device.warn(format!("{} is damaged: {error}", label(binary))),
        }
    }

    device.make_folder(LIBRARIES)?;
    let listing = device.require("list the libraries", &Script::new(["ls", LIBRARIES]))?;
    let path_of = |name: &str| format!("{LIBRARIES}/{name}");
    for name in listing.split_whitespace().filter(|&name| name != LIST) {
        if wanted.remove(name).is_none() {
            device.remove(&path_of(name))?;
        }
    }
    for (name, (label, slim)) in &wanted {
        device.push_made(&path_of(name), label, |out| slim.write(out))?;
        device.note(format!(
            "pushed the tables of {label} ({})",
            size_text(slim.size())
        ));
    }
    if device.read(&path_of(LIST))?.as_deref() != Some(list.trim_end()) {
        device.push_made(&path_of(LIST), LIST, |out| out.write_all(list.as_bytes()))?;
    }
    Ok(true)
}

/// The best copy of each build that the device can run, by its id as `build_id_list` spells it.
fn scan(device: &Device, folders: &[PathBuf]) -> Result<BTreeMap<String, Binary>> {
    let mut best = BTreeMap::<String, Binary>::new();
    let mut unidentified = Vec::new();
    let walk = |folder| WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in folders.iter().flat_map(walk).flatten() {
        interrupt::check()?;
        let Ok(binary) = Binary::open_unheld(entry.path()) else {
            continue;
        };
        let runs = device
            .arch()
            .zip(binary.arch())
            .is_some_and(|(it, program)| it.runs(program));
        if !runs || worth(&binary) == [false; 3] {
            continue;
        }
        match binary.build_id().map(|id| padded(&id)) {
            Some(id) if best.get(&id).is_none_or(|it| worth(it) < worth(&binary)) => {
                best.insert(id, binary);
            }
            None if entry.path().extension() == Some("so".as_ref()) => {
                unidentified.push(label(&binary));
            }
            _ => {}
        }
    }
    unidentified.sort();
    unidentified.dedup();
    if !unidentified.is_empty() {
        device.warn(format!(
            "not sent to the device, for want of a build-id: {}; link with -Wl,--build-id",
            unidentified.join(", ")
        ));
    }
    Ok(best)
}

/// What a copy has that the stripped one on the device may lack, the most useful first.
fn worth(binary: &Binary) -> [bool; 3] {
    let has = |name| binary.section(name).is_some();
    let has_symbols = binary.has_full_symbols();
    [
        has(".debug_frame"),
        has_symbols,
        has_symbols && binary.has_code(),
    ]
}

fn padded(id: &BuildId) -> String {
    format!("{:0<40.40}", id.to_string())
}

fn label(binary: &Binary) -> String {
    let name = binary.path().and_then(Path::file_name);
    name.unwrap_or_default().display().to_string()
}
