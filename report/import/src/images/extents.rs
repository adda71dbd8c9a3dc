//! Where the functions that have no symbol start and end.

use std::ops::Range;

use super::{Image, Images, Layout};

impl Images<'_> {
    /// By what the recorder noted, or else by the unwind tables of the binaries that are found.
    pub fn function_extent(&self, image: &Image, address: u64) -> Option<Range<u64>> {
        let recorded = || {
            let functions = &image.embedded?.unnamed_functions;
            let after = functions.partition_point(|it| it.address <= address);
            let function = &functions[after.checked_sub(1)?];
            let extent = function.address..function.address.saturating_add(function.size);
            extent.contains(&address).then_some(extent)
        };
        let listed = || {
            let found = self.placed(image)?;
            let mut files = found.code.iter().chain(&found.debug);
            files.find_map(|file| file.function_extent(address))
        };
        (image.layout == Layout::Elf).then(|| recorded().or_else(listed))?
    }
}
