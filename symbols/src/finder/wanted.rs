//! What a search is given.

use crate::arch::Arch;
use crate::build_id::BuildId;

/// What a recording knows about a binary.
#[derive(Clone, Debug, Default)]
pub struct Wanted<'a> {
    pub path: &'a [u8],
    pub build_id: Option<BuildId>,
    pub fingerprint: Option<u64>,
    /// The binary's architecture, or that of the kernel that ran it.
    pub arch: Option<Arch>,
    /// This machine's file at `path` is not the one that ran.
    pub is_replaced: bool,
}

impl Wanted<'_> {
    pub(crate) fn file(&self) -> &[u8] {
        self.path.strip_suffix(b" (deleted)").unwrap_or(self.path)
    }
}

/// A symbol that a recording carries, by which a file with no other identity is recognised.
#[derive(Clone, Copy, Debug)]
pub struct KnownSymbol<'a> {
    pub address: u64,
    pub size: u64,
    pub name: &'a [u8],
}
