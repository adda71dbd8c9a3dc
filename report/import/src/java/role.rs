//! What a function is to ART.

use frameperf_profile::{Library, Origin, Profile};
use frameperf_symbols::art::is_runtime;
use rustc_hash::FxHashSet;

/// The library of the interpreted methods whose dex file is not known.
pub const UNKNOWN_DEX: &str = "[unknown dex file]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Interpreted,
    Jit,
    /// A method compiled ahead of time.
    Compiled,
    Runtime,
    /// Calls a native method.
    JniTrampoline,
    Native,
}

impl Role {
    pub fn of_library(library: &Library, dex_files: &FxHashSet<String>) -> Self {
        let ends_with_any = |ends: &[&str]| ends.iter().any(|end| library.path.ends_with(end));
        if library.origin == Origin::Jit {
            Self::Jit
        } else if dex_files.contains(&library.path)
            || ends_with_any(&[".vdex", ".jar", UNKNOWN_DEX])
        {
            Self::Interpreted
        } else if ends_with_any(&[".oat", ".odex", ".dex"]) {
            Self::Compiled
        } else if is_runtime(library.path.as_bytes()) {
            Self::Runtime
        } else {
            Self::Native
        }
    }

    pub fn is_method(self) -> bool {
        matches!(self, Self::Interpreted | Self::Jit | Self::Compiled)
    }

    pub fn is_run_by_art(self) -> bool {
        matches!(self, Self::Interpreted | Self::Jit)
    }

    pub fn is_art(self) -> bool {
        matches!(self, Self::Runtime | Self::JniTrampoline)
    }
}

/// The role of each function, at its id's index.
pub fn roles(profile: &Profile, dex_files: &FxHashSet<String>) -> Vec<Role> {
    let libraries = profile.libraries.map(|it| Role::of_library(it, dex_files));
    profile
        .functions
        .map(|function| match libraries[function.library.index()] {
            Role::Interpreted => Role::Interpreted,
            _ if function.raw_name().ends_with(b"jni_trampoline") => Role::JniTrampoline,
            role => role,
        })
}
