//! Cuts a library down to what a recorder needs of it.
//!
//! Every section keeps its header, number and address, so symbols and links stay true. Those
//! that are left out become `SHT_NOBITS`, as in a debug file.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{FileKind, LittleEndian as LE, elf, pod};

const TABLES: [&str; 13] = [
    ".symtab",
    ".symtab_shndx",
    ".strtab",
    ".shstrtab",
    ".dynsym",
    ".dynstr",
    ".eh_frame",
    ".eh_frame_hdr",
    ".debug_frame",
    ".zdebug_frame",
    ".gnu_debugdata",
    ".ARM.exidx",
    ".ARM.extab",
];
/// Suits every kept section.
const ALIGNMENT: usize = 16;
const SHT_NOBITS: u64 = 8;
const SHF_COMPRESSED: u64 = 0x800;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Symbols, unwind tables and notes.
    Tables,
    /// Also all that is loaded, in its place: simpleperf finds the tables by mapped offsets.
    TablesAndCode,
}

/// The new file, as pieces that mostly still lie in the old one.
pub struct Slim<'a> {
    /// The file header and the program headers.
    head: Vec<u8>,
    /// With their offsets, in order.
    pieces: Vec<(usize, &'a [u8])>,
    sections_offset: usize,
    sections: Vec<u8>,
}

