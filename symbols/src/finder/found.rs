//! What a search gives.

use std::sync::Arc;

use crate::binary::Binary;
use crate::table::Symbol;

#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Has the code and its unwind tables.
    pub code: Option<Arc<Binary>>,
    /// Has the best symbols and DWARF. May be the same file, and is set whenever `code` is.
    pub debug: Option<Arc<Binary>>,
    pub warnings: Vec<String>,
}

impl Found {
    /// Looks in both files, since only the one with the code can name PLT stubs.
    pub fn symbol(&self, address: u64) -> Option<Symbol<'_>> {
        let mut binaries = self.debug.iter().chain(&self.code);
        binaries.find_map(|binary| binary.symbols().find(address))
    }
}
