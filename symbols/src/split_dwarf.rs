//! Finds the units that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` packs into one file.
//! A unit is used only if it has the id that the binary asks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use addr2line::SplitDwarfLoad;
use gimli::{Dwarf, DwarfPackage, SectionId};

use crate::binary::Binary;
use crate::bytes::Bytes;
use crate::dwarf_sections::{Reader, read_section, reader};
use crate::paths::path_from;

pub(crate) struct SplitUnits {
    folders: Vec<PathBuf>,
    package_name: Option<PathBuf>,
    packages: OnceLock<Vec<DwarfPackage<Reader>>>,
    missing: Mutex<BTreeSet<PathBuf>>,
}

impl SplitUnits {
    pub fn new(binary: &Binary, folders: &[PathBuf]) -> SplitUnits {
        let beside = binary.path().and_then(Path::parent).map(Path::to_owned);
        let name = binary.path().and_then(Path::file_name);
        let name = name.map(|name| name.to_string_lossy());
        SplitUnits {
            folders: beside.into_iter().chain(folders.to_vec()).collect(),
            package_name: name.map(|it| format!("{}.dwp", it.trim_end_matches(".debug")).into()),
            packages: OnceLock::new(),
            missing: Mutex::default(),
        }
    }

    pub fn load(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
        let unpack = |it: &DwarfPackage<_>| it.find_cu(wanted.dwo_id, &wanted.parent).ok()?;
        if let Some(unit) = self.packages().iter().find_map(unpack) {
            return Some(unit);
        }
        let relative = path_from(wanted.path.as_ref()?);
        let compiled_in = wanted.comp_dir.as_ref().map(|folder| path_from(folder));
        let compiled = compiled_in.unwrap_or_default().join(&relative);
        let name = relative.file_name()?;
        let moved = self.folders.iter();
        let moved = moved.flat_map(|folder| [folder.join(&relative), folder.join(name)]);
        let mut paths = std::iter::once(compiled.clone()).chain(moved);
        let unit = paths.find_map(|path| open_unit(&path, wanted));
        if unit.is_none() {
            self.missing().insert(compiled);
        }
        unit
    }

    pub fn missing(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.missing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn packages(&self) -> &[DwarfPackage<Reader>] {
        let open = |folder: &PathBuf| {
            let file = Binary::open_unheld(&folder.join(self.package_name.as_ref()?)).ok()?;
            let section = |id: SectionId| read_section(&file, id, id.dwo_name()).map(reader);
            DwarfPackage::load(section, reader(Bytes::default())).ok()
        };
        let open_all = || self.folders.iter().filter_map(open).collect();
        self.packages.get_or_init(open_all)
    }
}

fn open_unit(path: &Path, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
    let file = Binary::open_unheld(path).ok()?;
    let mut dwarf = Dwarf::load(|id| read_section(&file, id, id.dwo_name()).map(reader)).ok()?;
    dwarf.make_dwo(&wanted.parent);
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
}
