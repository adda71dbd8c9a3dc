//! Address to function. Names stay in the string tables they came from.

use std::borrow::Cow;
use std::cmp::Reverse;

use crate::bytes::Bytes;
use crate::shared_code::{Folder, Sharer, shared_name};

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// The position in [`SymbolTable::iter`].
    pub index: u32,
    pub address: u64,
    pub size: u64,
    /// As the file has it, but for a version: mangled, and not always UTF-8.
    pub name: &'a [u8],
    table: &'a SymbolTable,
}

impl<'a> Symbol<'a> {
    /// The name to give its code, which says so if other functions were folded into it.
    pub fn name_with_sharers(&self) -> Cow<'a, [u8]> {
        let shared = self.table.shared_name(self.address);
        shared.map_or(Cow::Borrowed(self.name), Cow::Owned)
    }
}

/// Where a NUL-terminated name starts.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub table: u32,
    pub offset: u32,
}

/// From least to most preferred among aliases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Weak,
    Local,
    Global,
}

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub address: u64,
    /// For a symbol without a size, the farthest it may reach.
    pub end: u64,
    pub name: Name,
    pub has_size: bool,
    pub is_function: bool,
    pub binding: Binding,
}

const NO_ENTRY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    end: u64,
    name: Name,
    /// The nearest earlier entry that reaches past this one's end.
    outer: u32,
}

#[derive(Clone, Default)]
pub struct SymbolTable {
    strings: Vec<Bytes>,
    /// Sorted, one for each address.
    entries: Vec<Entry>,
    /// Aliases and labels that name no code, kept for `address_of`.
    other_names: Vec<(u64, Name)>,
    /// The functions at each address that has several, sorted.
    sharers: Vec<(u64, Name, Binding)>,
    folder: Option<Folder>,
}

impl SymbolTable {
    /// From (address, size, name). A symbol of size 0 covers nothing: such a list may hold only
    /// the symbols that were hit, so the next one is no bound.
    pub fn from_symbols<'a>(symbols: impl Iterator<Item = (u64, u64, &'a [u8])>) -> SymbolTable {
        let mut builder = TableBuilder::default();
        for (address, size, name) in symbols {
            builder.add_function(address, size, name);
        }
        builder.finish()
    }

    /// Has [`Symbol::name_with_sharers`] take several functions at one address for shared code.
    pub(crate) fn marking_shared_code(self, folder: Folder) -> SymbolTable {
        SymbolTable {
            folder: Some(folder),
            ..self
        }
    }

    fn shared_name(&self, address: u64) -> Option<Vec<u8>> {
        let folder = self.folder?;
        let rest = &self.sharers[self.sharers.partition_point(|it| it.0 < address)..];
        let here = rest.iter().take_while(|it| it.0 == address);
        let symbols = here.map(|&(_, name, binding)| Sharer {
            name: without_version(self.name(name)),
            is_weak: binding == Binding::Weak,
            is_local: binding == Binding::Local,
        });
        shared_name(symbols.collect(), folder)
    }

    /// The innermost symbol that covers `address`; never merely the nearest.
    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        let after = crate::lookup::partition_point(&self.entries, |e| e.address <= address);
        let mut index = after.checked_sub(1)? as u32;
        loop {
            let entry = self.entries.get(index as usize)?;
            if address < entry.end {
                return self.get(index);
            }
            index = entry.outer;
        }
    }

    pub fn get(&self, index: u32) -> Option<Symbol<'_>> {
        let entry = self.entries.get(index as usize)?;
        Some(Symbol {
            index,
            address: entry.address,
            size: entry.end - entry.address,
            name: without_version(self.name(entry.name)),
            table: self,
        })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// In order of address, without aliases.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'_>> {
        (0..self.entries.len() as u32).filter_map(|index| self.get(index))
    }

    /// Searches every name, aliases too, one by one.
    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        let chosen = self.entries.iter().map(|entry| (entry.address, entry.name));
        let mut all = chosen.chain(self.other_names.iter().copied());
        let (address, _) = all.find(|&(_, candidate)| self.name(candidate) == name)?;
        Some(address)
    }

    fn name(&self, name: Name) -> &[u8] {
        string_at(&self.strings[name.table as usize], name.offset)
    }

    /// Picks among symbols at one address as Linux perf does, so that totals by name agree.
    fn preferred(&self, aliases: &[Candidate]) -> usize {
        let last = aliases.len() - 1;
        if last == 0 {
            return 0;
        }
        let rank = |&position: &usize| {
            let alias = &aliases[position];
            let name = self.name(alias.name);
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            (
                // perf stretches the last alias to the next symbol before it compares sizes.
                alias.has_size || position == last,
                alias.is_function,
                alias.binding,
                Reverse(underscores),
                name.len(),
                Reverse(position),
            )
        };
        (0..=last).max_by_key(rank).unwrap_or(last)
    }

    /// Adds the symbols at one address, which must lie past all that were added before.
    fn add_aliases(&mut self, aliases: &[Candidate], next_address: u64) {
        let address = aliases[0].address;
        let chosen = self.preferred(aliases);
        let sized = aliases.iter().filter(|alias| alias.has_size);
        let end = sized.map(|alias| alias.end).max().unwrap_or_else(|| {
            // A label inside a function does not split it.
            match self.last_reaching_past(address) {
                NO_ENTRY => aliases[chosen].end.min(next_address),
                _ => address,
            }
        });
        for (position, alias) in aliases.iter().enumerate() {
            if position == chosen && end > address {
                self.entries.push(Entry {
                    address,
                    end,
                    name: alias.name,
                    outer: self.last_reaching_past(end),
                });
            } else {
                self.other_names.push((address, alias.name));
            }
        }
    }

    fn last_reaching_past(&self, address: u64) -> u32 {
        let mut index = (self.entries.len() as u32)
            .checked_sub(1)
            .unwrap_or(NO_ENTRY);
        while let Some(entry) = self.entries.get(index as usize)
            && entry.end <= address
        {
            index = entry.outer;
        }
        index
    }
}

