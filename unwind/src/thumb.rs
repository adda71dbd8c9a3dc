//! Which functions are Thumb code, by their symbols. A sample does not say whether it was in any.

use frameperf_symbols::Binary;

/// The functions' addresses, with the lowest bit set for Thumb, and their sizes.
pub(crate) struct Functions(Vec<(u32, u32)>);

impl Functions {
    pub fn new<'a>(files: impl Iterator<Item = &'a Binary>) -> Functions {
        const FUNCTION: u8 = 2;
        let mut functions = Vec::new();
        let tables = files.flat_map(|file| [".symtab", ".dynsym"].map(|name| file.section(name)));
        for table in tables.flatten() {
            for symbol in table.data.as_chunks::<16>().0 {
                let field = |index: usize| u32::from_le_bytes(symbol.as_chunks().0[index]);
                if symbol[12] & 15 == FUNCTION && field(1) != 0 && field(2) != 0 {
                    functions.push((field(1), field(2)));
                }
            }
        }
        functions.sort_unstable();
        functions.dedup();
        Functions(functions)
    }

    /// The start of the function that holds `address`, with the Thumb bit, and its size.
    pub fn find(&self, address: u64) -> Option<(u64, u64)> {
        let after = self
            .0
            .partition_point(|&(start, _)| u64::from(start & !1) <= address);
        let (start, size) = self.0[after.checked_sub(1)?];
        (address - u64::from(start & !1) < size.into()).then_some((start.into(), size.into()))
    }
}