impl<'a> Slim<'a> {
    pub fn of(data: &'a [u8], keep: Keep) -> Result<Slim<'a>> {
        match FileKind::parse(data)? {
            FileKind::Elf32 => Slim::lay_out::<elf::FileHeader32<LE>>(data, keep),
            FileKind::Elf64 => Slim::lay_out::<elf::FileHeader64<LE>>(data, keep),
            _ => bail!("it is not an ELF file"),
        }
    }

    fn lay_out<Elf: FileHeader<Endian = LE>>(data: &'a [u8], keep: Keep) -> Result<Slim<'a>> {
        let header = Elf::parse(data)?;
        let programs = header.program_headers(LE, data)?;
        let table = header.sections(LE, data)?;
        // Both classes have the same fields, and most are one word wide.
        let word = size_of::<Elf::Word>();
        let (e_phoff, e_shoff) = (24 + word, 24 + 2 * word);
        let (sh_type, sh_flags, sh_offset) = (4, 8, 8 + 2 * word);
        let p_filesz = 4 * word;

        let mut head = pod::bytes_of(header).to_vec();
        let mut pieces = Vec::new();
        let mut loaded_end = 0;
        if keep == Keep::Tables {
            put(&mut head[e_phoff..][..word], size_of::<Elf>() as u64);
            for program in programs.iter().filter(|it| it.p_type(LE) == elf::PT_LOAD) {
                let start = head.len();
                head.extend(pod::bytes_of(program));
                put(&mut head[start + p_filesz..][..word], 0);
            }
            // The other segments become PT_NULL.
            head.resize(size_of::<Elf>() + size_of_val(programs), 0);
        } else {
            let ends = programs.iter().map(|it| it.file_range(LE));
            let ends = ends.map(|(offset, size)| offset.saturating_add(size));
            loaded_end = ends
                .fold(head.len() as u64, u64::max)
                .min(data.len() as u64);
            pieces.push((head.len(), &data[head.len()..loaded_end as usize]));
        }

        let mut end = head.len().max(loaded_end as usize);
        let mut sections = Vec::new();
        for (index, section) in table.iter().enumerate() {
            let start = sections.len();
            sections.extend(pod::bytes_of(section));
            let entry = &mut sections[start..];
            let Some((offset, size)) = section.file_range(LE).filter(|_| index > 0) else {
                continue;
            };
            if offset.saturating_add(size) <= loaded_end {
                continue;
            }
            let name = table.section_name(LE, section)?;
            if section.sh_type(LE) == elf::SHT_NOTE || TABLES.iter().any(|it| it.as_bytes() == name)
            {
                let (place, bytes) = (end.next_multiple_of(ALIGNMENT), section.data(LE, data)?);
                put(&mut entry[sh_offset..][..word], place as u64);
                pieces.push((place, bytes));
                end = place + bytes.len();
                ensure!(end / 2 <= data.len(), "its sections overlap");
            } else {
                put(&mut entry[sh_type..][..4], SHT_NOBITS);
                put(&mut entry[sh_offset..][..word], end as u64);
                entry[sh_flags + 1] &= !((SHF_COMPRESSED >> 8) as u8);
            }
        }
        let sections_offset = end.next_multiple_of(ALIGNMENT);
        put(&mut head[e_shoff..][..word], sections_offset as u64);
        Ok(Slim {
            head,
            pieces,
            sections_offset,
            sections,
        })
    }

    pub fn size(&self) -> u64 {
        (self.sections_offset + self.sections.len()) as u64
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.head)?;
        let mut written = self.head.len();
        let last = (self.sections_offset, &self.sections[..]);
        for (offset, bytes) in self.pieces.iter().copied().chain([last]) {
            out.write_all(&[0; ALIGNMENT][..offset - written])?;
            out.write_all(bytes)?;
            written = offset + bytes.len();
        }
        Ok(())
    }
}

fn put(field: &mut [u8], value: u64) {
    field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use frameperf_symbols::Binary;
    use frameperf_testkit::{has_tools, run};

    use super::*;

    const SOURCE: &str = "const char assets[1 << 20] = {1};\n\
        static int hidden(int x) { return assets[x]; }\n\
        int shown(int x) { return hidden(x) + 1; }\n";

    #[test]
    fn keeps_names_and_unwind_tables_in_a_file_that_readelf_accepts() {
        if !has_tools(&["cc", "readelf"]) {
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let [source, full, cut] = ["a.c", "full.so", "cut.so"].map(|it| folder.path().join(it));
        std::fs::write(&source, SOURCE).unwrap();
        let classes: &[&str] = if cfg!(target_arch = "x86_64") {
            &["-m64", "-m32"]
        } else {
            &["-g"]
        };
        for class in classes {
            for tables in [
                "-fasynchronous-unwind-tables",
                "-fno-asynchronous-unwind-tables",
            ] {
                let flags = [
                    class,
                    tables,
                    "-g",
                    "-shared",
                    "-fPIC",
                    "-nostdlib",
                    "-Wl,--build-id",
                ];
                run(Command::new("cc")
                    .args(flags)
                    .arg(&source)
                    .arg("-o")
                    .arg(&full));
                let original = Binary::open(&full).unwrap();
                for keep in [Keep::Tables, Keep::TablesAndCode] {
                    let slim = Slim::of(original.bytes(), keep).unwrap();
                    slim.write(&mut std::fs::File::create(&cut).unwrap())
                        .unwrap();
                    let copy = Binary::open(&cut).unwrap();
                    assert_eq!(copy.bytes().len() as u64, slim.size());
                    assert_eq!(copy.build_id(), original.build_id());
                    assert_eq!(copy.has_code(), keep == Keep::TablesAndCode);
                    assert_eq!(slim.size() < 10_000, keep == Keep::Tables);
                    assert!(!copy.has_lines());
                    let hidden = |it: &Binary| it.symbols().address_of(b"hidden").unwrap();
                    assert_eq!(hidden(&copy), hidden(&original));

                    let frames = |path| run(Command::new("readelf").arg("-wNF").arg(path));
                    assert!(frames(&cut).contains("FDE"));
                    assert_eq!(frames(&cut), frames(&full));
                    let all = Command::new("readelf")
                        .arg("-hlSsn")
                        .arg(&cut)
                        .output()
                        .unwrap();
                    assert_eq!(String::from_utf8_lossy(&all.stderr), "");
                }
            }
        }
    }
}