impl std::fmt::Debug for SymbolTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SymbolTable({} symbols)", self.len())
    }
}

/// Drops the `@@GLIBC_2.34` that a `.symtab` has and a `.dynsym` lacks, but not `@plt`.
fn without_version(name: &[u8]) -> &[u8] {
    // Microsoft's mangling is full of them.
    let Some(at) = memchr::memchr(b'@', name).filter(|&at| at > 0 && name[0] != b'?') else {
        return name;
    };
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    match &name[at + 1..] {
        [b'@' | b'A'..=b'Z', rest @ ..] if rest.iter().all(is_plain) => &name[..at],
        _ => name,
    }
}

pub(crate) fn string_at(strings: &[u8], offset: u32) -> &[u8] {
    let rest = strings.get(offset as usize..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// Collects symbols in any order. String table 0 holds the names that had to be copied.
#[derive(Default)]
pub(crate) struct TableBuilder {
    copied_names: Vec<u8>,
    shared_names: Vec<Bytes>,
    pub candidates: Vec<Candidate>,
}

impl TableBuilder {
    /// Returns the value of [`Name::table`] for names in `strings`.
    pub fn share_names(&mut self, strings: Bytes) -> u32 {
        self.shared_names.push(strings);
        self.shared_names.len() as u32
    }

    pub fn copy_name(&mut self, name: &[u8]) -> Name {
        // Past 4 GB of names, the rest are empty rather than wrong.
        let offset = u32::try_from(self.copied_names.len()).unwrap_or(u32::MAX);
        if self.copied_names.len().saturating_add(name.len()) < u32::MAX as usize {
            self.copied_names.extend_from_slice(name);
            self.copied_names.push(0);
        }
        Name { table: 0, offset }
    }

    pub fn name(&self, name: Name) -> &[u8] {
        match name.table.checked_sub(1) {
            Some(shared) => string_at(&self.shared_names[shared as usize], name.offset),
            None => string_at(&self.copied_names, name.offset),
        }
    }

    pub fn add_function(&mut self, address: u64, size: u64, name: &[u8]) {
        let name = self.copy_name(name);
        self.candidates.push(Candidate {
            address,
            end: address.saturating_add(size),
            name,
            has_size: size > 0,
            is_function: true,
            binding: Binding::Global,
        });
    }

    /// Stable, since the order of aliases breaks ties.
    pub fn sort(&mut self) {
        self.candidates.sort_by_key(|candidate| candidate.address);
    }

    /// From both symbol tables, since mold lists a folded function in `.dynsym` alone.
    fn sharers(&self) -> Vec<(u64, Name, Binding)> {
        let may_differ = |pair: &[Candidate]| {
            pair[0].name.table == pair[1].name.table || pair[0].binding != pair[1].binding
        };
        let groups = self.candidates.chunk_by(|a, b| a.address == b.address);
        let aliases = groups.filter(|it| it.windows(2).any(may_differ)).flatten();
        let functions = aliases.filter(|it| it.is_function && it.has_size);
        functions
            .map(|it| (it.address, it.name, it.binding))
            .collect()
    }

    pub fn finish(mut self) -> SymbolTable {
        self.sort();
        let sharers = self.sharers();
        // `.dynsym` repeats what `.symtab` has, and comparing their names is slow.
        let extent = |it: &Candidate| (it.address, it.end, it.binding);
        self.candidates
            .dedup_by(|b, a| b.name.table > a.name.table && extent(a) == extent(b));
        self.shared_names.insert(0, self.copied_names.into());
        let mut table = SymbolTable {
            strings: self.shared_names,
            entries: Vec::with_capacity(self.candidates.len()),
            sharers,
            ..SymbolTable::default()
        };
        let groups = self.candidates.chunk_by(|a, b| a.address == b.address);
        let mut groups = groups.peekable();
        while let Some(aliases) = groups.next() {
            let next_address = groups.peek().map_or(u64::MAX, |next| next[0].address);
            table.add_aliases(aliases, next_address);
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_innermost_symbol_that_covers_an_address() {
        let symbols: [(u64, u64, &[u8]); 5] = [
            (40, 10, b"apart"),
            (10, 20, b"outer"),
            (12, 4, b"inner"),
            (18, 2, b"second"),
            (32, 0, b"empty"),
        ];
        let table = SymbolTable::from_symbols(symbols.into_iter());
        for address in 0..60 {
            let covering = symbols
                .iter()
                .filter(|it| (it.0..it.0 + it.1).contains(&address));
            let expected = covering.min_by_key(|it| it.1).map(|it| it.2);
            assert_eq!(table.find(address).map(|it| it.name), expected, "{address}");
        }
    }
}
