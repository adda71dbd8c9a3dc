//! The names in a trace, each stored once.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// In bytes. A file may state a name once and use it a million times.
const LONGEST: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u32);

#[derive(Default)]
pub struct Names(IndexSet<Arc<str>, FxBuildHasher>);

impl Names {
    pub fn add(&mut self, name: &str) -> Name {
        let known = self.0.get_index_of(name);
        Name(known.unwrap_or_else(|| self.0.insert_full(name.into()).0) as u32)
    }
}

impl Index<Name> for Names {
    type Output = Arc<str>;

    fn index(&self, name: Name) -> &Arc<str> {
        &self.0[name.0 as usize]
    }
}

/// A name as a trace holds it, which need not be UTF-8.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = &bytes[..bytes.len().min(LONGEST)];
    // The strict check is several times as fast.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
