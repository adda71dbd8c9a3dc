//! DWARF and full symbol tables, which may lie in further files or on a debuginfod server.

use std::path::Path;
use std::sync::Arc;

use frameperf_symbols::{Binary, BuildId, DebugInfo, Symbol, Wanted};

use super::{Image, Images, Layout, best};
use crate::debuginfod::Artifact;

impl Images<'_> {
    pub fn debug_info<'i>(&self, image: &'i Image) -> Option<&'i DebugInfo> {
        let read = || {
            // A module's DWARF means nothing until it is relocated.
            let image = Some(image).filter(|it| it.layout != Layout::KernelModule)?;
            let found = self.placed(image)?;
            let local = best(found).filter(|binary| binary.has_lines());
            let binary = local.or_else(|| self.downloaded(image))?;
            let code = found.code.as_ref().and_then(|code| code.path());
            let mut folders = self.options.search.symdirs.clone();
            folders.extend(code.and_then(Path::parent).map(Path::to_owned));
            let info = DebugInfo::with_search(binary, &folders, |id| self.shared_dwarf(image, id));
            Some(info?.shifted(image.shift.get()))
        };
        image.debug_info.get_or_init(read).as_ref()
    }

    /// For an address that no file on this machine names.
    pub(super) fn downloaded_symbol<'i>(&self, image: &'i Image, at: u64) -> Option<Symbol<'i>> {
        if best(self.placed(image)?).is_some_and(Binary::has_full_symbols) {
            return None;
        }
        self.downloaded(image)?.symbols().find(at)
    }

    pub(super) fn download(&self, image: &Image, artifact: Artifact) -> Option<Arc<Binary>> {
        let servers = self.debuginfod.as_ref()?;
        servers.fetch(&image.name, image.build_id.as_ref()?, artifact)
    }

    pub(super) fn debug_file_warnings(&self) -> Vec<String> {
        let incomplete = self.rows.iter().filter_map(|image| {
            let missing = image.debug_info.get()?.as_ref()?.missing_files();
            Some(format!(
                "{} lacks {} of its DWARF files, such as {}, so inlined functions are missing; \
                 pass their folder to --symdir",
                image.name,
                missing.len(),
                missing.first()?
            ))
        });
        let downloads = self.debuginfod.iter();
        let downloads = downloads.flat_map(|servers| servers.warnings.borrow().clone());
        incomplete.chain(downloads).collect()
    }

    fn downloaded<'i>(&self, image: &'i Image) -> Option<&'i Binary> {
        let image = Some(image).filter(|it| it.layout == Layout::Elf)?;
        let download = || self.download(image, Artifact::DebugInfo);
        image.downloaded.get_or_init(download).as_deref()
    }

    fn shared_dwarf(&self, image: &Image, id: &BuildId) -> Option<Arc<Binary>> {
        let wanted = Wanted {
            build_id: Some(id.clone()),
            ..Wanted::default()
        };
        let download = || (self.debuginfod.as_ref()?).fetch(&image.name, id, Artifact::DebugInfo);
        self.finder.find(&wanted).debug.or_else(download)
    }
}
