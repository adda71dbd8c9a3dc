//! A function's instructions and source lines, as far as its binaries tell.

use std::collections::BTreeMap;

use super::{BuildId, CompiledSources, Function, Id, Profile};

/// Addresses are counted as in [`Location`](super::Location). All text is safe to print.
#[derive(Debug, Default, Clone)]
pub struct Listing {
    /// Whose it is. Ids would not outlast a merge.
    pub owner: (String, Option<BuildId>, Box<[u8]>),
    /// Where its code lies: in itself, in a namesake, or in the functions that inlined it.
    pub symbols: BTreeMap<u64, String>,
    pub instructions: BTreeMap<u64, Instruction>,
    /// For each instruction and each sampled address.
    pub places: BTreeMap<u64, Place>,
    pub compiled_sources: CompiledSources,
    /// What is missing, each with its remedy.
    pub source_gaps: Vec<String>,
    pub disassembly_gaps: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub size: u8,
    /// With the name of a call's or jump's target.
    pub text: String,
}

/// The source of one address.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Place {
    /// In the function itself: for inlined code, the line of the call.
    pub line: Option<FileLine>,
    /// The innermost function that was inlined there, and its line.
    pub inlined: Option<(String, Option<FileLine>)>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileLine {
    pub file: String,
    pub number: u32,
}

impl Listing {
    pub(crate) fn owned_by(profile: &Profile, function: Id<Function>) -> Self {
        let function = &profile.functions[function];
        let library = &profile.libraries[function.library];
        let name = function.raw_name().into();
        Self {
            owner: (library.path.clone(), library.build_id.clone(), name),
            ..Self::default()
        }
    }

    /// All that was loaded for some functions of one library.
    pub fn of(profile: &Profile, functions: &[Id<Function>]) -> Self {
        let (mut all, mut is_loaded) = (Self::default(), false);
        for &function in functions {
            let owner = Self::owned_by(profile, function).owner;
            for part in profile.listings.iter().filter(|it| it.owner == owner) {
                all.absorb(part.clone());
                is_loaded = true;
            }
        }
        if !is_loaded {
            // A mapping file renames methods after the listings are read.
            let gap = "no source lines or disassembly: this is a Java method, or lay in no mapping";
            all.source_gaps.push(gap.to_owned());
            all.disassembly_gaps.push(gap.to_owned());
        }
        all
    }

    /// Replaces each address with what `shown` makes of it.
    pub(crate) fn with_addresses(self, shown: impl Fn(u64) -> u64) -> Self {
        fn moved<T>(map: BTreeMap<u64, T>, shown: impl Fn(u64) -> u64) -> BTreeMap<u64, T> {
            let entries = map.into_iter();
            entries
                .map(|(address, value)| (shown(address), value))
                .collect()
        }
        Self {
            symbols: moved(self.symbols, &shown),
            instructions: moved(self.instructions, &shown),
            places: moved(self.places, &shown),
            ..self
        }
    }

    fn absorb(&mut self, other: Self) {
        self.symbols.extend(other.symbols);
        self.instructions.extend(other.instructions);
        self.places.extend(other.places);
        self.compiled_sources.absorb(other.compiled_sources);
        self.source_gaps.extend(other.source_gaps);
        self.disassembly_gaps.extend(other.disassembly_gaps);
    }

    /// The start of the instruction that holds `address`, if one does.
    pub fn instruction_at(&self, address: u64) -> Option<u64> {
        let (&start, instruction) = self.instructions.range(..=address).next_back()?;
        (address - start < instruction.size.into()).then_some(start)
    }
}
