//! Libraries, the functions in them, and stacks of places in those.

use std::sync::OnceLock;

use frameperf_symbols::BuildId;

use crate::address::Address;
use crate::table::Id;

#[derive(Debug, Clone)]
pub struct Library {
    pub path: String,
    pub build_id: Option<BuildId>,
    pub origin: Origin,
    /// Whether a file of this very build was found on this machine.
    pub has_binary: bool,
}

impl Library {
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// Whose code a library holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    App,
    System,
    Kernel,
    Jit,
    /// The address lay in no mapping.
    Unknown,
}

/// A symbol of a library. Code that no symbol covers is named `lib.so[+offset]`: a function by its
/// start, or else each address by itself.
#[derive(Debug, Clone)]
pub struct Function {
    pub library: Id<Library>,
    pub is_resolved: bool,
    /// Whether it is a whole function, named or not, and no mere address.
    pub is_delimited: bool,
    /// Whether it is a method of Android or of Java itself, which a JIT compiled among the app's.
    pub is_platforms: bool,
    raw_name: Box<[u8]>,
    name: OnceLock<Box<str>>,
}

impl Function {
    pub fn new(library: Id<Library>, raw_name: &[u8], is_resolved: bool) -> Self {
        Self {
            library,
            is_resolved,
            is_delimited: is_resolved,
            is_platforms: false,
            raw_name: raw_name.into(),
            name: OnceLock::new(),
        }
    }

    /// Shows the name as the binary spells it.
    pub fn without_demangling(self) -> Self {
        let name = OnceLock::from(Box::from(frameperf_symbols::printable(&self.raw_name)));
        Self { name, ..self }
    }

    /// The name as the binary spells it.
    pub fn raw_name(&self) -> &[u8] {
        &self.raw_name
    }

    /// The name to show. It is demangled on first use, since most names are never printed.
    pub fn name(&self) -> &str {
        self.name
            .get_or_init(|| frameperf_symbols::demangle(&self.raw_name).into())
    }
}

/// One address in one function. Inlined calls give an address several locations.
#[derive(Debug, Clone, Copy)]
pub struct Location {
    pub function: Id<Function>,
    pub address: Address,
    /// That of the innermost inlined call, unless those have locations of their own.
    pub line: Option<SourceLine>,
    /// That in the function's own source.
    pub own_line: Option<SourceLine>,
    pub is_inlined: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Id<String>,
    pub line: u32,
}

/// A leaf location and the stack of its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stack {
    pub parent: Option<Id<Stack>>,
    pub location: Id<Location>,
}

/// How the stacks of Java and Kotlin code are spelled. The default reads like the source.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StackForm {
    /// Keeps the frames of ART's interpreter.
    pub shows_art: bool,
    /// Keeps a JIT-compiled method apart from its dex method.
    pub jit_apart: bool,
}

impl StackForm {
    pub const AS_RECORDED: Self = Self {
        shows_art: true,
        jit_apart: true,
    };
    /// The other forms, in the order of [`Self::place`].
    pub const TIDIED: [Self; 3] = [
        Self {
            shows_art: false,
            jit_apart: false,
        },
        Self {
            shows_art: true,
            jit_apart: false,
        },
        Self {
            shows_art: false,
            jit_apart: true,
        },
    ];

    pub(crate) fn place(self) -> usize {
        usize::from(self.shows_art) + 2 * usize::from(self.jit_apart)
    }
}
