//! Finds the module at an address. Neighbouring frames mostly share a mapping.

use frameperf_symbols::Arch;

use crate::generated::Generated;
use crate::machine::into_call;
use crate::module::Module;
use crate::space::{AddressSpace, Mapping};

type Region<'m> = Mapping<Option<&'m Module>>;

/// Hides the caller's types, so that the walk is compiled and optimised once, in this crate.
pub(crate) struct Code<'f, 'm> {
    find: &'f mut dyn FnMut(u64) -> Option<Region<'m>>,
    generated: &'f mut dyn FnMut(u64) -> Generated,
    last: Region<'m>,
}

/// What precedes an address that may be a return address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Landing {
    /// It is no code, or no call precedes it.
    Stray,
    AfterModuleCall,
    /// Or in generated code whose instructions are not known.
    AfterGeneratedCall,
    /// In a binary that was not found.
    Unknown,
}

impl<'f, 'm> Code<'f, 'm> {
    pub fn new(
        find: &'f mut dyn FnMut(u64) -> Option<Region<'m>>,
        generated: &'f mut dyn FnMut(u64) -> Generated,
    ) -> Self {
        let last = Mapping {
            start: 0,
            end: 0,
            file_offset: 0,
            value: None,
        };
        Code {
            find,
            generated,
            last,
        }
    }

    /// The module, if the code has one, and the place in it: see [`Module::address_of`].
    #[inline]
    pub fn locate(&mut self, address: u64) -> Option<(Option<&'m Module>, u64)> {
        if !(self.last.start..self.last.end).contains(&address) {
            self.last = (self.find)(address)?;
        }
        Some(match self.last.value {
            Some(module) if module.is_absolute => (Some(module), address),
            module => (module, self.last.offset_of(address)),
        })
    }

    /// For an address in a mapping that has no module.
    pub fn generated(&mut self, address: u64) -> Generated {
        (self.generated)(address)
    }

    pub fn landing(&mut self, arch: Arch, return_address: u64) -> Landing {
        let address = into_call(arch, return_address);
        match self.locate(address) {
            Some((Some(module), offset)) if module.is_in_call(offset) => Landing::AfterModuleCall,
            Some((None, _)) => match self.generated(address) {
                Generated::No => Landing::Unknown,
                Generated::Read(piece) if !piece.follows_call(return_address) => Landing::Stray,
                _ => Landing::AfterGeneratedCall,
            },
            _ => Landing::Stray,
        }
    }

    /// That of the mapping which was last located.
    pub fn last_mapping_size(&self) -> u64 {
        self.last.end - self.last.start
    }
}

/// An authentication code fills the bits above the process's address range, whose size depends on
/// the kernel. No true return address has a bit above those of the highest mapping.
pub(crate) fn address_mask<T>(arch: Arch, space: &AddressSpace<T>) -> u64 {
    const USER_LIMIT: u64 = 1 << 52;
    if arch != Arch::Arm64 {
        return u64::MAX;
    }
    let highest = space.iter().rfind(|mapping| mapping.end <= USER_LIMIT);
    highest.map_or(USER_LIMIT, |mapping| mapping.end.next_power_of_two()) - 1
}
