//! Reads `/proc/kallsyms`: lines of `ADDRESS TYPE NAME`, with a tab and `[module]` after some.
//!
//! It gives no sizes, so a function runs to the next symbol. The last function of the kernel or
//! of a module has nothing after it but a gap, and ends with its page.

use crate::table::{Binding, Candidate, SymbolTable, TableBuilder};

const PAGE_SIZE: u64 = 4096;
/// No kernel function is near this size: the next symbol lies across a gap.
const LARGEST_FUNCTION: u64 = 1 << 20;
/// Labels of the end of a stretch of code.
const END_MARKERS: [&[u8]; 3] = [b"_etext", b"_einittext", b"__exittext_end"];

struct Line<'a> {
    address: u64,
    kind: u8,
    name: &'a [u8],
    module: &'a [u8],
}

impl SymbolTable {
    /// The functions of the kernel and its modules. Empty if the kernel hid the addresses.
    pub fn from_kallsyms(text: &[u8]) -> SymbolTable {
        let mut lines = parse_lines(text);
        lines.sort_by_key(|line| line.address);
        let mut builder = TableBuilder::default();
        let mut groups = lines.chunk_by(|a, b| a.address == b.address).peekable();
        while let Some(aliases) = groups.next() {
            let next = groups.peek().map(|next| &next[0]);
            for line in aliases {
                let binding = match line.kind {
                    b'T' => Binding::Global,
                    b't' => Binding::Local,
                    b'W' | b'w' => Binding::Weak,
                    _ => continue,
                };
                let name = builder.copy_name(line.name);
                builder.candidates.push(Candidate {
                    address: line.address,
                    end: end_of(line, next),
                    name,
                    has_size: false,
                    is_function: true,
                    binding,
                });
            }
        }
        builder.finish()
    }
}

fn end_of(line: &Line, next: Option<&Line>) -> u64 {
    if END_MARKERS.contains(&line.name) {
        return line.address;
    }
    let page_end = (line.address | (PAGE_SIZE - 1)).saturating_add(1);
    match next {
        Some(next)
            if next.module == line.module && next.address - line.address <= LARGEST_FUNCTION =>
        {
            next.address
        }
        Some(next) => page_end.min(next.address),
        None => page_end,
    }
}

fn parse_lines(text: &[u8]) -> Vec<Line<'_>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    let lines = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    lines.filter_map(parse_line).collect()
}

fn parse_line(line: &[u8]) -> Option<Line<'_>> {
    // Copying from a terminal turns tabs into spaces, and may indent.
    let mut words = (line.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty());
    let address = u64::from_str_radix(str::from_utf8(words.next()?).ok()?, 16).ok()?;
    let &[kind] = words.next()? else {
        return None;
    };
    let (name, module) = (words.next()?, words.next().unwrap_or_default());
    // Modules on ARM keep their mapping symbols.
    let is_real = address != 0 && !name.starts_with(b"$");
    is_real.then_some(Line {
        address,
        kind,
        name,
        module,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_end_at_the_next_symbol_or_with_their_page() {
        let table = SymbolTable::from_kallsyms(
            b"ffff0100 t second\r\n\
              ffff0000 T _text\n\
              \t ffff0000  T\tfirst \n\
              not a line\n\
              ffff0200 T _etext\n\
              ffff1000 D data\n\
              ffff8000 t $x  [wifi]\n\
              ffff8000 t scan\t[wifi]\n\
              ffffc000 t mount\t[fs]",
        );
        for (address, name) in [
            (0xffff_00ff, Some("first")),
            (0xffff_01ff, Some("second")),
            (0xffff_0200, None),
            (0xffff_1000, None),
            (0xffff_8fff, Some("scan")),
            (0xffff_9000, None),
            (0xffff_c000, Some("mount")),
        ] {
            let found = table.find(address).map(|symbol| symbol.name);
            assert_eq!(found, name.map(str::as_bytes), "{address:x}");
        }
        assert_eq!(table.address_of(b"_text"), Some(0xffff_0000));
        assert_eq!(table.address_of(b"_etext"), Some(0xffff_0200));
    }

    #[test]
    fn hidden_addresses_name_nothing() {
        assert!(SymbolTable::from_kallsyms(b"00000000 T _text\n00000000 t f\n").is_empty());
    }
}
