//! The linker's identity for one build of a binary.

use std::fmt;
use std::hash::{Hash, Hasher};

/// perf.data keeps this many bytes of an id, and may lose its length.
const RECORDED_LEN: usize = 20;

/// Two ids are equal when they agree as perf.data stores them: cut or zero-padded to 20 bytes.
#[derive(Clone)]
pub struct BuildId(Box<[u8]>);

impl BuildId {
    /// `None` for an empty or all-zero id, which is how recordings say "unknown".
    pub fn new(bytes: &[u8]) -> Option<BuildId> {
        let is_known = bytes.iter().any(|&byte| byte != 0);
        is_known.then(|| BuildId(bytes.into()))
    }

    /// A Windows image's: the GUID and the age of its PDB file, in the order in which they are
    /// printed. `guid` is as stored, with three little-endian numbers first.
    pub fn of_windows(guid: [u8; 16], age: u32) -> Option<BuildId> {
        let mut bytes = [&guid[..], &age.to_be_bytes()].concat();
        for number in [0..4, 4..6, 6..8] {
            bytes[number].reverse();
        }
        BuildId::new(&guid).and(BuildId::new(&bytes))
    }

    pub fn of_running_kernel() -> Option<BuildId> {
        build_id_in_notes(&std::fs::read("/sys/kernel/notes").ok()?)
    }

    /// From ELF notes, such as those of `/sys/kernel/notes`.
    pub fn in_notes(notes: &[u8]) -> Option<BuildId> {
        build_id_in_notes(notes)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn as_recorded(&self) -> [u8; RECORDED_LEN] {
        let mut padded = [0; RECORDED_LEN];
        let len = self.0.len().min(RECORDED_LEN);
        padded[..len].copy_from_slice(&self.0[..len]);
        padded
    }
}

fn build_id_in_notes(mut notes: &[u8]) -> Option<BuildId> {
    const NT_GNU_BUILD_ID: u32 = 3;
    loop {
        let mut word = || {
            let bytes = notes.split_off(..4)?;
            Some(u32::from_ne_bytes(bytes.try_into().ok()?))
        };
        let (name_size, size, kind) = (word()? as usize, word()? as usize, word()?);
        let name = notes.split_off(..name_size.checked_next_multiple_of(4)?)?;
        let content = notes.split_off(..size.checked_next_multiple_of(4)?)?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return BuildId::new(&content[..size]);
        }
    }
}

impl PartialEq for BuildId {
    fn eq(&self, other: &BuildId) -> bool {
        self.as_recorded() == other.as_recorded()
    }
}

impl Eq for BuildId {}

impl Hash for BuildId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_recorded().hash(state);
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BuildId({self})")
    }
}
