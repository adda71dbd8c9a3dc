//! Names kernel addresses without making a table of all the functions that no sample hit.

use frameperf_symbols::SymbolTable;

/// The text of `/proc/kallsyms`.
pub struct KernelNames {
    text: Vec<u8>,
    /// Where each line starts, in order of address. All addresses have as many digits, so their
    /// text sorts as they do.
    lines: Vec<u32>,
    digits: usize,
}

impl KernelNames {
    pub fn read() -> KernelNames {
        KernelNames::new(std::fs::read("/proc/kallsyms").unwrap_or_default())
    }

    fn new(text: Vec<u8>) -> KernelNames {
        let digits = memchr::memchr(b' ', &text).unwrap_or(0);
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &text).map(|end| end + 1));
        // ARM's mapping symbols end no function.
        let has_name = |start: &usize| text.get(start + digits + 3).is_some_and(|&it| it != b'$');
        let mut lines: Vec<u32> = starts.filter(has_name).map(|start| start as u32).collect();
        lines.sort_by_key(|&start| &text[start as usize..][..digits]);
        KernelNames {
            text,
            lines,
            digits,
        }
    }

    /// A table that answers for `address` as the whole one would: it has the aliases at or
    /// before the address, and the symbol that ends them.
    pub fn around(&self, address: u64) -> SymbolTable {
        let wanted = format!("{address:0digits$x}", digits = self.digits);
        let rest = |start: u32| &self.text[start as usize..];
        let place = |start: u32| &rest(start)[..self.digits];
        let next = self
            .lines
            .partition_point(|&it| place(it) <= wanted.as_bytes());
        let before = &self.lines[..next];
        let is_alias = |&&it: &&u32| place(it) == place(before[next - 1]);
        let aliases = before.iter().rev().take_while(is_alias).count();
        let mut text = Vec::new();
        for &start in self.lines[next - aliases..].iter().take(aliases + 1) {
            text.extend(rest(start).iter().take_while(|&&byte| byte != b'\n'));
            text.push(b'\n');
        }
        SymbolTable::from_kallsyms(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_gets_the_name_that_the_whole_table_gives() {
        let made_up = b"ffff0100 t second\nffff0000 T _text\nffff0000 T first\n\
            ffff0180 t $d\nffff0200 T _etext\nffff1000 D data\n\
            ffff8000 t scan\t[wifi]\nffffc000 t mount\t[fs]";
        for names in [KernelNames::new(made_up.to_vec()), KernelNames::read()] {
            let whole = SymbolTable::from_kallsyms(&names.text);
            let step = whole.len() / 2000 + 1;
            for symbol in whole.iter().step_by(step) {
                let (start, end) = (symbol.address, symbol.address + symbol.size);
                for address in [start - 1, start, end - 1, end] {
                    let [ours, theirs] = [&names.around(address), &whole].map(|table| {
                        (table.find(address)).map(|it| (it.address, it.size, it.name.to_vec()))
                    });
                    assert_eq!(ours, theirs, "{address:x}");
                }
            }
        }
    }
}
