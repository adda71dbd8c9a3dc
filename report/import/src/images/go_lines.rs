//! The source lines of Go code that has no DWARF.

use frameperf_symbols::SourceFrame;

use super::{Image, Images};

impl Images<'_> {
    pub fn go_source(&self, image: &Image, address: u64) -> Option<SourceFrame> {
        let table = self.placed(image)?.code.as_ref()?.go_table()?;
        table.function_at(address)?.source(address)
    }
}
