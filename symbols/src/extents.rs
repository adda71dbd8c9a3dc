//! Where functions start and end, by the unwind tables, which stripping leaves in.

mod exidx;

use std::ops::Range;

use crate::binary::Binary;
use crate::frame_table::FrameFormat;

impl Binary {
    /// The addresses of the function that holds `address`, if a table delimits it. A part that the
    /// compiler split off, such as its cold code, counts as a function of its own.
    pub fn function_extent(&self, address: u64) -> Option<Range<u64>> {
        #[cfg(feature = "windows")]
        if let Some(functions) = self.pe_functions() {
            return functions.extent(address);
        }
        let listed_in = |file: &Binary| {
            let mut formats = [FrameFormat::EhFrame, FrameFormat::DebugFrame].into_iter();
            formats.find_map(|format| file.frame_table(format)?.extent(address))
        };
        listed_in(self)
            .or_else(|| listed_in(self.debug_data()?))
            .or_else(|| exidx::function_extent(self, address))
    }
}
