//! A function's instructions and source lines, as far as its binaries tell.

use std::collections::BTreeMap;

use frameperf_symbols::BuildId;

use crate::address::Address;
use crate::compiled_sources::CompiledSources;

/// All text is safe to print.
#[derive(Debug, Default, Clone)]
pub struct Listing {
    /// Whose it is. Ids would not outlast a merge.
    pub owner: (String, Option<BuildId>, Box<[u8]>),
    /// Where its code lies: in itself, in a namesake, or in the functions that inlined it.
    pub symbols: BTreeMap<Address, String>,
    pub instructions: BTreeMap<Address, Instruction>,
    /// For each instruction and each sampled address.
    pub places: BTreeMap<Address, Place>,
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
    /// Replaces each address with what `shown` makes of it.
    pub fn with_addresses(self, shown: impl Fn(Address) -> Address) -> Self {
        fn moved<T>(
            map: BTreeMap<Address, T>,
            shown: impl Fn(Address) -> Address,
        ) -> BTreeMap<Address, T> {
            BTreeMap::from_iter(map.into_iter().map(|(at, value)| (shown(at), value)))
        }
        Self {
            symbols: moved(self.symbols, &shown),
            instructions: moved(self.instructions, &shown),
            places: moved(self.places, &shown),
            ..self
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.symbols.extend(other.symbols);
        self.instructions.extend(other.instructions);
        self.places.extend(other.places);
        self.compiled_sources.absorb(other.compiled_sources);
        self.source_gaps.extend(other.source_gaps);
        self.disassembly_gaps.extend(other.disassembly_gaps);
    }

    /// The start of the instruction that holds `address`, if one does.
    pub fn instruction_at(&self, address: Address) -> Option<Address> {
        let (&start, instruction) = self.instructions.range(..=address).next_back()?;
        (address - start < instruction.size.into()).then_some(start)
    }
}
