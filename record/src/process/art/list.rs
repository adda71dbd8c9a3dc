//! Reads one of ART's two lists, of JIT symfiles or of dex files, while the app runs on.
//!
//! ART makes the descriptor's counter odd during a change, and no two entries ever have the same
//! time. So a walk holds if the counter was even and is still the same after it, and a copy of an
//! entry's bytes holds if a later walk still finds that entry. The app can write anything here.

use frameperf_symbols::Arch;
use rustc_hash::FxHashSet;

const MOST_ENTRIES: usize = 1 << 17;
const ATTEMPTS: usize = 3;

/// Fills a buffer from an address of the process, or fails.
pub type Read<'a> = &'a dyn Fn(u64, &mut [u8]) -> Option<()>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Of the symfile or dex file.
    pub address: u64,
    pub size: u64,
    /// When it was listed, on the monotonic clock.
    pub time: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Descriptor {
    first: u64,
    counter: u32,
    /// From Android 11, each entry has a counter too.
    has_entry_counters: bool,
}

pub struct List {
    address: u64,
    pointer_size: usize,
    /// Where an entry has its first field of 64 bits, which 32-bit x86 does not align.
    size_offset: usize,
    seen: FxHashSet<Entry>,
    /// The descriptor's, when those were seen.
    counter: u32,
}

impl List {
    /// `address` is the descriptor's, in a process of this architecture.
    pub fn new(arch: Arch, address: u64) -> List {
        let (pointer_size, size_offset) = match arch {
            _ if arch.is_64_bit() => (8, 24),
            Arch::Arm => (4, 16),
            _ => (4, 12),
        };
        List {
            address,
            pointer_size,
            size_offset,
            seen: FxHashSet::default(),
            counter: 0,
        }
    }

    /// What `copy` makes of each new entry, oldest first. `None` if the list cannot be read now.
    ///
    /// The app adds at the head. The zygote adds at the shared tail, and tells no descriptor
    /// but its own: only a walk that `is_thorough` finds those.
    pub fn read_new<T>(
        &mut self,
        read: Read,
        is_thorough: bool,
        mut copy: impl FnMut(&Entry) -> Option<T>,
    ) -> Option<Vec<(Entry, T)>> {
        let mut is_thorough = is_thorough || self.seen.len() > MOST_ENTRIES;
        let walk = |is_thorough| (0..ATTEMPTS).find_map(|_| self.walk(read, is_thorough));
        let (mut listed, mut counter) = walk(is_thorough)?;
        // Each change counts twice. More changes than new entries mean that some have gone.
        if !is_thorough && counter.wrapping_sub(self.counter) as usize > 2 * listed.len() {
            is_thorough = true;
            (listed, counter) = walk(true)?;
        }
        let new = listed.iter().filter(|entry| !self.seen.contains(entry));
        let mut copies: Vec<_> = new.filter_map(|it| Some((*it, copy(it)?))).collect();
        if !copies.is_empty() {
            let (still_listed, _) = walk(is_thorough)?;
            copies.retain(|(entry, _)| still_listed.contains(entry));
            copies.sort_by_key(|(entry, _)| entry.time);
        }
        if is_thorough {
            self.seen.clear();
        }
        self.seen.extend(listed);
        self.counter = counter;
        Some(copies)
    }

    /// Whether the last reading found this entry listed.
    pub fn has(&self, entry: &Entry) -> bool {
        self.seen.contains(entry)
    }

    /// Makes every entry new again.
    pub fn forget(&mut self) {
        self.seen.clear();
    }

    /// With the descriptor's counter.
    fn walk(&self, read: Read, is_thorough: bool) -> Option<(FxHashSet<Entry>, u32)> {
        let descriptor = self.descriptor(read)?;
        let (mut entries, mut visited) = (FxHashSet::default(), FxHashSet::default());
        let mut next = descriptor.first;
        while next != 0 {
            if !visited.insert(next) || visited.len() > MOST_ENTRIES {
                return None;
            }
            let entry;
            (entry, next) = self.entry(read, next, descriptor)?;
            if !is_thorough && self.seen.contains(&entry) {
                break;
            }
            // Empty ones mark where the zygote's part begins.
            if entry.size > 0 {
                entries.insert(entry);
            }
        }
        (self.descriptor(read)? == descriptor).then_some((entries, descriptor.counter))
    }

    fn descriptor(&self, read: Read) -> Option<Descriptor> {
        let magic = 8 + 2 * self.pointer_size;
        let bytes = &mut [0; 56][..magic + 32];
        read(self.address, bytes)?;
        let has_entry_counters = match &bytes[magic..magic + 8] {
            b"Android1" => false,
            b"Android2" => true,
            _ => return None,
        };
        let [version, size, entry_size, counter] =
            [0, magic + 12, magic + 16, magic + 20].map(|at| number(&bytes[at..at + 4]) as u32);
        let is_valid = version == 1
            && size as usize >= bytes.len()
            && entry_size as usize >= self.entry_size(has_entry_counters);
        (is_valid && counter.is_multiple_of(2)).then(|| Descriptor {
            first: self.pointer(&bytes[8..], 1),
            counter,
            has_entry_counters,
        })
    }

    /// With the address of the next one.
    fn entry(&self, read: Read, address: u64, descriptor: Descriptor) -> Option<(Entry, u64)> {
        let bytes = &mut [0; 44][..self.entry_size(descriptor.has_entry_counters)];
        read(address, bytes)?;
        let rest = &bytes[self.size_offset..];
        let entry = Entry {
            address: self.pointer(bytes, 2),
            size: number(&rest[..8]),
            time: number(&rest[8..16]),
        };
        (number(&rest[16..]).is_multiple_of(2)).then(|| (entry, self.pointer(bytes, 0)))
    }

    fn entry_size(&self, has_counter: bool) -> usize {
        self.size_offset + if has_counter { 20 } else { 16 }
    }

    /// Without the tag that Android's heap puts in the top byte on arm64.
    fn pointer(&self, bytes: &[u8], index: usize) -> u64 {
        number(&bytes[index * self.pointer_size..][..self.pointer_size]) & (u64::MAX >> 8)
    }
}

fn number(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests;
